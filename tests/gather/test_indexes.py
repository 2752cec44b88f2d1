import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import bandwright as bw
from bandwright import gather

people = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "people.py"))["people"]
WHOLE = pd.DataFrame({"x": np.arange(60.0) - 29.5, "noise": np.arange(60) % 2})
LABELS = pd.Series(np.where(WHOLE["x"] > 0, "up", "down"))
SHUFFLED = WHOLE.sample(frac=1, random_state=0)
OPTIONS = {"classifier": "KNeighborsClassifier(n_neighbors=1)"}


@pytest.mark.parametrize("frame", [SHUFFLED, SHUFFLED[10:], SHUFFLED.rename(index="r{}".format)])
def test_a_pool_learns_the_rows_that_an_index_names(frame):
    truth = pd.Series(np.where(frame["x"] > 0, "up", "down"), frame.index)
    known, rows = truth.iloc[[7, 3, 12, 20, 5, 9]], [7, 3, 12, 20, 5, 9]
    ways = (known.index, known), (rows, known), (rows, known[::-1]), (rows, pd.Series(list(known)))
    pools = [gather.Pool(frame, known, **OPTIONS)]
    for way in [(rows, list(known)), *ways]:
        pools.append(gather.Pool(frame, **OPTIONS))
        pools[-1].learn(*way)
    for pool in pools:
        assert pool.labelled.tolist() == sorted(rows)
        assert pool.predict(known.index) == list(known)


def test_what_could_be_index_or_position_is_refused():
    known = LABELS[[3, 50]]
    with pytest.raises(bw.InputError, match="positions or the table's index"):
        gather.next_labels(SHUFFLED, known.to_dict())
    with pytest.raises(bw.InputError, match="names other rows"):
        gather.Pool(SHUFFLED).learn([3, 50], known)
    with pytest.raises(bw.InputError, match="is not the table's"):
        gather.Pool(SHUFFLED.reset_index(drop=True), LABELS[SHUFFLED.index])
    assert gather.Pool(WHOLE, known.to_dict()).labelled.tolist() == [3, 50]


def test_series_beside_a_shuffled_frame_go_by_index():
    assert gather.InformationGain(SHUFFLED > 0, LABELS, corrected=False).value_of([0]) == (
        pytest.approx(1)
    )
    only = pd.Series(WHOLE.index == 17)
    for limit in (
        {"k": 1, "exclude": ~only},
        {"k": 1, "exclude": WHOLE.index[~only]},
        {"k": 1, "weights": 1.0 * only},
        {"budget": 1, "costs": 2.0 - only},
    ):
        assert SHUFFLED.index[gather.select(SHUFFLED, **limit)].tolist() == [17]
    assert gather.threshold_rows(SHUFFLED["x"], WHOLE["x"] > 0).interval == (-0.5, 0.5)


def test_a_field_matches_sites_by_name():
    past = pd.DataFrame(np.random.default_rng(0).normal(size=(20, 3)), columns=list("ABC"))
    places = pd.DataFrame({"x": [9.0, 0.0, 1.0]}, list("CAB"))
    field = gather.Field.from_readings(past, coordinates=places)
    assert field.coordinates.ravel().tolist() == [0, 1, 9]
    ordered = gather.Field.from_readings(past, coordinates=[0, 1, 9])
    assert field.covariance == pytest.approx(ordered.covariance)
    assert field.predict([2, 0], pd.Series({"A": 22, "C": 25})).mean[[0, 2]].tolist() == [22, 25]
    assert field.predict([2, 0], pd.Series([25, 22])).mean[[0, 2]].tolist() == [22, 25]
    costs = pd.Series({"C": 1, "B": 5, "A": 5})
    assert field.place(costs=costs, budget=1, criterion="variance").indices.tolist() == [2]
    assert gather.Field.from_coordinates(places).names == list("CAB")
    with pytest.raises(bw.InputError, match="must name each of 'C', 'A'"):
        field.predict([2, 0], pd.Series({"A": 22, "B": 25}))


def test_links_are_by_position_and_notice_rows_that_move():
    left, right, truth = people(150)
    shuffled, matches = left.to_pandas().sample(frac=1, random_state=0), sorted(truth)[:20]
    with pytest.raises(bw.InputError, match="fit the tables' pandas index"):
        gather.link(shuffled, right, matches)
    linker = gather.Linker(shuffled, right)
    linker.learn([(shuffled.index.get_loc(a), b) for a, b in matches])
    links = linker.links().filter(pl.col("probability") > 0.5)
    rewards = gather.attach_outcomes(shuffled.assign(more=1), right, links)["reward"].to_numpy()
    assert len(set(shuffled.index[rewards > 0.5]) ^ {a for a, _ in truth}) <= 2
    for tables, what in ((left, right), "decisions"), ((shuffled, right.reverse()), "outcomes"):
        with pytest.raises(bw.InputError, match=f"of the {what} .* not the row that was linked"):
            gather.attach_outcomes(*tables, links)
