"""List failed turns as `turnlens failures` prints them."""

from __future__ import annotations

import pandas as pd

from turnlens.analysis.causes.inference.records import MISTAKE_CONFIDENCE
from turnlens.queries import causes
from turnlens.queries.exchanges import read_texts
from turnlens.queries.transcripts import run_names
from turnlens.queries.view import View

_DIAGNOSIS, _TEXTS = ("confidence", "mistake", "flags"), ("prompt", "response", "rationale")
MISTAKE_BASIS = "mistake_basis"
LAST_COLUMNS = (*_DIAGNOSIS, *_TEXTS, MISTAKE_BASIS)


def failure_table(view: View, failed: pd.DataFrame, *, with_text: bool = False) -> pd.DataFrame:
    """Return the public columns of some rows of `causes.failed_turns`."""
    table = causes.with_evidence(failed)[causes.FAILURE_COLUMNS]
    if view.unfiltered.has_runs:
        table = table.assign(run=run_names(failed))
    table = table.join(failed[list(_DIAGNOSIS)])
    if with_text:
        table = table.join(read_texts(view, failed, _TEXTS).astype("str"))
    return table.assign(**{MISTAKE_BASIS: mistake_bases(failed)})


def mistake_bases(failed: pd.DataFrame) -> pd.Series:
    """Return how each mistake is known. It can be a guess where the cause was measured or labelled."""
    bases = failed["basis"].astype("str").mask(failed[MISTAKE_CONFIDENCE].notna(), "inferred")
    return bases.where(failed["mistake"].notna())
