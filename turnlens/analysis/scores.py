"""Turn grades into the score of a turn, and turns into the score of a model."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from turnlens.analysis import intervals
from turnlens.schema import REPEAT, TRANSCRIPT_NUMBER, TURN_ROW

_MAX_TURNS = 1 << 16  # More turns than any dialogue has.


def scored_grades(grades: pd.DataFrame) -> pd.DataFrame:
    """Keep the grades that have a score, and that no re-run has replaced."""
    return grades[grades["current"] & grades["score"].notna()]


def counted_grades(grades: pd.DataFrame) -> pd.DataFrame:
    """Keep one scored grade for each turn and judge: the latest, and reference-guided if there are both.

    `grades` holds `current`, and is sorted by turn, judge and method.
    """
    scored = scored_grades(grades)
    # Grades are sorted by turn, judge and method, so the one that counts is the last of its turn and judge.
    ends_turn = np.diff(scored[TURN_ROW], append=-1) != 0
    ends_judge = np.diff(scored["judge"].cat.codes, append=-1) != 0
    is_last = ends_turn | ends_judge
    return scored if is_last.all() else scored[is_last]


def with_scores(turns: pd.DataFrame, grades: pd.DataFrame) -> pd.DataFrame:
    """Add each turn's `score`, the mean over its judges, and `unscored`, its count of failed judge calls.

    `grades` is as for `counted_grades`, and its `TURN_ROW` refers to the index of `turns`.
    """
    size = int(turns.index.max()) + 1 if len(turns) else 0
    scored = counted_grades(grades)
    judge_counts = np.bincount(scored[TURN_ROW], minlength=size)
    score = np.bincount(scored[TURN_ROW], scored["score"], size) / np.where(
        judge_counts, judge_counts, np.nan
    )
    failed_calls = np.bincount(grades[TURN_ROW][grades["current"] & grades["score"].isna()], minlength=size)
    return turns.assign(score=score[turns.index], unscored=failed_calls[turns.index].astype("int16"))


def split_scores(grades: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """Return a turn's `score` and `unscored`, as `with_scores` does, for each group of its grades."""
    failed_calls = grades[grades["current"] & grades["score"].isna()]
    calls = pd.concat([counted_grades(grades).assign(unscored=0), failed_calls.assign(unscored=1)])
    groups = calls.groupby([TURN_ROW, "whole_dialogue", *by], observed=True, dropna=False, as_index=False)
    return groups.agg(score=("score", "mean"), unscored=("unscored", "sum"))


def is_graded(turns: pd.DataFrame) -> pd.Series:
    """Return whether a judge was asked about each turn of `with_scores`, even if the call failed."""
    return turns["score"].notna() | (turns["unscored"] > 0)


def without_shared_twins(turns: pd.DataFrame, by: Sequence[str] = ()) -> pd.DataFrame:
    """Drop the second copy of a twin that serves two dialogues, as told by its `twin_id`.

    One copy stays for each group of `by`, such as `judge` where the rows are grades.
    """
    shared = turns[turns["twin_id"].notna()]
    key = [name for name in ("model", "setting", "twin_id", REPEAT, *by) if name in turns]
    return turns[~turns.index.isin(shared.index[shared.duplicated(key)])] if len(shared) else turns


def model_scores(turns: pd.DataFrame, by: Sequence[str], *, macro_average: bool) -> pd.DataFrame:
    """Return the mean score of each model and group, with the interval of `intervals.mean`.

    `turns` comes from `with_scores`. The result has `model`, `by`, `score`, `low`, `high`, `n` and
    `unscored`. A group whose every judge call failed has n 0.
    """
    keys = ["model", *by]
    means = intervals.mean(turns, keys, "score", macro_average=macro_average).rename(
        columns={"mean": "score"}
    )
    failed_calls = turns[turns["unscored"] > 0].groupby(keys, observed=True, dropna=False)["unscored"].sum()
    result = (
        means.merge(failed_calls.reset_index(), on=keys, how="outer")
        if len(failed_calls)
        else means.assign(unscored=0)
    )
    result = result.fillna({"n": 0, "unscored": 0}).astype({"n": int, "unscored": int})
    return result[[*keys, "score", "low", "high", "n", "unscored"]].sort_values(keys, ignore_index=True)


def question_numbers(turns: pd.DataFrame) -> pd.Series:
    """Give the same turn of the same dialogue the same number, whatever the model.

    `turns` holds `turn`, `whole_dialogue` and a categorical `dialogue_id`. A dialogue that is graded whole is
    one question, however many turns it took. Numbers compare only between tables that share the categories.
    """
    turn = np.where(turns["whole_dialogue"], 0, turns["turn"])
    return pd.Series(turns["dialogue_id"].array.codes.astype("int64") * _MAX_TURNS + turn, turns.index)


def are_last_turns_only(main_turns: pd.DataFrame) -> bool:
    """Return whether the dialogues differ in length, and each is scored on its last turn alone.

    `main_turns` comes from `with_scores`, in the schema's order.
    """
    is_scored = main_turns["score"].notna()
    is_last = np.diff(main_turns[TRANSCRIPT_NUMBER], append=-1) != 0
    if (is_scored & ~is_last).any():
        return False
    scored = main_turns[is_scored]
    # A model that was scored on first turns alone has an unfinished run, not short dialogues.
    longest = scored["turn"].groupby(scored["model"], observed=True).max()
    return bool(scored["turn"].nunique() > 1 and (longest > 1).all())
