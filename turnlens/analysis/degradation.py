"""What dialogue costs: a turn against its twin, or later turns against the first."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from turnlens.analysis import intervals, pairing, phrases, scores
from turnlens.schema import GOLD, MULTI, SINGLE

PAIRED, TURN_GAP = "paired", "turn_gap"
FOLLOW_UP = "follow-up"
EXPLANATIONS = {
    PAIRED: (
        "Single against multi-turn",
        "Each turn in its dialogue against its single twin, the same request asked alone.",
    ),
    TURN_GAP: (
        "Turn gap",
        "Later turns against the first, per dialogue. These are different questions, so the gap mixes their "
        "difficulty with the cost of dialogue. Single twins (rows with the setting single) would tell "
        "the two apart.",
    ),
}
_PLACE = ["model", "category", "dialogue_id", "turn", "_unit"]


def twin_values(multi: pd.DataFrame, twins: pd.DataFrame, column: str) -> pd.Series:
    """For each multi turn, `column` of its twin among `twins`; NaN where it has none."""
    twins = twins[twins["score"].notna()]
    values = np.full(np.r_[multi["_slot"], twins["_slot"]].max(initial=0) + 1, np.nan)
    values[twins["_slot"]] = twins[column]
    return pd.Series(values[multi["_slot"]], index=multi.index)


def twin_pairs(multi: pd.DataFrame, baseline: pd.Series) -> pd.DataFrame:
    pairs = multi[_PLACE].assign(baseline=baseline, multi=multi["score"], kind=PAIRED)
    return pairs[pairs["baseline"].notna() & pairs["multi"].notna()]


def unlike_judges(multi: pd.DataFrame, twins: pd.DataFrame, grades: pd.DataFrame, setting: str) -> list[str]:
    """A warning if turns and their twins were scored by different judges. `grades` are the counted ones."""
    judges = grades["judge"].cat
    # With a random mark for each judge, the sum of a turn's marks names its set of judges.
    marks = np.random.default_rng(0).random(len(judges.categories))[judges.codes]
    size = np.r_[multi.index, twins.index].max(initial=0) + 1
    panels = np.bincount(grades["_row"], marks, size)
    of_twin = twin_values(multi, twins.assign(panel=panels[twins.index]), "panel")
    paired = of_twin.notna() & multi["score"].notna()
    unlike = int((paired & (of_twin != panels[multi.index])).sum())
    if not unlike:
        return []
    return [
        f"In {unlike:,} of {phrases.count(paired.sum(), 'pair')}, the turn and its {setting} twin were "
        "scored by different judges, whose leniency is part of the figure. Pick one judge to leave that out."
    ]


def gap_pairs(multi: pd.DataFrame, grades: pd.DataFrame, *, by_turn: bool) -> pd.DataFrame:
    """Each later turn against its dialogue's first graded turn; unless `by_turn`, one pair a dialogue."""
    asked = multi[multi["score"].notna() | (multi["unscored"] > 0)]
    is_first = ~asked["_dialogue"].duplicated()

    def grades_of(turns: pd.DataFrame) -> pd.DataFrame:
        mine = grades[grades["current"] & grades["score"].notna() & grades["_row"].isin(turns.index)]
        return mine.assign(_match=turns["_dialogue"].loc[mine["_row"]].to_numpy())

    pairs = pairing.matched(grades_of(asked[is_first]), grades_of(asked[~is_first]))
    pairs = asked.loc[pairs.index, [*_PLACE, "_dialogue"]].assign(
        baseline=pairs["baseline"], multi=pairs["score"]
    )
    if not by_turn:
        means = pairs.groupby("_dialogue")[["baseline", "multi"]].transform("mean")
        pairs = pairs.assign(**means)[~pairs["_dialogue"].duplicated()]
    return pairs.drop(columns="_dialogue").assign(kind=TURN_GAP)


def in_overall_figure(pairs: pd.DataFrame) -> pd.DataFrame:
    """MT-Eval leaves out follow-up, whose single queries are condensed; unless a model has nothing else."""
    others = pairs["category"] != FOLLOW_UP
    return pairs[others | ~others.groupby(pairs["model"], observed=True).transform("any")]


def table(pairs: pd.DataFrame, by: Sequence[str], *, balance: bool) -> pd.DataFrame:
    """model, `by`, kind, baseline, multi, delta, low, high and n. `balance` follows the MT-Eval paper."""
    if balance and "category" not in by:
        pairs = in_overall_figure(pairs)
    keys, balance = ["model", *by], balance and "turn" not in by
    result = intervals.mean(
        pairs.assign(delta=pairs["multi"] - pairs["baseline"]), keys, "delta", balance=balance
    )
    result = result.rename(columns={"mean": "delta"})
    for column in ("baseline", "multi"):
        result[column] = intervals.mean(pairs, keys, column, balance=balance)["mean"]
    kinds = pairs.drop_duplicates("model").set_index("model")["kind"]
    result["kind"] = kinds.reindex(result["model"]).to_numpy()
    return result[[*keys, "kind", "baseline", "multi", "delta", "low", "high", "n"]]


def recovery(multi: pd.DataFrame, pass_mark: float) -> pd.DataFrame:
    """Per model, the share of failed turns with history whose gold twin passes."""
    failed = multi[multi["failed"] & multi[GOLD].notna() & multi["has_own_history"]]
    return intervals.rate(failed, ["model"], scores.passes(failed[GOLD], pass_mark))


def compliance(multi: pd.DataFrame, instructions: pd.Series) -> pd.DataFrame:
    """The pass rate by kind of instruction, and by the turns since the first, where it was given."""
    rows = multi.assign(inst_name=instructions, distance=multi["turn"] - 1)
    rows = rows[rows["inst_name"].notna() & rows["score"].notna()]
    return intervals.rate(rows, ["inst_name", "distance"], ~rows["failed"])


def ablations(turns: pd.DataFrame, multi: pd.DataFrame) -> pd.DataFrame:
    """Per model and ablation: its score, and where it mirrors multi turns, its difference from them."""
    rows = turns[~turns["setting"].isin([MULTI, SINGLE, GOLD]) & turns["score"].notna()]
    # A distracted turn with no match keeps its own dialogue id, and so finds no multi turn here.
    rows = rows.assign(delta=rows["score"] - twin_values(rows, multi, "score"))
    keys = ["model", "setting"]
    means = intervals.mean(rows, keys, "score").rename(columns={"mean": "score"})
    deltas = intervals.mean(rows, keys, "delta")[[*keys, "mean", "low", "high", "n"]]
    deltas.columns = [*keys, "delta", "delta_low", "delta_high", "pairs"]
    return means.drop(columns=["se", "df"]).merge(deltas, on=keys, how="left")
