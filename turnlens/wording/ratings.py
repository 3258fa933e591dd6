"""Write the notes and warnings that go with ratings."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from turnlens.analysis.intervals import Floats
from turnlens.analysis.ratings import standings, style
from turnlens.analysis.ratings.votes import Tally
from turnlens.wording import phrases

DERIVED_VOTES_NOTE = (
    "There are no votes, so they are derived from two models' scores on the same turn: the better wins. "
    "A narrow win counts as much as a wide one, so the order can differ from the leaderboard's."
)
PANEL_NOTE = "Each vote is the majority's, on what two judges or more voted on. With no majority it is a tie."
ELO_NOTE = "Elo depends on the order of the votes (by timestamp, else as in the file), and has no interval."
ONLY_TIES_NOTE = "Every scored vote is a tie, so no model is rated."
RATINGS_NEED = "votes, or two models that one judge scored on the same turn"
_MAX_MODELS_NAMED = 8


def no_win_rate_note(models: Sequence[str], baseline: str) -> str:
    """Say which models have a row without a win rate, and why."""
    names = phrases.listing(models, _MAX_MODELS_NAMED)
    return f"A win rate is missing where a model has no vote against {baseline}: {names}."


def style_warnings(votes: pd.DataFrame, covariates: Floats) -> list[str]:
    """Warn if a trait of style is nearly fixed by which two models meet; see `style.is_confounded`."""
    if not style.is_confounded(votes, covariates):
        return []
    return [
        "Each model keeps so closely to its own length or formatting that the votes can hardly tell style "
        "from model. These ratings are an extrapolation."
    ]


def rating_warnings(counts: Tally) -> list[str]:
    """Warn of models that no votes connect, and of gaps between ratings that rest on the prior alone."""
    connectivity = standings.connectivity(counts)
    warnings = []
    if (groups := connectivity.groups) > 1:
        warnings.append(
            f"No chain of votes connects the models: they fall into {groups} groups, each rated around its "
            "own mean. Ratings and ranks do not compare across groups."
        )
    if connectivity.one_sided_models:
        names = phrases.listing(connectivity.one_sided_models, _MAX_MODELS_NAMED)
        warnings.append(
            f"Won every vote or lost every one: {names}. The votes do not say by how much, "
            "so such a rating and its interval rest on a weak prior."
        )
    elif connectivity.has_unbeaten_set:
        warnings.append(
            "Some of the models won every vote against the rest. The votes do not say by how much, so the "
            "gap between the two sets rests on a weak prior."
        )
    return warnings
