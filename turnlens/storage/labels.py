"""Save the causes of failed turns in the label file."""

from __future__ import annotations

import hashlib
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from urllib.parse import urlencode

import pandas as pd
import platformdirs

from turnlens.errors import TurnlensError
from turnlens.schema import CAUSES
from turnlens.storage.label_file import LabelFile, delete_row, put_row
from turnlens.text import without_spare_white_space

UNNAMED_PERSON = "a person"

_COLUMN_TYPES = {
    "model": "str",
    "dialogue_id": "str",
    "turn": int,
    "response": "str",
    "cause": "str",
    "origin_turn": float,
    "note": "str",
    "labeller": "str",
    "mistake": "str",
}


@dataclass(frozen=True)
class LabelKey:
    """What a label is tied to. It names no file, so results can move."""

    benchmark: str
    model: str
    dialogue_id: str
    turn: int
    response: str
    basis: str


def saved_digest(response: str) -> str:
    """Return the digest by which the label file knows a response, thoughts included. It must never change."""
    content = without_spare_white_space(response.encode())
    return hashlib.sha256(content).hexdigest()[:13] if content else ""


def response_key(digest: str, run: str = "", criterion: str = "") -> str:
    """Return what ties a label to one response: its `saved_digest`, and any run and criterion."""
    qualifiers = {name: value for name, value in (("run", run), ("criterion", criterion)) if value}
    return f"{digest}?{urlencode(qualifiers)}" if qualifiers else digest


def default_file() -> Path:
    """Return the label file: `TURNLENS_LABELS`, or else one in the platform's data folder."""
    return Path(
        os.environ.get("TURNLENS_LABELS") or platformdirs.user_data_path("turnlens") / "labels.sqlite"
    )


class LabelStore(LabelFile):
    """The causes in a label file. A turn has one from people and one from labelling models, at most."""

    def save(
        self,
        label: LabelKey,
        cause: str,
        *,
        origin_turn: int | None = None,
        note: str = "",
        labeller: str = UNNAMED_PERSON,
        mistake: str | None = None,
    ) -> None:
        """Save one of `CAUSES` as a turn's cause, with the kind of `mistake`, replacing any label it has."""
        if cause not in CAUSES:
            raise TurnlensError(f"A cause is one of {', '.join(CAUSES)}, not {cause!r}.")
        values = {"cause": cause, "origin_turn": origin_turn, "note": note, "labeller": labeller}
        with self._write_transaction() as database:
            put_row(database, "labels", asdict(label) | values | {"mistake": mistake})

    def clear(self, label: LabelKey) -> None:
        """Delete a turn's label, if it has one."""
        with self._write_transaction() as database:
            delete_row(database, "labels", asdict(label))

    def read(self, benchmark: str, basis: str) -> pd.DataFrame:
        """Return a row for each label of one benchmark and basis; there are none if the file is absent."""
        labels = self._select("labels", _COLUMN_TYPES, benchmark=benchmark, basis=basis)
        if len(unknown := labels["cause"][~labels["cause"].isin(CAUSES)]):
            raise self._malformed(f"an unknown cause, {unknown.iloc[0]!r}")
        return labels
