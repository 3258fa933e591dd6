"""The cause of each failed turn, from the strongest basis that applies."""

from __future__ import annotations

import numpy as np
import pandas as pd

from turnlens.analysis import agreement, cascades, causes, inference, scores
from turnlens.labels import BY_MODEL, BY_PERSON, KEY, Label, response_key
from turnlens.queries.view import View, remembered
from turnlens.schema import CAUSES

COLUMNS = ["model", "category", "dialogue_id", "turn", "score", "cause", "basis", "origin_turn", "evidence"]
_FOUND = ["cause", "basis", "origin_turn", "evidence"]
_DIALOGUES_AT_ONCE = 2000


def failed_turns(view: View) -> pd.DataFrame:
    """Each failed multi turn with `cause`, `basis` and `origin_turn`. `explained` adds the evidence."""
    return _failed_turns(view, view.results.labels.revision())


def causes_of(view: View, turns: pd.DataFrame) -> pd.DataFrame:
    """Like `failed_turns`, for the failed multi turns among `turns` alone."""
    failed = _controlled(view.whole)
    return _with_inferences(view, _with_labels(view, failed[failed.index.isin(turns.index)]))


def cause_shares(view: View, by: tuple[str, ...] = ("model",)) -> pd.DataFrame:
    return _cause_shares(view, view.results.labels.revision(), by)


def explained(failures: pd.DataFrame) -> pd.DataFrame:
    """With every row's sentence of evidence. Those of the twins are written only for the rows to be shown."""
    controlled = failures[failures["basis"] == "controlled"]
    sentences = pd.Series(causes.controlled_evidence(controlled), index=controlled.index, dtype=object)
    evidence = failures["evidence"].where(failures["basis"] != "controlled", sentences).astype("str")
    return failures.assign(evidence=evidence, origin_turn=failures["origin_turn"].astype("Int64"))


def worst_first(failures: pd.DataFrame) -> pd.DataFrame:
    return failures.iloc[np.argsort(failures["score"].to_numpy(), kind="stable")]


def awaiting_inference(view: View) -> int:
    """How many failed turns would have to be read before `failed_turns` could answer."""
    undecided = _controlled(view).loc[lambda failed: failed["cause"].isna()]
    return len(undecided.index.difference(list(_inferences(view.whole))))


def without_model_label(view: View) -> pd.DataFrame:
    """The failed turns that neither a label nor the twins explain, and no model has labelled yet."""
    failed = _with_labels(view, _controlled(view))
    return failed[failed["cause"].isna()]


def label_for(view: View, row: int, basis: str) -> Label:
    """The key under which a label of this turn is saved."""
    turn = view.results.tables.turns.loc[row]
    digest = response_key(turn["_digest"])
    return Label(view.benchmark, turn["model"], turn["dialogue_id"], int(turn["turn"]), digest, basis)


def label_agreement(view: View) -> pd.DataFrame:
    """Per automatic basis, how the labelled turns' causes agree with what they would be without the label."""
    failed = failed_turns(view)
    labelled = failed[failed["basis"] == "label"]
    automatic = _with_inferences(view, _with_labels(view, _controlled(view).loc[labelled.index], (BY_MODEL,)))
    rows = [
        {"basis": basis}
        | agreement.summary(
            agreement.confusion_of(
                part["cause"].cat.codes, labelled["cause"].loc[part.index].cat.codes, len(CAUSES)
            )
        )
        for basis, part in automatic.groupby("basis", observed=True)
    ]
    return pd.DataFrame(rows)


def labels_on(view: View, turns: pd.DataFrame, basis: str) -> pd.DataFrame:
    """cause, origin_turn, note and labeller of the turns that have a label: saved, else from the file."""
    given = turns[(view.column("error_basis", turns) == basis).to_numpy()]
    found = pd.DataFrame(
        {
            "cause": view.column("error_type", given).astype("str"),
            "origin_turn": view.column("origin_turn", given),
            "note": view.results.texts.read(view.column("@error_note", given)),
            "labeller": None,
        }
    )
    saved = view.results.labels.read(view.benchmark, basis)
    near = turns[turns["model"].isin(saved["model"]) & turns["dialogue_id"].isin(saved["dialogue_id"])]
    keyed = near[["model", "dialogue_id", "turn"]].astype({"model": "str", "dialogue_id": "str", "turn": int})
    keyed = keyed.assign(response=pd.array([response_key(digest) for digest in near["_digest"]], "str"))
    mine = keyed.reset_index(names="_row").merge(saved, on=KEY[1:5]).set_index("_row")[found.columns]
    return pd.concat([found.drop(mine.index, errors="ignore"), mine])


def exchanges(view: View, turns: pd.DataFrame) -> dict[int, inference.Exchange]:
    """The texts of multi turns, by row. Of several judges' rationales, the harshest is taken."""
    grades = scores.counted(view.grades_of(turns)).dropna(subset="@rationale")
    harshest = grades.sort_values("score", kind="stable").drop_duplicates("_row").set_index("_row")
    addresses = [view.column(name, turns) for name in ("@prompt", "@response", "@reference")]
    addresses.append(harshest["@rationale"].reindex(turns.index))
    texts = iter(view.results.texts.read(np.column_stack(addresses).ravel()))
    return {
        row: inference.Exchange(
            int(turn), next(texts), next(texts), next(texts), next(texts), None if np.isnan(score) else failed
        )
        for row, turn, score, failed in turns[["turn", "score", "failed"]].itertuples()
    }


@remembered
def failure_rates(view: View) -> pd.DataFrame:
    return cascades.failure_rates(view.multi, ["model"])


@remembered
def chance_of_failing(view: View) -> pd.DataFrame:
    return cascades.chance_of_failing(view.multi)


@remembered
def first_failures(view: View) -> pd.DataFrame:
    return cascades.first_failures(view.multi)


@remembered
def noise_floor(view: View) -> pd.DataFrame:
    return cascades.noise_floor(view.multi, view.pass_mark)


@remembered
def _controlled(view: View) -> pd.DataFrame:
    failed = causes.controlled(view.multi[view.multi["failed"]], view.pass_mark)
    return failed.assign(evidence=pd.Series(None, index=failed.index, dtype=object))


@remembered
def _failed_turns(view: View, revision: object) -> pd.DataFrame:
    return _with_inferences(view, _with_labels(view, _controlled(view)))


@remembered
def _cause_shares(view: View, revision: object, by: tuple[str, ...]) -> pd.DataFrame:
    return causes.shares(_failed_turns(view, revision), by)


def _with_labels(
    view: View, failed: pd.DataFrame, bases: tuple[str, ...] = (BY_PERSON, BY_MODEL)
) -> pd.DataFrame:
    """A person's label outranks the twins; a model's fills only what they leave open."""
    for basis in bases:
        labels = labels_on(view, failed if basis == BY_PERSON else failed[failed["cause"].isna()], basis)
        if len(labels):
            origin = labels["origin_turn"].astype(float).fillna(failed["run_start"])
            found = labels.assign(basis=basis, origin_turn=origin.where(labels["cause"] == "propagation"))
            found["evidence"] = [
                _label_evidence(*row) for row in labels[["note", "labeller"]].itertuples(index=False)
            ]
            failed = _updated(failed, found)
    return failed


def _label_evidence(note: str, labeller: object) -> str:
    source = f"Labelled by {labeller}" if isinstance(labeller, str) else "Labelled in the file"
    return f"{source}: {note}" if note else f"{source}."


@remembered
def _inferences(view: View) -> dict[int, inference.Inference]:
    """Filled as turns are asked about, and shared by every selection of models and categories."""
    return {}


def _with_inferences(view: View, failed: pd.DataFrame) -> pd.DataFrame:
    undecided, known, multi = failed[failed["cause"].isna()], _inferences(view.whole), view.whole.multi
    if undecided.empty:
        return failed
    dialogues = undecided["_dialogue"][[row not in known for row in undecided.index]].unique()
    for start in range(0, len(dialogues), _DIALOGUES_AT_ONCE):
        turns = multi[
            multi["_dialogue"].isin(dialogues[start : start + _DIALOGUES_AT_ONCE]) & ~multi["scripted"]
        ]
        wanted = set(turns.index.intersection(undecided.index))
        earlier: dict[int, list[inference.Exchange]] = {}
        for (row, exchange), dialogue in zip(exchanges(view, turns).items(), turns["_dialogue"], strict=True):
            if row in wanted:
                known[row] = inference.infer(exchange, earlier.get(dialogue, []))
            earlier.setdefault(dialogue, []).append(exchange)
    rows = [row for row in undecided.index if row in known]
    found = pd.DataFrame(
        [vars(known[row]) for row in rows], index=rows, columns=["cause", "origin_turn", "evidence"]
    )
    found = found.reindex(undecided.index).fillna(
        {"cause": "undetermined", "evidence": "The turn is scripted."}
    )
    return _updated(failed, found.assign(basis="inferred"))


def _updated(failed: pd.DataFrame, found: pd.DataFrame) -> pd.DataFrame:
    failed = failed.copy(deep=False)
    for name in _FOUND:
        failed.loc[found.index, name] = found[name].astype(failed[name].dtype)
    return failed
