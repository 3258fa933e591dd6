"""Read whole dialogues with their texts, for the commands that put them to a model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import pandas as pd

from turnlens import schema
from turnlens.loaders import failed_answers
from turnlens.messages import TOOL, Message, parse_tool_loop
from turnlens.queries.transcripts import has_disputed_reference
from turnlens.queries.view import View
from turnlens.schema import GOLD, REPEAT, REPLAY, SINGLE, TRANSCRIPT_NUMBER
from turnlens.text import parse_text_list, without_thoughts

_TEXT_FIELDS = {
    "system": schema.SYSTEM_ADDRESS,
    "prompt": schema.PROMPT_ADDRESS,
    "response": schema.RESPONSE_ADDRESS,
    "reference": schema.REFERENCE_ADDRESS,
    "standalone_prompt": schema.STANDALONE_PROMPT_ADDRESS,
    "gold_answer": schema.GOLD_ANSWER_ADDRESS,
    "tool_loop": schema.MESSAGES_ADDRESS,
    "gold_history": schema.GOLD_HISTORY_ADDRESS,
}
_NAME_FIELDS = ["run", "category", "cluster", "twin_id", "twin_sample", "replay_of", "mirrors"]


@dataclass(frozen=True)
class RecordedTurn:
    """One turn as the files hold it, with a field for each column. A missing text is empty."""

    row: int
    number: int
    prompt: str
    response: str = ""
    system: str = ""
    reference: str = ""
    is_answered: bool = True
    """False if the files hold no response, as opposed to an empty one."""
    call_failed: bool = False
    """Whether the response is only a harness's mark of a failed call."""
    scripted: bool = False
    had_passages: bool = False
    tool_loop: tuple[Message, ...] = ()
    standalone_prompt: str = ""
    gold_answer: str = ""
    gold_history: tuple[str, ...] = ()
    run: str | None = None
    category: str | None = None
    cluster: str | None = None
    twin_id: str | None = None
    twin_sample: str | None = None
    replay_of: str | None = None
    mirrors: float | None = None

    @property
    def answer(self) -> str:
        """The response without its thoughts."""
        return without_thoughts(self.response)

    @property
    def needs_a_tool(self) -> bool:
        """Whether the model called a tool on the way to its response."""
        return any(message.tool_calls or message.role == TOOL for message in self.tool_loop)

    def answered_with(self, response: str) -> RecordedTurn:
        """Return the same turn with another final response. What its tools returned stays."""
        return replace(self, response=response, tool_loop=self.tool_loop if self.needs_a_tool else ())


@dataclass(frozen=True)
class Dialogue:
    """One run of one model's dialogue, in one setting."""

    benchmark: str
    model: str
    dialogue_id: str
    setting: str
    is_first_run: bool
    has_disputed_reference: bool
    turns: tuple[RecordedTurn, ...]

    def before(self, number: int) -> tuple[RecordedTurn, ...] | None:
        """Return the turns before turn `number`, or None if the files lack one of them or its prompt."""
        earlier = tuple(turn for turn in self.turns if turn.number < number and turn.prompt)
        return earlier if len(earlier) == number - 1 else None

    def key(self, turn: RecordedTurn) -> dict[str, object]:
        """Return the columns by which a row of a Turnlens table is about this turn."""
        return {
            "benchmark": self.benchmark,
            "model": self.model,
            "dialogue_id": self.dialogue_id,
            "turn": turn.number,
            "setting": self.setting,
            "run": turn.run,
        }


def read_dialogues(view: View, turns: pd.DataFrame) -> list[Dialogue]:
    """Return, whole and in the table's order, every dialogue that one of `turns` is in."""
    loaded = view.dataset.tables.turns
    rows = loaded[loaded[TRANSCRIPT_NUMBER].isin(turns[TRANSCRIPT_NUMBER])]
    texts = {field: view.dataset.texts.read(rows[column]) for field, column in _TEXT_FIELDS.items()}
    names = rows[_NAME_FIELDS].astype(object).where(rows[_NAME_FIELDS].notna(), None)
    fields = names.assign(**texts, row=rows.index, number=rows["turn"]).join(
        rows[["scripted", "had_passages"]]
    )
    is_fastchat = view.benchmark in view.dataset.tables.fastchat_benchmarks
    marks = failed_answers.FAILED_ANSWERS if is_fastchat else [failed_answers.API_FAILURE]
    fields["call_failed"] = [response.strip() in marks for response in texts["response"]]
    has_response = rows[[schema.RESPONSE_ADDRESS, schema.MESSAGES_ADDRESS]].notna().any(axis=1)
    fields["is_answered"] = has_response & ~fields["call_failed"]
    fields["tool_loop"] = fields["tool_loop"].map(parse_tool_loop)
    fields["gold_history"] = fields["gold_history"].map(parse_text_list)
    fields["reference"] = fields["reference"].map(without_thoughts)
    records = (RecordedTurn(**values) for values in fields.to_dict("records"))
    keys = rows[["model", "dialogue_id", "setting", REPEAT]].itertuples(index=False, name=None)
    return [
        Dialogue(
            view.benchmark,
            model,
            dialogue_id,
            setting,
            is_first_run=repeat <= 1,
            has_disputed_reference=has_disputed_reference(view, dialogue_id),
            turns=tuple(turn for _, turn in group),
        )
        for (model, dialogue_id, setting, repeat), group in groupby(
            zip(keys, records, strict=True), lambda pair: pair[0]
        )
    ]


def history_seen(
    dialogue: Dialogue, turn: RecordedTurn, main_runs: Sequence[Dialogue] = ()
) -> tuple[RecordedTurn, ...] | None:
    """Return the earlier turns as the model saw them when it answered `turn`, or None if they are unknown.

    `main_runs` are the same model's runs of the dialogue in the main setting, which hold a twin's history.
    """
    if dialogue.setting == SINGLE:
        return ()
    if dialogue.setting == REPLAY or turn.gold_history:
        replayed = [run for run in main_runs if run.turns[0].run == turn.replay_of] or main_runs
        if not replayed:
            return None
        dialogue = replayed[0]
    earlier = dialogue.before(turn.number)
    if not earlier:
        return earlier
    if turn.gold_history:
        is_whole = len(turn.gold_history) == len(earlier)
        return tuple(map(RecordedTurn.answered_with, earlier, turn.gold_history)) if is_whole else None
    if dialogue.setting == GOLD:
        earlier = tuple(each if each.scripted else each.answered_with(each.reference) for each in earlier)
        return earlier if all(each.response for each in earlier) else None
    if any(each.call_failed for each in earlier):
        return None
    # A model can give an empty reply. But a dialogue with no reply at all has come without its texts.
    return earlier if any(each.response for each in dialogue.turns) else None
