"""Linkage beside Splink: python benchmarks/linkage.py DATA/linkage [--plot docs/calibration.svg]

bandwright is given no settings. Splink is given comparisons and blocking rules for each table,
the same known matches, and the true number of links. F1 is over all true links.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import polars as pl
from people import Tables, people, purchases

import bandwright as bw

CHECKED, BATCH = 200, 20
SPLINK = {  # comparisons by column, and blocking rules
    "FEBRL": (
        dict.fromkeys(["given_name", "surname", "address_1", "address_2", "suburb"], "name")
        | dict.fromkeys(["street_number", "postcode", "date_of_birth", "soc_sec_id"], "code")
        | {"state": "exact"},
        ["given_name", "surname", "date_of_birth", "soc_sec_id", "postcode", "address_1"],
    ),
    "DBLP-ACM": (
        {"title": "text", "authors": "text", "year": "exact"},
        ["year", "substr(title, 1, 10)"],
    ),
    "people": (
        dict.fromkeys(["given", "family", "street", "town"], "name")
        | dict.fromkeys(["number", "born"], "code"),
        ["born", "given,family", "street,number", "family,town", "given,street", "given,town"],
    ),
}


def febrl(folder):
    """The id gives the answer away, so it is left out."""
    tables = [pl.read_csv(folder / f"febrl4{one}.csv", infer_schema=False) for one in "ab"]
    tables = [one.rename(str.strip).select(pl.all().str.strip_chars()) for one in tables]
    ours, theirs = ([id.split("-")[1] for id in one["rec_id"]] for one in tables)
    rows = {id: row for row, id in enumerate(ours)}
    truth = {(rows[id], row) for row, id in enumerate(theirs)}
    return Tables(*(one.drop("rec_id") for one in tables), truth)


def dblp_acm(folder):
    *tables, truth = (pl.read_csv(folder / f"dblp_acm/{n}.csv") for n in ("dblp", "acm", "matches"))
    return Tables(*(one.drop("id") for one in tables), set(truth.rows()))


def known(tables, seed):
    truth = sorted(tables.truth)
    return [truth[at] for at in np.random.default_rng(seed).permutation(len(truth))[:CHECKED]]


def from_matches(tables, seed):
    linker = bw.gather.Linker(tables.left, tables.right, seed=seed)
    linker.learn(known(tables, seed))
    return linker


def from_checks(tables, seed):
    linker = bw.gather.Linker(tables.left, tables.right, seed=seed)
    for _ in range(CHECKED // BATCH):
        pairs = linker.next_pairs(BATCH)["left", "right"].rows()
        linker.learn({pair: pair in tables.truth for pair in pairs})
    return linker


def splink_links(tables, matches, comparisons, rules):
    import splink
    import splink.comparison_library as library

    kinds = {
        "name": lambda name: library.JaroWinklerAtThresholds(name, [0.92, 0.85, 0.7]),
        "text": lambda name: library.JaroWinklerAtThresholds(name, [0.95, 0.9, 0.8, 0.7]),
        "code": lambda name: library.DamerauLevenshteinAtThresholds(name, [1, 2]),
        "exact": library.ExactMatch,
    }
    settings = splink.SettingsCreator(
        link_type="link_only",
        probability_two_random_records_match=len(tables.truth) / len(tables[0]) / len(tables[1]),
        comparisons=[
            kinds[kind](name).configure(term_frequency_adjustments=kind != "text")
            for name, kind in comparisons.items()
        ],
        blocking_rules_to_generate_predictions=[
            splink.block_on(*([rule] if "(" in rule else rule.split(","))) for rule in rules
        ],
    )
    database, tidy = splink.DuckDBAPI(), pl.all().cast(str).str.to_lowercase().replace("", None)
    sides = [
        database.register(one.select(tidy).with_row_index("unique_id").to_arrow(), table_name=name)
        for one, name in zip(tables, "ab", strict=False)
    ]
    linker = splink.Linker(sides, settings, log_level="ERROR")
    linker.training.estimate_u_using_random_sampling(max_pairs=2e5, seed=1)
    labels = pl.DataFrame(matches, ["unique_id_l", "unique_id_r"], orient="row")
    labels = labels.with_columns(source_dataset_l=pl.lit("a"), source_dataset_r=pl.lit("b"))
    database.register(labels.to_arrow(), table_name="labels")
    linker.training.estimate_m_from_pairwise_labels("labels")
    found = pl.from_arrow(linker.inference.predict(0.001).as_duckdbpyrelation().to_arrow_table())
    return found.select(
        left="unique_id_l", right="unique_id_r", probability="match_probability", by="match_weight"
    )


def f1(links, truth):
    found = set(links.filter(pl.col("probability") > 0.5)["left", "right"].rows())
    return 2 * len(found & truth) / (len(found) + len(truth))


def one_to_one(links):
    """Keep the pairs that are best for both of their rows."""
    best = [pl.col(side).is_first_distinct() for side in ("left", "right")]
    return links.sort("by", descending=True).filter(*best)


def timed(job):
    start, used = time.perf_counter(), time.process_time()
    return job(), time.perf_counter() - start, time.process_time() - used


def race(name, tables, seeds, splink_seeds):
    rows = {"200 matches": [], "200 chosen checks": [], "Splink": [], "Splink, one-to-one": []}
    for seed in range(seeds):
        for way, job in ("200 matches", from_matches), ("200 chosen checks", from_checks):
            links, *seconds = timed(lambda: job(tables, seed).links())  # noqa: B023
            rows[way].append((f1(links, tables.truth), *seconds))
        if name in SPLINK and seed < splink_seeds:
            matches = known(tables, seed)
            links, *seconds = timed(lambda: splink_links(tables, matches, *SPLINK[name]))  # noqa: B023
            rows["Splink"].append((f1(links, tables.truth), *seconds))
            rows["Splink, one-to-one"].append((f1(one_to_one(links), tables.truth), *seconds))
    for way, found in rows.items():
        if found:
            score, seconds, used = np.median(found, axis=0)
            print(f"{name} | {way} | F1 {score:.4f} | {seconds:.2f} s | {used:.2f} s of CPU")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--splink-seeds", type=int, default=10)
    parser.add_argument("--plot", type=Path, help="write the calibration plots as SVG")
    parser.add_argument("--large", action="store_true", help="only two tables of 100,000 rows")
    given = parser.parse_args()
    bw.gather.link(*people(100)[:2])  # loads the compiled code
    if given.large:
        return race("people", people(100_000), 1, given.splink_seeds)
    problems = {
        "FEBRL": febrl(given.folder),
        "DBLP-ACM": dblp_acm(given.folder),
        "households": people(4000, shared=0.15, household=4),
        "names alone": people(5000, shared=0.4, columns=["given", "family", "town"]),
        "duplicates": people(3000, repeats=(0.3, 0.3), household=3),
        "purchases": purchases(20_000),
    }
    calibrations = {}
    for name, tables in problems.items():
        race(name, tables, given.seeds if name in SPLINK else 1, given.splink_seeds)
        calibrations[name] = found = from_matches(tables, 0).calibration(tables.truth)
        print(f"{name} | calibration error {found.error:.4f}", flush=True)
    if given.plot:
        import altair as alt
        import vl_convert

        from bandwright.report.linkage import calibration_chart

        charts = (
            calibration_chart(found, 190).properties(title=name)
            for name, found in calibrations.items()
        )
        given.plot.write_text(vl_convert.vegalite_to_svg(alt.concat(*charts, columns=3).to_dict()))
    return None


if __name__ == "__main__":
    main()
