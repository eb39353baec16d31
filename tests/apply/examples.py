"""Two trees written by hand."""

from frozentree import AtMost, BinarySplit, Leaf, MultiwaySplit, Tree

AGE = Tree(BinarySplit("age", AtMost(30), Leaf("no"), Leaf("yes")), ["age"], "buys")
COLOUR = Tree(MultiwaySplit("colour", {"red": Leaf("A"), "green": Leaf("B")}), ["colour"])
