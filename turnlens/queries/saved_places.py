"""Find the loaded turns that the label file names.

A model with one step is loaded as `m`, and with several as `m@500`, so its name depends on what else is open.
Such a turn is therefore sought under both names.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from turnlens.schema import STEP_MARK

if TYPE_CHECKING:
    from turnlens.queries.dataset import Dataset

PLACE = ["model", "dialogue_id", "turn"]
LACKS_STEP, IS_AMBIGUOUS = "lacks_step", "is_ambiguous"


def places_of(dataset: Dataset, rows: pd.Index) -> pd.DataFrame:
    """Return the PLACE of each turn in plain types, and then those with a step again under the other name.

    A name that a loaded model bears is that model's alone. LACKS_STEP marks `m` where it stands for `m@500`.
    """
    turns = dataset.tables.turns[[*PLACE, "step"]].loc[rows]
    places = turns[PLACE].astype({"model": "str", "dialogue_id": "str", "turn": int})
    steps = turns["step"].dropna()
    stepped = places.loc[steps.index]
    others = stepped.assign(model=pd.array(list(map(_other_name, stepped["model"], steps)), "str"))
    others[LACKS_STEP] = others["model"].str.len() < stepped["model"].str.len()
    others = others[~others["model"].isin(turns["model"].cat.categories)]
    return pd.concat([places.assign(**{LACKS_STEP: False}), others])


def places_named(dataset: Dataset, saved: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `places_of` that a PLACE in `saved` names, with the `digest` of their responses.

    A name that lacks the step IS_AMBIGUOUS unless the response tells this step from the others.
    """
    turns = dataset.tables.turns
    stems = {name.partition(STEP_MARK)[0] for name in saved["model"].unique()}
    models = [name for name in turns["model"].cat.categories if name.partition(STEP_MARK)[0] in stems]
    is_candidate = turns["model"].isin(models) & turns["dialogue_id"].isin(saved["dialogue_id"])
    places = places_of(dataset, turns.index[is_candidate])
    places = places[pd.MultiIndex.from_frame(places[PLACE]).isin(pd.MultiIndex.from_frame(saved[PLACE]))]
    places = places.assign(digest=pd.array(dataset.saved_digests(places.index), "str"))
    alike = places.assign(
        **{name: turns[name].array.take(places.index) for name in ("benchmark", "setting", "step")}
    )
    steps = alike.groupby([*PLACE, "digest", "benchmark", "setting"], observed=True)["step"].transform(
        "nunique"
    )
    return places.assign(**{IS_AMBIGUOUS: places[LACKS_STEP] & ((steps > 1) | (places["digest"] == ""))})


def _other_name(model: str, step: str) -> str:
    ending = STEP_MARK + step
    return model.removesuffix(ending) if model.endswith(ending) else model + ending
