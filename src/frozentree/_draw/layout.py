"""Where the parts of a picture go: the root on the left, and a column for each level.

Each subtree has a band of the page to itself, and branches bend only in the strip to the left of
their labels, so nothing can cross a label or a node's card. Lengths are in pixels.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from frozentree._draw.sketch import Box
from frozentree._explain.wording import display_width

TITLE_FONT, LABEL_FONT, SMALL_FONT = 13, 12, 11
LINE_HEIGHT = 14
PADDING = 10
STACK_OFFSET = 6
"""How far the cards that stand for hidden nodes stick out."""

_BAR_WIDTH = 54
_GAP = 10
_MAX_THICKNESS = 32
# In ems, for the characters that are unusually narrow or wide.
_CHARACTER_WIDTHS = {
    **dict.fromkeys("ijlI.,:;'|! ", 0.3),
    **dict.fromkeys("ftr()[]-/", 0.4),
    **dict.fromkeys("<>≤≠=+&#~^w", 0.8),
    **dict.fromkeys("mMW@%…—", 1.0),
}


class Level(NamedTuple):
    """The x positions at one depth: where branches bend, labels start, and cards start and end."""

    bend_x: float
    label_x: float
    card_x: float
    end_x: float
    support_width: float
    """That of the widest figure beside a bar."""


class Place(NamedTuple):
    """The middle line of a card, and the branch that comes to it."""

    y: float
    thickness: float
    source_y: float
    """Where the middle of the branch leaves the parent."""


class Layout(NamedTuple):
    levels: list[Level]
    places: list[Place]
    width: float
    height: float


def text_width(text: str, size: float, *, bold: bool = False) -> float:
    """A width that fits the text in any usual sans-serif font, as the reader's is unknown."""
    ems = sum(_CHARACTER_WIDTHS.get(c) or _usual_width(c) for c in text)
    return ems * size * (1.1 if bold else 1)


def _usual_width(character: str) -> float:
    if character.isascii():
        return 0.74 if character.isupper() else 0.64
    if (columns := display_width(character)) == 1:
        return 0.9 if character.isupper() else 0.75
    return 0.6 * columns


def card_height(box: Box) -> float:
    return 44 if box.support else 30


def lay_out(boxes: Sequence[Box]) -> Layout:
    heaviest = max(box.weight for box in boxes) or 1.0
    thicknesses = [box.weight / heaviest * _MAX_THICKNESS for box in boxes]
    ys, height = _middle_lines(boxes, thicknesses)
    places = []
    # The branches of a split leave it side by side. This is where the next one's top edge is.
    tops = [y - thickness / 2 for y, thickness in zip(ys, thicknesses, strict=True)]
    for box, y, thickness in zip(boxes, ys, thicknesses, strict=True):
        source = y if box.parent is None else ys[box.parent]
        if box.parent is not None and thickness and boxes[box.parent].weight:
            source = tops[box.parent] + thickness / 2
            tops[box.parent] += thickness
        places.append(Place(y, thickness, source))
    levels = _levels(boxes, places)
    beyond = (
        STACK_OFFSET + 8 + max(text_width(box.hidden or box.leaf_id, SMALL_FONT) for box in boxes)
    )
    return Layout(levels, places, levels[-1].end_x + beyond, height)


def _middle_lines(boxes: Sequence[Box], thicknesses: Sequence[float]) -> tuple[list[float], float]:
    """The middle line of each card, halfway between its outer children, and the whole height."""
    children: list[list[int]] = [[] for _ in boxes]
    for at, box in enumerate(boxes):
        if box.parent is not None:
            children[box.parent].append(at)
    # How far each subtree reaches above and below the middle of its own card.
    up, down = [0.0] * len(boxes), [0.0] * len(boxes)
    from_parent = [0.0] * len(boxes)
    for at, box in reversed(list(enumerate(boxes))):
        up[at] = max(card_height(box) / 2, thicknesses[at] / 2 + 7 + LINE_HEIGHT * len(box.branch))
        down[at] = card_height(box) / 2 + (STACK_OFFSET if box.hidden else 0)
        if own := children[at]:
            apart = (down[upper] + _GAP + up[lower] for upper, lower in pairwise(own))
            offsets = list(accumulate(apart, initial=0.0))
            half = offsets[-1] / 2
            for child, offset in zip(own, offsets, strict=True):
                from_parent[child] = offset - half
            up[at], down[at] = max(up[at], half + up[own[0]]), max(down[at], half + down[own[-1]])
    ys: list[float] = []
    for box, offset in zip(boxes, from_parent, strict=True):
        ys.append(up[0] if box.parent is None else ys[box.parent] + offset)
    return ys, up[0] + down[0]


def _heading_width(box: Box) -> float:
    beside = 8 + text_width(box.probability, SMALL_FONT) if box.probability else 0
    return text_width(box.title, TITLE_FONT, bold=True) + beside


def _levels(boxes: Sequence[Box], places: Sequence[Place]) -> list[Level]:
    by_depth: dict[int, list[tuple[Box, Place]]] = {}
    for box, place in zip(boxes, places, strict=True):
        by_depth.setdefault(box.level, []).append((box, place))
    levels: list[Level] = []
    for level in by_depth.values():
        bend_x = label_x = card_x = levels[-1].end_x if levels else 0
        if levels:
            steepest = max(abs(place.y - place.source_y) for _, place in level)
            label_x = bend_x + round(min(32 + steepest / 5, 160))
            label = max(text_width(line, LABEL_FONT) for box, _ in level for line in box.branch)
            card_x = label_x + round(label) + 10
        support = max(text_width(box.support, SMALL_FONT) for box, _ in level)
        title = max(_heading_width(box) for box, _ in level)
        end_x = card_x + round(max(title, _BAR_WIDTH + 6 + support)) + 2 * PADDING
        levels.append(Level(bend_x, label_x, card_x, end_x, support))
    return levels
