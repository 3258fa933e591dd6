"""Measure how far judges agree with one another.

`items` holds votes from `votes.comparable_votes`, and `grades` one counted grade for each turn and judge.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations, combinations_with_replacement
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from turnlens.analysis.intervals import Floats
from turnlens.analysis.ratings.votes import (
    A_WINS_CODE,
    B_WINS_CODE,
    OUTCOME_COUNT,
    SIDES_SWAPPED,
    count_verdicts,
)
from turnlens.scale import Scale
from turnlens.schema import TURN_ROW, VOTE_ITEM

VOTES, SCORES = "votes", "scores"
_MEASURES = ["ties", "agree", "n", "agreement", "kappa", "reading", "pearson", "spearman", "offset", "alpha"]
_MODERATE_KAPPA, _STRONG_KAPPA = 0.6, 0.8


def kappa(confusion: Floats) -> float:
    """Return Cohen's (1960) kappa of a confusion matrix; NaN where chance alone would agree every time."""
    total = confusion.sum()
    chance = confusion.sum(axis=0) @ confusion.sum(axis=1) / total**2 if total else 1
    return float((np.trace(confusion) / total - chance) / (1 - chance)) if chance < 1 else np.nan


def confusion_matrix(first: ArrayLike, second: ArrayLike, classes: int) -> Floats:
    """Count each pair of labels, `first` down and `second` across. Labels run from 0 to `classes` − 1."""
    cells = np.asarray(first, int) * classes + np.asarray(second, int)
    return np.bincount(cells, minlength=classes**2).reshape(classes, classes).astype(float)


def kappa_reading(value: float) -> str | None:
    """Grade a kappa as unreliable (below 0.6), moderate (up to 0.8) or strong; None if it is NaN."""
    if np.isnan(value):
        return None
    if value < _MODERATE_KAPPA:
        return "unreliable"
    return "moderate" if value <= _STRONG_KAPPA else "strong"


def summarise_confusion(confusion: Floats, for_kappa: Floats | None = None) -> dict[str, Any]:
    """Return a confusion matrix's `agree` and `n`, their ratio `agreement`, `kappa` and its `reading`.

    Kappa is taken from the matrix `for_kappa` if there is one.
    """
    agree, n = round(np.trace(confusion)), round(confusion.sum())
    value = kappa(confusion if for_kappa is None else for_kappa)
    return {
        "agree": agree,
        "n": n,
        "agreement": agree / n if n else np.nan,
        "kappa": value,
        "reading": kappa_reading(value),
    }


def on_pass_or_fail(first: pd.Series, second: pd.Series, scale: Scale) -> dict[str, Any]:
    """Return `summarise_confusion` of which turns fail, for two aligned series with no missing scores."""
    return summarise_confusion(confusion_matrix(scale.fails(first), scale.fails(second), classes=2))


def between_judges(
    items: pd.DataFrame, grades: pd.DataFrame, by: Sequence[str], scale: Scale
) -> pd.DataFrame:
    """Return the agreement of every two judges in each group, on votes and on scores as `mode` says.

    Each row has `judge_a`, `judge_b`, `by`, the fields of `summarise_confusion`, and Krippendorff's `alpha`
    over all the judges. Votes get a row with `ties` and one without, as in Zheng et al. 2023, and a judge
    with raters is also set against itself. Scores add the `pearson` and `spearman` correlations, and
    `offset`, the mean of judge_b's score minus judge_a's.
    """
    rows = [key | row for key, part in _groups_with_keys(items, by) for row in _agreement_on_votes(part)]
    rows += [
        key | row for key, part in _groups_with_keys(grades, by) for row in _agreement_on_scores(part, scale)
    ]
    result = pd.DataFrame(rows, columns=["mode", "judge_a", "judge_b", *by, *_MEASURES])
    result = result.astype({"ties": "boolean"})
    if "turn" in by:
        result = result.astype({"turn": "Int64"})
    return result.sort_values(["mode", "judge_a", "judge_b"], kind="stable", ignore_index=True)


def interval_alpha(grid: Floats) -> float:
    """Return Krippendorff's (2011) alpha for interval data, or NaN if the scores do not vary.

    `grid` holds scores by turn and judge, NaN where there is none. This closed form needs no table of values.
    """
    grid = grid[(~np.isnan(grid)).sum(axis=1) > 1]
    values = grid[~np.isnan(grid)]
    if len(values) < 2 or values.var() == 0:
        return np.nan
    within = np.nanvar(grid, axis=1, ddof=1) @ (~np.isnan(grid)).sum(axis=1) / len(values)
    return float(1 - within / values.var(ddof=1))


def nominal_alpha(counts: Floats) -> float:
    """Return Krippendorff's (2011) alpha for nominal data, or NaN if the verdicts do not vary.

    `counts` has a row for each item, with its count of each verdict.
    """
    counts = counts[counts.sum(axis=1) > 1]
    size, totals = counts.sum(axis=1), counts.sum(axis=0)
    expected = totals.sum() ** 2 - totals @ totals
    observed = ((size**2 - (counts**2).sum(axis=1)) / (size - 1)).sum()
    return float(1 - (totals.sum() - 1) * observed / expected) if expected else np.nan


def score_disagreements(grades: pd.DataFrame, most: int, scale: Scale) -> pd.DataFrame:
    """Return up to `most` turns whose judges lie furthest apart, indexed by their row.

    Each has its `harshest` and `kindest` judge, and their scores as `worst` and `best`.
    """
    by_turn = grades.groupby(TURN_ROW)["score"]
    gap = (by_turn.max() - by_turn.min()).loc[lambda gap: gap > 0].nlargest(most)
    chosen = (
        grades[grades[TURN_ROW].isin(gap.index)]
        .sort_values("score", key=scale.merit, kind="stable")
        .groupby(TURN_ROW)
    )
    harshest, kindest = chosen.first().loc[gap.index], chosen.last().loc[gap.index]
    return harshest[["model", "dialogue_id", "turn", "setting"]].assign(
        harshest=harshest["judge"], worst=harshest["score"], kindest=kindest["judge"], best=kindest["score"]
    )


def vote_disagreements(items: pd.DataFrame, most: int) -> pd.DataFrame:
    """Return up to `most` items with the most votes on both sides, counted as `for_a`, `for_b` and `ties`."""
    counts = count_verdicts(items, items[VOTE_ITEM], int(items[VOTE_ITEM].max()) + 1 if len(items) else 0)
    opposed_pairs = pd.Series(counts[:, A_WINS_CODE] * counts[:, B_WINS_CODE])
    most_split = opposed_pairs[opposed_pairs > 0].nlargest(most).index
    table = (
        items[items[VOTE_ITEM].isin(most_split)]
        .drop_duplicates(VOTE_ITEM)
        .set_index(VOTE_ITEM)
        .loc[most_split]
    )
    tallies = dict(zip(("for_a", "for_b", "ties"), counts[most_split].T, strict=True))
    return table[["dialogue_id", "turn", "model_a", "model_b"]].assign(**tallies)


def _groups_with_keys(rows: pd.DataFrame, by: Sequence[str]) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    if by:
        for key, part in rows.groupby(list(by), observed=True, dropna=False):
            yield dict(zip(by, key, strict=True)), part
    elif len(rows):
        yield {}, rows


def _agreement_on_votes(items: pd.DataFrame) -> Iterator[dict[str, Any]]:
    shared = items[items[VOTE_ITEM].duplicated(keep=False)]
    numbers, item_ids = pd.factorize(shared[VOTE_ITEM])
    votes_by_judge = dict(list(shared.assign(**{VOTE_ITEM: numbers}).groupby("judge", observed=True)))
    counts = {
        judge: count_verdicts(votes, votes[VOTE_ITEM], len(item_ids)).astype(float)
        for judge, votes in votes_by_judge.items()
    }
    # Which model is called model_a is arbitrary, so chance agreement counts both ways round.
    pooled = sum(counts.values(), np.zeros((len(item_ids), OUTCOME_COUNT)))
    alpha = nominal_alpha(np.vstack([pooled, pooled[:, SIDES_SWAPPED]]))
    for judge_a, judge_b in combinations_with_replacement(sorted(votes_by_judge), 2):
        confusion = counts[judge_a].T @ counts[judge_b]
        if judge_a == judge_b:
            if votes_by_judge[judge_a]["rater"].isna().all():
                continue
            confusion = (confusion - np.diag(counts[judge_a].sum(axis=0))) / 2  # No vote pairs with itself.
        both_orders = confusion + confusion[SIDES_SWAPPED][:, SIDES_SWAPPED]
        # A tie is the last outcome, so dropping the last row and column leaves the decided votes.
        for ties, size in ((True, OUTCOME_COUNT), (False, OUTCOME_COUNT - 1)):
            if confusion.any():
                measures = summarise_confusion(confusion[:size, :size], both_orders[:size, :size])
                yield {
                    "mode": VOTES,
                    "judge_a": judge_a,
                    "judge_b": judge_b,
                    "ties": ties,
                    "alpha": alpha,
                } | measures


def _agreement_on_scores(grades: pd.DataFrame, scale: Scale) -> Iterator[dict[str, Any]]:
    if grades["judge"].nunique() < 2:
        return
    grid = grades.pivot(index=TURN_ROW, columns="judge", values="score")
    alpha = interval_alpha(grid.to_numpy())
    for judge_a, judge_b in combinations(sorted(grid.columns), 2):
        both = grid[[judge_a, judge_b]].dropna()
        if len(both):
            yield {
                "mode": SCORES,
                "judge_a": judge_a,
                "judge_b": judge_b,
                **on_pass_or_fail(both[judge_a], both[judge_b], scale),
                "pearson": both.corr().iloc[0, 1],
                "spearman": both.rank().corr().iloc[0, 1],
                "offset": (both[judge_b] - both[judge_a]).mean(),
                "alpha": alpha,
            }
