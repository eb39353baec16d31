"""Small trees that several of these tests read."""

from frozentree import AtMost, BinarySplit, Counts, Leaf, Moments, MultiwaySplit, Tree, reference


def tennis():
    def leaf(label, weight):
        return Leaf(label, stats=Counts({label: weight}))

    def split(feature, branches, no, yes):
        stats = Counts({"No": no, "Yes": yes})
        default = Leaf("No" if no >= yes else "Yes", stats=stats)
        return MultiwaySplit(feature, branches, default, stats=stats)

    sunny = split("Humidity", {"High": leaf("No", 3), "Normal": leaf("Yes", 2)}, 3, 2)
    rain = split("Wind", {"Weak": leaf("Yes", 3), "Strong": leaf("No", 2)}, 2, 3)
    root = split("Outlook", {"Sunny": sunny, "Overcast": leaf("Yes", 4), "Rain": rain}, 5, 9)
    return Tree(root, ["Outlook", "Temperature", "Humidity", "Wind"], "Play")


def stump(condition, feature="x"):
    return Tree(BinarySplit(feature, condition, Leaf("A"), Leaf("B")), [feature])


def nested(outer, inner, *, on_left):
    """Two tests of `x`, with the inner one's leaves called L and R."""
    below = BinarySplit("x", inner, Leaf("L"), Leaf("R"))
    sides = (below, Leaf("out")) if on_left else (Leaf("out"), below)
    return Tree(BinarySplit("x", outer, *sides), ["x"])


def missing_is_a():
    rows = [(1.5, "A"), (None, "A"), (None, "A"), (8, "B"), (9, "B")]
    return reference.cart(rows, features=["x"])


def means(low, high):
    leaves = [Leaf(mean, stats=Moments(2, mean, 0)) for mean in (low, high)]
    stats = Moments(4, (low + high) / 2, (high - low) ** 2 / 4)
    return Tree(BinarySplit("x", AtMost(1), *leaves, stats=stats), ["x"])


def chain(depth):
    """What `depth + 1` ordered rows with alternating labels grow."""
    node = Leaf(depth % 2, stats=Counts({depth % 2: 1}))
    for at in reversed(range(depth)):
        counts = {0: 0, 1: 0, **node.stats.per_class}
        counts[at % 2] += 1
        leaf = Leaf(at % 2, stats=Counts({at % 2: 1}))
        node = BinarySplit("x", AtMost(at + 0.5), leaf, node, stats=Counts(counts))
    return Tree(node, ["x"])


def fan(width):
    leaves = {f"kind {i}": Leaf(i % 10, stats=Counts({i % 10: 1 + i})) for i in range(width)}
    counts = {label: sum(range(1 + label, width + 1, 10)) for label in range(10)}
    return Tree(MultiwaySplit("kind", leaves, stats=Counts(counts)), ["kind"])


AWKWARD = ['R&D <"x">', "O'Brien", r"\N &amp; \G", "</text>]]>", "纹理"]


def awkward():
    feature, *values = AWKWARD
    return Tree(MultiwaySplit(feature, {v: Leaf(v) for v in values}), [feature], "<b>y")
