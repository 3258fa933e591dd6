import pytest
from playwright.sync_api import expect

from tools import browser as driving

expect.set_options(timeout=60_000)


@pytest.fixture(scope="package")
def browser(require):
    require(driving.chromium_path(), "Chromium on PATH, or named by CHROMIUM")
    with driving.chromium() as launched:
        yield launched


@pytest.fixture
def new_page(browser):
    """Each page is a visitor of its own."""
    contexts = []

    def make(width=1440, **settings):
        contexts.append(browser.new_context(viewport={"width": width, "height": 900}, **settings))
        return contexts[-1].new_page()

    yield make
    for context in contexts:
        context.close()


@pytest.fixture
def page(new_page):
    return new_page()


@pytest.fixture
def click_row():
    """Tables are drawn on a canvas, so a row is found by its place."""

    def click(page, key, row=0):
        table = page.locator(f".st-key-table-{key} [data-testid=stDataFrame]")
        table.locator("canvas").first.wait_for()
        table.hover()
        table.click(position={"x": 60, "y": 50 + 33 * row}, delay=50)

    return click
