"""Gather everything that a transcript shows."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

import pandas as pd

from turnlens.analysis.causes.inference.records import MISTAKE_CONFIDENCE
from turnlens.analysis.causes.shares import is_guess
from turnlens.analysis.scores import counted_grades
from turnlens.loaders import DISPUTED_REFERENCES
from turnlens.messages import Message, parse_tool_loop
from turnlens.queries import causes
from turnlens.queries.benchmarks import judge_saw_gold_history, mt_bench_question_ids
from turnlens.queries.view import View, cached_turn_query
from turnlens.schema import (
    GOLD,
    GOLD_HISTORY_ADDRESS,
    JUDGE_REASONING_ADDRESS,
    MESSAGES_ADDRESS,
    NO_VALUE,
    PROMPT_ADDRESS,
    RATIONALE_ADDRESS,
    REASONING_ADDRESS,
    REFERENCE_ADDRESS,
    REPEAT,
    REPLAY,
    RESPONSE_ADDRESS,
    SINGLE,
    SYSTEM_ADDRESS,
    TURN_ROW,
    TWIN_GROUP,
)
from turnlens.text import parse_text_list, split_thoughts
from turnlens.wording.causes import basis_phrase

_TURN_TEXTS = [
    SYSTEM_ADDRESS,
    PROMPT_ADDRESS,
    RESPONSE_ADDRESS,
    REFERENCE_ADDRESS,
    REASONING_ADDRESS,
    MESSAGES_ADDRESS,
    GOLD_HISTORY_ADDRESS,
]


@dataclass(frozen=True)
class Grade:
    """One judge's grade of a turn. A `score` of NaN is a failed call."""

    judge: str
    score: float
    rationale: str
    thoughts: str
    counts: bool
    remark: str
    """How the grade was made, or why it does not count."""
    saw_gold_history: bool = False
    """The judge was shown the benchmark's answer to the previous turn, and not the model's own."""


@dataclass(frozen=True)
class Cause:
    """Why a turn failed, and on what basis that is said."""

    cause: str
    basis: str
    is_guess: bool
    origin_turn: int | None
    evidence: str
    confidence: float
    """The chance that a guessed cause is right, and NaN for any other."""
    how_known: str
    """The basis in plain words."""
    mistake: str | None
    mistake_is_guess: bool
    flags: str | None


@dataclass(frozen=True)
class Turn:
    """One run of one turn, as a transcript shows it. A text that the files lack is empty."""

    row: int
    turn: int
    setting: str
    run: str | None
    """None in a dialogue that was run once."""
    system: str
    prompt: str
    tool_loop: tuple[Message, ...]
    thoughts: str
    response: str
    reference: str
    reference_is_disputed: bool
    scripted: bool
    score: float
    failed: bool
    grades_whole_dialogue: bool
    grades: list[Grade]
    cause: Cause | None
    gold_source: str
    gold_history: tuple[str, ...]
    """The earlier answers that a gold twin was given, if they were recorded."""
    twins: list[Turn] = field(default_factory=list)


def dialogue_turns(view: View, model: str, dialogue: str) -> pd.DataFrame:
    """Return the turns of one model's dialogue, in every setting and run."""
    turns = view.unfiltered.turns
    return turns[(turns["model"] == model) & (turns["dialogue_id"] == dialogue)]


def has_disputed_reference(view: View, dialogue: str) -> bool:
    """Return whether the dialogue is one of MT-Bench's own questions, with a doubtful reference answer."""
    return dialogue in DISPUTED_REFERENCES and dialogue in mt_bench_question_ids(view)


def run_names(turns: pd.DataFrame) -> pd.Series:
    """Return the name of each turn's run, or None in a dialogue that was run once."""
    return turns["run"].astype("str").fillna(NO_VALUE).astype(object).where(turns[REPEAT] > 0, None)


@cached_turn_query
def runs_of(view: View, model: str, dialogue: str, setting: str | None = None) -> list[str]:
    """Return the names of a dialogue's runs in one setting, which is empty if it was run once."""
    turns = dialogue_turns(view, model, dialogue)
    return list(run_names(turns[turns["setting"] == (setting or view.main_setting)]).dropna().unique())


def read_transcript(
    view: View, model: str, dialogue: str, setting: str | None = None, run: str | None = None
) -> list[Turn]:
    """Return one run of a dialogue, with each turn's twins in all their runs.

    The setting defaults to the view's main one. If the dialogue has no such `run`, its first is returned.
    """
    revision = view.dataset.labels.revision()
    return _read_transcript(view, model, dialogue, setting or view.main_setting, run, revision)


@cached_turn_query
def _read_transcript(
    view: View, model: str, dialogue: str, setting: str, run: str | None, label_revision: object
) -> list[Turn]:
    turns = dialogue_turns(view, model, dialogue)
    own = turns[turns["setting"] == setting]
    own = own[run_names(own) == run] if run in run_names(own).dropna().array else own[own[REPEAT] <= 1]
    twin_settings = [REPLAY, SINGLE, GOLD] if setting == view.main_setting else [view.main_setting]
    twins = [
        turns[(turns["setting"] == name) & ~turns["scripted"]] for name in twin_settings if name != setting
    ]
    if setting == view.main_setting and own[REPEAT].any():  # Each run has replays of its own history.
        twins = [each[each["replay_of"].isna() | each["replay_of"].isin(own["run"])] for each in twins]
    records = read_turns(view, pd.concat([own, *twins]).sort_index())
    for row, group in own[TWIN_GROUP][~own["scripted"]].items():
        records[row].twins.extend(
            records[twin] for each in twins for twin in each.index[each[TWIN_GROUP] == group]
        )
    return [records[row] for row in own.index]


def read_turns(view: View, turns: pd.DataFrame) -> dict[int, Turn]:
    """Return some rows of `view.turns` with their texts, grades and causes, but without their twins."""
    grades = view.grades_of(turns)
    grades_by_row, causes_by_row = _read_grades(view, grades), _read_causes(view, turns)
    texts = _read_texts(view, view.dataset.tables.turns.loc[turns.index, _TURN_TEXTS])
    guided_rows = set(grades[TURN_ROW][grades["reference_guided"]])
    gold_sources = view.column("gold_source", turns).astype("str").fillna("")
    records = {}
    for (row, turn), run, text in zip(turns.iterrows(), run_names(turns), texts, strict=True):
        thoughts, response = _apart(text[REASONING_ADDRESS], text[RESPONSE_ADDRESS])
        is_disputed = has_disputed_reference(view, turn["dialogue_id"])
        records[row] = Turn(
            row=row,
            turn=turn["turn"],
            setting=turn["setting"],
            run=run,
            system=text[SYSTEM_ADDRESS],
            prompt=text[PROMPT_ADDRESS],
            tool_loop=parse_tool_loop(text[MESSAGES_ADDRESS]),
            thoughts=thoughts,
            response=response,
            reference=text[REFERENCE_ADDRESS],
            reference_is_disputed=is_disputed and (row in guided_rows or bool(text[REFERENCE_ADDRESS])),
            scripted=turn["scripted"],
            score=turn["score"],
            failed=bool(view.scale.fails(turn["score"])),
            grades_whole_dialogue=view.grades_whole_dialogues and row in grades_by_row,
            grades=grades_by_row.get(row, []),
            cause=causes_by_row.get(row),
            gold_source=gold_sources[row],
            gold_history=parse_text_list(text[GOLD_HISTORY_ADDRESS]),
        )
    return records


def _read_grades(view: View, grades: pd.DataFrame) -> dict[int, list[Grade]]:
    counted, saw_gold_history = counted_grades(grades).index, judge_saw_gold_history(view, grades)
    texts = _read_texts(view, grades[[RATIONALE_ADDRESS, JUDGE_REASONING_ADDRESS]])
    found: dict[int, list[Grade]] = {}
    for (index, grade), text in zip(grades.iterrows(), texts, strict=True):
        remarks = ["with a reference"] if grade["reference_guided"] else []
        if not grade["current"]:
            remarks.append(
                "a failed call, not counted" if math.isnan(grade["score"]) else "an earlier run, not counted"
            )
        elif math.isnan(grade["score"]):
            remarks.append("unscored")
        elif index not in counted:
            remarks.append("not counted: the grade with a reference is")
        thoughts, rationale = _apart(text[JUDGE_REASONING_ADDRESS], text[RATIONALE_ADDRESS])
        record = Grade(
            grade["judge"],
            grade["score"],
            rationale,
            thoughts,
            index in counted,
            ", ".join(remarks),
            bool(saw_gold_history[index]),
        )
        found.setdefault(grade[TURN_ROW], []).append(record)
    return found


def _read_causes(view: View, turns: pd.DataFrame) -> dict[int, Cause]:
    failed = causes.with_evidence(causes.causes_of(view, turns))
    return {
        row: Cause(
            turn["cause"],
            turn["basis"],
            turn["is_guess"],
            None if pd.isna(turn["origin_turn"]) else int(turn["origin_turn"]),
            turn["evidence"],
            turn["confidence"],
            how_known=basis_phrase(turn),
            mistake=None if pd.isna(turn["mistake"]) else turn["mistake"],
            mistake_is_guess=pd.notna(turn[MISTAKE_CONFIDENCE]),
            flags=None if pd.isna(turn["flags"]) else turn["flags"],
        )
        for row, turn in failed.assign(is_guess=is_guess).iterrows()
    }


def _read_texts(view: View, addresses: pd.DataFrame) -> list[dict[str, str]]:
    """Return each row's texts by column, fetched in one pass."""
    texts = iter(view.dataset.texts.read(addresses.to_numpy().ravel()))
    return [{name: next(texts) for name in addresses.columns} for _ in range(len(addresses))]


def _apart(reasoning: str, text: str) -> tuple[str, str]:
    """Return all the thoughts, whether they came in a field of their own or in the text, and the answer."""
    thoughts, answer = split_thoughts(text)
    return "\n\n".join(filter(None, (reasoning, thoughts))), answer
