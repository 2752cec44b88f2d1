import gzip
import threading
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from bandwright.core.errors import InputError
from bandwright.files import open_labelled

quick = settings(
    derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)


def dicts(rows):
    found = []
    for start, end in pairwise(rows.starts):
        names = [rows.names[column] for column in rows.columns[start:end]]
        assert len(set(names)) == len(names)
        found.append(dict(zip(names, rows.values[start:end], strict=True)))
    return found


def read(path, **options):
    file = open_labelled(path, **options)
    rows, codes = file.whole()
    assert codes.dtype == np.int32
    assert file.rows == len(codes)
    return dicts(rows), [file.labels[code] for code in codes]


@pytest.mark.usefixtures("small_blocks")
def test_svmlight_agrees_with_scikit_learn(tmp_path):
    random = np.random.default_rng(1)
    matrix = sparse.random_array((300, 500), density=0.03, rng=random, format="csr")
    matrix.data = random.normal(size=matrix.nnz) * 10.0 ** random.integers(-12, 12, matrix.nnz)
    path = str(tmp_path / "data.txt")
    labels = random.integers(-1, 11, 300)
    dump_svmlight_file(matrix, labels, path, comment="a: b | c", query_id=np.arange(300))
    expected, labels = load_svmlight_file(path, n_features=500, zero_based=True)
    file = open_labelled(path)
    rows, codes = file.whole()
    columns = np.array(rows.names).astype(int)[rows.columns]
    found = sparse.csr_array((rows.values, columns, rows.starts), shape=expected.shape)
    np.testing.assert_allclose(found.toarray(), expected.toarray(), rtol=1e-14)
    assert file.labels == [str(label) for label in range(-1, 11)]
    assert np.array_equal(codes - 1, labels)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("1 |a:2 x:3 y | x |a x", {"a|x": 7, "a|y": 2, "x": 1}),
        ("1 |a x:1|b y || z", {"a|x": 1, "b|y": 1, "z": 1}),
        ("1 |ab c |a bc", {"ab|c": 1, "a|bc": 1}),
        ("1 |f :1 :2 |f :3", {"f|0": 4, "f|1": 2}),
        ("1 | 007 7 0 00", {"7": 2, "0": 2}),
        ("1 | city:Oslo city:Infinityville", {"city:Oslo": 1, "city:Infinityville": 1}),
        ("1 | x:nan y:0 z:+.5e1 # é", {"z": 5, "#": 1, "é": 1}),
        ("1 tag|a\tx  \ty ", {"a|x": 1, "a|y": 1}),
        ("1 'tag | x", {"x": 1}),
        ("  1 1.0 a:b|  x", {"x": 1}),
        ("1 |", {}),
    ],
)
def test_vw_syntax(write, line, expected):
    """The second copy of the line meets known names, which take the quick path."""
    path = write("data.vw", f"{line}\n2 | other\n{line}")
    assert read(path) == ([expected, {"other": 1}, expected], ["1", "2", "1"])


names = st.text("abé_", min_size=1, max_size=3) | st.text("ab", min_size=7, max_size=9)
names |= names.map(lambda name: "fifteen_letters" + name)
features = st.lists(st.tuples(names, st.integers(-2000, 2000)), max_size=6)
examples = st.lists(st.lists(st.tuples(st.just("") | names, features), min_size=1, max_size=3))


@quick
@given(examples)
def test_vw_round_trip(write, small_blocks, examples):
    lines, expected = ["a |", "b |"], [{}, {}]
    for spaces in examples * 2:
        line, sums = "a ", Counter()
        for space, pairs in spaces:
            line += f"|{space} " + "".join(f"{name}:{value / 8:g} " for name, value in pairs)
            for name, value in pairs:
                sums[f"{space}|{name}" if space else name] += value / 8
        lines.append(line)
        expected.append({name: value for name, value in sums.items() if value})
    found, _ = read(write("data.vw", "\n".join(lines)))
    assert [{name: value for name, value in row.items() if value} for row in found] == expected


@settings(quick, max_examples=300)
@given(
    st.from_regex(r"\A-?[0-9.]{0,9}[eE][-+0][0-3][0-9a]\Z")
    | st.text("0123456789.-+e", min_size=1, max_size=6)
    | st.from_regex(r"\A-?[0-9]{0,20}\.?[0-9]{0,20}\Z")
)
def test_a_value_is_read_as_python_reads_it_or_refused(write, refusal, text):
    path = write("data.svm", f"1 1:1\n2 1:1 2:1 3:1 4:1\n2 1:{text}\n")
    try:
        value = float(text)
    except ValueError:
        value = np.inf
    if abs(value) > 1e30:
        assert "line 3" in refusal(path)
    else:
        assert read(path)[0][2].get("1", 0) == pytest.approx(value, rel=1e-14, abs=1e-300)


@settings(quick, max_examples=400)
@given(
    st.lists(st.sampled_from([*(bytes([b]) for b in b"12a0 ::|#'.-e\n\r\t\0\xff"), b"\n1 |"])),
    st.sampled_from(["vw", "svmlight"]),
)
def test_any_bytes_give_sound_rows_or_our_error(write, parts, format):
    start = b"1 | a 1:1\n2 | " if format == "vw" else b"1 1:1\n2 1:"
    try:
        rows, labels = read(write("data", start + b"".join(parts)), format=format)
    except InputError as error:
        rows = labels = str(error).splitlines()
        assert len(rows) == 1
    else:
        assert all(abs(value) <= 1e30 for row in rows for value in row.values())
    assert len(rows) == len(labels)


@pytest.mark.parametrize("name", ["multiclass", "a.dat", "a.VW", "a.vw.GZ"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", " \n \n"])
def test_names_and_line_ends(write, name, end):
    content = f"\ufeffnoun | a:2{end}verb | b{end}".encode()
    path = write(name, gzip.compress(content) if name.endswith("GZ") else content)
    assert read(path) == ([{"a": 2}, {"b": 1}], ["noun", "verb"])


def test_what_is_left_out_is_noted(write):
    file = open_labelled(write("a.vw", "1 2.5 | a\n| b\ntag| c\n'tag | c\n2 | d\n"))
    assert file.rows == 2
    assert file.notes == [
        "Left out 3 lines with no label.",
        "Ignored the importance weight of 1 line.",
    ]


def test_spellings_of_one_number_are_one_label(write):
    path = write("a.svm", "+1 1:1\n1.0 1:2 # x\n-1\nnan 1:9\n1.000e+01 01:3#y\n")
    assert read(path) == ([{"1": 1}, {"1": 2}, {}, {"1": 3}], ["1", "1", "-1", "10"])


@pytest.mark.parametrize(
    ("name", "line", "cause"),
    [
        ("a.vw", "1:0:0.5 | a", "'1:0:0.5' is not a class label"),
        ("a.vw", "2 1:1:0.5 | a", "not a class label"),
        ("a.vw", "1,2 | a", "not a class label"),
        ("a.vw", "1 0.5 2 | a", "not a class label"),
        ("a.vw", "shared | a", "not a class label"),
        ("a.vw", "1 a b", "has no '|'"),
        ("a.vw", "1 | a:1,5", "'a:1,5' does not end in a number"),
        ("a.vw", "1 | a:09:30", "does not end in a number"),
        ("a.vw", "1 | a:-Infinity", "infinite"),
        ("a.vw", "1 |:1e20 a:100000000000", "beyond 1e+30"),
        ("a.vw", "1 | a:9e29 a:9e29", "adds up"),
        ("a.vw", "1 | a\0\0", "control character"),
        ("a.vw", "1 | caf\udce9", "not UTF-8"),
        ("a.svm", "1 1", "'1' is not index:value"),
        ("a.svm", "1 a:1", "'a:1' is not index:value"),
        ("a.svm", "1:1 2:1", "not a class label"),
    ],
)
@pytest.mark.usefixtures("small_blocks")
def test_a_bad_line_is_named(write, refusal, name, line, cause):
    good = "1 | a:1\r\n2 | a\r\n" if name == "a.vw" else "1 1:1\n2 1:2\n"
    message = refusal(write(name, (good * 5000 + line).encode(errors="surrogateescape")))
    assert "line 10,001: " in message
    assert cause in message


@pytest.mark.usefixtures("small_blocks")
def test_many_names_start_new_lists(write, monkeypatch):
    monkeypatch.setattr("bandwright.files.sparse.parser.FIRST_NAMES", 4)
    monkeypatch.setattr("bandwright.files.sparse.parser.MOST_NAMES", 64)
    path = write("a.vw", "".join(f"{i // 1000} |n{i % 7} id{i} | a:{i + 1}\n" for i in range(3000)))
    expected = [{f"n{i % 7}|id{i}": 1, "a": i + 1} for i in range(3000)]
    file = open_labelled(path)
    pieces = [rows for rows, _ in file.pieces()]
    assert max(len(rows.names) for rows in pieces) <= 64
    assert [row for rows in pieces for row in dicts(rows)] == expected == read(path)[0]
    assert 16 < len(file.label_counts) <= 64
    assert file.label_counts.sum(axis=0).tolist() == [1000] * 3
    assert np.all(np.diff(file.label_counts.argmax(axis=1)) >= 0)


@pytest.mark.usefixtures("small_blocks")
def test_stopping_early_ends_the_reading_thread(write):
    before = threading.active_count()
    pieces = open_labelled(write("a.vw", "1 | a\n2 | b\n" * 500)).pieces()
    next(pieces)
    del pieces
    assert threading.active_count() == before


def test_limits(write, refusal):
    assert "16 MB" in refusal(write("a.vw", "1 | " + "a" * (17 << 20)))
    many = "".join(f"{i} |\n" for i in range(140_000))
    assert "100,000 distinct labels" in refusal(write("b.vw", many))
