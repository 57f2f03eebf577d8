import re
import runpy
from pathlib import Path

import pytest

import minibp as bp
from tests import reference

ROOT = Path(__file__).parents[1]
PAGE_PATHS = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def find_python_blocks(path):
    return re.findall(r"^```python\n(.*?)^```", path.read_text("utf-8"), re.S | re.M)


def find_relative_links(path):
    """Return (target path, anchor) for each link. An empty target is the page itself."""
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", path.read_text("utf-8"))
    return [(path.parent / (target or path.name), anchor) for target, anchor in links]


def find_anchors(path):
    """Return the anchors that GitHub derives from the page's headings."""
    headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "path", [path for path in PAGE_PATHS if find_python_blocks(path)], ids=lambda path: path.name
)
def test_page_code_blocks_run_as_one_program(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("page.py").write_text("\n".join(find_python_blocks(path)), encoding="utf-8")
    assert "bp" in runpy.run_path("page.py")


@pytest.mark.parametrize("path", PAGE_PATHS, ids=lambda path: path.name)
def test_page_links_and_anchors_exist(path):
    for target, anchor in find_relative_links(path):
        assert target.exists()
        assert not anchor or anchor in find_anchors(target)


def test_reference_has_entry_for_every_public_name():
    page = reference.build_reference()
    # The introduction describes the type aliases, and `plots` has one entry per function.
    expected = set(bp.__all__) - {"Array", "Params", "plots"}
    expected |= {f"plots.{name}" for name in bp.plots.__all__}
    assert sorted(re.findall(r"^### (.*)", page, re.M)) == sorted(expected)


def test_reference_has_no_empty_section():
    sections = reference.build_reference().split("\n## ")[1:]
    assert [section for section in sections if "\n### " not in section] == []


@pytest.mark.parametrize(
    ("name", "expected"),
    [("DivergenceError", ["result"]), ("Point", ["w"]), ("Comparison", ["results"])],
)
def test_reference_lists_only_public_attributes(name, expected):
    entry = reference.render_entry(name, getattr(bp, name))
    (attribute_list,) = [block for block in entry.split("\n\n") if "**Attributes**" in block]
    assert re.findall(r"^- `(\w+)`", attribute_list, re.M) == expected


def test_reference_puts_notes_after_parameters():
    entry = reference.render_entry("LevenbergMarquardt", bp.LevenbergMarquardt)
    headings = re.findall(r"^\*\*(.*)\*\*$", entry, re.M)
    assert headings == ["Parameters", "Notes", "Methods and properties"]


def test_reference_is_up_to_date():
    actual = reference.REFERENCE_PATH.read_text("utf-8")
    assert actual == reference.build_reference(), "Run python -m tests.reference"
