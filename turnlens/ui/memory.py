"""Set up the server's process, so that clearing up after each click is quick and gives memory back."""

from __future__ import annotations

import ctypes
import gc
import importlib
import pkgutil
import platform
import threading
import time
from collections.abc import Mapping
from contextlib import suppress

import pyarrow as pa

import turnlens.ui

_M_ARENA_MAX = -8  # The number of this setting in glibc's malloc.h.
_OLDEST_GENERATION = 2
_COLLECTION_DELAY = 1.0  # Seconds.
_has_garbage = threading.Event()


def prepare() -> None:
    """Set up the process. Call this once, at launch."""
    if platform.libc_ver()[0] == "glibc":
        _give_back_freed_memory()
    _exempt_modules_from_collection()
    threading.Thread(target=_collect_when_asked, daemon=True).start()


def collect_soon() -> None:
    """Have the garbage of this run collected once its page has been sent.

    Streamlit would collect at once, and the end of the page would wait in its queue meanwhile.
    """
    _has_garbage.set()


def _collect_when_asked() -> None:
    while _has_garbage.wait():
        time.sleep(_COLLECTION_DELAY)
        _has_garbage.clear()
        gc.collect()


def _give_back_freed_memory() -> None:
    """Allocate from one heap, and return its free pages to the system after each run.

    Streamlit runs every click in a new thread. With a heap for each thread, in the C library and again in
    Arrow, what one click frees is seldom used by the next, and the process grows though its data does not.
    """
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_ARENA_MAX, 1)
    pa.set_memory_pool(pa.system_memory_pool())

    def trim(phase: str, collection: Mapping[str, int]) -> None:
        if phase == "stop" and collection["generation"] == _OLDEST_GENERATION:
            libc.malloc_trim(0)

    gc.callbacks.append(trim)


def _exempt_modules_from_collection() -> None:
    """Import all that the pages use, and exempt it from garbage collection.

    Going through the libraries' own objects after every run would take longer than most runs do.
    """
    for module in pkgutil.walk_packages(turnlens.ui.__path__, "turnlens.ui."):
        if module.name != "turnlens.ui.navigation":  # That is a script, which draws.
            importlib.import_module(module.name)
    with suppress(ImportError):  # Streamlit imports this for the first message box, which takes it a while.
        importlib.import_module("streamlit.emojis")
    gc.freeze()
