import numpy as np
import pytest

import bandwright as bw
from bandwright.files import open_labelled, source
from bandwright.simulation import reading
from bandwright.simulation.trace import Trace

ROWS = 6000


@pytest.fixture
def opened(tmp_path, monkeypatch):
    """Open a VW file of these labels, which comes in a few dozen pieces."""
    monkeypatch.setattr(source, "BLOCK_BYTES", 4096)

    def open_file(labels, *, learnable=True):
        noise = np.random.default_rng(1).random(len(labels))
        lines = [
            f"{label} | hint{label if learnable else ''} noise:{value:.3f}\n"
            for label, value in zip(labels, noise, strict=True)
        ]
        (path := tmp_path / "data.vw").write_text("".join(lines))
        return open_labelled(path)

    return open_file


def mixed():
    return np.random.default_rng(0).integers(1, 4, ROWS)


def linear(actions=("1", "2", "3")):
    return {"linear": bw.recipes.linear(actions)}


def test_streaming_in_order_plays_as_loading_does(opened):
    file = opened(mixed())
    options = {"in_order": True, "shuffles": 2, "baseline": True, "rounds": 5000}
    whole, streamed = (bw.compare_file(linear(), file, memory=m, **options) for m in (100, 0))
    assert len(list(file.pieces())) > 20
    assert streamed.curves.equals(whole.curves)
    assert not whole.notes
    assert "Streamed" in streamed.notes[0]


def test_a_streamed_file_gets_one_pass_without_the_baseline_and_says_so(opened, monkeypatch):
    file = opened(mixed())
    monkeypatch.setattr(file, "whole", None)
    result = bw.compare_file(linear(), file, memory=0)
    assert (result.shuffles, result.rounds, len(result.table)) == (1, ROWS, 1)
    assert result.standings[0].mistake_rate < 0.1
    assert "shuffled within pieces" in result.design


def test_a_sorted_file_does_not_flatter(opened):
    file = opened(np.sort(mixed()), learnable=False)
    result = bw.compare_file(linear(), file, memory=0)
    assert result.standings[0].mistake_rate == pytest.approx(2 / 3, abs=0.03)
    assert "grouped by label" in result.notes[0]


def test_a_sorted_file_too_big_to_load_is_refused_unless_its_order_is_wanted(opened, monkeypatch):
    file = opened(np.sort(mixed()), learnable=False)
    monkeypatch.setattr(reading, "available_memory", lambda: 1000)
    with pytest.raises(bw.InputError, match=r"sorted or grouped by label.*--in-order"):
        bw.compare_file(linear(), file, memory=0)
    assert bw.compare_file(linear(), file, memory=0, in_order=True).standings[0].mistake_rate < 0.3


@pytest.mark.parametrize("shares", [[1, 1], [99, 1], [1] * 26, [1] * 5000])
def test_sorted_labels_are_told_from_shuffled_ones(shares):
    labels = np.random.default_rng(0).choice(len(shares), 64_000, p=np.divide(shares, sum(shares)))

    def counts(labels):
        return np.array([np.bincount(part, minlength=len(shares)) for part in np.split(labels, 32)])

    assert reading.is_clumped(counts(np.sort(labels)))
    assert not reading.is_clumped(counts(labels))


@pytest.mark.parametrize("actions", [[3, 1, 2], [1.0, 2.0, 3.0], ["2", "3", "1", "unused"]])
def test_labels_match_ids_that_are_written_alike(opened, actions):
    policy = bw.recipes.linear(actions, seed=1)
    labels = [type(actions[0])(label) for label in mixed().tolist()]
    bw.simulate(policy, [{f"hint{label}": 1} for label in mixed()], labels)
    result = bw.compare_file({"trained": policy}, opened(mixed()), rounds=20, baseline=False)
    assert result.standings[0].mistake_rate < 0.1


@pytest.mark.parametrize(
    ("actions", "message"), [([0, 1, 2], "labels hold '3'"), (bw.Interval(0, 4), "cannot play")]
)
def test_other_actions_are_refused(opened, actions, message):
    with pytest.raises(bw.InputError, match=message):
        bw.compare_file(linear(actions), opened(mixed()))


def test_a_trace_is_bounded_and_does_not_depend_on_the_pieces():
    random = np.random.default_rng(0)
    rewards, trace = random.normal(size=5000), Trace(5000)
    for piece in np.split(rewards, np.unique([1, 2, *random.integers(1, 5000, 300)])):
        trace.add(piece)
    assert trace.sums == pytest.approx(rewards.cumsum()[trace.marks - 1])
    assert trace.squares == pytest.approx((rewards**2).cumsum()[trace.marks - 1])
    assert len(Trace(10**12).marks) <= 200
