"""Measure a response's length and formatting, for style control (Li, Angelopoulos and Chiang 2024)."""

from __future__ import annotations

import re

import numpy as np
import pandas as pd

from turnlens.analysis.characters import CHINESE_AND_JAPANESE
from turnlens.analysis.intervals import Floats
from turnlens.analysis.ratings.votes import design_matrix

_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]+`", re.DOTALL)
_HEADER = re.compile(r"^ {0,3}#{1,6}[ \t]", re.MULTILINE)
_LIST_ITEM = re.compile(r"^[ \t]*(?:[-*+]|\d{1,9}[.)])[ \t]", re.MULTILINE)
_BOLD = re.compile(r"\*\*[^*\n]+\*\*|__[^_\n]+__")
_UNSPACED_WORD = re.compile(f"[{CHINESE_AND_JAPANESE}]")
_CONFOUNDED = 0.8  # The share of a trait's spread that the models alone explain: a variance inflation of 5.
_RANK_TOLERANCE = 1e-10  # Singular values below this share of the largest count as zero.


def count_traits(text: str) -> tuple[int, int, int, int]:
    """Count the words, headers, list items and bold spans in Markdown. Code counts towards words alone."""
    prose = _CODE.sub(" code ", text) if "`" in text else text
    spaced = text if text.isascii() else _UNSPACED_WORD.sub(" x ", text)
    words = len(spaced.split())
    return words, len(_HEADER.findall(prose)), len(_LIST_ITEM.findall(prose)), len(_BOLD.findall(prose))


def covariates(traits_a: Floats, traits_b: Floats) -> Floats:
    """Return (a − b)/(a + b + 1) for each trait that ever differs, standardised over both orders of a vote.

    Each argument has a row of `count_traits` for each vote. Over both orders the mean is zero. Centring on
    one order would hand the usual model_a's style back to it.
    """
    difference = (traits_a - traits_b) / (traits_a + traits_b + 1)
    spread = np.sqrt((difference**2).mean(axis=0))
    scaled: Floats = difference[:, spread > 0] / spread[spread > 0]
    return scaled


def is_confounded(votes: pd.DataFrame, traits: Floats) -> bool:
    """Return whether a trait is nearly fixed by which two models meet, by its variance inflation factor.

    `traits` comes from `covariates`, with a row for each vote. Each column is regressed on the models.
    """
    design = design_matrix(votes)
    products = design.T @ traits
    coefficients = np.linalg.lstsq((design.T @ design).toarray(), products, rcond=_RANK_TOLERANCE)[0]
    explained = (products * coefficients).sum(axis=0)
    return bool((explained > _CONFOUNDED * (traits**2).sum(axis=0)).any())
