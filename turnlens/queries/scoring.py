"""Scores, degradation and comparisons."""

from __future__ import annotations

import pandas as pd

from turnlens.analysis import comparison, degradation, phrases, scores
from turnlens.queries.view import View, remembered
from turnlens.schema import SINGLE

_DISTRACTORS = (
    "Each turn against the multi turn that it mirrors. In MT-Eval, front-3 puts three unrelated turns "
    "before the document, and between-3 puts them between the document and the queries."
)
_HISTORIES = (
    "In MT-Eval's classification, the history holds correct labels (cls-gold), correct labels of other "
    "classes (cls-dgc), labels of one class (cls-sgc) or random labels (cls-rc)."
)


@remembered
def score_table(view: View, by: tuple[str, ...] = ()) -> pd.DataFrame:
    turns = view.turns if "setting" in by else view.multi
    columns = ["model", "category", "setting", "turn", "twin_id", "_unit"]
    further = [name for name in by if name not in (*columns, "judge")]
    if "judge" in by:
        grades = view.grades_of(turns)
        failed = grades[grades["current"] & grades["score"].isna()]
        grades = pd.concat([scores.counted(grades).assign(unscored=0), failed.assign(unscored=1)])
        rows = view.placed(grades[["_row", "judge", "score", "unscored"]], *columns, *further)
    else:
        rows = turns[[*columns, "score", "unscored"]].assign(
            **{name: view.column(name, turns) for name in further}
        )
    return scores.table(scores.distinct(rows), by, balance=view.balanced and set(by) <= {"setting", "judge"})


@remembered
def leaderboard(view: View) -> pd.DataFrame:
    return score_table(view).sort_values("score", ascending=False, kind="stable", ignore_index=True)


def score_caption(view: View) -> str:
    mean = "The mean of each model's category means" if view.balanced else "Each model's mean over its turns"
    return f"{mean}, with a 95% interval. n counts scored turns."


def unscored_warnings(view: View) -> list[str]:
    board = leaderboard(view)[["model", "unscored"]].itertuples(index=False)
    counts = [f"{count:,} for {model}" for model, count in board if count]
    return (
        [f"Failed judge calls are left out of these scores: {phrases.listing(counts, 6)}."] if counts else []
    )


def degradation_caption(view: View, kind: str) -> tuple[str, str]:
    title, explanation = degradation.EXPLANATIONS[kind]
    paper = " As in the MT-Eval paper, categories weigh alike and follow-up is left out."
    return title, explanation + (paper if view.balanced else "")


def ranked_models(view: View) -> list[str]:
    """The graded models, best first."""
    return list(leaderboard(view)["model"])


@remembered
def footing_warnings(view: View) -> list[str]:
    scored = scores.counted(view.grades_of(view.multi))[["_row", "judge"]]
    return scores.uneven_footing(view.multi, view.placed(scored, "model"))


@remembered
def twin_warnings(view: View, against: str = SINGLE) -> list[str]:
    twins = view.turns.loc[view.turns["setting"] == against, ["_slot", "score"]]
    return (
        degradation.unlike_judges(view.multi, twins, scores.counted(view.grades), against)
        if len(twins)
        else []
    )


def degradation_pairs(view: View, against: str = SINGLE, *, by_turn: bool = False) -> pd.DataFrame:
    """Twin pairs; against `single`, a model that has none gets its turn gaps."""
    multi = view.multi
    pairs = degradation.twin_pairs(multi, multi[against])
    twinless = multi[~multi["model"].isin(pairs["model"].unique())]
    if against != SINGLE or twinless.empty:
        return pairs
    return pd.concat([pairs, degradation.gap_pairs(twinless, view.grades_of(twinless), by_turn=by_turn)])


@remembered
def degradation_table(view: View, by: tuple[str, ...] = (), against: str = SINGLE) -> pd.DataFrame:
    return degradation.table(
        degradation_pairs(view, against, by_turn="turn" in by), by, balance=view.balanced
    )


@remembered
def gold_recovery(view: View) -> pd.DataFrame:
    return degradation.recovery(view.multi, view.pass_mark)


@remembered
def compliance(view: View) -> pd.DataFrame:
    if "inst_name" not in view.results.tables.turns:
        return pd.DataFrame()
    return degradation.compliance(view.multi, view.column("inst_name", view.multi))


@remembered
def ablations(view: View) -> pd.DataFrame:
    return degradation.ablations(view.turns, view.multi)


def ablation_groups(view: View) -> list[tuple[str, str, pd.DataFrame, str]]:
    """The ablations that mirror multi turns, and the rest: a title, an explanation, a table and its value."""
    table = ablations(view).sort_values("setting", kind="stable")
    paired = table[table["pairs"].notna()].drop(columns=["low", "high", "n"])
    paired = paired.rename(columns={"delta_low": "low", "delta_high": "high", "pairs": "n"})
    groups = [
        ("Ablations against the plain dialogue", _DISTRACTORS, paired, "delta"),
        ("Ablations with no plain twin", _HISTORIES, table[table["pairs"].isna()], "score"),
    ]
    return [group for group in groups if len(group[2])]


@remembered
def pairs(view: View, base: str, candidate: str) -> pd.DataFrame:
    both = view.multi[view.multi["model"].isin([base, candidate])]
    return comparison.pairs(both, view.grades_of(both), base, candidate)


@remembered
def comparison_table(view: View, base: str, candidate: str) -> pd.DataFrame:
    """Empty if the two have no turn in common."""
    paired = pairs(view, base, candidate)
    table = comparison.table(paired, balance=view.balanced)
    table.insert(1, "base", base)
    table.insert(2, "candidate", candidate)
    left_out = comparison.left_out(view.multi, paired, base, candidate)
    return table.assign(left_out=pd.array([left_out, *[None] * len(table)][: len(table)], "Int64"))


@remembered
def extra_loss(view: View, base: str, candidate: str) -> pd.DataFrame:
    rows = degradation_pairs(view.of_models(base, candidate), by_turn=True)
    rows = degradation.in_overall_figure(rows) if view.balanced else rows
    return comparison.extra_loss(rows, base, candidate, balance=view.balanced)
