"""Say under which names the label file may know a loaded turn.

A model with one step is loaded as `m`, and with several as `m@500`, so its name depends on what else is open.
"""

from __future__ import annotations

import pandas as pd

from turnlens.schema import STEP_MARK

PLACE = ["model", "dialogue_id", "turn"]
IS_OTHER_NAME = "is_other_name"


def places_of(turns: pd.DataFrame) -> pd.DataFrame:
    """Return the PLACE of each turn in plain types, and then those with a step again under the other name.

    `turns` holds PLACE and `step`, and the result keeps its index. IS_OTHER_NAME marks the second rows.
    """
    places = turns[PLACE].astype({"model": "str", "dialogue_id": "str", "turn": int})
    steps = turns["step"].dropna()
    stepped = places.loc[steps.index]
    other_names = pd.array(list(map(_other_name, stepped["model"], steps)), "str")
    return pd.concat(
        [places.assign(**{IS_OTHER_NAME: False}), stepped.assign(model=other_names, **{IS_OTHER_NAME: True})]
    )


def places_named(turns: pd.DataFrame, saved: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `places_of` that some row of `saved` names. Both tables hold PLACE."""
    stems = {name.partition(STEP_MARK)[0] for name in saved["model"].unique()}
    models = [name for name in turns["model"].cat.categories if name.partition(STEP_MARK)[0] in stems]
    places = places_of(turns[turns["model"].isin(models) & turns["dialogue_id"].isin(saved["dialogue_id"])])
    return places[pd.MultiIndex.from_frame(places[PLACE]).isin(pd.MultiIndex.from_frame(saved[PLACE]))]


def _other_name(model: str, step: str) -> str:
    ending = STEP_MARK + step
    return model.removesuffix(ending) if model.endswith(ending) else model + ending
