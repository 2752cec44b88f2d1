import io
import json
import os
from importlib.metadata import version
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import bandwright as bw
from bandwright.cli import policies, simulate
from bandwright.simulation.compare import BASELINE

LINEAR = "simulate", "data.csv", "--policy", "linear"


def rates(outcome):
    assert outcome.status == 0, outcome.remarks
    return {row["policy"]: row["mistake_rate"] for row in json.loads(outcome.out)["policies"]}


def test_the_table_shows_what_python_gives(run):
    frame = pl.read_csv("data.csv", infer_schema=False)
    entrants = {
        "linear": bw.recipes.linear(["1", "2"]),
        "banditron": bw.recipes.banditron(["1", "2"]),
    }
    expected = bw.compare(entrants, frame.drop("label"), frame["label"], shuffles=4, seed=3)
    outcome = run(*LINEAR, "--policy", "banditron", "--shuffles", "4", "--seed", "3")
    lines = [" ".join(line.split()) for line in outcome.out.splitlines()]
    assert (outcome.status, outcome.remarks) == (0, [])
    assert expected.verdict in lines
    for row in expected.cells():
        assert any(line.startswith(" ".join(row[:3])) for line in lines)


def test_json_stands_alone_on_stdout_and_notes_go_to_stderr(run):
    Path("pets.csv").write_text("Pets\n\nid;kg;Kind\n" + "1;4,5;cat\n2;31;dog\n" * 40)
    options = "--label", "kind", "--ignore", "id", "--json", "--report", "out.html"
    outcome = run("simulate", "pets.csv", "--policy", "linear", *options)
    assert list(rates(outcome)) == ["linear", BASELINE]
    assert "Note: Read decimal commas in 'kg'." in outcome.remarks
    assert "decimal commas" in Path("out.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "present"),
    [
        ("--policy linear", True),
        ("--policy linear --no-baseline", False),
        ("--policy linear --memory 0", False),
        ("--policy linear --memory 0 --baseline", True),
        ("--memory 0", True),
    ],
)
def test_when_the_baseline_plays(run, monkeypatch, options, present):
    monkeypatch.setattr(simulate, "USUAL_POLICIES", ["linear"])
    assert (BASELINE in rates(run("simulate", "data.csv", "--json", *options.split()))) == present


@pytest.mark.parametrize(("name", "most"), [("digits", 0.5), ("synsep", 0.4), ("synnonsep", 0.5)])
def test_built_in_data_is_learned(run, name, most):
    outcome = run("simulate", name, "--policy", "linear", "--rounds", "1500", "--json")
    assert json.loads(outcome.out)["rounds"] == 1500
    assert rates(outcome)["linear"] < most


def test_a_saved_policy_with_whole_number_ids_goes_on_from_what_it_learned(run):
    policy = bw.recipes.linear([2, 1], epsilon=0.01, seed=1)
    bw.simulate(policy, [{"hint": "h1"}, {"hint": "h2"}] * 200, [1, 2] * 200)
    policy.save(name := "[bold]old (1)\x1b[2J.bw")
    assert rates(run(*LINEAR, "--policy", name, "--rounds", "5", "--json"))[name] < 0.05
    outcome = run(*LINEAR, "--policy", name)
    assert "[bold]old (1)\\x1b[2J.bw  " in outcome.out
    assert "starts from the 400 rewards" in outcome.remarks[0]
    assert "\x1b" not in outcome.out + outcome.remarks[0]


@pytest.mark.parametrize(
    "text",
    [
        "banditron(gamma=0.01)",
        "bw.recipes.banditron(gamma=0.01)",
        "Policy(Banditron(Perceptron()), EpsilonGreedy(0.01))",
        "Banditron(Perceptron()), EpsilonGreedy(epsilon=0.01)",
    ],
)
def test_ways_to_write_a_policy(text):
    assert repr(policies.resolve(text)) == repr(bw.recipes.banditron(gamma=0.01))


@pytest.mark.parametrize("name", bw.recipes.__all__)
def test_a_recipe_resolves_by_its_name_and_its_repr(name):
    text = repr(getattr(bw.recipes, name)())
    assert repr(policies.resolve(name)) == repr(policies.resolve(text)) == text


def test_the_usual_policies_are_recipes():
    assert set(simulate.USUAL_POLICIES) <= set(bw.recipes.__all__)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.csv", "no such file"),
        ("data.csv --label lable", "Did you mean 'label'?"),
        ("data.csv --shufles 3", "--shuffles"),
        ("data.csv --shuffles 0", "--shuffles"),
        ("data.csv --seed -1", "seed must be"),
        ("data.csv --rounds 201", "from 1 to 200"),
        ("data.csv --sheet one", "does not apply"),
        ("data.csv --policy linaer", "Did you mean 'linear'?"),
        ("data.csv --policy linear", "given twice"),
        ("data.csv --policy absent.bw", "no such file"),
        ("data.csv --policy data.csv", "data.csv"),
        ("data.csv --policy other.bw", "the actions of other.bw are 'x', 'y'"),
        ("data.csv --policy banditron(gama=1)", "Did you mean 'gamma'?"),
        ("data.csv --policy banditron(seed=1)", "no parameter 'seed'"),
        ("data.csv --policy banditron(0.1)", "too many positional"),
        ("data.csv --policy banditron(", "Cannot read"),
        ("data.csv --policy Perceptron()", "needs a"),
        ("data.csv --policy open('made','w')", "no part or recipe 'open'"),
        ("data.csv --report ./data.csv", "is an input"),
        ("data.csv --report link.html", "is an input"),
        ("data.csv --policy other.bw --report other.bw", "is an input"),
        ("absent.csv --report absent/out.html", "cannot write there"),
        ("absent.csv --report out.html", "no such file"),
        ("data.csv --report .", "folder"),
        ("digits --label y", "does not apply to the built-in"),
        ("synsep --rounds 1000000000000", "do not fit in memory"),
        ("", "Missing argument"),
    ],
)
def test_bad_input_gets_one_line_and_changes_no_file(run, arguments, message):
    bw.recipes.linear(["x", "y"]).save("other.bw")
    os.link("data.csv", "link.html")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    outcome = run("simulate", "--policy", "linear", *arguments.split())
    assert outcome.status in (1, 2)
    assert outcome.out == ""
    assert len(outcome.remarks) == 1
    assert message in outcome.remarks[0]
    assert "fault in bandwright" not in outcome.remarks[0]
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_parquet_file_is_read_and_a_damaged_page_gets_one_line(run):
    frame = pl.read_csv("data.csv").with_columns(noise=np.arange(200) % 7)
    frame.write_parquet(written := io.BytesIO(), compression="uncompressed")
    Path("data.parquet").write_bytes(content := written.getvalue())
    command = "simulate", "data.parquet", "--policy", "linear", "--json"
    assert rates(run(*command))["linear"] < 0.2
    Path("data.parquet").write_bytes(content[:20] + b"\xff" * 200 + content[220:])
    status, out, (line,) = run(*command)
    assert (status, out) == (1, "")
    assert line.startswith("Error: data.parquet: this Parquet file is cut short or damaged")


def test_version_and_help(run):
    assert run("--version") == (0, f"bandwright {version('bandwright')}\n", [])
    assert "simulate" in run().out
    assert "--shuffles" in run("simulate", "--help").out
