"""Write the sentences that read out a comparison of two models."""

from __future__ import annotations

import numpy as np
import pandas as pd

from turnlens.analysis import degradation
from turnlens.analysis.comparison import BETTER, UNCLEAR, WORSE
from turnlens.wording import phrases

ONE_RUN_NOTE = "Each transcript is one run; the comparison averages them all."
TRANSCRIPT_SCORES_NOTE = (
    "A transcript's score is over all its judges; the comparison uses those that scored both models."
)
HOLM_NOTE = "Verdicts are corrected for their number (Holm); the 95% intervals are not."
STANDING_NOTE = "Tied means that a paired test on the same turns cannot tell a model from the leader."


def verdict_sentence(overall: pd.Series, base: str, candidate: str, unit: str = "turn") -> str:
    """Say whether the candidate is better or worse, from the overall row of `comparison.differences`.

    If that is unclear, add how large a difference the data could have shown. `unit` is what one score is of.
    """
    figures = f"{phrases.signed(overall['delta'])} ({phrases.interval(overall['low'], overall['high'])})"
    figures += f" over {phrases.count(overall['n'], f'paired {unit}')}"
    if overall["verdict"] != UNCLEAR:
        return f"{candidate} is {overall['verdict']} than {base}: {figures}."
    if overall["low"] > 0 or overall["high"] < 0:
        caveat = "The interval excludes zero, but among this many candidates that can be chance"
    elif np.isnan(overall["detectable"]):
        caveat = "An interval needs two dialogues or more in each group, whose differences vary"
    else:
        caveat = f"This much data can detect a difference of about {overall['detectable']:.2f}"
    return f"It is unclear whether {candidate} is better or worse than {base}: {figures}. {caveat}."


def degradation_difference_sentence(difference: pd.DataFrame) -> str:
    """Say whether the candidate loses more in dialogue, from `comparison.degradation_difference`.

    Only its first row is read. If it has none, say what data is needed.
    """
    if difference.empty:
        return "That needs single twins, or two scored turns, in the same dialogues."
    row = difference.iloc[0]
    answer = {WORSE: "Yes", BETTER: "No, less", UNCLEAR: "Unclear"}[row["verdict"]]
    return f"{answer}: {degradation_figures(row)}."


def degradation_figures(row: pd.Series) -> str:
    """Give the candidate's degradation and the base's, from a row of `comparison.degradation_difference`."""
    measure = "single-to-multi change" if row["kind"] == degradation.PAIRED else "turn gap"
    return (
        f"its {measure} is {phrases.signed(row['candidate_score'])} "
        f"against {phrases.signed(row['base_score'])} "
        f"(difference: {phrases.interval(row['low'], row['high'])}, n {row['n']:,})"
    )


def many_candidates_sentence(count: int, base: str) -> str:
    """Say that several candidates were compared with one base, and how that is allowed for."""
    return f"{count:,} candidates are paired against {base}. {HOLM_NOTE}"


def nothing_shared_sentence(base: str, candidate: str) -> str:
    """Say that the two models have no paired turn to be compared on."""
    return f"{base} and {candidate} have no turn in common that one judge scored for both."


def judges_left_out_sentence(judges: list[str], unit: str) -> str:
    """Say which judges' grades are left out of a comparison, and why."""
    return (
        f"Some grades by {phrases.listing(judges, 5)} are left out. A judge counts on a {unit} only if it "
        "scored both the base and the candidate there."
    )


def left_out_sentence(count: int) -> str:
    """Say that `count` turns were left out of a comparison, and why."""
    return f"Left out, since no judge scored both models on them: {phrases.count(count, 'turn')}."
