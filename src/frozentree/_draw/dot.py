"""A tree in the DOT language, for Graphviz to lay out."""

from html import escape

from frozentree._draw.colours import GREY, Slice, mixed, ramp
from frozentree._draw.sketch import Box, Sketch, sketch
from frozentree._model.nodes import Node
from frozentree._model.tree import Tree
from frozentree._model.walking import as_tree

_BAR_WIDTH = 80
_PREAMBLE = """digraph tree {
  graph [bgcolor="white", fontname="Helvetica", fontsize=11, labelloc=t, ordering=out, pad=0.2];
  node [shape=box, style="rounded,filled", fontname="Helvetica", fontsize=12, margin=0.06];
  edge [fontname="Helvetica", fontsize=11, color="#8f98a3", arrowhead=none];"""


def to_dot(tree: Tree | Node, *, max_depth: int | None = None) -> str:
    """The tree as a Graphviz graph, whole or down to `max_depth`: `dot -Tpdf tree.dot`."""
    drawn = sketch(as_tree(tree), max_depth)
    heaviest = max(box.weight for box in drawn.boxes) or 1.0
    lines = [_PREAMBLE, f"  label=<{_legend(drawn)}>;"]
    for at, box in enumerate(drawn.boxes):
        lines.append(f"  n{at} [{_node(box)}];")
        if box.parent is not None:
            words = [*box.branch, *(["or missing"] if box.takes_missing else [])]
            label = "<br/>".join(f" {_text(line)} " for line in words)
            thickness = 1 + 5 * (box.weight / heaviest)
            lines.append(f"  n{box.parent} -> n{at} [label=<{label}>, penwidth={thickness:.1f}];")
    return "\n".join([*lines, "}\n"])


def _text(words: str) -> str:
    """Escape text. Backslashes are doubled, as Graphviz expands `\\N` even inside markup."""
    return escape(words).replace("\\", "\\\\")


def _node(box: Box) -> str:
    rows = [f"<b>{_text(box.title)}</b>"]
    if box.bar:
        rows.append(_bar(box.bar))
    notes = [box.support, box.probability, box.leaf_id, box.hidden and f"{box.hidden} hidden"]
    rows += [f'<font point-size="10">{note}</font>' for note in notes if note]
    label = _table([f"<td>{row}</td>" for row in rows], padding=2)
    fill = mixed("#ffffff", box.colour, 0.16) if box.colour else "white"
    dashes = ', style="rounded,filled,dashed"' if box.hidden else ""
    return f'label=<{label}>, color="{box.colour or GREY}", fillcolor="{fill}"{dashes}'


def _bar(bar: tuple[Slice, ...]) -> str:
    track = "#e6eaef"
    whole = [Slice(0, bar[0].start, track), *bar, Slice(bar[-1].end, 1, track)]
    lengths = [
        (round(end * _BAR_WIDTH) - round(start * _BAR_WIDTH), colour)
        for start, end, colour in whole
    ]
    return _table(["".join(_patch(colour, length) for length, colour in lengths if length)])


def _legend(drawn: Sketch) -> str:
    cells = [f"<b>{_text(drawn.target)}</b>"]
    for name, colour in drawn.classes:
        cells += [_table([_patch(colour, 14)]), _text(name)]
    if drawn.scale:
        low, high = drawn.scale
        cells += [low, _table(["".join(_patch(ramp(i / 9), 8) for i in range(10))]), high]
    cells += map(_text, drawn.notes)
    return _table(["".join(f"<td>{cell}</td>" for cell in cells)], padding=4)


def _patch(colour: str, length: int) -> str:
    return f'<td bgcolor="{colour}" width="{length}" height="7"></td>'


def _table(rows: list[str], padding: int = 0) -> str:
    inside = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<table border="0" cellspacing="0" cellpadding="{padding}">{inside}</table>'
