"""Collect one file's rows as Arrow tables, and its texts in the text store."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import filterfalse, repeat
from typing import Any

import pyarrow as pa

from turnlens import schema
from turnlens.messages import as_text
from turnlens.schema import RESPONSE_ADDRESS, RESPONSE_DIGEST, SOURCE_LINE, Kind
from turnlens.storage.texts import TextWriter
from turnlens.text import has_thought_tag, replace_surrogates, text_digest, without_thoughts

from ..files import cells
from ..notices import INFO, FileReport
from .blocks import Column, spread

Row = dict[str, Any]

_BATCH_ROWS = 20_000
_RECURRING_CHARACTERS = 2_000_000  # How much text is remembered, to be known again.
_NAMES = pa.dictionary(pa.int32(), pa.string())
# Numbers are floats, so that a missing one is NaN in pandas.
_ARROW_TYPES = {
    Kind.NAME: _NAMES,
    Kind.NUMBER: pa.float64(),
    Kind.ADDRESS: pa.float64(),
    Kind.FLAG: pa.bool_(),
}


class RowBuffer:
    """Holds a record's rows until the record has been read whole, so that a bad record leaves none."""

    def __init__(self, texts: TextWriter, report: FileReport) -> None:
        self.texts = texts
        self._report = report
        self._recurring: dict[str, int | None] = {}
        self._recurring_characters = 0
        self._of_record: list[tuple[tuple[str, str], Row]] = []
        self._waiting: dict[tuple[str, str], list[Row]] = defaultdict(list)
        self._batches: dict[tuple[str, str], list[pa.Table]] = defaultdict(list)

    def add(self, format_name: str, kind: str, row: Row) -> None:
        """Add a row of the current record. It can still be changed until `keep_record`."""
        row[SOURCE_LINE] = self._report.line
        self._of_record.append(((format_name, kind), row))

    def keep_record(self) -> None:
        """Keep the rows of the current record."""
        for key, row in self._of_record:
            waiting = self._waiting[key]
            waiting.append(row)
            if len(waiting) >= _BATCH_ROWS:
                self._convert(key)
        self._of_record.clear()

    def keep_columns(self, format_name: str, kind: str, columns: Mapping[str, Column]) -> None:
        """Keep many rows, which are given as columns of one length."""
        key = (format_name, kind)
        if key in self._waiting:
            self._convert(key)
        self._batches[key].append(_to_table(columns))

    def drop_record(self, keeping: int = 0) -> None:
        """Forget the rows of the current record, but for the first few that it is `keeping`."""
        del self._of_record[keeping:]

    @property
    def rows_of_record(self) -> int:
        """The number of rows that the current record has added so far."""
        return len(self._of_record)

    def tables(self) -> dict[tuple[str, str], pa.Table]:
        """Return the rows kept so far, by format and kind. A column with no values is left out."""
        for key in list(self._waiting):
            self._convert(key)
        tables = {}
        for key, batches in self._batches.items():
            rows = pa.concat_tables(batches, promote_options="default")
            tables[key] = rows.select(sorted(rows.column_names)).unify_dictionaries()
        return tables

    def set_column(self, key: tuple[str, str], name: str, values: pa.ChunkedArray) -> None:
        """Replace a column in one of the `tables`."""
        table = self.tables()[key]
        self._batches[key] = [table.drop_columns(name).append_column(name, values)]

    def store_text(self, value: object) -> int | None:
        """Store a text and return its address, or None for an empty one. A list or object becomes JSON."""
        text = self.to_text(value)
        return self.texts.add(text.encode()) if text else None

    def store_texts(self, texts: Sequence[str]) -> Sequence[int | None]:
        """Do as `store_text` for each of many results of `to_text`."""
        given = list(map(str.encode, filter(None, texts)))
        first = self.texts.extend(given)
        addresses = list(range(first, first + len(given)))
        return addresses if len(given) == len(texts) else spread(addresses, texts)

    def store_recurring_texts(self, texts: Sequence[str]) -> list[int | None]:
        """Do as `store_texts`, but keep only one copy of a text that every model shares, such as a prompt."""
        if self._recurring_characters > _RECURRING_CHARACTERS:
            self._recurring, self._recurring_characters = {}, 0
        known = self._recurring
        if new := list(filterfalse(known.__contains__, dict.fromkeys(texts))):
            known.update(zip(new, self.store_texts(new), strict=True))
            self._recurring_characters += sum(map(len, new))
        return list(map(known.__getitem__, texts))

    def store_responses(self, texts: Sequence[str], *, even_if_empty: bool = False) -> dict[str, Column]:
        """Store many results of `to_text`, and return the columns with their addresses and digests."""
        encoded = list(map(str.encode, texts))
        first = self.texts.extend(encoded)
        digests = [
            text_digest(without_thoughts(text).encode() if has_thought_tag(text) else whole)
            for text, whole in zip(texts, encoded, strict=True)
        ]
        addresses: Column = list(range(first, first + len(texts)))
        if not (even_if_empty or all(texts)):
            addresses = [address if text else None for address, text in zip(addresses, texts, strict=True)]
        return {RESPONSE_ADDRESS: addresses, RESPONSE_DIGEST: digests}

    def store_response(self, value: object, *, even_if_empty: bool = False) -> Row:
        """Store a response, and return the columns with its address and its digest."""
        text = self.to_text(value)
        if not (text or even_if_empty):
            return {}
        return {name: column[0] for name, column in self.store_responses([text], even_if_empty=True).items()}

    def to_text(self, value: object) -> str:
        """Return a value as text that UTF-8 can hold. That of a missing value is empty."""
        if not isinstance(value, str):
            if cells.is_missing(value):
                return ""
            if isinstance(value, list | dict):
                value = as_text(value)
            else:
                value = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
        if (text := replace_surrogates(value)) != value:
            self._report.note(INFO, "Half of a character (a lone surrogate) in a text was replaced by “?”.")
        return text

    def _convert(self, key: tuple[str, str]) -> None:
        self._batches[key].append(_to_table(as_columns(self._waiting.pop(key))))


def as_columns(rows: Sequence[Row]) -> dict[str, list[Any]]:
    """Return the values under each name, with None for a row that lacks it."""
    return {name: list(map(dict.get, rows, repeat(name))) for name in set().union(*rows)}


def _to_table(columns: Mapping[str, Column]) -> pa.Table:
    arrays = {}
    for name, values in columns.items():
        if any(value is not None for value in values):
            # Timestamps stay text until the whole file is there to tell days from months.
            kind = Kind.NAME if name == "timestamp" else schema.kind_of(name)
            arrays[name] = pa.array(values, _ARROW_TYPES[kind])
    return pa.table(arrays)
