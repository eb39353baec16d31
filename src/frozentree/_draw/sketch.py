"""The labels, colours and legend of a picture, which SVG and DOT both draw."""

import math
from collections.abc import Iterator, Sequence, Set
from typing import NamedTuple

from frozentree._draw.colours import GREY, ClassColours, NumberColours, Slice
from frozentree._explain.clauses import Clause, is_range
from frozentree._explain.notes import centre_words, notes_on
from frozentree._explain.outline import Entry, outline
from frozentree._explain.wording import (
    display_width,
    figure,
    leaf_count_words,
    prediction_words,
    probability_words,
    support_words,
    value_words,
)
from frozentree._model.cells import Cell, in_order
from frozentree._model.columns import Target
from frozentree._model.nodes import Leaf, Node, nodes, probabilities_of
from frozentree._model.stats import Counts, Moments, Stats
from frozentree._model.tree import Tree
from frozentree._model.walking import leaves, numbered_leaves

_NAME_COLUMNS = 40
_LABEL_COLUMNS = 30
_LABEL_LINES = 6


class Box(NamedTuple):
    """One node, and the branch that leads to it."""

    level: int
    parent: int | None
    branch: tuple[str, ...]
    """The lines of the branch's label."""
    takes_missing: bool
    """Whether missing values come this way from a threshold."""
    title: str
    probability: str
    """The probability of a leaf's prediction, in words."""
    colour: str | None
    """The colour of a leaf's answer. A split has none."""
    weight: float
    support: str
    """The weight, and at a leaf how much of it agrees with the prediction, in words."""
    bar: tuple[Slice, ...]
    hidden: str
    """How many leaves are below, in words, if the picture stops here."""
    leaf_id: str
    """A leaf's number in the exports, in words."""
    tooltip: str


class Sketch(NamedTuple):
    """All that a picture shows, without any positions."""

    boxes: list[Box]
    """The nodes in preorder."""
    target: str
    classes: list[tuple[str, str]]
    """A name and a colour for each entry of the legend."""
    scale: tuple[str, str] | None
    """The two ends of a regression tree's colours."""
    notes: list[str]


def sketch(tree: Tree, max_depth: int | None, closed: Set[int] = frozenset()) -> Sketch:
    entries = list(outline(tree, max_depth, closed))
    drawn = [entry.node for entry in entries]
    colours = ClassColours(tree, drawn) if tree.target.classes else NumberColours(drawn)
    boxes: list[Box] = []
    ancestors: list[int] = []
    for entry, leaf_id in zip(entries, _leaf_ids(tree, entries), strict=True):
        ancestors[entry.level :] = [len(boxes)]
        parent = ancestors[-2] if entry.level else None
        boxes.append(_box(entry, leaf_id, parent, colours, tree.target))
    notes = [_costs_note(tree.target)] if tree.target.costs else []
    notes += notes_on(tree, _short)
    if hidden := sum(entry.hidden for entry in entries):
        total = leaf_count_words(len(leaves(tree)))
        place = "to fit" if max_depth is None else f"at depth {max_depth}"
        notes.append(f"Cut {place}, hiding {hidden:,} of {total}")
    return Sketch(boxes, _short(tree.target.name), *_legend(colours), notes)


def _leaf_ids(tree: Tree, entries: Sequence[Entry]) -> Iterator[int | None]:
    """The id of each entry that is a leaf or a default."""
    ids = {at: number for number, at in enumerate(numbered_leaves(list(nodes(tree.root))))}
    at, ancestors = 0, [0]  # These are positions in the preorder of the whole tree.
    for entry in entries:
        if entry.is_default:
            yield ids[ancestors[entry.level - 1]]
            continue
        yield ids[at] if isinstance(entry.node, Leaf) else None
        ancestors[entry.level :] = [at]
        at += len(list(nodes(entry.node))) if entry.hidden else 1


def _costs_note(target: Target) -> str:
    """The costs, which explain why a leaf may not predict its commonest class."""
    costs = [f"{_short(label)} {figure(cost)}" for label, cost in target.costs.items()]
    return f"Cost of a miss: {_clipped(', '.join(costs))}"


def _legend(
    colours: ClassColours | NumberColours,
) -> tuple[list[tuple[str, str]], tuple[str, str] | None]:
    if isinstance(colours, NumberColours):
        low, high = colours.low, colours.high
        return [], (figure(low), figure(high)) if low < high else None
    classes = [(_short(label), colour) for label, colour in colours.named.items()]
    if grey := colours.grey:
        classes.append((f"{len(grey):,} others" if len(grey) > 1 else _short(grey[0]), GREY))
    return classes, None


def _box(
    entry: Entry,
    leaf_id: int | None,
    parent: int | None,
    colours: ClassColours | NumberColours,
    target: Target,
) -> Box:
    node, test = entry.node, entry.test
    stats = None if entry.is_default else node.stats
    if isinstance(node, Leaf):
        title, colour = prediction_words(node), colours.colour(node.prediction)
        support = "default" if entry.is_default else support_words(node)
    else:
        title, colour = value_words(node.feature), None
        support = figure(stats.weight) if stats else ""
    heading = [str(test), title] if test else [title]
    return Box(
        level=entry.level,
        parent=parent,
        branch=_branch_lines(test) if test else (),
        takes_missing=test is not None and is_range(test) and test.missing,
        title=_clipped(title),
        probability=_probability(node),
        colour=colour,
        weight=stats.weight if stats else 0.0,
        support=support,
        bar=colours.bar(node) if stats else (),
        hidden=leaf_count_words(entry.hidden) if entry.hidden else "",
        leaf_id="" if leaf_id is None else f"leaf {leaf_id}",
        tooltip="\n".join([*heading, *_details(stats, target)]),
    )


def _probability(node: Node) -> str:
    if isinstance(node, Leaf) and (node.probabilities or isinstance(node.stats, Counts)):
        return probability_words(probabilities_of(node), node.prediction)
    return ""


def _details(stats: Stats | None, target: Target) -> list[str]:
    match stats:
        case Counts(per_class):
            return [f"{value_words(label)}: {figure(w)}" for label, w in per_class.items()]
        case Moments(_, mean, variance, quantile=quantile):
            # A bare node does not say which quantile it holds.
            name = "quantile" if target.loss == "squared_error" else centre_words(target.loss)
            own = [] if quantile is None else [f"{name} {figure(quantile)}"]
            return [*own, f"mean {figure(mean)}, standard deviation {figure(math.sqrt(variance))}"]
    return []


def _branch_lines(test: Clause) -> tuple[str, ...]:
    """A branch's label. It leaves out the feature's name, which is on the node above."""
    if test.at_most is not None:
        return (f"≤ {value_words(test.at_most)}",)
    if test.above is not None:
        return (f"> {value_words(test.above)}",)
    if test.values is not None:
        return _wrapped(in_order(test.values | {None} if test.missing else test.values))
    match list(test.excluded if test.missing else test.excluded | {None}):
        case [None]:
            return ("not missing",)
        case [value]:
            return (f"≠ {_short(value)}",)
    return ("any other",)


def _wrapped(values: list[Cell]) -> tuple[str, ...]:
    """A list on a few short lines, of which the last counts what did not fit."""
    lines: list[list[str]] = []
    for words in map(_short, values):
        if lines and display_width(", ".join([*lines[-1], words])) < _LABEL_COLUMNS:
            lines[-1].append(words)
        elif len(lines) < _LABEL_LINES:
            lines.append([words])
        else:
            lines[-1] = [f"and {len(values) - sum(map(len, lines[:-1])):,} more"]
            break
    *full, last = map(", ".join, lines)
    return *(f"{line}," for line in full), last


def _short(cell: Cell) -> str:
    return _clipped(value_words(cell))


def _clipped(words: str) -> str:
    """Long names lose their middle, since those that start alike often differ at the end."""
    if (columns := display_width(words)) <= _NAME_COLUMNS:
        return words
    keep = len(words) * (_NAME_COLUMNS // 2 - 1) // columns
    return f"{words[:keep]}…{words[len(words) - keep :]}"
