"""The one place that knows the formats. A new format is a module with `accepts` and `read`, listed here."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from . import arena, mt_bench, mt_bench_join, mt_eval, mt_eval_join, table
from .frames import Kinds
from .json_records import Record
from .notices import Report
from .sink import Sink


@dataclass(frozen=True)
class Format:
    accepts: Callable[[Record], bool]
    read: Callable[[Record, Sink], None]
    # A format that spans files writes rows of its own kinds, and `join` makes turns and votes of them.
    kinds: tuple[str, ...] = field(default=())
    join: Callable[[Kinds, Report], Kinds] | None = None


FORMATS = (
    Format(arena.accepts, arena.read),
    Format(table.accepts, table.read),
    Format(mt_bench.accepts, mt_bench.read, mt_bench.KINDS, mt_bench_join.join),
    Format(mt_eval.accepts, mt_eval.read, mt_eval.KINDS, mt_eval_join.join),
)

EXPECTED = (
    "Turnlens reads MT-Bench judgments (model_judgment/), MT-Eval outputs (inference_outputs/ and "
    f"evaluation_outputs/), votes ({', '.join(table.VOTE_REQUIRED)}) and tables of graded turns "
    f"({', '.join(table.REQUIRED)})."
)


def pick(record: Record) -> Format | None:
    return next((candidate for candidate in FORMATS if candidate.accepts(record)), None)
