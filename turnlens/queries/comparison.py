"""Compare the models of a view with a base model."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from turnlens.analysis import comparison
from turnlens.analysis.degradation import in_overall_figure
from turnlens.analysis.runs import average_runs
from turnlens.analysis.scores import question_numbers
from turnlens.errors import TurnlensError
from turnlens.queries import scores
from turnlens.queries.dataset import require_known
from turnlens.queries.degradation import pairs_of_kind, shared_kind
from turnlens.queries.view import View, cached_query, names_present
from turnlens.schema import TURN_ROW
from turnlens.wording import phrases
from turnlens.wording.comparison import judges_left_out_sentence, nothing_shared_sentence

_MODELS_NAMED = 3


def comparable_views(
    views: Sequence[View], base: str, *candidates: str
) -> tuple[list[View], tuple[str, ...]]:
    """Return `views` narrowed to the base and its candidates, and those candidates.

    With none named, they are the other models that the views select. Raises TurnlensError if a name is
    unknown, if a named candidate shares no turn with the base, or if no candidate does.
    """
    known = views[0].dataset.names(*(view.benchmark for view in views)).models
    require_known("model", base, known)
    named = require_known("model", candidates, known)
    if base in named:
        raise TurnlensError(f"The base and the candidate are both {base}. Name two models.")
    selected = (model for view in views for model in names_present(view.main_turns["model"]))
    candidates = named or tuple(model for model in dict.fromkeys(selected) if model != base)
    if not candidates:
        raise TurnlensError(f"There is no other model with turns to compare with {base}.")
    narrowed = [view.of_models(base, *candidates) for view in views]
    paired = {model for view in narrowed for model in paired_candidates(view, base, *candidates)}
    if (unpaired := [model for model in candidates if model not in paired]) and (named or not paired):
        raise TurnlensError(nothing_shared_sentence(base, phrases.listing(unpaired, _MODELS_NAMED)))
    return narrowed, candidates


def models_to_compare(view: View) -> list[str]:
    """Return the models with graded turns, best first, and those that the view selects before the others.

    They are ranked on every category and judge, so that narrowing those keeps the default pair.
    """
    ranked = (view.reselect(categories=(), judges=()), view.reselect(models=(), categories=(), judges=()))
    return list(dict.fromkeys(model for each in ranked for model in scores.ranked_models(each)))


def turns_of(view: View, *models: str) -> pd.DataFrame:
    """Return the main turns of these models, ready to be paired."""
    return scores.ready_to_pair(view, view.main_turns[view.main_turns["model"].isin(models)])


@cached_query
def shared_turns(view: View, base: str, *candidates: str) -> pd.DataFrame:
    """Return the turns that one judge scored for the base and a candidate; see `comparison.paired_turns`."""
    return _pair(view, base, candidates)


def current_grades(view: View, *models: str) -> pd.DataFrame:
    """Return the `model`, `question`, `judge` and `score` of these models' grades, failed calls included."""
    turns = turns_of(view, *models)
    grades = view.ruling_grades_of(turns)
    places = turns[["model"]].assign(question=question_numbers(turns))
    return grades.loc[grades["current"], [TURN_ROW, "judge", "score"]].join(places, on=TURN_ROW)


@cached_query
def judge_warnings(view: View, base: str, *candidates: str) -> list[str]:
    """Return a warning if some judges' grades do not count, since they scored only one model of a pair."""
    if view.grades["judge"].nunique() < 2:
        return []
    judges = comparison.judges_left_out(current_grades(view, base, *candidates).dropna(subset="score"), base)
    return [judges_left_out_sentence(judges, view.graded_unit)] if judges else []


def paired_candidates(view: View, base: str, *candidates: str) -> list[str]:
    """Return those of `candidates` that share a turn with the base."""
    return names_present(shared_turns(view, base, *candidates)["model"])


@cached_query
def overall_differences(view: View, base: str, *candidates: str) -> pd.DataFrame:
    """Return each candidate `model`'s difference from the base, corrected for the number of candidates."""
    paired = _pair(view, base, candidates)  # With every model as a candidate, these are too many to keep.
    table = comparison.differences(paired, ["model"], view.scale, macro_average=view.macro_average)
    return table.astype({"model": "str"})


@cached_query
def comparison_table(view: View, base: str, *candidates: str) -> pd.DataFrame:
    """Return each candidate's overall difference, best first, and then those of their categories.

    A candidate that shares no turn with the base has no row. Only the overall rows have `left_out`.
    """
    paired = shared_turns(view, base, *candidates)
    table = comparison.overall_and_by_category(paired, view.scale, macro_average=view.macro_average)
    models = table.pop("model")
    table.insert(1, "base", base)
    table.insert(2, "candidate", models)
    left_out = comparison.count_unpaired(turns_of(view, base, *candidates), paired, base)
    return table.assign(left_out=models.map(left_out.to_dict()).mask(models.duplicated()).astype("Int64"))


@cached_query
def differences_by_turn(view: View, base: str, candidate: str) -> pd.DataFrame:
    """Return the difference on each turn. It is empty for one turn, or where a dialogue has one score."""
    table = comparison.differences(shared_turns(view, base, candidate), ["turn"], view.scale)
    return table.iloc[:0] if len(table) < 2 or scores.grades_outcomes(view) else table


@cached_query
def leaderboard_with_standings(view: View) -> pd.DataFrame:
    """Return the leaderboard with each model's `standing`: how it fares in a paired test with the leader."""
    board = scores.leaderboard(view).astype({"model": "str"})
    scored = list(board["model"][board["score"].notna()])
    if len(scored) < 2:
        return board.assign(standing="")
    tests = overall_differences(view, *scored).set_index("model")
    standings = comparison.standings(tests).to_dict() | {scored[0]: comparison.LEADER}
    return board.assign(standing=[standings.get(model, comparison.UNTESTED) for model in board["model"]])


@cached_query
def degradation_comparison(view: View, base: str, *candidates: str, kind: str | None = None) -> pd.DataFrame:
    """Return how much more than the base each candidate loses in dialogue, on the pairs that both have.

    The pairs are all of one `kind`, which by default is the models' `shared_kind`.
    """
    pairs = _pairs_by_turn(view, kind or shared_kind(view, base, *candidates))
    pairs = pairs[pairs["model"].isin([base, *candidates])]
    table = comparison.degradation_difference(pairs, base, view.scale, macro_average=view.macro_average)
    return table.astype({"model": "str"})


@cached_query
def _pairs_by_turn(view: View, kind: str) -> pd.DataFrame:
    pairs = scores.ready_to_pair(view, pairs_of_kind(view, kind, by_turn=True))
    pairs = average_runs(pairs, ["baseline", "multi"])  # Runs that end on different turns meet only now.
    return in_overall_figure(pairs) if view.macro_average else pairs


def _pair(view: View, base: str, candidates: Sequence[str]) -> pd.DataFrame:
    turns = turns_of(view, base, *candidates)
    return comparison.paired_turns(turns, view.ruling_grades_of(turns), base)
