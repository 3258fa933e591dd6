"""Have the browser load the controls of the other pages, while a visitor reads their first page.

Streamlit fetches the code of a table or a select box only when a page first draws one, and that page waits.
"""

from __future__ import annotations

from functools import cache
from pathlib import Path

import streamlit as st

from turnlens.ui import scripts

MODULES = ("BidiComponent", "DataFrame", "Selectbox", "ButtonGroup", "Button", "Pagination", "TextInput")


def start() -> None:
    """Load `MODULES` once for each tab. If a later Streamlit renames one, it is loaded when first drawn."""
    scripts.run("preload", _module_files())


@cache
def _module_files() -> list[str]:
    """Return the files of `MODULES`, whose names go on with a hash that changes with each release."""
    folder = Path(st.__file__).parent / "static" / "static" / "js"
    return [path.name for module in MODULES for path in folder.glob(f"{module}.*.js")]
