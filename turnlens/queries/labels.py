"""Look up the causes that people and labelling models have given to turns."""

from __future__ import annotations

import pandas as pd

from turnlens.queries.reviewed_tables import criterion_in_key, runs_in_key
from turnlens.queries.view import View, cached_cause_query, cached_turn_query
from turnlens.schema import ERROR_NOTE_ADDRESS, OVERALL, TURN_ROW
from turnlens.storage.labels import LabelKey, response_key

_PLACE = ["model", "dialogue_id", "turn"]
_LABEL_COLUMNS = ["cause", "origin_turn", "note", "labeller", "mistake"]


def label_key(view: View, row: int, basis: str) -> LabelKey:
    """Return the key under which a label of this turn, on the view's criterion, is saved."""
    return _keys(view, row, basis)[0]


def clear_label(view: View, row: int, basis: str) -> None:
    """Remove whichever saved labels apply to this turn."""
    for key in _keys(view, row, basis):
        view.dataset.labels.clear(key)


def labels_on(view: View, turns: pd.DataFrame, basis: str) -> pd.DataFrame:
    """Return the `cause`, `origin_turn`, `note`, `labeller` and `mistake` of the labelled `turns`.

    A saved label outranks one in the results' own files, whose `labeller` is None.
    """
    labels = _all_labels(view.unfiltered, basis)
    return labels[labels.index.isin(turns.index)]


@cached_cause_query
def _all_labels(view: View, basis: str) -> pd.DataFrame:
    labels = pd.concat([_saved_labels(view, view.turns, basis), _labels_in_files(view, view.turns, basis)])
    return labels[~labels.index.duplicated()]


def _labels_in_files(view: View, turns: pd.DataFrame, basis: str) -> pd.DataFrame:
    labels = view.dataset.tables.labels
    labels = labels[(labels["error_basis"] == basis) & labels[TURN_ROW].isin(turns.index)]
    applies = (labels["criterion"] == view.criterion) | (
        labels["criterion"].isna() & _takes_plain_labels(view)
    )
    labels = labels[applies].drop_duplicates(TURN_ROW, keep="last").set_index(TURN_ROW)
    notes = view.dataset.texts.read(labels[ERROR_NOTE_ADDRESS])
    cause, mistake = labels["error_type"].astype("str"), labels["error_mistake"].astype("str")
    return labels.assign(cause=cause, note=notes, labeller=None, mistake=mistake)[_LABEL_COLUMNS]


def _saved_labels(view: View, turns: pd.DataFrame, basis: str) -> pd.DataFrame:
    """Return the saved labels of the turns. Where a turn has two, the more specific comes first."""
    saved = view.dataset.labels.read(view.dataset.tables.saved_name(view.benchmark), basis)
    candidates = turns[turns["model"].isin(saved["model"]) & turns["dialogue_id"].isin(saved["dialogue_id"])]
    identity = candidates[_PLACE].astype({"model": "str", "dialogue_id": "str", "turn": int})
    is_named = pd.MultiIndex.from_frame(identity).isin(pd.MultiIndex.from_frame(saved[_PLACE]))
    candidates, identity = candidates[is_named], identity[is_named]
    keyed = pd.concat(
        [identity.assign(response=pd.array(keys, "str")) for keys in _response_keys(view, candidates)]
    )
    found = keyed.reset_index(names=TURN_ROW).merge(saved, on=[*_PLACE, "response"])
    return found.set_index(TURN_ROW)[_LABEL_COLUMNS]


@cached_turn_query
def _keys(view: View, row: int, basis: str) -> list[LabelKey]:
    turns = view.dataset.tables.turns.loc[[row]]
    model, dialogue_id, turn = turns.iloc[0][_PLACE]
    responses = dict.fromkeys(keys[0] for keys in _response_keys(view, turns))
    benchmark = view.dataset.tables.saved_name(view.benchmark)
    return [LabelKey(benchmark, model, dialogue_id, int(turn), response, basis) for response in responses]


def _response_keys(view: View, turns: pd.DataFrame) -> list[list[str]]:
    """Return the turns' keys with their run and criterion, and then without, if such labels apply here."""
    digests = view.dataset.saved_digests(turns.index)
    runs = runs_in_key(turns)
    criterion = criterion_in_key(view.criterion)
    specific = [response_key(digest, run, criterion) for digest, run in zip(digests, runs, strict=True)]
    return (
        [specific, [response_key(digest) for digest in digests]] if _takes_plain_labels(view) else [specific]
    )


def _takes_plain_labels(view: View) -> bool:
    """Return whether a label that names no criterion applies: to `overall` if there is one, else to all."""
    return view.criterion == OVERALL or OVERALL not in view.dataset.criteria(view.benchmark)
