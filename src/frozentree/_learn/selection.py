"""Choosing a tree's recipe, size and smoothing by cross-validation."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from frozentree._engine.arrays import (
    ENTROPY,
    GINI,
    SQUARED_ERROR,
    Floats,
    Recipe,
)
from frozentree._learn.folds import shuffled
from frozentree._learn.job import limited
from frozentree._learn.options import Options
from frozentree._learn.samples import Batch, Ground, Sample
from frozentree._learn.trials import ERROR_WEIGHT, Trial, tried_out
from frozentree._model.stats import TOLERANCE

Task: TypeAlias = Literal["classification", "regression"]


class Candidate(NamedTuple):
    name: str
    recipe: Recipe
    denoised: bool = False
    """The tree is grown on what a committee of trees predicts for its rows."""


CANDIDATES = {
    "classification": (
        Candidate("penalised entropy", Recipe(ENTROPY, penalty=1.0, ratio_power=0.5)),
        # On noise, gain ratio peels off a row at a time, so its depth needs a bound.
        Candidate("gain ratio", Recipe(ENTROPY, max_depth=50, ratio_power=1.0)),
        Candidate("Gini", Recipe(GINI)),
    ),
    "regression": (
        Candidate("denoised squared error", Recipe(SQUARED_ERROR), denoised=True),
        Candidate("penalised squared error", Recipe(SQUARED_ERROR, penalty=1.0)),
    ),
}
_STRENGTHS = 0.0, 2.0, 6.0, 20.0, 60.0
_SIZE_POWERS = {"classification": 0.02, "regression": 0.038}
"""Loss is multiplied by leaves to this power: twice the leaves must cut error or RMSE by 1.4%."""
_HANDICAP = 1.02
"""On later candidates, since the best of many noisy scores flatters."""
_FOLD_COMMITTEE, _FINAL_COMMITTEE = 16, 64
_MEMBER_SHARE, _MEMBER_STRENGTH = 0.4, 2.0


def trees_to_grow(candidates: Sequence[Candidate], folds: int) -> int:
    """At most, for a progress bar."""
    committees = folds * _FOLD_COMMITTEE + _FINAL_COMMITTEE
    return folds * len(candidates) + 1 + committees * any(c.denoised for c in candidates)


class Choice(NamedTuple):
    candidate: Candidate
    strength: float
    price: float
    scores: dict[str, float]


class Search:
    """Tries each candidate at every strength of shrinkage and every price in `grid`."""

    def __init__(
        self, ground: Ground, options: Options, report: Callable[[int], object] | None
    ) -> None:
        self.ground, self.options, self.report = ground, options, report
        y, weights = ground.table.y, ground.weights
        # Prices run from a sliver of one row's loss to more than that of all rows.
        whole, least = (1 + ERROR_WEIGHT) * weights.sum(), 0.1
        if not ground.table.target.classes:
            offsets = y - y[0] - np.average(y - y[0], weights=weights)
            whole = max(float((weights * offsets**2).sum()), 1e-290)
            least = 1e-5 * whole / weights.sum()
        least *= weights.mean()
        count = math.ceil(2 * math.log2(whole / least)) + 1
        self.grid = least * math.sqrt(2) ** np.arange(count)

    def recipe(self, candidate: Candidate) -> Recipe:
        recipe = limited(candidate.recipe, self.options)
        if (spare := self.ground.spare_leaves) is not None:
            recipe = recipe._replace(
                max_depth=min(recipe.max_depth, int(self.ground.depths.max()) + spare)
            )
        return recipe

    def trial(self, batch: Batch, recipe: Recipe) -> Trial:
        trial = tried_out(batch, recipe)
        if self.report:
            self.report(len(batch.samples))
        return trial

    def batches(self, samples: Sequence[Sample], denoised: bool) -> Iterator[Batch]:
        return self.ground.batches(list(map(self._denoised, samples)) if denoised else samples)

    def _denoised(self, sample: Sample) -> Sample:
        """Targets replaced by the mean answer of trees that each saw a part of the sample."""
        rows, y = sample.rows, self.ground.table.y
        part = math.ceil(_MEMBER_SHARE * len(rows))
        turns = range(3, 3 + (_FOLD_COMMITTEE if len(sample.tried) else _FINAL_COMMITTEE))
        members = [Sample(rows[shuffled(len(rows), turn)[:part]], rows) for turn in turns]
        offsets, votes = np.zeros((2, len(y)))
        for batch in self.ground.batches(members):
            trial = self.trial(batch, Recipe(SQUARED_ERROR))
            answers = trial.estimates(_MEMBER_STRENGTH)[trial.stops(), 0]
            offsets += np.bincount(batch.tried, answers - y[batch.tried], len(y))
            votes += np.bincount(batch.tried, minlength=len(y))
        offsets = (offsets / np.maximum(votes, 1))[rows]
        offsets -= np.average(offsets, weights=self.ground.weights[rows])  # The mean stays true.
        return sample._replace(targets=y[rows] + offsets)

    def totals(self, candidates: Sequence[Candidate], samples: Sequence[Sample]) -> Floats:
        """By candidate, strength, measure (squared loss, error, leaves) and price."""
        totals = np.zeros((len(candidates), len(_STRENGTHS), 3, len(self.grid)))
        for denoised in {candidate.denoised for candidate in candidates}:
            for batch in self.batches(samples, denoised):
                for own, candidate in zip(totals, candidates, strict=True):
                    if candidate.denoised == denoised:
                        trial = self.trial(batch, self.recipe(candidate))
                        own += trial.totals(_STRENGTHS, self.grid)
        return np.maximum(totals, 0.0)

    def best(self, task: Task, samples: Sequence[Sample]) -> Choice:
        """What does best on the held-out rows."""
        candidates = CANDIDATES[task]
        if not samples:
            return Choice(candidates[-1], 0.0, 0.0, {})
        tried = sum(self.ground.weights[sample.tried].sum() for sample in samples)
        squared, error, size = np.moveaxis(self.totals(candidates, samples) / tried, 2, 0)
        # A floor, so that among trees with no loss the smallest wins, and not rounding noise.
        floor = TOLERANCE * squared.max()
        demerit = np.maximum(squared + ERROR_WEIGHT * error, floor) * size ** _SIZE_POWERS[task]
        for _ in range(3):  # A lucky dip at one price should count less than a broad valley.
            padded = np.concatenate([demerit[..., :1], demerit, demerit[..., -1:]], axis=-1)
            demerit = (padded[..., :-2] + 2 * demerit + padded[..., 2:]) / 4
        demerit[1:] *= _HANDICAP
        tied = np.argwhere(demerit <= demerit.min() * (1 + TOLERANCE)).tolist()
        at = tuple(min(tied, key=lambda at: (at[0], at[1], -at[2])))  # The highest price.
        missed = "cost" if self.ground.table.target.costs else "error"
        scores = {missed: float(error[at]) * self.ground.mean_cost, "brier": float(squared[at])}
        if task == "regression":
            scores = {"rmse": math.sqrt(squared[at])}
        return Choice(candidates[at[0]], _STRENGTHS[at[1]], float(self.grid[at[2]]), scores)
