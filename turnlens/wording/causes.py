"""Sum up the causes of failed turns, and say how far they are known.

`failures` is a table of `queries.causes.failure_causes`, and `unit` is what one score is of.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from turnlens.analysis.causes.inference import LIKELY
from turnlens.analysis.causes.inference.guesses import CAUSE_OF_RULE
from turnlens.analysis.causes.inference.logistic import measured_accuracy
from turnlens.analysis.causes.inference.records import CLUE
from turnlens.analysis.causes.shares import is_guess
from turnlens.schema import BY_MODEL, BY_PERSON
from turnlens.wording import phrases

CAUSE_PHRASES = {
    "noncompliance": "lost an instruction (noncompliance)",
    "propagation": "built on an earlier mistake (propagation)",
    "capability": "fail on their own (capability)",
    "judge_error": "are the judge's errors",
    "unstable": "do not recur (unstable)",
}
HOW_KNOWN = {
    BY_PERSON: "labelled by a person or in the file",
    "controlled": "measured by asking again",
    BY_MODEL: "labelled by a model",
    "inferred": "guessed",
}
TRAINING_WARNING = (
    "Training on a benchmark spoils it: a model that has seen these turns can no longer be measured by them."
)


def cause_summary(failures: pd.DataFrame, unit: str = "turn") -> list[str]:
    """Return a paragraph on why later turns fail, and one on how that is known and on the first turns."""
    later = failures[failures["is_later"]]
    first_turns = phrases.count(len(failures) - len(later), "failed first turn")
    if later.empty:
        return ["No later turn fails.", f"No history can be to blame for the {first_turns}."]
    subject = phrases.count(len(later), "failed later turn" if unit == "turn" else f"failed {unit}")
    alone = _asked_alone_sentence(later, subject)
    findings = [alone, _split_sentence(later, f"all {len(later):,}" if alone else f"the {subject}")]
    apart = (
        f"Counted apart, since no history is to blame: {first_turns}." if len(later) < len(failures) else ""
    )
    notes = [_known_sentence(later), _propagation_caveat(later), apart]
    return [" ".join(filter(None, sentences)) for sentences in (findings, notes)]


def basis_phrase(failure: Mapping[str, Any]) -> str:
    """Say in a few words how the cause in one row of `failures` is known."""
    basis, confidence = failure["basis"], failure["confidence"]
    if basis == "controlled" and not failure["is_later"] and failure["cause"] == "capability":
        return "a first turn"
    if basis != "inferred":
        return HOW_KNOWN[basis]
    if math.isnan(confidence):
        return "not known"
    if failure[CLUE] in CAUSE_OF_RULE:  # A rule's confidence is set, and was not measured.
        return "a guess by a plain rule"
    return f"{'a likely' if confidence >= LIKELY else 'an unsure'} guess ({confidence:.0%})"


def accuracy_summary() -> str:
    """Say in one line how often a guessed cause is right."""
    tests = measured_accuracy()
    return (
        f"Guesses match {tests['by_model']['right']:.0%} of model-made labels on MT-Bench, and "
        f"{tests['against_twins']['right']:.0%} of the causes that twins measured on the sample."
    )


def accuracy_note() -> str:
    """Say how often a guessed cause is right, and where that was measured."""
    tests = measured_accuracy()
    models, questions, twins = tests["by_model"], tests["by_question"], tests["against_twins"]
    return (
        f"A guess comes from the judge's wording and what the reply reuses. On {models['n']:,.0f} "
        f"model-labelled MT-Bench failures, guesses match the label in {models['right']:.0%} of cases for "
        f"new models and {questions['right']:.0%} for new questions; the likely ones, with a confidence of "
        f"{LIKELY:.0%} or more, in {models['right_if_likely']:.0%} and {questions['right_if_likely']:.0%}. "
        f"On the bundled sample they match only {twins['right']:.0%} of the causes that twins measured, "
        "which is no better than chance."
    )


def guess_notes(failures: pd.DataFrame) -> list[str]:
    """Say how a chart marks guesses and how often they are right, if any of the causes is one."""
    return [f"Pale, dashed bars are guesses. {accuracy_note()}"] if is_guess(failures).any() else []


def share_notes(failures: pd.DataFrame, *, by_turn: bool) -> list[str]:
    """Say what a table of the causes' shares rests on: guesses, and first turns unless it is `by_turn`."""
    notes = []
    if guessed := is_guess(failures).sum():
        notes.append(
            f"{guessed:,} of {phrases.count(len(failures), 'cause')} are guesses. {accuracy_summary()}"
        )
    if not by_turn and (first_turns := (~failures["is_later"]).sum()):
        notes.append(
            f"The shares include {phrases.count(first_turns, 'failed first turn')}, which the dashboard and "
            "the report count apart. --by turn separates them."
        )
    return notes


def mistake_accuracy_note() -> str:
    """Say how often a guessed kind of mistake is right."""
    models, questions = (measured_accuracy()[test] for test in ("by_model", "by_question"))
    return (
        f"Unless a label names it, the kind of mistake is a guess from the judge's wording. On "
        f"{models['mistakes']:,.0f} model-labelled MT-Bench failures it matches the label in "
        f"{models['mistakes_right']:.0%} of cases for new models and {questions['mistakes_right']:.0%} for "
        "new questions. A short rationale is read by keywords, whose accuracy is not measured."
    )


def display_name(name: str) -> str:
    """Write the name of a mistake or a flag with spaces."""
    return name.replace("_", " ")


def undetermined_advice(*, whole_dialogues: bool, gold_only: bool, has_single_twins: bool = False) -> str:
    """Say what would settle the undetermined causes in results of this kind."""
    if whole_dialogues:
        remedies = "Grade each turn"
    elif has_single_twins:
        remedies = f"{'Run' if gold_only else 'Add gold twins, grade the earlier turns, run'} turnlens label"
    else:
        remedies = f"Add {'single' if gold_only else 'single and gold'} twins, run turnlens label"
    return f"Many causes are undetermined. {remedies}, or set causes in the transcripts."


def _asked_alone_sentence(later: pd.DataFrame, subject: str) -> str:
    """Split the failures by their single twins, or return nothing if they have none."""
    asked = later[later["passes_alone"].notna()]
    if asked.empty:
        return ""
    passing = asked[asked["passes_alone"] == 1]
    blamed = passing[~passing["cause"].isin(["unstable", "judge_error", "capability"])]
    text = f"Of the {subject}, "
    if len(asked) < len(later):
        text += f"{len(asked):,} were asked alone too. Of those, "
    text += f"{len(passing):,} ({len(passing) / len(asked):.0%}) pass when asked alone"
    exceptions = []
    if unstable := (passing["cause"] == "unstable").sum():
        exceptions.append(f"{unstable:,} of these also pass when asked again in the dialogue")
    if others := len(passing) - len(blamed) - unstable:
        exceptions.append(f"for {others:,} the cause is the judge's error or capability")
    if exceptions:
        text += f", but {phrases.listing(exceptions)}"
    if len(blamed):
        text += ", so the dialogue is to blame"
        text += f" for {len(blamed):,}" if len(blamed) < len(passing) else ""
    if unknown := (blamed["cause"] == "undetermined").sum():
        text += f"; for {unknown:,} of them only the way is unknown"
    return text + "."


def _split_sentence(later: pd.DataFrame, subject: str) -> str:
    counts = later["cause"].value_counts()
    parts = [
        f"{counts[cause] / len(later):.0%} {words}" for cause, words in CAUSE_PHRASES.items() if counts[cause]
    ]
    if not parts:
        return f"No cause is known for {subject}."
    known = (later["cause"] != "undetermined").sum()
    hedge = "the guess is that " if 2 * is_guess(later).sum() > known else ""
    if 2 * known < len(later):
        hedge = f"{len(later) - known:,} have no known cause; {hedge}"
    return f"Of {subject}, {hedge}{phrases.listing(parts)}."


def _known_sentence(later: pd.DataFrame) -> str:
    counts = later["basis"][later["cause"] != "undetermined"].value_counts()
    parts = {basis: f"{counts[basis]:,} {words}" for basis, words in HOW_KNOWN.items() if counts[basis]}
    if is_guess(later).any():
        parts["inferred"] += f" ({(later['confidence'] >= LIKELY).sum():,} of them likely)"
    if undetermined := (later["cause"] == "undetermined").sum():
        parts["undetermined"] = f"{undetermined:,} undetermined"
    return f"Causes: {phrases.listing(list(parts.values()))}."


def _propagation_caveat(later: pd.DataFrame) -> str:
    if later["previous_failed"].notna().any() or (later["cause"] == "propagation").any():
        return ""
    return "No earlier turn was graded, so propagation cannot be told."
