"""Measure how reliably the models of a view answer when a dialogue is run again."""

from __future__ import annotations

import pandas as pd

from turnlens.analysis import reliability, twins
from turnlens.analysis.scores import without_shared_twins
from turnlens.queries import scores
from turnlens.queries.view import View, cached_query, names_present
from turnlens.schema import FAILED_TURNS, REPEAT, REPLAY, SAMPLING_UNIT, TWIN_GROUP
from turnlens.wording import reliability as wording


@cached_query
def reliability_table(view: View, by: tuple[str, ...] = (), *, runs_from_cluster: bool) -> pd.DataFrame:
    """Return `reliability.summarise` of the turns that have two scored runs or more, in every setting."""
    spread = _repeated(_spread(view, runs_from_cluster=runs_from_cluster))
    if "turn" in by and scores.grades_outcomes(view):
        spread = spread.iloc[:0]
    return reliability.summarise(spread, by, macro_average=view.macro_average and not by)


@cached_query
def single_against_multi(view: View, *, runs_from_cluster: bool) -> pd.DataFrame:
    """Return the reliability of each model's single twins, and of the same turns in dialogue."""
    spread = _repeated(_spread(view, runs_from_cluster=runs_from_cluster))
    paired = reliability.alone_and_in_dialogue(spread, view.main_setting)
    return reliability.summarise(paired, (), macro_average=view.macro_average)


def reliability_notes(view: View, *, runs_from_cluster: bool) -> list[str]:
    """Return what a reader of `reliability_table` must know about the turns and runs behind it."""
    spread = _spread(view, runs_from_cluster=runs_from_cluster)
    repeated, notes = _repeated(spread), []
    if models := names_present(view.twins["model"][view.twins["twin_sample"] == FAILED_TURNS]):
        notes.append(wording.biased_twins_note(models))
    if repeated.empty:
        return notes
    if len(repeated) < len(spread):
        notes.append(wording.single_runs_note(len(spread) - len(repeated), view.graded_unit))
    notes += uneven_run_notes(view, runs_from_cluster=runs_from_cluster)
    if (repeated["setting"] == REPLAY).any():
        notes.append(wording.REPLAY_NOTE)
    return notes


def uneven_run_notes(view: View, *, runs_from_cluster: bool) -> list[str]:
    """Return a note if the turns that count do not all have the same number of runs."""
    runs = _repeated(_spread(view, runs_from_cluster=runs_from_cluster))["runs"]
    return [wording.uneven_runs_note(runs.min(), runs.max())] if runs.nunique() > 1 else []


@cached_query
def has_repeats(view: View) -> bool:
    """Return whether any turn, in any setting, has two scored runs that count."""
    return bool(view.turns[REPEAT].any()) and not _repeated(_spread(view, runs_from_cluster=False)).empty


@cached_query
def has_shared_clusters(view: View) -> bool:
    """Return whether any cluster holds several dialogues, which could then be read as runs."""
    dialogues = view.main_turns[["dialogue_id", SAMPLING_UNIT]].drop_duplicates("dialogue_id")
    return bool(dialogues[SAMPLING_UNIT].duplicated().any())


@cached_query
def _spread(view: View, *, runs_from_cluster: bool) -> pd.DataFrame:
    """Return `reliability.spread_of_runs` in every setting, without the twins that are a biased sample."""
    unusable = view.twins.index.difference(twins.for_degradation(view.twins).index)
    turns = without_shared_twins(view.turns.drop(index=unusable))
    if scores.grades_last_turns_only(view):
        outcomes = view.main_turns[TWIN_GROUP][view.main_turns["score"].notna()]
        turns = turns.assign(whole_dialogue=turns[TWIN_GROUP].isin(outcomes))
    return reliability.spread_of_runs(turns, view.scale, runs_from_cluster=runs_from_cluster)


def _repeated(spread: pd.DataFrame) -> pd.DataFrame:
    return spread[spread["runs"] > 1]
