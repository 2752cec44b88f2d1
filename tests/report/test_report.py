import base64
import html
import re

import numpy as np
import pytest

import bandwright as bw
from bandwright.report.curves import as_image, colours, curve_chart

NAME = '</th><script>alert("x")</script> {{ 7 * 7 }} datum.x'


@pytest.fixture(scope="module")
def result():
    labels = np.random.default_rng(0).integers(2, size=300)
    policies = {NAME: bw.recipes.linear([0, 1]), "blind": bw.recipes.linear([0, 1], epsilon=1)}
    return bw.compare(policies, np.eye(2)[labels], labels, shuffles=3)


@pytest.fixture(scope="module")
def page(result, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "out.html"
    bw.write_report(result, path, title="<b>Título</b>")
    return path.read_text(encoding="utf-8")


def test_the_page_holds_the_table_with_names_as_text(result, page):
    assert "<script" not in page
    assert "<b>" not in page
    for cell in ["<b>Título</b>", result.verdict, *np.ravel(result.cells())]:
        assert cell in html.unescape(page)


def test_the_page_needs_no_network_and_draws_a_line_and_band_for_each_policy(result, page):
    sources = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert len(sources) == 2
    for source in sources:
        svg = base64.b64decode(source.removeprefix("data:image/svg+xml;base64,")).decode()
        for colour in colours(result):
            assert f'stroke="{colour}"' in svg
            assert f'fill="{colour}"' in svg


def test_curves_end_at_the_mistake_rates_in_the_table(result):
    (points,) = curve_chart(result, logarithmic=False).to_dict()["datasets"].values()
    ends = [(p["mean"], p["low"], p["high"]) for p in points if p["round"] == 300]
    assert ends == [(row.mistake_rate, 1 - row.high, 1 - row.low) for row in result.standings]


def test_rewards_are_drawn_as_rewards_even_for_one_round(tmp_path):
    policies = {"p": bw.recipes.linear([0, 1])}
    one = bw.compare(policies, [{"x": 1}], rewards=[[-5, -5]], shuffles=1)
    bw.write_report(one, tmp_path / "out.html")
    assert "<td>-5</td>" in (tmp_path / "out.html").read_text(encoding="utf-8")


def test_an_unwritable_path_is_refused(result, tmp_path):
    with pytest.raises(bw.InputError, match="Cannot write"):
        bw.write_report(result, tmp_path / "missing" / "out.html")


def test_rounds_are_written_in_full_on_the_axis():
    policy = bw.recipes.linear([0, 1])
    result = bw.compare({"p": policy}, [{}] * 1800, [0, 1] * 900, shuffles=2, baseline=False)
    image = as_image(curve_chart(result, logarithmic=False))
    assert b">1,500<" in base64.b64decode(image.partition(",")[2])
