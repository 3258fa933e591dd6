"""May the candidate replace the base? Paired differences, verdicts and the gate."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from turnlens.analysis import degradation, intervals, pairing, phrases, scores

BETTER, WORSE, UNCLEAR = "better", "worse", "unclear"
ALL = "all"
SCORES_SHOWN = (
    "A transcript's score is over all its judges; the comparison uses those that scored both models."
)
_POWER = 0.8
_TIE = 1e-9


def pairs(multi: pd.DataFrame, grades: pd.DataFrame, base: str, candidate: str) -> pd.DataFrame:
    """The turns on which one judge or more scored both models: `base`, `candidate` and `delta`."""

    def grades_of(model: str) -> pd.DataFrame:
        turns = multi[multi["model"] == model]
        mine = grades[grades["_row"].isin(turns.index)]
        mine = mine[mine["current"] & mine["score"].notna()]
        return mine.assign(_match=scores.question_numbers(turns).loc[mine["_row"]].to_numpy())

    found = pairing.matched(grades_of(base), grades_of(candidate))
    place = multi.loc[found.index, ["category", "dialogue_id", "turn", "_unit"]]
    return place.assign(
        base=found["baseline"], candidate=found["score"], delta=found["score"] - found["baseline"]
    )


def left_out(multi: pd.DataFrame, paired: pd.DataFrame, base: str, candidate: str) -> int:
    """The turns that either model was graded on and that are in no pair."""
    turns = multi[multi["model"].isin([base, candidate])]
    asked = turns[turns["score"].notna() | (turns["unscored"] > 0)]
    return int(scores.question_numbers(asked).nunique()) - len(paired)


def differences(paired: pd.DataFrame, by: Sequence[str], *, balance: bool = False) -> pd.DataFrame:
    """Candidate minus base for each group, with verdicts corrected by Holm's method across the groups.

    `detectable` is the true difference that this much data would show four times in five.
    """
    table = intervals.mean(paired, by, "delta", balance=balance).rename(columns={"mean": "delta"})
    for model in ("base", "candidate"):
        table[f"{model}_score"] = intervals.mean(paired, by, model, balance=balance)["mean"]
    table["p"] = holm(2 * stdtr(table["df"], -(table["delta"] / table["se"]).abs()))
    table["verdict"] = np.where(table["p"] < 0.05, np.where(table["delta"] > 0, BETTER, WORSE), UNCLEAR)
    table["detectable"] = table["se"] * (stdtrit(table["df"], 0.975) + stdtrit(table["df"], _POWER))
    return table[
        [*by, "delta", "low", "high", "n", "verdict", "base_score", "candidate_score", "p", "detectable"]
    ]


def holm(p: pd.Series) -> pd.Series:
    """Adjusted p-values (Holm 1979). A missing one is no test, and stays missing."""
    ranked = p.dropna().sort_values()
    return (ranked * np.arange(len(ranked), 0, -1)).cummax().clip(upper=1).reindex(p.index)


def table(paired: pd.DataFrame, *, balance: bool) -> pd.DataFrame:
    """The overall row, as category `all`, and then each category."""
    overall = differences(paired, [], balance=balance)
    overall.insert(0, "category", ALL)
    by_category = differences(paired, ["category"]).astype({"category": "str"})
    return pd.concat([overall, by_category], ignore_index=True)


def outcomes(paired: pd.DataFrame) -> dict[str, int]:
    wins, losses = int((paired["delta"] > _TIE).sum()), int((paired["delta"] < -_TIE).sum())
    return {"wins": wins, "ties": len(paired) - wins - losses, "losses": losses}


def by_dialogue(paired: pd.DataFrame) -> pd.DataFrame:
    """Each dialogue's mean difference, largest regression first, with the turn that differs most."""
    grouped = paired.groupby("dialogue_id", observed=True)
    table = grouped.agg(category=("category", "first"), n=("delta", "size"))
    table = table.join(grouped[["base", "candidate", "delta"]].mean())
    along = paired["delta"] * np.sign(grouped["delta"].transform("mean"))
    table["turn"] = paired["turn"][along.groupby(paired["dialogue_id"], observed=True).idxmax()].to_numpy()
    return table.reset_index().sort_values("delta", kind="stable", ignore_index=True)


def extra_loss(degradation_pairs: pd.DataFrame, base: str, candidate: str, *, balance: bool) -> pd.DataFrame:
    """The candidate's degradation minus the base's, on the pairs that both have. Negative: it loses more."""
    rows = degradation_pairs.assign(change=degradation_pairs["multi"] - degradation_pairs["baseline"])
    key = ["kind", "dialogue_id", "turn"]
    before = rows.loc[rows["model"] == base, [*key, "change"]].rename(columns={"change": "base"})
    both = rows[rows["model"] == candidate].rename(columns={"change": "candidate"}).merge(before, on=key)
    return differences(both.assign(delta=both["candidate"] - both["base"]), ["kind"], balance=balance)


def verdict_sentence(overall: pd.Series, base: str, candidate: str) -> str:
    figures = f"{phrases.signed(overall['delta'])} ({phrases.interval(overall['low'], overall['high'])})"
    figures += f" over {phrases.count(overall['n'], 'paired turn')}"
    if overall["verdict"] != UNCLEAR:
        return f"{candidate} is {overall['verdict']} than {base}: {figures}."
    if np.isnan(overall["detectable"]):
        reach = "An interval needs two dialogues or more in each group, whose differences vary"
    else:
        reach = f"This much data can detect a difference of about {overall['detectable']:.2f}"
    return f"It is unclear whether {candidate} is better or worse than {base}: {figures}. {reach}."


def loss_sentence(extra: pd.DataFrame) -> str:
    """Reads out `extra_loss`."""
    if extra.empty:
        return "That needs single twins, or two scored turns, in the same dialogues."
    row = extra.iloc[0]
    answer = {WORSE: "Yes", BETTER: "No, less", UNCLEAR: "Unclear"}[row["verdict"]]
    what = "single-to-multi change" if row["kind"] == degradation.PAIRED else "turn gap"
    return (
        f"{answer}: its {what} is {phrases.signed(row['candidate_score'])} "
        f"against {phrases.signed(row['base_score'])} "
        f"(difference: {phrases.interval(row['low'], row['high'])}, n {row['n']:,})."
    )


def nothing_shared_sentence(base: str, candidate: str) -> str:
    return f"{base} and {candidate} have no turn in common that one judge scored for both."


def left_out_sentence(count: int) -> str:
    return f"Left out, since no judge scored both models on them: {phrases.count(count, 'turn')}."


@dataclass(frozen=True)
class Gate:
    passed: bool
    reason: str


def gate(overall: pd.Series, max_drop: float) -> Gate:
    """Passes only if the interval rules out a drop larger than `max_drop`."""
    low, high = overall["low"], overall["high"]
    limit = f"a drop larger than {max_drop:g}"
    if low >= -max_drop:
        return Gate(True, f"Gate passed: the interval rules out {limit}.")
    if high < -max_drop:
        return Gate(False, f"Gate failed, a real drop: the whole interval shows {limit}.")
    if high < 0:
        return Gate(False, f"Gate failed, a real drop: the candidate is worse, and {limit} is not ruled out.")
    why = "there is no interval to rule out" if np.isnan(low) else "the interval allows both no drop and"
    return Gate(False, f"Gate failed, too little data: {why} {limit}.")
