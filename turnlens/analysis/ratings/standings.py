"""Build the parts that the tables of every rating method have in common."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse.csgraph import connected_components

from turnlens.analysis.intervals import Floats
from turnlens.analysis.ratings.votes import Tally

BRADLEY_TERRY, ELO = METHODS = ("bradley-terry", "elo")
RATING_COLUMNS = ["model", "rating", "low", "high", "rank", "n", "group"]


def groups_of(counts: Tally) -> NDArray[np.int64]:
    """Return each model's group of connected models.

    Groups are numbered from 1, largest first. A model with no votes is put in the first.
    """
    has_met = counts.meetings > 0
    components = connected_components(has_met, directed=False)[1]
    size_rank = np.argsort(np.argsort(-np.bincount(components), kind="stable"))
    return np.where(has_met.any(axis=1), size_rank[components] + 1, 1)


def rating_table(
    counts: Tally, rating: Floats, ends: tuple[Floats, Floats], outranked: NDArray[np.bool_]
) -> pd.DataFrame:
    """Return `RATING_COLUMNS` for the models that have votes, by group and falling rating.

    `rating` and the interval's `ends` have a value for each model. `outranked[i, j]` says that j ranks above
    i, which counts only within a group.
    """
    votes, group = counts.meetings.sum(axis=1).astype(int), groups_of(counts)
    rank = 1 + (outranked & (group == group[:, None])).sum(axis=1)
    order = np.lexsort((-rating, group))
    order = order[votes[order] > 0]
    columns = (counts.models, rating, *ends, rank, votes, group)
    return pd.DataFrame({name: values[order] for name, values in zip(RATING_COLUMNS, columns, strict=True)})


@dataclass(frozen=True)
class Connectivity:
    """Says where the votes leave the distance between models undetermined."""

    groups: int  # How many sets of models no chain of votes connects.
    one_sided_models: list[str]  # Those that won every vote, or lost every one.
    has_unbeaten_set: bool  # Whether some of the models won every vote against the rest of their group.


def connectivity(counts: Tally) -> Connectivity:
    """Check that every model leads to every other by wins or ties, as finite ratings need (Ford 1957)."""
    won_or_tied = counts.wins + counts.ties > 0
    ever_won, ever_lost = won_or_tied.any(axis=1), won_or_tied.any(axis=0)
    groups = len(set(groups_of(counts)))
    strong_components, _ = connected_components(won_or_tied, connection="strong")
    # A model with no votes is a component of its own, but not a group.
    without_votes = (~ever_won & ~ever_lost).sum()
    return Connectivity(
        groups=groups,
        one_sided_models=list(counts.models[ever_won != ever_lost]),
        has_unbeaten_set=bool(strong_components > groups + without_votes),
    )
