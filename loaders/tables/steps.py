"""Keep the training steps of one model apart."""

from __future__ import annotations

import pandas as pd

from turnlens.schema import STEP_MARK

from ..notices import INFO, LoadReport
from ..rows import DIALOGUE, replace_names


def with_a_model_for_each_step(rows: pd.DataFrame, report: LoadReport) -> pd.DataFrame:
    """Rename the rows of a model that has several steps, as in `name@500`.

    A step that counts something other than training, such as an agent's actions, is left as a plain column.
    """
    stepped = rows[rows["step"].notna()]
    stepped = stepped[_count_steps(stepped, ["model"]) > 1]
    if stepped.empty:
        return rows
    # `run` may be a seed that changes with each call. Within runs, one model says nothing of another.
    if _counts_actions(stepped, DIALOGUE):
        is_action = pd.Series(True, stepped.index)
    else:
        with_runs = stepped[stepped["run"].notna()].groupby("model", observed=True)
        agents = [model for model, own in with_runs if _counts_actions(own, [*DIALOGUE, "run"])]
        is_action = stepped["model"].isin(agents)
    message = "The step changes inside dialogues, so it is not read as a training step."
    report.add_once(INFO, message, stepped[is_action])
    if (stepped := stepped[~is_action]).empty:
        return rows
    names = stepped["model"].astype("str") + STEP_MARK + stepped["step"].astype("str")
    report.add_once(INFO, f"Each step is a model of its own, such as {names.iloc[0]}.", stepped)
    is_renamed = pd.Series(rows.index.isin(stepped.index), index=rows.index)
    return rows.assign(model=replace_names(rows["model"], is_renamed, names))


def _counts_actions(rows: pd.DataFrame, dialogue: list[str]) -> bool:
    """Return whether the step changes inside a dialogue, while no turn of one occurs at two steps."""
    changes = (_count_steps(rows, dialogue) > 1).any()
    return bool(changes and not (_count_steps(rows, [*dialogue, "turn"]) > 1).any())


def _count_steps(rows: pd.DataFrame, by: list[str]) -> pd.Series:
    return rows.groupby(by, observed=True, dropna=False)["step"].transform("nunique")
