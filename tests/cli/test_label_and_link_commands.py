import io
import json
import runpy
from pathlib import Path

import polars as pl
import pytest

import bandwright as bw

people = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "people.py"))["people"]
LABEL = "gather", "label", "pool.csv", "--classifier", "LogisticRegression()"
LINK = "gather", "link", "a.csv", "b.csv"


def write_pool(labels, blank="", separator=",", mark="."):
    rows = [f"r{n}{separator}{n}{mark}5{separator}{labels.get(n, blank)}\n" for n in range(41)]
    Path("pool.csv").write_text(separator.join(["id", "size", "label\n"]) + "".join(rows))


@pytest.mark.parametrize(
    "saved",
    [{}, {"blank": "NA"}, {"blank": " "}, {"blank": "?"}, {"separator": ";", "mark": ","}],
    ids=str,
)
def test_label_lists_the_row_between_the_classes(run, saved):
    write_pool({0: "small", 1: "Small ", 39: "large", 40: "large"}, **saved)
    done = run(*LABEL, "-k", "1", "--strategy", "margin", "--json")
    result = json.loads(done.out)
    assert result["labels"] == {"large": 2, "small": 2}
    assert [(row["row"], row["id"]) for row in result["rows"]] == [(21, "r20")]


def test_label_skips_rows_and_refuses_too_many(run):
    write_pool({n: ["a", "b", "unsure"][n % 3] for n in range(38)})
    done = run(*LABEL, "--skip", "unsure")
    assert sorted(pl.read_csv(io.StringIO(done.out))["id"]) == ["r38", "r39", "r40"]
    assert "only 3 of the 41" in run(*LABEL, "--skip", "unsure", "-k", "4").remarks[0]
    assert "no label is blank" in run("gather", "label", "data.csv").remarks[0]


def test_stream_weighs_the_rows_that_it_asks_for(run):
    result = json.loads(
        run("gather", "stream", "data.csv", "--classifier", "Linear()", "--json").out
    )
    assert result["seen"] == 200 > result["asked"] == len(result["rows"])
    assert sum(row["weight"] for row in result["rows"]) == pytest.approx(200, rel=0.3)


def test_threshold_bisects(run):
    command = "gather", "threshold", "pool.csv", "--value", "size", "--json"
    write_pool({10: "pass", 30: "fail"})
    result = json.loads(run(*command, "--above", "FAIL").out)
    assert (result["interval"], result["rows"][0]["id"]) == ([10.5, 30.5], "r20")
    assert "--above" in run(*command).remarks[0]
    assert "10.5 is labelled as above" in run(*command, "--above", "pass").remarks[0]
    write_pool({10: "0.0"})
    assert json.loads(run(*command).out)["interval"] == [10.5, None]


@pytest.fixture
def truth():
    left, right, truth = people(150)
    left.with_row_index("id").with_columns(id=pl.format("-a{}", "id")).write_csv("a.csv")
    right.with_row_index("ref", 1).with_columns(spend=2.5).write_csv("b.csv", separator=";")
    return truth


def test_check_then_link_then_attach(run, truth):
    ids = "--id", "id=ref"
    assert run(*LINK, *ids, "--check", "12", "-o", "check.csv").status == 0
    asked = pl.read_csv("check.csv")
    assert {"left.family", "right.family"} < set(asked.columns)
    assert asked["match"].null_count() == 12
    said = ["Yes" if (a - 1, b - 1) in truth else "no" for a, b in asked[:, :2].rows()]
    asked.with_columns(match=pl.Series([*said[:-1], None])).write_csv("check.csv")
    ours, theirs = max(truth)
    Path("known.csv").write_text(f"ref,id\n{theirs + 1}.0,-a{ours}\n")
    files = "--matches", "check.csv", "--matches", "known.csv"
    done = run(*LINK, *ids, *files, "-o", "links.csv", "--report", "links.html", "--json")
    result = json.loads(done.out)
    assert result["matches"] + result["non_matches"] == 12
    found = {(r["left_id"], r["right_id"]) for r in result["rows"] if r["probability"] > 0.5}
    assert len(found ^ {(f"-a{a}", str(b + 1)) for a, b in truth}) <= 2
    assert "data:image/svg+xml" in Path("links.html").read_text()

    attach = "gather", "attach", "a.csv", "b.csv", "--links", "links.csv", "--reward", "spend"
    assert "--id" in run(*attach).remarks[0]
    assert run(*attach, *ids, "-o", "log.csv").status == 0
    assert pl.read_csv("log.csv")["spend"].sum() == pytest.approx(2.5 * len(truth), rel=0.03)
    assert len(bw.read_log("log.csv", action="town", reward="spend", probability=0.01)) > 140


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b\n1,2\n", (), "no column names the left rows"),
        ("left_row,right_row\n0,2\n", (), "numbered 1 to 150"),
        ("left_row,right_row,same\n1,2,no\n", (), "name the verdicts 'match'"),
        ("left_row,right_row,match\n1,2,maybe\n", (), "neither yes nor no"),
        ("left_row,right_row,match\n1,2,1\n1,2,0\n", (), "other verdict"),
        ("left,right\n-a1,999\n", ("--id", "id=ref"), "'999' is no id in b.csv"),
        ("left,right\n1,2\n", ("--id", "town"), "the id"),
    ],
)
def test_a_doubtful_file_of_pairs_is_refused(run, truth, text, options, message):
    Path("pairs.csv").write_text(text)
    done = run(*LINK, "--matches", "pairs.csv", *options)
    assert (done.status, done.out) == (1, "")
    assert message in done.remarks[0]


def test_row_numbers_are_refused_once_the_rows_have_moved(run, truth):
    assert run(*LINK, "-o", "links.csv").status == 0
    assert run(*LINK, "--check", "5", "-o", "check.csv").status == 0
    attach = "gather", "attach", "a.csv", "b.csv", "--links", "links.csv"
    table = pl.read_csv("a.csv")
    table.select(pl.lit(1).alias("more"), *table.columns[::-1]).write_csv("a.csv", separator=";")
    credited = pl.read_csv(io.StringIO(run(*attach).out))["reward"] > 0.5
    assert len(set(credited.arg_true()) ^ {ours for ours, _ in truth}) <= 2
    table.sort("family").write_csv("a.csv")
    for done in run(*attach), run(*LINK, "--matches", "check.csv"):
        assert (done.status, done.out) == (1, "")
        assert "of a.csv is not the row that was paired" in done.remarks[0]


@pytest.mark.parametrize(
    ("command", "advised"),
    [
        (("sensors", "-k", "1"), False),
        (("threshold", "--value", "size"), False),
        (("select", "-k", "1", "--weight", "size"), False),
        (("select", "-k", "1"), True),
    ],
)
def test_text_is_advised_only_where_it_would_help(run, command, advised):
    rows = [f"{'err' if n == 5 else n + 0.5},{n % 2}\n" for n in range(60)]
    Path("odd.csv").write_text("size,label\n" + "".join(rows))
    said = run("gather", command[0], "odd.csv", *command[1:]).remarks[0]
    assert "'err' is not a number" in said
    assert ("--text" in said) == advised
