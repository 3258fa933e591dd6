"""Say what to fix: the kinds of mistake among failed turns, and the questions that models fail."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from turnlens.analysis.causes import cross_model
from turnlens.analysis.causes.flags import has_flag
from turnlens.analysis.causes.inference import cues
from turnlens.analysis.causes.inference.rationale import Rationales
from turnlens.analysis.causes.inference.records import MISTAKE_CONFIDENCE
from turnlens.analysis.runs import average_runs
from turnlens.queries.causes import failed_turns
from turnlens.queries.exchanges import read_texts
from turnlens.queries.scores import grades_outcomes
from turnlens.queries.transcripts import run_names
from turnlens.queries.view import View, cached_cause_query, cached_query
from turnlens.schema import FLAGS

_FAULTS = (cues.WRONG_CONTENT, cues.BROKEN_INSTRUCTION, cues.FAULT, cues.SHORTFALL)
# A sentence that goes on after its complaint says more than "The answer is incorrect".
_COMPLAINT_CUES = (*(f"(?:{cue}).{{25}}" for cue in _FAULTS), *_FAULTS, ".")


def matching(failed: pd.DataFrame, causes: Sequence[str] = (), mistakes: Sequence[str] = ()) -> pd.DataFrame:
    """Return the failed turns with any of the `causes` and any of the `mistakes`. None named means all."""
    for column, wanted in (("cause", causes), ("mistake", mistakes)):
        if wanted:
            failed = failed[failed[column].isin(wanted)]
    return failed


@cached_cause_query
def ranked_mistakes(view: View) -> pd.DataFrame:
    """Return each `mistake` among the failed turns, the commonest first, with its clearest example.

    A row is that example's turn, with its `prompt` and the judge's `complaint`. `n` counts the mistake.
    """
    failed = failed_turns(view)
    named = failed[failed["mistake"].notna() & (failed["mistake"] != "none")]
    clearest = named.sort_values(MISTAKE_CONFIDENCE, ascending=False, na_position="first", kind="stable")
    examples = clearest.drop_duplicates("mistake")
    examples = examples.assign(
        n=examples["mistake"].map(named["mistake"].value_counts()), run=run_names(examples)
    )
    examples = examples.sort_values("n", ascending=False, kind="stable")
    texts = read_texts(view, examples, ("prompt", "rationale"))
    complaints = np.full(len(examples), "", object)
    if len(examples):
        complaints = Rationales(texts["rationale"]).quotes(np.ones(len(texts), bool), _COMPLAINT_CUES)
    return examples.assign(prompt=texts["prompt"], complaint=complaints)


def flag_counts(failed: pd.DataFrame) -> dict[str, int]:
    """Count the failed turns with each flag that occurs, the commonest first."""
    listed = failed["flags"].dropna()
    counts = {name: int(has_flag(listed, name).sum()) for name in FLAGS}
    return {name: count for name, count in sorted(counts.items(), key=lambda item: -item[1]) if count}


@cached_query
def scores_on_failed_questions(view: View) -> pd.DataFrame:
    """Return each model's score on the questions that any fails, as `cross_model.by_question` does."""
    scored = view.main_turns[view.main_turns["score"].notna()]
    if grades_outcomes(view):  # The models' dialogues may differ in length, and still answer one question.
        scored = scored.assign(whole_dialogue=True)
    scores = average_runs(scored, ["score"])
    question = ["dialogue_id"] if grades_outcomes(view) else ["dialogue_id", "turn"]
    return cross_model.by_question(scores.assign(failed=view.scale.fails(scores["score"])), question)
