"""From grades to the score of a turn, and from turns to the score of a model."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from turnlens.analysis import intervals
from turnlens.analysis.phrases import listing

_ROUNDING = 1e-9  # So that the mean of 5.7 and 6.3 does not fail a pass mark of 6.
_UNEVEN_SHARE = 0.1  # A few failed calls shift a judge's share of a model's grades by less.


def counted(grades: pd.DataFrame) -> pd.DataFrame:
    """One scored grade for each turn and judge: the latest, and reference-guided if there are both."""
    scored = grades[grades["current"] & grades["score"].notna()]
    # Grades are sorted by turn, judge and method, so the one that counts is the last of its turn and judge.
    last = (np.diff(scored["_row"], append=-1) != 0) | (np.diff(scored["judge"].cat.codes, append=-1) != 0)
    return scored if last.all() else scored[last]


def with_scores(turns: pd.DataFrame, grades: pd.DataFrame) -> pd.DataFrame:
    """Add each turn's `score`, the mean over its judges, and `unscored`, its count of failed judge calls."""
    size = int(turns.index.max()) + 1 if len(turns) else 0
    scored = counted(grades)
    judges = np.bincount(scored["_row"], minlength=size)
    score = np.bincount(scored["_row"], scored["score"], size) / np.where(judges, judges, np.nan)
    failed_calls = np.bincount(grades["_row"][grades["current"] & grades["score"].isna()], minlength=size)
    return turns.assign(score=score[turns.index], unscored=failed_calls[turns.index].astype("int16"))


def fails(scores: pd.Series, pass_mark: float) -> pd.Series:
    return scores < pass_mark - _ROUNDING


def passes(scores: pd.Series, pass_mark: float) -> pd.Series:
    """An unscored turn neither passes nor fails."""
    return scores >= pass_mark - _ROUNDING


def distinct(turns: pd.DataFrame) -> pd.DataFrame:
    """Without the second copy of a twin that serves two dialogues."""
    shared = turns[turns["twin_id"].notna()]
    key = [name for name in ("model", "setting", "twin_id", "judge") if name in turns]
    return turns[~turns.index.isin(shared.index[shared.duplicated(key)])] if len(shared) else turns


def table(turns: pd.DataFrame, by: Sequence[str], *, balance: bool) -> pd.DataFrame:
    """model, `by`, score, low, high, n and unscored. A group whose every judge call failed has n 0."""
    keys = ["model", *by]
    means = intervals.mean(turns, keys, "score", balance=balance).rename(columns={"mean": "score"})
    failed = turns[turns["unscored"] > 0].groupby(keys, observed=True, dropna=False)["unscored"].sum()
    result = (
        means.merge(failed.reset_index(), on=keys, how="outer") if len(failed) else means.assign(unscored=0)
    )
    result = result.fillna({"n": 0, "unscored": 0}).astype({"n": int, "unscored": int})
    return result[[*keys, "score", "low", "high", "n", "unscored"]].sort_values(keys, ignore_index=True)


def uneven_footing(multi: pd.DataFrame, grades: pd.DataFrame) -> list[str]:
    """Warnings for models that were scored on different turns, or by different judges."""
    warnings = []
    scored = multi.loc[multi["score"].notna(), ["model", "dialogue_id", "turn", "previous_failed"]]
    counts = scored["model"].value_counts().loc[lambda counts: counts > 0]
    # Where only a dialogue's outcome is scored, it is the same outcome however many turns led to it.
    is_outcome = (
        scored["previous_failed"].isna()
        & (scored["turn"] > 1)
        & ~multi["_dialogue"].duplicated(keep="last")[scored.index]
    )
    every = len(pd.unique(question_numbers(scored.assign(turn=scored["turn"].mask(is_outcome, 0)))))
    if len(short := counts[counts < every].sort_values()):
        some = listing([f"{model} has {count:,}" for model, count in short.items()], 3)
        warnings.append(
            f"The models were not scored on the same dialogues: of {every:,} turns, {some}. "
            "Their means are not like for like; a comparison uses only the turns that two models share."
        )
    return warnings + (_uneven_judges(grades) if grades["judge"].nunique() > 1 else [])


def _uneven_judges(grades: pd.DataFrame) -> list[str]:
    counts = grades.groupby(["model", "judge"], observed=True).size().unstack(fill_value=0)
    shares = counts.div(counts.sum(axis=1), axis=0)
    spread = shares.max() - shares.min()
    if len(panels := (counts > 0).drop_duplicates()) > 1:
        some = "; ".join(
            f"{model} by {listing(list(panel.index[panel]), 8)}" for model, panel in panels.head(3).iterrows()
        )
    elif spread.max() > _UNEVEN_SHARE:
        judge = spread.idxmax()
        share = shares[judge]
        some = (
            f"{judge} gave {share.max():.0%} of the grades of {share.idxmax()}, "
            f"but {share.min():.0%} of those of {share.idxmin()}"
        )
    else:
        return []
    return [f"The models were graded by different judges: {some}. Pick one judge to compare them."]


def question_numbers(turns: pd.DataFrame) -> pd.Series:
    """The same number for the same turn of the same dialogue, whatever the model."""
    return turns["dialogue_id"].cat.codes.astype("int64") * (1 << 16) + turns["turn"]
