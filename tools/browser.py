"""Drive the real app in Chromium. The browser tests, the benchmarks and the screenshots share this."""

from __future__ import annotations

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Browser, Page, sync_playwright

_APP = Path(__file__).absolute().parent.parent / "app.py"
_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
# The script has run, no element is left over from the last run, and every chart and component is drawn.
SETTLED = """() => document.querySelector('[data-testid=stApp]')?.dataset.testScriptState === 'notRunning'
    && document.querySelector('[data-testid=stMain] :is(h1, [data-testid=stAlert])')
    && !document.querySelector('[data-stale=true], [data-testid=stSkeleton]')
    && [...document.querySelectorAll('[data-testid=stVegaLiteChart], [data-testid=stPlotlyChart]')]
        .every(chart => chart.querySelector('svg.marks, canvas.marks, svg.main-svg'))
    && [...document.querySelectorAll('[data-testid=stBidiComponentRegular]')]
        .every(component => component.textContent)"""


@dataclass(frozen=True)
class App:
    """A running server."""

    url: str
    pid: int


def chromium_path() -> str | None:
    """Return the path of `CHROMIUM` or of an installed browser, or None to use Playwright's own."""
    names = (os.environ.get("CHROMIUM"), "chromium", "chromium-browser", "google-chrome")
    return next((path for name in names if name and (path := shutil.which(name))), None)


@contextmanager
def chromium(*flags: str) -> Iterator[Browser]:
    """Launch headless Chromium with its background networking off, and with any further `flags`."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path(), args=[*_QUIET, *flags])


def serve(
    *words: object, python: str = sys.executable, checkout: Path | None = None, wait: float = 120
) -> AbstractContextManager[App]:
    """Run `turnlens WORDS`. With a `checkout`, its source runs in place of the installed Turnlens."""
    return run_server(
        lambda port: [python, "-m", "turnlens", *map(str, words), "--port", str(port), "--no-browser"],
        os.environ | {"PYTHONPATH": str(checkout.absolute())} if checkout else None,
        wait,
    )


def launch(*words: object) -> AbstractContextManager[App]:
    """Run `streamlit run app.py -- WORDS`, which starts sooner than `serve` as it checks nothing."""
    command = [sys.executable, "-m", "streamlit", "run", str(_APP), "--server.headless=true"]
    return run_server(lambda port: [*command, f"--server.port={port}", "--", *map(str, words)])


@contextmanager
def run_server(
    command_for: Callable[[int], list[str]], environment: Mapping[str, str] | None = None, wait: float = 120
) -> Iterator[App]:
    """Run a Streamlit server from an empty folder. `command_for` is given a free port."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url, command = f"http://127.0.0.1:{port}", command_for(port)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with tempfile.TemporaryDirectory() as folder:
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.DEVNULL)
        try:
            deadline = time.monotonic() + wait
            while True:
                try:
                    direct.open(f"{url}/_stcore/health", timeout=5).close()
                    break
                except OSError:
                    if process.poll() is not None or time.monotonic() > deadline:
                        raise RuntimeError(f"The app did not start: {command}") from None
                    time.sleep(0.1)
            yield App(url, process.pid)
        finally:
            process.kill()
            process.wait()


def settle(page: Page, timeout: float = 60) -> None:
    """Wait up to `timeout` seconds until the script has run and every chart is drawn."""
    page.wait_for_function(SETTLED, timeout=timeout * 1000)


def visit(page: Page, url: str) -> None:
    """Open `url`, and wait until the page is drawn."""
    page.goto(url)
    settle(page)


def choose(page: Page, label: str | re.Pattern[str], option: str) -> None:
    """Pick from a select box or a multiselect."""
    box = page.get_by_role("combobox", name=label).first
    # A list closes when the page scrolls, and the browser reports a scroll only with its next frame.
    box.scroll_into_view_if_needed()
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    box.click()
    box.fill(option)
    page.get_by_role("option", name=option, exact=True).click()
