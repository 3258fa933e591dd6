"""Say which models lack twins, and how far the twins that there are can be trusted."""

from __future__ import annotations

import pandas as pd

from turnlens.analysis import degradation, twins
from turnlens.analysis.scores import counted_grades, is_graded
from turnlens.queries.reviews import overruled_turns
from turnlens.queries.view import View, cached_query, names_present
from turnlens.schema import FAILED_TURNS, GOLD, PROMPT_ADDRESS, REPLAY, SINGLE
from turnlens.wording import twins as wording

_CLEAR_SHIFT = 0.05  # Of the scale.
_MOST_FAILURES = 0.5


@cached_query
def twin_warnings(view: View, against: str = SINGLE) -> list[str]:
    """Return what a reader of the degradation against the twins in one setting must know."""
    unbiased = twins.for_degradation(view.twins)
    of_setting, warnings = unbiased[unbiased["setting"] == against], []
    has_replay = view.main_turns[twins.PAIRED_TWIN[REPLAY]].notna()
    if len(of_setting):
        replays = unbiased[unbiased["setting"] == REPLAY]
        paired = pd.concat([view.main_turns[~has_replay], replays], join="inner")
        mismatch = degradation.twin_judge_mismatch(
            paired, of_setting, counted_grades(view.ruling_grades_of(view.turns))
        )
        warnings += wording.judge_mismatch_warnings(mismatch, against)
    if against == GOLD and of_setting["twin_sample"].notna().any():
        warnings.append(wording.GOLD_SUBSET_NOTE)
    biased = view.twins[(view.twins["twin_sample"] == FAILED_TURNS) & (view.twins["setting"] == against)]
    if models := [name for name in names_present(biased["model"]) if name not in of_setting["model"].array]:
        warnings.append(wording.failed_only_note(models))
    if against == SINGLE and overruled_turns(view).isin(view.main_turns.index[has_replay]).any():
        warnings.append(wording.REVIEWED_REPLAY_WARNING)
    return [*warnings, *cause_warnings(view)]


@cached_query
def cause_warnings(view: View) -> list[str]:
    """Return what puts every figure from the twins in doubt, or keeps the twins out of it."""
    warnings = []
    if view.selection.judges:
        passed_over = view.twins[~is_graded(view.turns)[view.twins.index]]
        if judges := names_present(view.reselect(judges=()).grades_of(passed_over)["judge"]):
            warnings.append(wording.unselected_judges_warning(judges))
    if view.twins["twin_sample"].notna().any() and has_passages(view):
        warnings.append(wording.PASSAGES_NOTE)
    return [*warnings, *replay_warnings(view)]


def has_passages(view: View) -> bool:
    """Return whether any of the main turns was answered with retrieved passages."""
    return bool(view.column("had_passages", view.main_turns).any())


@cached_query
def replay_warnings(view: View) -> list[str]:
    """Return a warning for each model whose replays score clearly unlike its original turns."""
    if not has_replays(view):
        return []
    shifts = twins.replay_shift(view.main_turns)
    is_large = shifts["mean"].abs() >= _CLEAR_SHIFT * (view.scale.high - view.scale.low)
    # Where every dialogue moves by just as much, there is no interval, and no doubt either.
    is_certain = shifts["low"].isna() & (shifts["n"] > 1)
    is_clear = is_large & (is_certain | (shifts["low"] > 0) | (shifts["high"] < 0))
    # Replays of failures alone are bound to score higher, so only a large share of passes says anything.
    rates = twins.unstable_rates(view.main_turns, view.scale)
    rates = rates[~rates["model"].isin(shifts["model"][is_clear]) & (rates["low"] > _MOST_FAILURES)]
    return [
        *(wording.replay_shift_warning(row) for _, row in shifts[is_clear].iterrows()),
        *(wording.replays_pass_warning(row) for _, row in rates.iterrows()),
    ]


def has_replays(view: View) -> bool:
    """Return whether any of the view's turns was asked again with its recorded history."""
    return bool(view.main_turns["best_replay"].notna().any())


@cached_query
def models_lacking_twins(view: View, *, for_causes: bool) -> list[str]:
    """Return the models that have later turns to ask again, but no twins for causes or for degradation."""
    if view.grades_whole_dialogues:
        return []
    later = view.main_turns[view.main_turns["turn"] > 1]
    is_wanted = later["failed"] if for_causes else later["score"].notna()
    wanted = later[is_wanted & view.column(PROMPT_ADDRESS, later).notna()]
    by_any_judge = view.reselect(judges=()).main_turns.loc[later.index]
    has_twin = by_any_judge[SINGLE if for_causes else twins.PAIRED_TWIN[SINGLE]].notna()
    covered = names_present(later["model"][has_twin])
    return [model for model in names_present(wanted["model"]) if model not in covered]
