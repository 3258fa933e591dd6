"""Score the models of a view, and say how those scores must be read."""

from __future__ import annotations

from dataclasses import replace

import pandas as pd

from turnlens.analysis.runs import RUN_COLUMNS, average_runs
from turnlens.analysis.scores import (
    are_last_turns_only,
    counted_grades,
    is_graded,
    model_scores,
    split_scores,
    without_shared_twins,
)
from turnlens.analysis.series import place_in_series
from turnlens.queries.published import CATEGORIES
from turnlens.queries.reviews import EXPORTED_HEADERS, overruled_turns
from turnlens.queries.view import TURN_IDENTITY, View, cached_query, names_present
from turnlens.scale import Scale
from turnlens.schema import (
    GOLD,
    REPEAT,
    RESPONSE_ADDRESS,
    RUN_ALIASES,
    TRANSCRIPT_NUMBER,
    TURN_ROW,
    further_columns,
)
from turnlens.wording import phrases
from turnlens.wording.reviews import overruled_note
from turnlens.wording.scores import (
    GOLD_ONLY_NOTE,
    LAST_TURNS_NOTE,
    RESCALED_NOTE,
    WHOLE_DIALOGUE_NOTE,
    comparability_warnings,
    direction_note,
    disputed_note,
    other_setting_warning,
    runs_note,
)

_MOST_AXES = 30
_MODELS_NAMED = 6


@cached_query
def score_table(view: View, by: tuple[str, ...] = ()) -> pd.DataFrame:
    """Return each model's score in each group of `by`, in the columns of `analysis.scores.model_scores`.

    Only the main turns count, unless `by` has `setting`. Grades of whole dialogues give no score by turn.
    """
    turns = view.turns if "setting" in by else view.main_turns
    if "turn" in by and view.grades_whole_dialogues:
        turns = turns.iloc[:0]
    of_grades = [name for name in by if name in view.columns_of_grades]
    further = [name for name in by if name not in (*TURN_IDENTITY, *of_grades)]
    if of_grades:
        grades = view.grades_of(turns) if "judge" in by else view.ruling_grades_of(turns)
        rows = view.with_turn_columns(split_scores(grades, of_grades), *TURN_IDENTITY, *further)
    else:
        rows = turns[list(dict.fromkeys([*TURN_IDENTITY, *RUN_COLUMNS, "score", "unscored"]))]
        rows = rows.assign(**{name: view.column(name, turns) for name in further})
    if "setting" not in by:
        rows = ready_to_pair(view, rows)
    rows = without_shared_twins(average_runs(rows, ["score"], sums=["unscored"], by=by), of_grades)
    return model_scores(rows, by, macro_average=view.macro_average and set(by) <= {"setting", "judge"})


@cached_query
def grades_last_turns_only(view: View) -> bool:
    """Return whether only last turns are graded, so that a graded turn's number is its dialogue's length."""
    if not view.is_unfiltered:
        return grades_last_turns_only(view.unfiltered)
    return not view.grades_whole_dialogues and are_last_turns_only(view.main_turns)


def grades_outcomes(view: View) -> bool:
    """Return whether each dialogue has one score, for the whole of it or for its last turn."""
    return view.grades_whole_dialogues or grades_last_turns_only(view)


def ready_to_pair(view: View, rows: pd.DataFrame) -> pd.DataFrame:
    """Mark main turns or their grades so that a dialogue's outcome pairs across models, at any length."""
    return rows.assign(whole_dialogue=True) if grades_last_turns_only(view) else rows


@cached_query
def leaderboard(view: View) -> pd.DataFrame:
    """Return each graded model's score, best first."""
    ascending = view.scale.lower_is_better
    return score_table(view).sort_values("score", ascending=ascending, kind="stable", ignore_index=True)


def ranked_models(view: View) -> list[str]:
    """Return the graded models, best first."""
    return list(leaderboard(view)["model"])


@cached_query
def criteria_table(view: View) -> tuple[pd.DataFrame, Scale]:
    """Return each model's `score` on every `criterion` of the benchmark, and the scale that they are on.

    Criteria that differ in scale or direction are each put on a scale from 0, the worst, to 1, the best.
    """
    views = [each for each in view.on_every_criterion() if each.has_scale]
    scales = _distinct_scales(view)
    tables = []
    for each in views:
        table = score_table(each).astype({"model": "str"}).assign(criterion=each.criterion)
        if len(scales) > 1:
            shares = each.scale.share_of_best(table[["score", "low", "high"]])
            ends = shares[["low", "high"]]
            table = table.assign(score=shares["score"], low=ends.min(axis=1), high=ends.max(axis=1))
        tables.append(table)
    return pd.concat(tables, ignore_index=True), scales.pop() if len(scales) == 1 else Scale(0, 1)


def rescaled_criteria_note(view: View) -> str:
    """Return a sentence on how `criteria_table` rescales the criteria, or none if it need not."""
    return RESCALED_NOTE if len(_distinct_scales(view)) > 1 else ""


def _distinct_scales(view: View) -> set[Scale]:
    scales = [each.scale for each in view.on_every_criterion() if each.has_scale]
    return {replace(scale, stated_pass_mark=None) for scale in scales}


@cached_query
def model_series(view: View) -> pd.DataFrame:
    """Return the `series` and `step` of each `model` of the benchmark that is in a series."""
    turns = view.unfiltered.main_turns
    steps = view.column("step", turns).groupby(turns["model"], observed=True)
    stated = steps.first().astype(object).where(steps.nunique() == 1, None)
    return place_in_series(stated.to_dict())


@cached_query
def category_order(view: View) -> list[str]:
    """Return the categories in the benchmark's own order: its paper's, or else by first dialogue."""
    turns = view.unfiltered.main_turns
    first_dialogues = turns["dialogue_id"].cat.codes.groupby(turns["category"], observed=True).min()
    found = list(first_dialogues.sort_values(kind="stable").index)
    for known in CATEGORIES.values():
        if set(found) <= set(known):
            return [name for name in known if name in found]
    return found


@cached_query
def ungraded_dialogues(view: View) -> int:
    """Count the dialogues, one for each graded model and run, in which no selected judge graded any turn."""
    turns = view.main_turns
    graded = is_graded(turns)
    of_graded_model = graded.groupby(turns["model"], observed=True).transform("any")
    return int((~graded[of_graded_model].groupby(turns[TRANSCRIPT_NUMBER][of_graded_model]).any()).sum())


@cached_query
def radar_axes(view: View) -> list[str]:
    """Return the columns whose values can be the spokes of a radar, `category` first if it has several."""
    axes = ["category"]
    for name in further_columns(view.dataset.tables.turns):
        if name in view.columns_of_grades:
            continue
        values = set(names_present(view.column(name, view.main_turns))) - {"True", "False"}
        if 1 < len(values) <= _MOST_AXES and name not in (*RUN_ALIASES, *EXPORTED_HEADERS.values()):
            axes.append(name)
    if sum(benchmark == view.benchmark for benchmark, _ in view.dataset.tables.scales) > 1:
        axes.insert(1, "criterion")
    return axes[1:] if len(axes) > 1 and view.main_turns["category"].nunique() < 2 else axes


@cached_query
def ungraded_models(view: View) -> list[str]:
    """Return the selected models that have responses, but neither a grade nor a vote from any judge."""
    answered = view.main_turns[view.column(RESPONSE_ADDRESS, view.main_turns).notna()]
    judged = view.dataset.judged_models(view.benchmark)
    return [model for model in names_present(answered["model"]) if model not in judged]


def score_caption(view: View) -> str:
    """Return a sentence on what the leaderboard's figures are."""
    counted = f"{view.graded_unit}s"
    mean = (
        "The mean of each model's category means"
        if view.macro_average
        else f"Each model's mean over its n scored {counted}"
    )
    return f"{mean}, with a 95% interval."


@cached_query
def reading_notes(view: View) -> list[str]:
    """Return what a reader must know wherever these scores differ from one grade for each multi turn."""
    if not view.has_scale:
        return []
    notes = []
    if overruled := len(overruled_turns(view)):
        notes.append(overruled_note(overruled, view.graded_unit))
    if excluded := view.selection.excluded_dialogues:
        notes.append(disputed_note(len(excluded)))
    if view.scale.lower_is_better:
        notes.append(direction_note(view.criterion))
    if view.grades_whole_dialogues:
        notes.append(WHOLE_DIALOGUE_NOTE)
    if grades_last_turns_only(view):
        notes.append(LAST_TURNS_NOTE)
    if view.main_setting == GOLD:
        notes.append(GOLD_ONLY_NOTE)
    if view.has_runs:
        repeated = view.main_turns[view.main_turns[REPEAT] > 0]
        has_epochs = "epoch" in view.dataset.tables.turns and view.column("epoch", repeated).nunique() > 1
        notes.append(runs_note(int(repeated[REPEAT].max()), from_epochs=has_epochs))
    return notes


def unscored_warnings(view: View) -> list[str]:
    """Return a warning that counts each model's failed judge calls, if there are any."""
    board = leaderboard(view)[["model", "unscored"]].itertuples(index=False)
    counts = [f"{count:,} for {model}" for model, count in board if count]
    if not counts:
        return []
    return [f"Failed judge calls are left out of these scores: {phrases.listing(counts, _MODELS_NAMED)}."]


@cached_query
def leaderboard_warnings(view: View) -> list[str]:
    """Return warnings if the models were scored on different turns, by different judges, or not at all."""
    scored = counted_grades(view.ruling_grades_of(view.main_turns))[[TURN_ROW, "judge"]]
    turns = average_runs(ready_to_pair(view, view.main_turns), ["score"])
    warnings = comparability_warnings(turns, view.with_turn_columns(scored, "model"))
    ranked, graded = set(ranked_models(view)), names_present(view.turns["model"][is_graded(view.turns)])
    if ranked and (left_out := [model for model in graded if model not in ranked]):
        warnings.append(other_setting_warning(left_out, view.main_setting))
    return warnings
