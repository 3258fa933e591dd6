"""Write turns as JSON Lines to train on: chat messages, or the preference pairs of TRL's DPO trainer."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import IO, Any

import pandas as pd

from turnlens.messages import ASSISTANT
from turnlens.queries import causes
from turnlens.queries.failure_list import MISTAKE_BASIS, mistake_bases
from turnlens.queries.training_examples import Example, read_examples
from turnlens.queries.view import View
from turnlens.wording import phrases

MESSAGES, DPO = FORMS = ("messages", "dpo")
WRITTEN = "written"
_NO_TEXT = "whose dialogue has texts missing"
_NO_BETTER_REPLY = "with no reference or passing reply that fits the same history"
_JUDGE_ERROR = "whose cause is judge_error"
_WHOLE_DIALOGUE = "whose grade is for a whole dialogue"


def write(selected: Sequence[tuple[View, pd.DataFrame]], form: str, stream: IO[bytes]) -> Counter[str]:
    """Write a line for each view's main turns in one of `FORMS`, and count the outcomes.

    An outcome is `WRITTEN`, or the reason why a turn was left out. For `DPO` the turns must have failed. A
    turn that is selected on several criteria is written once.
    """
    outcomes: dict[int, str] = {}
    for view, turns in selected:
        unwritten = turns[[outcomes.get(row) != WRITTEN for row in turns.index]] if outcomes else turns
        for row, line in _lines(view, unwritten, form):
            outcomes[row] = line if isinstance(line, str) else WRITTEN
            if isinstance(line, dict):
                stream.write(json.dumps(line, ensure_ascii=False).encode() + b"\n")
    return Counter(outcomes.values())


def left_out_notes(outcomes: Counter[str]) -> list[str]:
    """Say how many turns `write` left out, for each reason."""
    return [f"Left out {phrases.count(n, 'turn')} {why}." for why, n in outcomes.items() if why != WRITTEN]


def _lines(view: View, turns: pd.DataFrame, form: str) -> Iterator[tuple[int, dict[str, Any] | str]]:
    """Yield each turn's row with its line, or with the reason why it has none."""
    failed = causes.causes_of(view, turns)
    facts = turns[["score"]].join(failed[["cause", "basis", "confidence", "mistake"]])
    facts[MISTAKE_BASIS] = mistake_bases(failed)
    facts_of = facts.astype(object).where(facts.notna(), None).to_dict("index")
    for row, example in read_examples(view, turns, with_better_reply=form == DPO):
        if example is None:
            yield row, _NO_TEXT
            continue
        source = example.key | facts_of[row] | ({"criterion": view.criterion} if view.criterion else {})
        if form == MESSAGES:
            yield row, {"messages": [*example.prompt, _reply(example.reply)]} | source
        elif view.grades_whole_dialogues:
            yield row, _WHOLE_DIALOGUE
        elif source["cause"] == "judge_error":
            yield row, _JUDGE_ERROR
        else:
            yield row, _pair(example) | source if example.better_reply else _NO_BETTER_REPLY


def _pair(example: Example) -> dict[str, Any]:
    return {
        "prompt": example.prompt,
        "chosen": [_reply(example.better_reply)],
        "rejected": [_reply(example.reply)],
        "chosen_from": example.better_reply_from,
    }


def _reply(text: str) -> dict[str, str]:
    return {"role": ASSISTANT, "content": text}
