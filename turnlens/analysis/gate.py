"""Decide whether the data rule out that a candidate is worse than its base by more than a limit."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

import numpy as np
import pandas as pd

from turnlens.analysis import scores
from turnlens.analysis.comparison import MIN_UNANIMOUS_UNITS
from turnlens.scale import TIE_TOLERANCE, Scale
from turnlens.schema import SAMPLING_UNIT, TURN_ROW


class GateOutcome(Enum):
    """Says whether a candidate passed the gate, and if not, why."""

    PASSED = auto()  # The interval rules out a drop larger than the limit.
    DROP_EXCEEDS_LIMIT = auto()  # The whole interval lies beyond the limit.
    DROP_MAY_EXCEED_LIMIT = auto()  # The candidate is worse, and the interval spans the limit.
    INTERVAL_TOO_WIDE = auto()  # The interval allows both no drop and one beyond the limit.
    NO_INTERVAL = auto()


@dataclass(frozen=True)
class Coverage:
    """Counts the turns that the base was scored on, and those where the candidate has no score to pair."""

    base_turns: int
    missing: int

    @property
    def missing_share(self) -> float:
        """The share of the base's turns that are missing, from 0 to 1."""
        return self.missing / self.base_turns if self.base_turns else 0


def coverage(main_turns: pd.DataFrame, paired: pd.DataFrame, base: str) -> Coverage:
    """Count the base's scored turns, and those of them that one candidate's `paired_turns` lack."""
    scored = main_turns[(main_turns["model"] == base) & main_turns["score"].notna()]
    base_turns = int(scores.question_numbers(scored).nunique())
    return Coverage(base_turns, base_turns - len(paired))


def failed_calls(grades: pd.DataFrame, base: str) -> tuple[int, int]:
    """Count the candidate's failed judge calls and all of its calls, where that judge scored the base.

    `grades` are the current ones of the two models, with `model` and `question`. With several judges or runs,
    a turn can be paired although most of its calls failed.
    """
    is_base = grades["model"] == base
    scored_for_base = grades.loc[is_base & grades["score"].notna(), ["question", "judge"]].drop_duplicates()
    # One method's score makes up for the same judge's failed call by the other.
    calls = (
        grades[~is_base].merge(scored_for_base).groupby([TURN_ROW, "judge"], observed=True)["score"].count()
    )
    return int((calls == 0).sum()), len(calls)


def gate(difference: pd.Series, max_drop: float, scale: Scale) -> GateOutcome:
    """Test for non-inferiority: pass only if the interval rules out a drop larger than `max_drop`.

    `difference` is a row of `comparison.differences`, of which `low` and `high` are read. Where lower is
    better, a drop is a rise in the score.
    """
    low, high = sorted((scale.merit(difference["low"]), scale.merit(difference["high"])))
    if low >= -max_drop - TIE_TOLERANCE:
        return GateOutcome.PASSED
    if high < -max_drop:
        return GateOutcome.DROP_EXCEEDS_LIMIT
    if high < 0:
        return GateOutcome.DROP_MAY_EXCEED_LIMIT
    return GateOutcome.NO_INTERVAL if np.isnan(low) else GateOutcome.INTERVAL_TOO_WIDE


def gate_categories(
    by_category: pd.DataFrame, paired: pd.DataFrame, max_drop: float, scale: Scale
) -> dict[str, GateOutcome]:
    """Apply `gate` to each category of one candidate's `differences`, which come from `paired`.

    Two good models often tie on every dialogue of an easy category, which leaves no interval. Where enough
    dialogues all differ alike, that difference itself is held against the limit.
    """
    table = by_category.set_index("category")
    units = paired.groupby(paired["category"].astype("str"))[SAMPLING_UNIT].nunique()
    unanimous = table["delta"].where(units.reindex(table.index) >= MIN_UNANIMOUS_UNITS)
    table = table.fillna({"low": unanimous, "high": unanimous})
    return {category: gate(row, max_drop, scale) for category, row in table.iterrows()}
