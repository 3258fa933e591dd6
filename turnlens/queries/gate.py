"""Hold a candidate against the limits of the gate, and say what it passed and failed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from turnlens.analysis import gate
from turnlens.analysis.gate import GateOutcome
from turnlens.queries import comparison, degradation
from turnlens.queries.view import View, names_present
from turnlens.wording import gate as wording


@dataclass(frozen=True)
class Limits:
    """Holds the gate's limits. All but `max_missing`, a share of the base's scores, are optional points."""

    max_missing: float
    max_drop: float | None = None
    max_category_drop: float | None = None
    max_degradation_increase: float | None = None


class Check(NamedTuple):
    """Says whether the candidate passed one test of the gate, and why."""

    passed: bool
    sentence: str


def check_candidate(view: View, base: str, candidate: str, limits: Limits) -> list[Check]:
    """Return the outcome of each of the limits that is set. `view` must select both models."""
    turns, paired = comparison.turns_of(view, base), comparison.shared_turns(view, base, candidate)
    coverage = gate.coverage(turns, paired, base)
    if coverage.missing_share > limits.max_missing:
        return [Check(False, wording.missing_scores_sentence(coverage, limits.max_missing, view.graded_unit))]
    if paired.empty:
        return []
    failed, calls = gate.failed_calls(comparison.current_grades(view, base, candidate), base)
    if failed / calls > limits.max_missing:
        return [Check(False, wording.failed_calls_sentence(failed, calls, limits.max_missing))]
    table, checks = comparison.comparison_table(view, base, candidate), []
    if limits.max_drop is not None:
        outcome = gate.gate(table.iloc[0], limits.max_drop, view.scale)
        sentence = wording.gate_sentence(outcome, limits.max_drop, lower_is_better=view.scale.lower_is_better)
        checks.append(Check(outcome is GateOutcome.PASSED, sentence))
    if (limit := limits.max_category_drop) is not None:
        outcomes = dict.fromkeys(
            names_present(turns["category"][turns["score"].notna()]), GateOutcome.NO_INTERVAL
        )
        outcomes |= gate.gate_categories(table.iloc[1:], paired, limit, view.scale)
        passed = set(outcomes.values()) == {GateOutcome.PASSED}
        sentences = wording.category_sentences(outcomes, limit, lower_is_better=view.scale.lower_is_better)
        checks += [Check(passed, sentence) for sentence in sentences]
    if (limit := limits.max_degradation_increase) is not None:
        checks.append(_check_degradation(view, base, candidate, limit, limits.max_missing))
    return checks


def _check_degradation(view: View, base: str, candidate: str, limit: float, max_missing: float) -> Check:
    """Test the kind of degradation that the base has, unless too few of its pairs are the candidate's too."""
    table = degradation.degradation_table(view)
    own = table[table["model"] == base]
    if own.empty:
        return Check(False, wording.NO_DEGRADATION_SENTENCE)
    difference = comparison.degradation_comparison(view, base, candidate, kind=own["kind"].item())
    if difference.empty:
        return Check(False, wording.NO_DEGRADATION_SENTENCE)
    row, base_pairs = difference.iloc[0], int(own["n"].item())
    coverage = gate.Coverage(base_pairs, base_pairs - row["n"])
    if coverage.missing_share > max_missing:
        return Check(False, wording.missing_scores_sentence(coverage, max_missing, "degradation pair"))
    outcome = gate.gate(row, limit, view.scale)
    return Check(outcome is GateOutcome.PASSED, wording.degradation_sentence(outcome, limit, row))
