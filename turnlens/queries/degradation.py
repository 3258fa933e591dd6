"""Measure what dialogue costs the models of a view."""

from __future__ import annotations

from typing import NamedTuple

import pandas as pd

from turnlens.analysis import degradation, intervals
from turnlens.analysis.runs import average_runs
from turnlens.analysis.twins import PAIRED_TWIN
from turnlens.queries.scores import grades_outcomes, ranked_models, ready_to_pair, score_table
from turnlens.queries.view import View, cached_query
from turnlens.schema import REPLAY, SINGLE
from turnlens.wording.degradation import (
    DEGRADATION_EXPLANATIONS,
    DISTRACTORS_EXPLANATION,
    HISTORIES_EXPLANATION,
    MACRO_AVERAGE_NOTE,
)
from turnlens.wording.twins import REPLAY_PAIRING_NOTE

MODELS_BY_TURN = 10  # More lines than this hide one another.


class AblationGroup(NamedTuple):
    """Ablations that can share a chart, which plots the column `value` of `table`."""

    title: str
    explanation: str
    table: pd.DataFrame
    value: str


def degradation_pairs(view: View, against: str = SINGLE, *, by_turn: bool = False) -> pd.DataFrame:
    """Pair each main turn with its twin in the setting `against`, each averaged over its runs.

    Against `single`, a model that has no twins gets its turn gaps: one for each dialogue, unless `by_turn`.
    """
    turns = view.main_turns if by_turn else ready_to_pair(view, view.main_turns)
    pairs = degradation.twin_pairs(turns, against)
    without_twins = turns[~turns["model"].isin(pairs["model"].unique())]
    if against != SINGLE or without_twins.empty:
        return pairs
    return pd.concat(
        [pairs, degradation.gap_pairs(without_twins, view.ruling_grades_of(without_twins), by_turn=by_turn)]
    )


def pairs_of_kind(view: View, kind: str, *, by_turn: bool = False) -> pd.DataFrame:
    """Return every model's pairs of one `kind`, so that even a model with twins can give its turn gaps."""
    turns = view.main_turns if by_turn else ready_to_pair(view, view.main_turns)
    if kind == degradation.PAIRED:
        return degradation.twin_pairs(turns, SINGLE)
    return degradation.gap_pairs(turns, view.ruling_grades_of(turns), by_turn=by_turn)


@cached_query
def table_of_kind(view: View, kind: str) -> pd.DataFrame:
    """Return the rows of `degradation_table` as if every model had pairs of only this `kind`."""
    table = degradation_table(view)
    is_of_kind = table["kind"] == kind
    if kind == degradation.PAIRED or is_of_kind.all():  # It lacks only the turn gaps of models with twins.
        return table[is_of_kind]
    return degradation.mean_degradation(pairs_of_kind(view, kind), (), macro_average=view.macro_average)


def shared_kind(view: View, *models: str) -> str:
    """Return the kind of degradation that the most of these models have, which on a tie is the paired one."""

    def count_models(kind: str) -> int:
        return int(table_of_kind(view, kind)["model"].isin(models).sum())

    with_twins = count_models(degradation.PAIRED)
    is_paired = with_twins == len(models) or with_twins >= count_models(degradation.TURN_GAP)
    return degradation.PAIRED if is_paired else degradation.TURN_GAP


def scope_of_kind(view: View, kind: str) -> str:
    """Name the models that have this kind of degradation, as in `the 2 models with twins`."""
    table = degradation_table(view)
    models = list(table["model"][table["kind"] == kind])
    if len(models) == 1:
        return str(models[0])
    if len(models) == len(table):
        return "all the models"
    return f"the {len(models):,} models {'with' if kind == degradation.PAIRED else 'without'} twins"


@cached_query
def degradation_table(view: View, by: tuple[str, ...] = (), against: str = SINGLE) -> pd.DataFrame:
    """Return each model's degradation in each group, in the columns of `degradation.mean_degradation`."""
    pairs = degradation_pairs(view, against, by_turn="turn" in by)
    if "turn" in by and view.grades_whole_dialogues:
        pairs = pairs.iloc[:0]
    return degradation.mean_degradation(pairs, by, macro_average=view.macro_average)


@cached_query
def category_degradation(view: View, kind: str) -> pd.DataFrame:
    """Return each `category`'s `delta` over all the pairs of one `kind`, largest loss first."""
    pairs = degradation_pairs(view)
    pairs = pairs[pairs["kind"] == kind]
    table = intervals.mean(pairs.assign(delta=pairs["multi"] - pairs["baseline"]), ["category"], "delta")
    return table.rename(columns={"mean": "delta"}).sort_values("delta", key=view.scale.merit, kind="stable")


def scores_by_turn(view: View) -> pd.DataFrame:
    """Return the best models' scores on each turn, or no rows where a chart would mislead or add nothing.

    With last turns alone, the turn is the dialogue's length. With two turns, the turn gap shows both.
    """
    table = score_table(view, ("turn",)).dropna(subset="score")
    table = table[table["model"].isin(ranked_models(view)[:MODELS_BY_TURN])]
    turn_count, kinds = table["turn"].nunique(), set(degradation_table(view)["kind"])
    repeats_turn_gap = turn_count == 2 and kinds == {degradation.TURN_GAP}
    return table.iloc[:0] if turn_count < 2 or repeats_turn_gap or grades_outcomes(view) else table


def by_turn_caption(view: View) -> str:
    """Return what a reader of the scores by turn must know."""
    caption, count = (
        "Later turns ask other questions, and may come from fewer dialogues.",
        len(ranked_models(view)),
    )
    return f"{caption} The top {MODELS_BY_TURN} of {count} models." if count > MODELS_BY_TURN else caption


def degradation_caption(view: View, kind: str) -> tuple[str, str]:
    """Return the title and the explanation of one kind of degradation."""
    title, explanation = DEGRADATION_EXPLANATIONS[kind]
    notes = [explanation]
    if kind == degradation.PAIRED and view.main_turns[PAIRED_TWIN[REPLAY]].notna().any():
        notes.append(REPLAY_PAIRING_NOTE)
    if view.macro_average:
        notes.append(MACRO_AVERAGE_NOTE)
    return title, " ".join(notes)


@cached_query
def gold_recovery_table(view: View) -> pd.DataFrame:
    """Return, for each model, the share of failed turns that pass with correct answers as history."""
    return degradation.gold_recovery(view.main_turns, view.scale)


@cached_query
def compliance_table(view: View) -> pd.DataFrame:
    """Return the pass rate by instruction and distance from it. It is empty without a column inst_name."""
    if "inst_name" not in view.dataset.tables.turns or grades_outcomes(view):
        return pd.DataFrame()
    return degradation.compliance(view.main_turns, view.column("inst_name", view.main_turns))


@cached_query
def ablation_table(view: View) -> pd.DataFrame:
    """Return each model's score in each ablation, and its difference from the turns that it mirrors."""
    return degradation.ablations(average_runs(view.turns, ["score"]), view.main_turns)


def ablation_groups(view: View) -> list[AblationGroup]:
    """Return the ablations that mirror main turns and those that do not, leaving out an empty group."""
    table = ablation_table(view).sort_values("setting", kind="stable")
    paired = table[table["pairs"].notna()].drop(columns=["low", "high", "n"])
    paired = paired.rename(columns={"delta_low": "low", "delta_high": "high", "pairs": "n"})
    groups = [
        AblationGroup("Ablations against the plain dialogue", DISTRACTORS_EXPLANATION, paired, "delta"),
        AblationGroup(
            "Ablations with no plain twin", HISTORIES_EXPLANATION, table[table["pairs"].isna()], "score"
        ),
    ]
    return [group for group in groups if len(group.table)]
