import shutil

import pytest

from tests.web.dashboard import Dashboard

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture
def dashboard(home):
    """Call it to start `pulse-actors web` on `home`. It must have printed no traceback by the end of the test."""
    started = []

    def start():
        started.append(Dashboard(home))
        return started[-1].connect()

    yield start
    for each in started:
        each.close()
    assert not any("Traceback" in each.log for each in started), [each.log for each in started]


@pytest.fixture
def web(dashboard):
    return dashboard()


@pytest.fixture(scope="module")
def browser():
    """Playwright runs an event loop on this thread, so it must not outlive the module."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (path := next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)):
        pytest.skip("there is no Chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def page(browser, web):
    """The overview, opened by its link. No script may fail, and nothing may break the security policy."""
    faults = []
    with browser.new_context(viewport={"width": 1280, "height": 900}) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.goto(web.link)
        yield page
    assert not faults
