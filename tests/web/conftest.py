import shutil

import pytest

from pulse_actors import PulseClient
from pulse_actors.content.encoder import encoder_for
from tests.web.browsing import Server, Tab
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


@pytest.fixture(scope="package")
def browser():
    """Playwright runs an event loop on this thread, so it must not outlive these tests."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (path := next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)):
        pytest.skip("there is no Chromium on PATH")
    playwright.expect.set_options(timeout=20_000)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture(scope="package")
def server():
    with Server() as server:
        yield server


@pytest.fixture(scope="package")
def tab(browser):
    return Tab(browser.new_page())


@pytest.fixture
def client(home):
    with PulseClient.from_toml(home.config) as client:
        yield client


@pytest.fixture
def page(home, server, tab):
    """The one browser tab, signed in to a dashboard over `home`. No script may fail or break its policy."""
    with PulseClient.from_toml(home.config) as client:
        tab.begin(server.show(client))
        yield tab
        tab.goto("about:blank")
        server.wait_until_idle()
    assert not tab.faults


@pytest.fixture
def encoder(tmp_path_factory, monkeypatch):
    """The name of the real sentence model, whose download the other tests of it share."""
    pytest.importorskip("onnxruntime", reason="the encoder extra has no wheel for this machine")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path_factory.getbasetemp() / "hub"))
    name = "Xenova/all-MiniLM-L6-v2"
    assert encoder_for(name).check() is None
    yield name
    encoder_for(name).abort()
    encoder_for.cache_clear()
