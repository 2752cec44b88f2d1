import json
import random
import re
from pathlib import Path

import polars as pl

from bandwright.cli import main


def test_evaluate_and_train_read_an_export_or_the_store_with_no_options(
    server, client, tmp_path, monkeypatch, capfd
):
    def run(*arguments):
        assert main([*arguments, "--json"]) == 0, capfd.readouterr().err
        return json.loads(capfd.readouterr().out)

    monkeypatch.chdir(tmp_path)
    client.configure(floor=1)
    luck, contexts = random.Random(0), []
    for _ in range(150):
        contexts.append({"action": luck.choice(["x|y", "San Jose"]), "user": {"tags": ["a", 1]}})
        made = client.decide(contexts[-1], [1, 2])
        client.reward(made, (made.action == 1) == (contexts[-1]["action"] == "x|y"))
    exporting = "export", "--store", server.store, "--policy", client.policy
    assert run(*exporting, "--output", "log.parquet")["rows"] == 150
    assert list(map(json.loads, pl.read_parquet("log.parquet")["context"])) == contexts
    store = f"{server.store}#{client.policy}"
    assert run("train", store, "--policy", "linear", "--output", "new.bw")["decisions"] == 150
    judging = "--policy", "new.bw", "--estimator", "ips", "--allow-training-rows"
    results = [run("evaluate", log, *judging) for log in ("log.parquet", store)]
    assert results[0]["value"] == results[1]["value"] > 0.7
    for output, words in ((server.store, "overwritten"), ("log.csv", "Parquet")):
        assert main([*exporting, "--output", output]) == 1
        assert words in capfd.readouterr().err


def test_the_manuals_example_runs(server, client):
    page = (Path(__file__).parents[2] / "docs" / "service.md").read_text("utf-8")
    (example,) = re.findall(r"^```py\n(.*?)^```", page, re.DOTALL | re.MULTILINE)
    exec(example.replace('"http://127.0.0.1:8000"', f"{server.url!r}, policy={client.policy!r}"))
    assert client.status()["decisions"] == 2
