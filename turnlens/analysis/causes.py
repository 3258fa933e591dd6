"""Why a turn failed, as far as its twins can tell."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from turnlens.analysis import intervals, phrases
from turnlens.analysis.scores import fails, passes
from turnlens.schema import BASES, CAUSES, GOLD, SINGLE

CAUSE_TYPE = pd.CategoricalDtype(list(CAUSES))
BASIS_TYPE = pd.CategoricalDtype(list(BASES))

# In the order tried: each rule's cause, and its evidence.
_RULES = (
    ("judge_error", "A twin gave the very same response and scored {same}, against {score} here."),
    ("capability", "It is the first turn, so no history can be to blame."),
    ("capability", "Asked alone, the same request fails too, with {single}."),
    (
        "propagation",
        "Turn {origin} failed earlier, and with correct answers as history this turn scores {gold}.",
    ),
    ("noncompliance", "It scores {single} asked alone, but {gold} even with correct answers as history."),
    ("noncompliance", "It scores {single} asked alone, and every earlier turn that the model wrote passed."),
)


def with_history(multi: pd.DataFrame, pass_mark: float) -> pd.DataFrame:
    """Add `failed`, and what went before each turn. `multi` is in order of dialogue and turn."""
    failed, passed = fails(multi["score"], pass_mark), passes(multi["score"], pass_mark)
    position = np.arange(len(multi))
    start = np.maximum.accumulate(np.where(np.diff(multi["_dialogue"], prepend=-1) != 0, position, 0))

    def earlier(flags: pd.Series) -> pd.Series:
        """How many earlier turns of the dialogue have the flag."""
        before = flags.cumsum() - flags
        return before - before.to_numpy()[start]

    def latest(flags: pd.Series, values: pd.Series) -> pd.Series:
        """`values` at the latest earlier turn of the dialogue that has the flag."""
        place = np.r_[-1, np.maximum.accumulate(np.where(flags, position, -1))][:-1]
        return pd.Series(np.where(place >= start, values.to_numpy(float)[place], np.nan), index=multi.index)

    previous_failed = latest(failed | passed, failed)
    return multi.assign(
        failed=failed,
        previous_failed=previous_failed,
        run_start=latest(failed & (previous_failed != 1), multi["turn"]),
        clean_history=earlier(passed | multi["scripted"]) == multi["turn"] - 1,
        has_own_history=earlier(multi["scripted"]) < multi["turn"] - 1,
    )


def controlled(failed: pd.DataFrame, pass_mark: float) -> pd.DataFrame:
    """Add `cause`, `basis`, `origin_turn` and `_rule`; the first three are missing where no rule applies."""
    single_passes = passes(failed[SINGLE], pass_mark)
    applies = [
        passes(failed["same_response"], pass_mark),
        failed["turn"] == 1,
        fails(failed[SINGLE], pass_mark),
        failed["run_start"].notna() & passes(failed[GOLD], pass_mark),
        single_passes & fails(failed[GOLD], pass_mark),
        single_passes & failed["clean_history"],
    ]
    rule = np.select(applies, range(len(_RULES)), -1)
    codes = np.array([*(CAUSE_TYPE.categories.get_loc(cause) for cause, _ in _RULES), -1])
    cause = pd.Categorical.from_codes(codes[rule], dtype=CAUSE_TYPE)
    basis = np.where(rule < 0, -1, BASIS_TYPE.categories.get_loc("controlled"))
    return failed.assign(
        cause=cause,
        basis=pd.Categorical.from_codes(basis, dtype=BASIS_TYPE),
        origin_turn=failed["run_start"].where(cause == "propagation"),
        _rule=rule,
    )


def controlled_evidence(failures: pd.DataFrame) -> list[str]:
    names = {"score": "score", "same": "same_response", "single": SINGLE, "gold": GOLD, "origin": "run_start"}
    rows = failures[["_rule", *names.values()]].itertuples(index=False)
    return [
        _RULES[rule][1].format_map(dict(zip(names, map(phrases.score, numbers), strict=True)))
        for rule, *numbers in rows
    ]


def shares(failures: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """`by`, cause, n, share, low and high: each cause's share of the group's failed turns.

    One more column for each basis counts how many of the n rest on it.
    """
    keys = [*by, "cause"]
    parts = [intervals.rate(failures, by, failures["cause"] == cause).assign(cause=cause) for cause in CAUSES]
    table = pd.concat(parts).drop(columns="n").rename(columns={"hits": "n", "rate": "share"})
    table = table[table["n"] > 0].astype({"cause": CAUSE_TYPE}).sort_values(keys, ignore_index=True)
    on_basis = failures[keys].assign(**{f"n_{basis}": failures["basis"] == basis for basis in BASES})
    counts = on_basis.groupby(keys, observed=True, dropna=False).sum().reset_index(drop=True)
    return table[[*keys, "n", "share", "low", "high"]].join(counts)


def basis_summary(failures: pd.DataFrame) -> str:
    counts = failures["basis"].value_counts(sort=False)
    parts = [f"{basis} {count:,} ({count / len(failures):.0%})" for basis, count in counts.items() if count]
    return f"Basis of the {phrases.count(len(failures), 'failed turn')}: {', '.join(parts)}."
