"""Look up the causes that people and labelling models have given to turns."""

from __future__ import annotations

import pandas as pd

from turnlens.queries.reviewed_tables import criterion_in_key, runs_in_key
from turnlens.queries.saved_places import IS_AMBIGUOUS, PLACE, places_named, places_of
from turnlens.queries.view import View, cached_cause_query, cached_turn_query
from turnlens.schema import ERROR_NOTE_ADDRESS, OVERALL, TURN_ROW
from turnlens.storage.labels import LabelKey, response_key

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
    places = places_named(view.dataset, saved)
    keys = _possible_keys(view, places[places.index.isin(turns.index)])
    found = keys.reset_index(names=TURN_ROW).merge(saved, on=[*PLACE, "response"])
    return found.set_index(TURN_ROW)[_LABEL_COLUMNS]


@cached_turn_query
def _keys(view: View, row: int, basis: str) -> list[LabelKey]:
    places = places_named(view.dataset, places_of(view.dataset, pd.Index([row])))
    keys = _possible_keys(view, places.loc[[row]]).drop_duplicates()
    benchmark = view.dataset.tables.saved_name(view.benchmark)
    return [LabelKey(benchmark, **key, basis=basis) for key in keys.to_dict("records")]


def _possible_keys(view: View, places: pd.DataFrame) -> pd.DataFrame:
    """Return the PLACE and `response` of each key that a label of these turns can have, the best first.

    `places` comes from `places_named`. A key names the run only if its dialogue had several when it was
    saved, so it is sought with the run and, where a response tells the runs apart, without.
    """
    places = places[~places[IS_AMBIGUOUS]]
    turns, criterion = view.dataset.tables.turns.loc[places.index], criterion_in_key(view.criterion)
    runs = turns["run"].astype("str").fillna("")
    variants = [
        (each, criterion) for each in (runs_in_key(turns), runs, runs.where(places["digest"] == "", ""))
    ]
    if _takes_plain_labels(view):
        variants.append(([""] * len(turns), ""))
    keys = []
    for names, named in variants:
        responses = [response_key(*pair, named) for pair in zip(places["digest"], names, strict=True)]
        keys.append(places[PLACE].assign(response=pd.array(responses, "str")))
    return pd.concat(keys)


def _takes_plain_labels(view: View) -> bool:
    """Return whether a label that names no criterion applies: to `overall` if there is one, else to all."""
    return view.criterion == OVERALL or OVERALL not in view.dataset.criteria(view.benchmark)
