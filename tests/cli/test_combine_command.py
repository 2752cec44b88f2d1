import json
from pathlib import Path

import polars as pl
import pytest

SALES = """\
Week;Shop;=Model;Planner;Sold
15.01.2024;007;30,5;36;
08.01.2024;007;20,5;n/a;20
01.01.2024;007;10,5;14;10
"""


def test_it_scores_each_column_and_forecasts_rows_with_no_outcome(run):
    Path("sales.csv").write_text(SALES)
    done = run("combine", "sales.csv", "--outcome", "sold", "--keep", "shop", "-o", "out.csv")
    assert done.status == 0
    assert "=Model 2 0.25 4.81" in " ".join(done.out.split())
    written = pl.read_csv("out.csv", schema_overrides={"Shop": pl.String})
    assert written.columns[:5] == ["Week", "Shop", "Sold", "combined", "weight: =Model"]
    assert written["Shop"].to_list() == ["007"] * 3
    assert written["combined"].to_list() == pytest.approx([31.5, 20.5, 12.25], abs=1)


def test_json_gives_the_loss_at_a_quantile(run):
    Path("sales.csv").write_text(SALES)
    done = run("combine", "sales.csv", "--outcome", "Sold", "--loss", "0.75", "--json")
    assert [column["mean_loss"] for column in json.loads(done.out)["columns"]] == [0.25, 2.0]


def test_a_dirty_cell_is_named_and_nothing_is_written(run):
    Path("sales.csv").write_text("a,b,y\n1,2,3\n1,2,3\n1,2x,3\n1,2,3\n")
    done = run("combine", "sales.csv", "--outcome", "y", "-o", "out.csv")
    assert done.status == 1
    assert "data row 3, column 'b': '2x' is not a number" in done.remarks[0]
    assert done.remarks[0].endswith("Correct or empty the cell, or --ignore the column.")
    assert not Path("out.csv").exists()
