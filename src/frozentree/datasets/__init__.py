"""Three small tables to try things on. Each is a tuple of named rows, with the label last."""

import csv
from importlib.resources import files
from typing import NamedTuple

__all__ = ["Animal", "Day", "Penguin", "fish", "penguins", "play_tennis"]


class Animal(NamedTuple):
    """A row of `fish()`."""

    no_surfacing: int
    flippers: int
    fish: str


class Day(NamedTuple):
    """A row of `play_tennis()`."""

    Outlook: str
    Temperature: str
    Humidity: str
    Wind: str
    PlayTennis: str


class Penguin(NamedTuple):
    """A row of `penguins()`."""

    island: str
    bill_length_mm: float | None
    bill_depth_mm: float | None
    flipper_length_mm: float | None
    body_mass_g: float | None
    sex: str | None
    species: str


def fish() -> tuple[Animal, ...]:
    """Five sea animals, from chapter 3 of Peter Harrington's *Machine Learning in Action*."""
    rows = (1, 1, "yes"), (1, 1, "yes"), (1, 0, "no"), (0, 1, "no"), (0, 1, "no")
    return tuple(map(Animal._make, rows))


def play_tennis() -> tuple[Day, ...]:
    """Fourteen days, from Quinlan (1986) as Tom Mitchell's *Machine Learning* (1997) gives them."""
    return tuple(map(Day._make, _rows("play_tennis.csv")))


def penguins() -> tuple[Penguin, ...]:
    """344 penguins of three species, with some missing cells.

    Measured and labelled by Kristen Gorman and Palmer Station LTER, and published under CC0 by
    Allison Horst, Alison Hill and Kristen Gorman as *palmerpenguins*. The year is left out here.
    """
    return tuple(
        Penguin._make(
            [island, *(float(size) if size else None for size in sizes), sex or None, kind]
        )
        for island, *sizes, sex, kind in _rows("penguins.csv")
    )


def _rows(name: str) -> list[list[str]]:
    return list(csv.reader((files(__name__) / name).read_text("utf-8").splitlines()))[1:]
