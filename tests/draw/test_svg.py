import html
import io
import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import frozentree as ft
from frozentree import AtMost, Equals, Leaf, OneOf, Tree, reference
from frozentree._draw.colours import GREY, PALETTE
from frozentree._explain.outline import outline
from frozentree._export.if_chains import IfChains
from frozentree.datasets import penguins
from frozentree.testing.strategies import trees
from tests.explain.examples import AWKWARD, awkward, chain, fan, means, stump, tennis

SVG = "{http://www.w3.org/2000/svg}"


def texts(element):
    root = ElementTree.fromstring(element) if isinstance(element, str) else element
    return [text.text for text in root.iter(f"{SVG}text")]


def nodes(picture):
    """Each node's group: its tooltip, the label of its branch, and its card."""
    return ElementTree.fromstring(picture).findall(f".//{SVG}title/..")


def test_a_picture_has_the_names_the_counts_and_a_legend():
    picture = ft.to_svg(tennis())
    assert texts(picture)[:3] == ["Play", "No", "Yes"]
    assert [texts(node) for node in nodes(picture)][:3] == [
        ["Outlook", "14"],
        ["Overcast", "leaf 0", "Yes", "p = 1", "4"],
        ["Rain", "Wind", "5"],
    ]


def test_a_picture_names_the_costs_that_decide_its_labels():
    tree = ft.cart([(0, "no"), (0, "no"), (0, "<yes>")], costs={"<yes>": 5})
    assert "Cost of a miss: <yes> 5" in texts(ft.to_svg(tree))
    assert "Cost of a miss: &lt;yes&gt; 5" in ft.to_dot(tree)


def test_a_bar_shows_the_class_shares():
    rects = nodes(ft.to_svg(tennis()))[0].iter(f"{SVG}rect")
    widths = {rect.get("fill"): float(rect.get("width")) for rect in rects}
    assert widths[PALETTE[0]] / widths[PALETTE[1]] == pytest.approx(5 / 9, abs=1e-3)


def test_the_picture_in_the_docs_is_current():
    """To renew it, run the first example under "Pictures" in docs/explaining.md."""
    saved = Path(__file__).parents[2] / "docs" / "penguins.svg"
    assert saved.read_text(encoding="utf-8") == ft.to_svg(ft.cart(penguins(), max_depth=3))


def test_a_tree_shows_itself_in_a_notebook():
    assert tennis()._repr_svg_() == ft.to_svg(tennis())


@pytest.mark.parametrize(
    ("condition", "left", "right"),
    [
        (AtMost(0.002, missing=True), ["≤ 0.002", "?"], ["> 0.002"]),
        (AtMost(2**53 + 1), ["≤ 9007199254740993"], ["> 9007199254740993", "?"]),
        (Equals(None), ["missing"], ["not missing"]),
        (Equals("red"), ["red"], ["≠ red"]),
        (OneOf({"None", None}), ["None, missing"], ["any other"]),
    ],
)
def test_branches_are_labelled_and_say_where_missing_values_go(condition, left, right):
    _, *sides = map(texts, nodes(ft.to_svg(stump(condition))))
    assert sides == [[*left, "leaf 0", "A"], [*right, "leaf 1", "B"]]


def test_a_long_list_is_cut_with_a_count_and_is_whole_in_the_tooltip():
    values = {f"category {i}" for i in range(10, 40)}
    node = nodes(ft.to_svg(stump(OneOf(values))))[1]
    assert texts(node)[4:] == ["category 18, category 19,", "and 20 more", "leaf 0", "A"]
    assert all(value in node.find(f"{SVG}title").text for value in values)


def test_users_text_stays_text():
    assert {*AWKWARD, "<b>y", *(f"leaf {n}" for n in range(4))} == set(texts(ft.to_svg(awkward())))


def test_a_regression_tree_has_a_scale_for_a_legend():
    assert texts(ft.to_svg(means(1 / 3, 7)))[:3] == ["y", "0.333333", "7"]


def test_classes_beyond_the_palette_share_grey():
    picture = ft.to_svg(fan(40))
    assert texts(picture)[:9] == ["y", *"3456789", "3 others"]
    assert GREY in {rect.get("fill") for rect in nodes(picture)[1].iter(f"{SVG}rect")}


def test_a_large_tree_is_cut_and_says_what_is_hidden():
    assert {"Cut to fit, hiding 62 of 101 leaves", "62 leaves"} < set(texts(ft.to_svg(chain(100))))
    assert "Cut to fit, hiding 500 of 500 leaves" in texts(ft.to_svg(fan(500)))
    assert len(nodes(ft.to_svg(fan(500), max_depth=1))) == 501


def test_a_deep_tree_of_few_leaves_is_whole():
    assert len(nodes(ft.to_svg(chain(39)))) == 79


def test_a_cut_keeps_the_heavier_splits():
    light, heavy = fan(30).root, attrs.evolve(fan(35).root, feature="sort")
    shown = texts(ft.to_svg(ft.BinarySplit("x", AtMost(0), light, heavy)))
    assert {"30 leaves", "leaf 30", "leaf 64"} < set(shown)


@given(trees(), st.integers(0, 4))
def test_a_leaf_shows_the_id_that_the_exports_give_it(tree, max_depth):
    answers = IfChains(tree).answers
    ends = [e.node for e in outline(tree, max_depth) if isinstance(e.node, Leaf)]
    ids = re.findall(r'fill="#566170">leaf (\d+)<', ft.to_svg(tree, max_depth=max_depth))
    assert [answers[int(number)] for number in ids] == ends
    assert len(set(ids)) == len(ids)


def test_a_leaf_shows_the_probability_of_its_label():
    counts = ft.Counts({"a": 3, "b": 1})
    assert "p = 0.75" in texts(ft.to_svg(Leaf("a", stats=counts)))
    own = Leaf("a", stats=counts, probabilities={"a": 0.6, "b": 0.4})
    assert texts(ft.to_svg(own))[-2:] == ["p = 0.6", "3 of 4"]


def test_only_the_automatic_theme_has_a_style_and_it_is_tied_to_the_picture():
    selectors = re.findall(r"(\S+) \[", ElementTree.fromstring(ft.to_svg(tennis()))[0].text)
    assert set(selectors) == {".frozentree-auto"}
    light, dark = (ft.to_svg(tennis(), theme=theme) for theme in ("light", "dark"))
    assert "<style" not in light + dark
    assert ('fill="#ffffff"' in light, 'fill="#ffffff"' in dark) == (True, False)


@pytest.mark.parametrize("theme", ["auto", "dark"])
def test_cairosvg_draws_the_picture(theme):
    cairosvg, image = pytest.importorskip("cairosvg"), pytest.importorskip("PIL.Image")
    png = cairosvg.svg2png(ft.to_svg(tennis(), theme=theme).encode())
    pixels = np.asarray(image.open(io.BytesIO(png)).convert("RGB"))
    for colour in PALETTE[:2]:
        assert (pixels == list(bytes.fromhex(colour[1:]))).all(axis=2).sum() > 100


def test_an_unknown_theme_is_refused():
    with pytest.raises(ft.OptionError, match="'auto', 'light', 'dark'"):
        ft.to_svg(tennis(), theme="blue")


@given(trees())
def test_any_tree_gives_well_formed_svg_that_refers_to_nothing_outside(tree):
    picture = ft.to_svg(tree, max_depth=9)
    assert len(nodes(picture)) >= len(list(ft.walk(tree)))
    for element in ElementTree.fromstring(picture).iter():
        assert element.tag.removeprefix(SVG) in [
            "svg",
            "style",
            "g",
            "title",
            "rect",
            "circle",
            "path",
            "text",
        ]
        element.attrib.pop("aria-label", None)
        assert not re.search(r"url\(|nan|inf", " ".join(element.attrib.values()))


def test_pictures_work_at_depth_2000():
    assert len(nodes(ft.to_svg(chain(2000), max_depth=2000))) == 4001


# Lists each text that leaves its picture or its card, or touches another text, card or branch.
FAULTS = """
const faults = [], box = element => element.getBoundingClientRect();
const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 0
  && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 2;  // Line boxes have slack.
const inside = (a, b) => a.left >= b.left && a.right <= b.right
  && a.top >= b.top && a.bottom <= b.bottom;
for (const svg of document.querySelectorAll("svg")) {
  const texts = [...svg.querySelectorAll("text")], paths = [...svg.querySelectorAll("path")];
  const cards = [...svg.querySelectorAll("title ~ g > rect[x='0'][fill-opacity], "
    + "title ~ g > rect[x='0'][stroke]")];
  const onBranch = a => paths.some(path => [a.left, a.right].some(x => [a.top, a.bottom].some(
    y => path.isPointInFill(new DOMPoint(x, y).matrixTransform(path.getScreenCTM().inverse())))));
  for (const text of texts) {
    const a = box(text);
    if (!inside(a, box(svg)) || texts.some(other => other !== text && meet(a, box(other)))
        || cards.some(card => meet(a, box(card))
          && !(card.parentNode === text.parentNode && inside(a, box(card))))
        || text.textContent !== "?" && onBranch(a))
      faults.push(text.textContent);
  }
}
document.body.textContent = JSON.stringify(faults);
"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_in_a_browser_nothing_overlaps_or_is_cut_off(tmp_path):
    long = [("W" * 60, "含糖率" * 9), ("ЖШЩЮ" * 5, "M" * 30), ("a  b", "illicit")]
    many = OneOf({f"Category {i}" for i in range(30)})
    drawn = [tennis(), awkward(), fan(40), chain(30), means(-1 / 3, 1e9), stump(many)]
    drawn += [reference.id3(long, features=["m" * 50]), Tree(Leaf("alone"), ["x"])]
    pictures = "".join(map(ft.to_svg, drawn))
    widest = pictures.replace('font-family="', 'font-family="DejaVu Sans, Verdana, ')
    page = tmp_path / "page.html"
    body = f'<body style="width: 3000px">{pictures}{widest}<script>{FAULTS}</script>'
    page.write_text(f"<meta charset=utf-8>{body}", encoding="utf-8")
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync --dump-dom"
    flags += " --disable-background-networking --disable-component-update"
    flags += " --no-sandbox" if hasattr(os, "geteuid") and os.geteuid() == 0 else ""
    command = ["chromium", *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", page.as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=50).stdout
    assert json.loads(html.unescape(re.search(r"<body.*?>(.*)</body>", dom, re.S)[1])) == []
