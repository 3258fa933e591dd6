"""Bradley-Terry and Elo ratings from one judge's votes."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import expit, log_expit

from turnlens.analysis import votes as voting
from turnlens.analysis.votes import Floats, Tally

BRADLEY_TERRY, ELO = METHODS = ("bradley-terry", "elo")
COLUMNS = ["model", "rating", "low", "high", "rank", "n", "group"]
ROUNDS = 200

_POINTS = 400 / np.log(10)  # Rating points for one unit of log-odds.
_PRIOR = (_POINTS / 1000) ** 2  # A normal prior, 1,000 points wide, keeps an unbeaten model finite.
_STYLE_PRIOR = 1e-7  # Far weaker, so that what style can explain is not credited to a model.
_STYLE_RESIDUE = 2.0  # Where style explains every vote, the priors still leave models about this far apart.
_CONFOUNDED = 0.8  # The share of a trait's spread that the models alone explain: a variance inflation of 5.
_SEED = 0
_UNANIMOUS = 6  # This many units that all go one way pass a sign test at 5%.


def bradley_terry(counts: Tally, rounds: int = ROUNDS) -> pd.DataFrame:
    size = len(counts.models)
    points = (counts.wins + counts.ties / 2).T
    if points.nnz > np.prod(points.shape) / 4:  # As with derived votes, where most pairs meet in every unit.
        points = points.toarray()

    def fit(weights: Floats, start: Floats) -> Floats:
        won = (points @ weights).reshape(size, size)
        met = won + won.T

        def step(strength: Floats) -> tuple[float, Floats, Floats]:
            gap = strength[:, None] - strength
            chance = expit(gap)
            spread = met * chance * chance.T
            return (won * log_expit(gap)).sum(), (won - met * chance).sum(1), np.diag(spread.sum(1)) - spread

        return np.where(met.any(axis=1), _maximise(step, start, np.full(size, _PRIOR)), np.nan)

    return _bootstrapped(counts, fit, size, rounds)


def style_controlled(votes: pd.DataFrame, covariates: Floats, rounds: int = ROUNDS // 2) -> pd.DataFrame:
    """Bradley-Terry with a column of `covariates` for each trait of style. Every vote must be scored."""
    models, a, b = voting.sides(votes)
    identity = sparse.eye_array(len(models), format="csr")
    design = sparse.hstack([identity[a] - identity[b], sparse.csr_array(covariates)], format="csr")
    share, units = voting.credit(votes), pd.factorize(votes["_unit"], sort=True)[0]
    prior = np.r_[np.full(len(models), _PRIOR), np.full(covariates.shape[1], _STYLE_PRIOR)]

    def fit(weights: Floats, start: Floats) -> Floats:
        weight = weights[units]

        def step(parameters: Floats) -> tuple[float, Floats, Floats]:
            gap = design @ parameters
            chance = expit(gap)
            fitness = weight @ (share * log_expit(gap) + (1 - share) * log_expit(-gap))
            curvature = design.T @ design.multiply((weight * chance * (1 - chance))[:, None])
            return fitness, design.T @ (weight * (share - chance)), curvature.toarray()

        found = _maximise(step, start, prior)
        found[: len(models)][np.bincount(np.r_[a, b], np.r_[weight, weight]) == 0] = np.nan
        return found

    return _bootstrapped(voting.tally(votes), fit, len(prior), rounds, _STYLE_RESIDUE)


def style_cautions(votes: pd.DataFrame, covariates: Floats) -> list[str]:
    """A warning if a trait is nearly fixed by which two models meet."""
    models, a, b = voting.sides(votes)
    identity = sparse.eye_array(len(models), format="csr")
    design = identity[a] - identity[b]
    products = design.T @ covariates
    explained = (products * np.linalg.lstsq((design.T @ design).toarray(), products, rcond=1e-10)[0]).sum(
        axis=0
    )
    if not (explained > _CONFOUNDED * (covariates**2).sum(axis=0)).any():
        return []
    return [
        "Each model keeps so closely to its own length or formatting that the votes can hardly tell style "
        "from model. These ratings are an extrapolation."
    ]


def elo(votes: pd.DataFrame) -> pd.DataFrame:
    """Online Elo, by timestamp if every vote has one and else in the order given. It has no interval."""
    import evalica

    votes = votes[votes["winner"].notna()]
    if votes["timestamp"].notna().all():
        votes = votes.sort_values("timestamp", kind="stable")
    table = _standing(voting.tally(votes))
    winners = np.array([evalica.Winner.X, evalica.Winner.Y, evalica.Winner.Draw], dtype=object)
    outcomes = list(winners[votes["winner"].cat.codes])
    result = evalica.elo(list(votes["model_a"]), list(votes["model_b"]), outcomes, initial=1500, k=32)
    table = table.assign(rating=table["model"].map(result.scores), low=np.nan, high=np.nan)
    table["rank"] = table.groupby("group")["rating"].rank(method="min", ascending=False).astype(int)
    return _in_order(table)


def cautions(counts: Tally) -> list[str]:
    wins, ties = counts.totals()
    found = []
    if (groups := _standing(counts)["group"].nunique()) > 1:
        found.append(
            f"No chain of votes connects the models: they fall into {groups} groups, each rated around its "
            "own mean. Ratings and ranks do not compare across groups."
        )
    won, lost = (wins + ties).any(axis=1), (wins + ties).any(axis=0)
    if len(extreme := counts.models[won != lost]):
        found.append(
            f"Won every vote or lost every one: {', '.join(extreme[:8])}. The votes do not say by how much, "
            "so such a rating and its interval rest on a weak prior."
        )
    elif connected_components(wins + ties > 0, connection="strong")[0] > groups + (~won).sum():
        found.append(
            "Some of the models won every vote against the rest. The votes do not say by how much, so the "
            "gap between the two sets rests on a weak prior."
        )
    return found


def _maximise(step: Callable[[Floats], tuple[float, Floats, Floats]], start: Floats, prior: Floats) -> Floats:
    """Newton's method. `step` gives the log-likelihood, its gradient and its negated Hessian."""
    best, best_fitness, point = start, -np.inf, start
    for _ in range(200):
        fitness, gradient, curvature = step(point)
        fitness -= float(prior @ point**2) / 2
        if fitness < best_fitness:
            point = (point + best) / 2  # The step overshot.
        else:
            best, best_fitness = point, fitness
            point = point + np.linalg.solve(curvature + np.diag(prior), gradient - prior * point)
        if np.abs(point - best).max(initial=0) < 1e-6:
            break
    return point


def _bootstrapped(
    counts: Tally, fit: Callable[[Floats, Floats], Floats], parameters: int, rounds: int, least_gap: float = 0
) -> pd.DataFrame:
    """`fit` takes a weight for each unit and a starting point. The prior centres each group on zero."""
    size, units = len(counts.models), counts.wins.shape[0]
    if not units:
        return pd.DataFrame(columns=COLUMNS)
    estimate = fit(np.ones(units), np.zeros(parameters))
    random, start = np.random.default_rng(_SEED), np.nan_to_num(estimate)
    resampled = (np.bincount(random.integers(units, size=units), minlength=units) for _ in range(rounds))
    draws = np.array([fit(weights.astype(float), start)[:size] for weights in resampled]).reshape(
        rounds, size
    )
    ends = 1000 + _POINTS * pd.DataFrame(draws).quantile([0.025, 0.975])  # A rare model misses some rounds.
    low, high = ends.to_numpy(copy=True)
    rating, met = 1000 + _POINTS * estimate[:size], _units_met(counts)
    steady = high - low < 1e-3
    low[steady | (met < 2)] = high[steady | (met < 2)] = np.nan
    table = _standing(counts).assign(rating=rating, low=low, high=high)
    # A rating that no resampling moves has no interval, yet a model that lost every vote must not rank first.
    settled = steady & (met >= _UNANIMOUS)
    floor, ceiling = np.where(settled, rating - 1e-3, low), np.where(settled, rating + 1e-3, high)
    group = table["group"].to_numpy()
    above = (floor > ceiling[:, None] + least_gap) & (group == group[:, None])
    return _in_order(table.assign(rank=1 + above.sum(axis=1)))


def _units_met(counts: Tally) -> NDArray[np.int64]:
    """In how many units each model has a vote."""
    size = len(counts.models)
    identity, cells = sparse.eye_array(size, format="csr"), np.arange(size**2)
    taking_part = (counts.wins + counts.ties) @ (identity[cells // size] + identity[cells % size])
    return np.bincount(taking_part.indices, minlength=size)


def _standing(counts: Tally) -> pd.DataFrame:
    """Each model's n, and its group of connected models, numbered from 1 by size."""
    wins, ties = counts.totals()
    met = wins + wins.T + ties
    labels = connected_components(met > 0, directed=False)[1]
    by_size = np.argsort(np.argsort(-np.bincount(labels), kind="stable"))
    table = pd.DataFrame(
        {"model": counts.models, "n": met.sum(axis=1).astype(int), "group": by_size[labels] + 1}
    )
    return table.assign(group=table["group"].where(table["n"] > 0, 1))


def _in_order(table: pd.DataFrame) -> pd.DataFrame:
    voted = table[table["n"] > 0]
    return voted.sort_values(["group", "rating"], ascending=[True, False], ignore_index=True)[COLUMNS]
