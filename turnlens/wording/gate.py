"""Write the sentences that say why a candidate passed or failed the gate."""

from __future__ import annotations

from collections.abc import Mapping

import pandas as pd

from turnlens.analysis.gate import Coverage, GateOutcome
from turnlens.wording import phrases
from turnlens.wording.comparison import degradation_figures

NO_DEGRADATION_SENTENCE = (
    "Gate failed, too little data: degradation needs single twins for the candidate if the base has them, "
    "and else two scored turns, in the same dialogues."
)
_REASONS = {
    GateOutcome.PASSED: "Gate passed{where}: the interval rules out {limit}",
    GateOutcome.DROP_EXCEEDS_LIMIT: "Gate failed{where}, a real {change}: the whole interval shows {limit}",
    GateOutcome.DROP_MAY_EXCEED_LIMIT: (
        "Gate failed{where}, a real {change}: the candidate is worse, and {limit} is not ruled out"
    ),
    GateOutcome.INTERVAL_TOO_WIDE: (
        "Gate failed{where}, too little data: the interval allows both no {change} and {limit}"
    ),
    GateOutcome.NO_INTERVAL: "Gate failed{where}, too little data: there is no interval to rule out {limit}",
}


def gate_sentence(
    outcome: GateOutcome, max_drop: float, *, lower_is_better: bool = False, where: str = ""
) -> str:
    """Say whether the gate passed and why, given its limit. `where` names a part of the results."""
    change = "rise" if lower_is_better else "drop"
    limit = f"a {change} larger than {max_drop:g}"
    return _REASONS[outcome].format(where=where, change=change, limit=limit) + "."


def category_sentences(
    outcomes: Mapping[str, GateOutcome], max_drop: float, *, lower_is_better: bool
) -> list[str]:
    """Say which categories failed the gate, in a sentence for each reason, or that all of them passed."""
    sentences = [
        gate_sentence(
            reason, max_drop, lower_is_better=lower_is_better, where=f" in {phrases.listing(names)}"
        )
        for reason in GateOutcome
        if reason is not GateOutcome.PASSED
        and (names := [category for category, outcome in outcomes.items() if outcome is reason])
    ]
    return sentences or [
        gate_sentence(
            GateOutcome.PASSED, max_drop, lower_is_better=lower_is_better, where=" in every category"
        )
    ]


def degradation_sentence(outcome: GateOutcome, max_increase: float, difference: pd.Series) -> str:
    """Say whether the candidate's degradation passed, from a row of `comparison.degradation_difference`."""
    limit = f"an increase larger than {max_increase:g}"
    reason = _REASONS[outcome].format(where=" on degradation", change="increase", limit=limit)
    return f"{reason}; {degradation_figures(difference)}."


def missing_scores_sentence(coverage: Coverage, max_missing: float, unit: str = "turn") -> str:
    """Say that the gate failed because the candidate lacks more than the share `max_missing` of scores."""
    return (
        f"Gate failed, too little data: the candidate lacks a score on {coverage.missing:,} of the base's "
        f"{phrases.count(coverage.base_turns, unit)} ({coverage.missing_share:.1%}), "
        f"and --max-missing allows {max_missing * 100:g}%."
    )


def failed_calls_sentence(failed: int, calls: int, max_missing: float) -> str:
    """Say that the gate failed because more than the share `max_missing` of the judge calls did."""
    return (
        f"Gate failed, too little data: {failed:,} of the candidate's {phrases.count(calls, 'judge call')} "
        f"gave no score ({failed / calls:.1%}), and --max-missing allows {max_missing * 100:g}%."
    )


def summary_sentence(passed: list[str], candidate_count: int) -> str:
    """Say which of several candidates passed the gate."""
    who = f": {phrases.listing(passed)}" if passed else ""
    return f"{len(passed):,} of {candidate_count:,} candidates passed the gate{who}."
