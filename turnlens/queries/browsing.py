"""Find dialogues, and gather everything that a transcript shows."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from turnlens.analysis import scores
from turnlens.analysis.cascades import AFTER_FAILED, AFTER_PASSED
from turnlens.labels import BY_PERSON
from turnlens.loaders import DISPUTED_REFERENCES
from turnlens.queries import failures
from turnlens.queries.view import View, present, remembered
from turnlens.schema import GOLD, MT_BENCH, MULTI, NO_VALUE, SINGLE, further_columns

_MOST_VALUES = 30


@dataclass(frozen=True)
class Criteria:
    """Which turns to look at. None and empty text select everything."""

    model: str | None = None
    setting: str = MULTI
    columns: tuple[tuple[str, str], ...] = ()  # Columns, such as category or turn, and the value of each.
    failed_only: bool = False
    cause: str | None = None
    search: str = ""


@dataclass(frozen=True)
class Grade:
    judge: str
    score: float
    rationale: str
    counts: bool
    remark: str  # Why it does not count, or how it was made.


@dataclass(frozen=True)
class Cause:
    cause: str
    basis: str
    origin_turn: int | None
    evidence: str


@dataclass(frozen=True)
class Turn:
    row: int
    turn: int
    setting: str
    system: str
    prompt: str
    response: str
    reference: str
    reference_is_disputed: bool
    scripted: bool
    score: float
    failed: bool
    grades: list[Grade]
    cause: Cause | None
    twins: list[Turn] = field(default_factory=list)


@remembered
def models(view: View) -> list[str]:
    return present(view.turns["model"])


@remembered
def settings(view: View) -> list[str]:
    return sorted(present(view.turns["setting"]), key=lambda setting: setting != MULTI)


@remembered
def axes(view: View) -> list[str]:
    """The columns that can stand in for category on a radar."""
    further = further_columns(view.results.tables.turns)
    values = {name: set(present(view.column(name, view.multi))) - {"True", "False"} for name in further}
    return ["category", *(name for name in further if 1 < len(values[name]) <= _MOST_VALUES)]


def matching(view: View, criteria: Criteria) -> pd.DataFrame:
    turns = view.multi if criteria.setting == MULTI else view.turns[view.turns["setting"] == criteria.setting]
    if criteria.model is not None:
        turns = turns[turns["model"] == criteria.model]
    for name, value in criteria.columns:
        turns = turns[_values(view, name, turns) == value]
    if criteria.failed_only or criteria.cause:
        turns = turns[scores.fails(turns["score"], view.pass_mark)]
    if criteria.cause:
        found = failures.causes_of(view, turns)
        turns = turns.loc[found.index[found["cause"] == criteria.cause]]
    if criteria.search:
        turns = turns[turns.index.isin(_found(view, criteria.model, criteria.setting, criteria.search))]
    return turns


def filter_columns(view: View) -> list[str]:
    return ["category", "turn", "history", "twin", *further_columns(view.results.tables.turns)]


def _values(view: View, name: str, turns: pd.DataFrame) -> pd.Series:
    """A column as text. `history` and `twin` name the groups of turns that some charts draw."""
    multi = view.whole.multi
    if name == "history" and name not in view.results.tables.turns:
        return multi["previous_failed"].reindex(turns.index).map({1.0: AFTER_FAILED, 0.0: AFTER_PASSED})
    if name == "twin" and name not in view.results.tables.turns:
        recovers = scores.passes(multi[GOLD], view.pass_mark) & multi["has_own_history"]
        return recovers.reindex(turns.index).map({True: "gold passes"})
    return view.column(name, turns).astype("str").fillna(NO_VALUE)


def dialogues(matches: pd.DataFrame, *, worst_first: bool) -> pd.DataFrame:
    """For each dialogue among the matches: its worst matching turn, and their mean `score`."""
    ordered = matches[["model", "dialogue_id", "turn", "score", "_dialogue"]].sort_values(
        "score", kind="stable"
    )
    table = ordered.drop_duplicates("_dialogue").sort_index()
    table["score"] = matches.groupby("_dialogue")["score"].mean().to_numpy()
    return (table.sort_values("score", kind="stable") if worst_first else table).reset_index(drop=True)


def grid_cells(view: View, shown: pd.DataFrame, matches: pd.DataFrame) -> pd.DataFrame:
    """Every turn of the `shown` dialogues, in their order, with whether it `matches`."""
    turns = view.whole.turns
    turns = turns[turns["_dialogue"].isin(shown["_dialogue"])]
    cells = turns[["model", "dialogue_id", "turn", "score", "unscored", "_dialogue"]]
    return shown[["_dialogue"]].merge(cells.assign(matches=cells.index.isin(matches.index)), on="_dialogue")


def dialogue_turns(view: View, model: str, dialogue: str) -> pd.DataFrame:
    """In every setting."""
    turns = view.whole.turns
    return turns[(turns["model"] == model) & (turns["dialogue_id"] == dialogue)]


def transcript(view: View, model: str, dialogue: str, setting: str = MULTI) -> list[Turn]:
    turns = dialogue_turns(view, model, dialogue)
    grades = view.grades_of(turns)
    counted = scores.counted(grades).index
    stored = view.results.tables.turns.loc[turns.index, ["@system", "@prompt", "@response", "@reference"]]
    texts = view.results.texts.read(np.r_[stored.to_numpy().ravel(), grades["@rationale"]])

    graded: dict[int, list[Grade]] = {row: [] for row in turns.index}
    for (label, grade), rationale in zip(grades.iterrows(), texts[stored.size :], strict=True):
        remarks = ["with a reference"] if grade["reference_guided"] else []
        if not grade["current"]:
            remarks.append("an earlier run, not counted")
        elif label not in counted:
            remarks.append(
                "unscored" if np.isnan(grade["score"]) else "not counted: the grade with a reference is"
            )
        graded[grade["_row"]].append(
            Grade(grade["judge"], grade["score"], rationale, label in counted, ", ".join(remarks))
        )
    causes = {
        row: Cause(cause, basis, None if pd.isna(origin) else int(origin), evidence)
        for row, cause, basis, origin, evidence in failures.explained(failures.causes_of(view, turns))[
            ["cause", "basis", "origin_turn", "evidence"]
        ].itertuples()
    }
    failed = scores.fails(turns["score"], view.pass_mark)
    records = {}
    for place, (row, turn) in enumerate(turns.iterrows()):
        system, prompt, response, reference = texts[4 * place : 4 * place + 4]
        guided = grades["reference_guided"][grades["_row"] == row].any()
        records[row] = Turn(
            row=row,
            turn=turn["turn"],
            setting=turn["setting"],
            system=system,
            prompt=prompt,
            response=response,
            reference=reference,
            reference_is_disputed=view.benchmark == MT_BENCH
            and dialogue in DISPUTED_REFERENCES
            and (guided or bool(reference)),
            scripted=turn["scripted"],
            score=turn["score"],
            failed=failed[row],
            grades=graded[row],
            cause=causes.get(row),
        )
    own = turns[turns["setting"] == setting]
    for twin in (SINGLE, GOLD) if setting == MULTI else (MULTI,):
        others = turns[(turns["setting"] == twin) & ~turns["scripted"]]
        by_slot = dict(zip(others["_slot"], others.index, strict=True))
        for row, slot in own["_slot"][~own["scripted"]].items():
            records[row].twins.extend([records[by_slot[slot]]] if slot in by_slot else [])
    return [records[row] for row in own.index]


def unreviewed(view: View, matches: pd.DataFrame, order: pd.DataFrame) -> pd.DataFrame:
    """The failed turns among the matches that no person has labelled, with the `place` of each in `order`."""
    failed = matches[(matches["setting"] == MULTI) & scores.fails(matches["score"], view.pass_mark)]
    failed = failed.drop(failures.labels_on(view, failed, BY_PERSON).index)[
        ["model", "dialogue_id", "turn", "_dialogue"]
    ]
    place = pd.Index(order["_dialogue"]).get_indexer(failed["_dialogue"])
    return failed.assign(place=place).sort_values("place", kind="stable")


@remembered
def _found(view: View, model: str | None, setting: str, words: str) -> np.ndarray:
    """The rows whose prompt, response or rationale contains `words`."""
    turns = matching(view, Criteria(model, setting))
    grades = view.grades_of(turns)
    addresses = np.r_[view.column("@prompt", turns), view.column("@response", turns), grades["@rationale"]]
    return np.unique(
        np.r_[turns.index, turns.index, grades["_row"]][view.results.texts.search(words, addresses)]
    )
