"""Every kind of log and job survives the trip to a worker and back, here without Dask."""

import json

import polars as pl
import pytest
from logs import CONTEXT, figures, offers

import bandwright as bw
from bandwright import parallel
from bandwright.cluster.parcels import packed, unpacked
from bandwright.files import open_labelled
from bandwright.files.logs import partitions


class Far(parallel.Workers):
    remote = True

    def map(self, job, items, tick):
        for item in items:
            with parallel.using(parallel.IN_TURN):
                result = unpacked(packed(job))(item)
            yield unpacked(packed(result))


def here_and_far(work):
    here = work()
    with parallel.using(Far()):
        return here, unpacked(packed(work()))


def as_vw(frame, path):
    line = "{}:{}:{} | {} age:{}"
    number = pl.col("action").replace_strict({"app": 1, "mail": 2, "none": 3})
    lines = frame.select(pl.format(line, number, -pl.col("reward"), "probability", *CONTEXT))
    path.write_text("\n".join([*lines.to_series(), "| unlabelled\n"]))


def as_dsjson(frame, path):
    def event(device, age, action, probability, reward):
        ids = ["app", "mail", "none"]
        label = {"_label_cost": -reward, "_label_probability": probability}
        context = {"device": device, "age": age, "_multi": [{"kind": one} for one in ids]}
        return json.dumps(label | {"_labelIndex": ids.index(action)} | context)

    path.write_text("\n".join(event(*row) for row in frame.iter_rows()))


TABLE = {"context": CONTEXT}
LOGS = {
    "csv": (pl.DataFrame.write_csv, TABLE | {"estimate_probabilities": "scavenge"}),
    "jsonl": (pl.DataFrame.write_ndjson, TABLE | {"estimate_probabilities": "model"}),
    "parquet": (
        lambda frame, path: frame.with_columns(place=pl.int_range(600) % 2).write_parquet(path),
        TABLE | {"position": "place"},
    ),
    "vw": (as_vw, {}),
    "json": (as_dsjson, {}),
}


@pytest.mark.parametrize("suffix", LOGS)
def test_a_folder_gives_the_same_results_and_notes(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(partitions, "partition_bytes", lambda _: 1)
    write, options = LOGS[suffix]
    for day in range(3):
        write(offers(600, day), tmp_path / f"{day}.{suffix}")

    def work():
        log = unpacked(packed(bw.read_log(tmp_path, **options)))
        assert log.partitions == 3
        first, second = log.split()
        policy = bw.train(first, "linear", seed=1)
        return bw.evaluate(second, policy, model=None if suffix == "csv" else "linear")

    here, far = here_and_far(work)
    assert figures(far) == pytest.approx(figures(here), rel=1e-12)
    assert (far.notes, far.details, far.verdict) == (here.notes, here.details, here.verdict)
    assert len(packed(far)) < 10_000


def test_a_text_file_is_played_from_where_it_lies(tmp_path):
    (path := tmp_path / "rows.vw").write_text("1 | a\n2 | b\n" * 5000)
    policies = {"linear": bw.recipes.linear(["1", "2"])}

    def work():
        file = unpacked(packed(open_labelled(path)))
        return bw.compare_file(policies, file, shuffles=2, baseline=False).curves

    here, far = here_and_far(work)
    assert far.equals(here)
