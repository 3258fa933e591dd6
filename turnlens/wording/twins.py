"""Write the notes and warnings that go with twins and replays."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from turnlens.analysis.degradation import JudgeMismatch
from turnlens.wording import phrases

_MAX_MODELS_NAMED = 3
_WHY_REPLAYS_DIFFER = (
    "The server, its system prompt, the sampling or the judge may differ from the first run's"
)

REPLAY_PAIRING_NOTE = (
    "Where a turn was replayed, the replay stands for it, so that both sides have one server and one judge."
)
GOLD_SUBSET_NOTE = (
    "turnlens twins makes a gold twin only after a turn that did not pass, so the figure against gold is "
    "for those turns, and not for all."
)
REVIEWED_REPLAY_WARNING = (
    "A reviewer's grade of a turn that was replayed does not change the paired figure, which rests on the "
    "replay."
)
PASSAGES_NOTE = (
    "These turns were answered with retrieved passages, which turnlens twins does not send. Their twins show "
    "causes and degradation only if the server finds the passages itself."
)


def unselected_judges_warning(judges: Sequence[str]) -> str:
    """Say that the twins are left out, since the selection lacks the judges that graded them."""
    return f"Twins are left out, since their judge is not selected: {phrases.listing(judges)}."


def judge_mismatch_warnings(counts: JudgeMismatch, setting: str) -> list[str]:
    """Warn if turns and their twins in `setting` were scored by different judges."""
    if not counts.mismatched:
        return []
    return [
        f"In {counts.mismatched:,} of {phrases.count(counts.pairs, 'pair')}, the turn and its {setting} twin "
        "were scored by different judges, whose leniency is part of the figure. "
        "Pick one judge to leave that out."
    ]


def failed_only_note(models: Sequence[str]) -> str:
    """Say that twins made for failed turns alone give no degradation."""
    return (
        f"The twins of {phrases.listing(models, _MAX_MODELS_NAMED)} were made with --failed-only. Failed "
        "turns are a biased sample, so they give causes but no degradation."
    )


def replay_shift_warning(shift: pd.Series) -> str:
    """Warn that a model's replays score unlike its original turns, from a row of `twins.replay_shift`."""
    return (
        f"The replays of {shift['model']} score {abs(shift['mean']):.2f} "
        f"{'higher' if shift['mean'] > 0 else 'lower'} than its original turns "
        f"({phrases.interval(shift['low'], shift['high'])}). {_WHY_REPLAYS_DIFFER}, "
        "so the twins may describe another setup."
    )


def replays_pass_warning(rate: pd.Series) -> str:
    """Warn that most of a model's failures do not recur, from a row of `twins.unstable_rates`."""
    return (
        f"Most failures of {rate['model']} pass when replayed: {phrases.rate(rate)}. {_WHY_REPLAYS_DIFFER}, "
        "or the model fails at random."
    )


def missing_twins_note(models: Sequence[str], *, for_causes: bool) -> str:
    """Say what twins would add for these models, and lead up to the command that makes them."""
    gain = "measure why later turns fail" if for_causes else "measure the cost on the same requests"
    each = f", once for each of the {len(models)} models that lack twins" if len(models) > 1 else ""
    return f"To {gain}, ask the model again. Fill in the two servers and run this{each}."
