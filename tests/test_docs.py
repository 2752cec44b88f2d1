import re
import runpy
from pathlib import Path

import pytest
from support import python

from bandwright.core.parts import PARTS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_a_pages_examples_run_in_order(page, tmp_path):
    """In a process of their own, so that the parts they register stay out of other tests."""
    script = "\n".join([*examples(page), "print('the end')"])
    assert python(script, cwd=tmp_path).endswith("the end\n")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([\w./-]+\.\w+)[)#]", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_generator_covers_the_registry():
    page = runpy.run_path(str(ROOT / "docs" / "reference.py"))["page"]()
    assert set(PARTS) <= set(re.findall(r"^### (\w+)$", page, re.MULTILINE))
