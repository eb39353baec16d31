"""A tree as a self-contained SVG picture."""

from collections.abc import Iterator
from heapq import heappop, heappush
from html import escape
from itertools import count
from typing import Literal, NamedTuple

from frozentree._draw.colours import GREY, Slice, ramp
from frozentree._draw.layout import (
    LABEL_FONT,
    LINE_HEIGHT,
    PADDING,
    SMALL_FONT,
    STACK_OFFSET,
    TITLE_FONT,
    Level,
    Place,
    card_height,
    lay_out,
    text_width,
)
from frozentree._draw.sketch import Box, Sketch, sketch
from frozentree._model.errors import OptionError
from frozentree._model.messages import listed, shown
from frozentree._model.nodes import Node, children, weight_of
from frozentree._model.tree import Tree
from frozentree._model.walking import as_tree

_MARGIN = 20
_LEGEND_LINE = 22
_MIN_THICKNESS = 1.5
_FONTS = "-apple-system, Segoe UI, Helvetica, Arial, sans-serif"

# The limits of a picture when `max_depth` is not given. An end is a leaf or a closed split.
_MAX_ENDS, _MAX_ROOT_BRANCHES = 40, 200


class _Theme(NamedTuple):
    page: str
    card: str
    border: str
    frame: str
    ink: str
    muted: str


_LIGHT = _Theme("#fbfcfd", "#ffffff", "#cfd6de", "#e6eaef", "#1c2430", "#566170")
_DARK = _Theme("#12161c", "#1d232c", "#3b4552", "#313a46", "#e9edf2", "#a6b0bd")
_THEMES = {"auto": _LIGHT, "light": _LIGHT, "dark": _DARK}


def to_svg(
    tree: Tree | Node,
    *,
    max_depth: int | None = None,
    theme: Literal["auto", "light", "dark"] = "auto",
) -> str:
    """The tree as a self-contained SVG document. A notebook shows a tree this way.

    Without `max_depth`, a tree of over 40 leaves shows only its top, and the picture
    says what is hidden. The "auto" theme is light or dark as the reader's browser is.
    """
    if theme not in tuple(_THEMES):
        raise OptionError(f"theme is one of {listed(_THEMES)}; got {shown(theme)}.")
    tree = as_tree(tree)
    drawn = sketch(tree, max_depth, _closed_splits(tree.root) if max_depth is None else set())
    colours, layout = _THEMES[theme], lay_out(drawn.boxes)
    legend, legend_width, legend_height = _legend(colours, drawn, max(layout.width, 360))
    width = round(max(layout.width, legend_width)) + 2 * _MARGIN
    height = round(legend_height + layout.height) + 2 * _MARGIN
    placed = [
        (box, layout.levels[box.level], place)
        for box, place in zip(drawn.boxes, layout.places, strict=True)
    ]
    branches = [_branch(*each) for each in placed[1:]]
    cards = [_node(colours, *each) for each in placed]
    parts = [
        _DARK_STYLE if theme == "auto" else "",
        _rect(0.5, 0.5, width - 1, height - 1, 12, fill=colours.page, stroke=colours.frame),
        _translated(_MARGIN, _MARGIN, legend),
        _translated(_MARGIN, _MARGIN + legend_height, _lines(*branches, *cards)),
    ]
    document = _tag(
        "svg",
        _lines(*parts),
        xmlns="http://www.w3.org/2000/svg",
        width=width,
        height=height,
        viewBox=f"0 0 {width} {height}",
        role="img",
        aria_label=f"A decision tree that predicts {drawn.target}",
        class_=f"frozentree-{theme}",
        font_family=_FONTS,
        # "height: auto" means the same to a browser, but makes CairoSVG draw nothing.
        style="max-width: 100%; block-size: auto",
    )
    return document + "\n"


def _closed_splits(root: Node) -> set[int]:
    """The `id` of each split at which the picture stops.

    Splits are opened while their branches fit: level by level, and the heaviest of a level first.
    """
    closed, ends, order = set(), 1, count()
    pending = [(0, 0.0, next(order), root)]
    while pending:
        level, _, _, node = heappop(pending)
        if not (below := children(node)):
            continue
        if ends + len(below) - 1 > (_MAX_ROOT_BRANCHES if node is root else _MAX_ENDS):
            closed.add(id(node))
            continue
        ends += len(below) - 1
        for child in below:
            heappush(pending, (level + 1, -weight_of(child), next(order), child))
    return closed


def _tag(name: str, inside: str = "", **attributes: str | float | None) -> str:
    """An element around markup. Attributes are escaped, and those that are `None` left out."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_attribute(value)}"'
        for key, value in attributes.items()
        if value is not None
    )
    return f"<{name}{written}>{inside}</{name}>" if inside else f"<{name}{written}/>"


def _attribute(value: str | float) -> str:
    return escape(value) if isinstance(value, str) else f"{value:.2f}".rstrip("0").rstrip(".")


def _lines(*parts: str) -> str:
    return "\n" + "".join(f"{part}\n" for part in parts if part)


def _translated(x: float, y: float, inside: str) -> str:
    return _tag("g", inside, transform=f"translate({_attribute(x)} {_attribute(y)})")


def _rect(x: float, y: float, w: float, h: float, radius: float, **paint: str | float) -> str:
    return _tag("rect", "", x=x, y=y, width=w, height=h, rx=radius, **paint)


def _text(words: str, x: float, y: float, size: int, fill: str, **style: str | float) -> str:
    kept = escape(words).replace("  ", " \N{NO-BREAK SPACE}")  # SVG collapses a run of spaces.
    return _tag("text", kept, x=x, y=y, font_size=size, fill=fill, **style)


# The light colours are attributes, so the picture is whole where styles are stripped. A style in
# an inline picture applies to the whole page, so each rule is tied to this theme's class.
_DARK_STYLE = _tag(
    "style",
    "@media (prefers-color-scheme: dark) {"
    + "".join(
        f' .frozentree-auto [{paint}="{light}"] {{ {paint}: {dark} }}'
        for light, dark in zip(_LIGHT, _DARK, strict=True)
        for paint in ("fill", "stroke")
    )
    + " }",
)


def _branch(box: Box, level: Level, place: Place) -> str:
    """A branch as wide as its weight, striped by its classes."""
    thickness = max(place.thickness, _MIN_THICKNESS)
    slices = box.bar or (Slice(0, 1, GREY),)
    start, span = slices[0].start, slices[-1].end - slices[0].start
    left, right, middle = level.bend_x, level.label_x, (level.bend_x + level.label_x) / 2
    stripes = []
    for each in slices:
        top, bottom = (((at - start) / span - 0.5) * thickness for at in (each.start, each.end))
        # The stripe's corners, clockwise from the top of the end that leaves the parent.
        a, b, c, d = (
            _attribute(y)
            for y in (
                place.source_y + top,
                place.y + top,
                place.y + bottom,
                place.source_y + bottom,
            )
        )
        path = (
            f"M{left} {a}C{middle} {a} {middle} {b} {right} {b}H{level.card_x}"
            f"V{c}H{right}C{middle} {c} {middle} {d} {left} {d}Z"
        )
        # A steep band is thinner than it is tall; its outline keeps it visible.
        edge = min(bottom - top, 0.8)
        stripes.append(
            _tag("path", d=path, fill=each.colour, stroke=each.colour, stroke_width=edge)
        )
    return _tag("g", "".join(stripes), opacity=0.68)


def _node(theme: _Theme, box: Box, level: Level, place: Place) -> str:
    """A node's card and tooltip, with the label of the branch that leads to it."""
    lowest = place.y - max(place.thickness / 2, 3) - 6
    label = (
        _text(line, level.label_x, lowest - LINE_HEIGHT * up, LABEL_FONT, theme.ink)
        for line, up in zip(box.branch, reversed(range(len(box.branch))), strict=True)
    )
    badge = _missing_badge(theme, level.card_x - 11, place.y) if box.takes_missing else ""
    card = _translated(
        level.card_x, place.y - card_height(box) / 2, "".join(_card(theme, box, level))
    )
    return _tag("g", "".join([_tag("title", escape(box.tooltip)), *label, badge, card]))


def _card(theme: _Theme, box: Box, level: Level) -> Iterator[str]:
    width, height = level.end_x - level.card_x, card_height(box)
    if box.hidden:
        for out in (STACK_OFFSET, STACK_OFFSET / 2):
            yield _rect(out, out, width, height, 7, fill=theme.card, stroke=theme.border)
        yield _text(box.hidden, width + STACK_OFFSET + 8, height / 2 + 7, SMALL_FONT, theme.muted)
    if box.leaf_id:
        yield _text(box.leaf_id, width + 8, height / 2 + 4, SMALL_FONT, theme.muted)
    yield _rect(0, 0, width, height, 7, fill=theme.card, stroke=box.colour or theme.border)
    if box.colour:
        yield _rect(0, 0, width, height, 7, fill=box.colour, fill_opacity=0.16)
    yield _text(box.title, PADDING, 19.5, TITLE_FONT, theme.ink, font_weight=600)
    if box.probability:
        yield _text(
            box.probability, width - PADDING, 19.5, SMALL_FONT, theme.ink, text_anchor="end"
        )
    if box.support:
        yield _text(box.support, width - PADDING, 35, SMALL_FONT, theme.muted, text_anchor="end")
    if box.bar:
        length = width - 2 * PADDING - level.support_width - 6
        yield _rect(PADDING, 27.5, length, 7, 1.5, fill=theme.muted, fill_opacity=0.2)
        for start, end, colour in box.bar:
            left = PADDING + start * length
            yield _rect(left, 27.5, (end - start) * length, 7, 1.5, fill=colour)


def _missing_badge(theme: _Theme, x: float, y: float) -> str:
    """The mark on the side of a threshold that missing values take."""
    disc = _tag("circle", cx=x, cy=y, r=6, fill=theme.card, stroke=theme.muted)
    return disc + _text("?", x, y + 3.2, 9, theme.muted, text_anchor="middle", font_weight=700)


def _legend(theme: _Theme, drawn: Sketch, room: float) -> tuple[str, float, float]:
    """The legend in as many lines as it needs, with its width and height."""
    parts, x, y, widest = [], 0.0, 0, 0.0
    for item, width in _legend_items(theme, drawn):
        if x and x + width > room:
            x, y = 0, y + _LEGEND_LINE
        parts.append(_translated(x, y + 11, item))
        widest, x = max(widest, x + width), x + width + 14
    return _lines(*parts), widest, y + _LEGEND_LINE + 10


def _legend_items(theme: _Theme, drawn: Sketch) -> Iterator[tuple[str, float]]:
    """The markup of each item, with its width."""
    ink, muted = theme.ink, theme.muted
    target = _text(drawn.target, 0, 0, TITLE_FONT, ink, font_weight=600)
    yield target, text_width(drawn.target, TITLE_FONT, bold=True)
    for name, colour in drawn.classes:
        yield _captioned(_rect(0, -9.5, 11, 11, 3, fill=colour), 16, name, ink)
    if drawn.scale:
        low, high = drawn.scale
        words, left = _captioned("", 0, low, ink)
        steps = (_rect(left + 6 + 8 * i, -9, 7, 10, 1.5, fill=ramp(i / 11)) for i in range(12))
        yield _captioned(words + "".join(steps), left + 108, high, ink)
    if any(box.takes_missing for box in drawn.boxes):
        yield _captioned(_missing_badge(theme, 6, -4), 17, "missing values go this way", muted)
    for note in drawn.notes:
        yield _captioned("", 0, note, muted)


def _captioned(symbol: str, left: float, words: str, fill: str) -> tuple[str, float]:
    """A symbol with words that start at `left`, and the width of both."""
    return symbol + _text(words, left, 0, LABEL_FONT, fill), left + text_width(words, LABEL_FONT)
