"""Turnlens shows where chat models break down over turns, and why."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from turnlens.errors import TurnlensError, TurnlensWarning

if TYPE_CHECKING:
    from turnlens.results import Results

__all__ = ["TurnlensError", "TurnlensWarning", "load"]

# A wheel holds loaders/, pages/ and sample_results/ inside the package; a clone holds them beside it.
_ROOT = Path(__file__).parent
if not (_ROOT / "loaders").is_dir():
    _ROOT = _ROOT.parent
    __path__.append(str(_ROOT))


def load(
    paths: str | PathLike[str] | Iterable[str | PathLike[str]] = (),
    *,
    scale: str | None = None,
    columns: Mapping[str, str] | None = None,
    date_order: str | None = None,
    labels: str | PathLike[str] | None = None,
) -> Results:
    """Open files, folders or zips as one set of results; with no path, the bundled sample.

    The keywords match the command line's `--scale`, `--column`, `--date-order` and `--labels`.
    """
    # Imported here so that `turnlens --help` does not wait for pandas.
    from turnlens.loaders import Options
    from turnlens.results import Results

    given = [paths] if isinstance(paths, str | PathLike) else paths
    options = Options.parse(scale, columns or {}, date_order)
    results = Results.open([Path(path) for path in given], options, Path(labels) if labels else None)
    for line in results.load_warnings():
        warnings.warn(line, TurnlensWarning, stacklevel=2)
    return results
