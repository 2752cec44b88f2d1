from dataclasses import dataclass

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bandwright as bw
from bandwright.core.notation import parse
from bandwright.core.parts import PARTS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("EpsilonGreedy(epsilom=0.1)", "Did you mean 'epsilon'"),
        ("EpsilonGredy()", "Did you mean 'EpsilonGreedy'"),
        ("EpsilonGreedy(1.5)", "at least 0 and at most 1, not 1.5"),
        ("EpsilonGreedy('0.1')", "must be a finite number"),
        ("EpsilonGreedy(True)", "must be a finite number"),
        (f"EpsilonGreedy({10**400})", "must be a finite number"),
        ("Softmax(0.1, 0.2)", "too many"),
        ("EpsilonGreedy(epsilon=0.1, epsilon=0.2)", "'epsilon' twice"),
        ("Softmax(0)", "above 0"),
        ("Linear('hinge')", "'squared', 'logistic'"),
        ("Regression(Perceptron())", r"needs estimates, which Perceptron\(\) does not.*would fit"),
        ("EpochGreedy(Linear())", "needs a bound"),
        ("print('hello')", "no part or recipe 'print'"),
        ("Linear().start(1)", "no part or recipe"),
        ("EpsilonGreedy(1 / 4)", "neither a part nor a value"),
        ("Linear(", "Cannot read"),
        ("Linear\0", "Cannot read"),
        ("[" * 3000, "Cannot read"),
        ("Linear, " * 2000, "at most 10,000"),
    ],
    ids=lambda text: ascii(text[:30]),
)
def test_a_bad_assembly_names_its_fault(text, message):
    with pytest.raises(bw.AssemblyError, match=message):
        parse(text, PARTS)


@given(st.floats(-1e15, 1e15) | st.none(), st.floats(1e-9, 1e6), st.booleans())
def test_text_reads_back(offset, rate, stochastic):
    parts = bw.OffsetTree(bw.Linear(rate=rate), offset), bw.EpochGreedy(stochastic=stochastic)
    assert parse(repr(parts), PARTS) == parts


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ((bw.OffsetTree(), bw.Softmax()), r"Softmax\(\) needs scores, which OffsetTree.*would fit"),
        ((bw.Banditron(), bw.EpsilonGreedy(0)), "learns by exploring"),
        ((bw.Linear(),), "needs a model, not Linear"),
        ((bw.Regression,), r"Write Regression\(\)"),
        ((["a", "b"],), "actions="),
    ],
)
def test_parts_that_do_not_fit_are_refused_when_built(parts, message):
    with pytest.raises(bw.AssemblyError, match=message):
        bw.Policy(*parts)


def test_a_built_in_name_cannot_be_taken():
    @dataclass(frozen=True)
    class Softmax(bw.Explorer):
        pass

    with pytest.raises(bw.AssemblyError, match="built-in"):
        bw.register(Softmax)
    assert PARTS["Softmax"] is bw.Softmax
