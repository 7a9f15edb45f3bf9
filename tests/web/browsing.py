"""A server and a browser tab that the tests share, since starting either takes seconds."""

import socket
import threading

import uvicorn

from pulse_actors.plan.model import stamp
from pulse_actors.web.app import Dashboard
from pulse_actors.web.guard import Guard
from tests.support import until

TOKEN = "t" * 32


def follow_edit(run):
    """Wait until the running topology follows the config's files as they are now."""
    until(lambda: run.registry.config.stamps == {path: stamp(path) for path in run.registry.config.stamps})
    run.after(1)


class Server:
    """Serves the guarded dashboard of one client after another, on a thread of this process."""

    def __enter__(self):
        self._listener = socket.create_server(("127.0.0.1", 0))
        config = uvicorn.Config(self._answer, interface="asgi3", ws="none", lifespan="off", log_config=None)
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=([self._listener],))
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._server.should_exit = True
        self._thread.join()
        self._listener.close()

    def show(self, client):
        """Returns the link that signs a browser in."""
        self._app = Guard(Dashboard(client).app, TOKEN)
        return f"http://127.0.0.1:{self._listener.getsockname()[1]}/?token={TOKEN}"

    def wait_until_idle(self):
        until(lambda: not self._server.server_state.tasks)

    async def _answer(self, scope, receive, send):
        async def cacheable(message):
            """Fetching the scripts and styles again for every page would take most of the tests' time."""
            if message.get("status") == 200:
                others = [header for header in message["headers"] if header[0] != b"cache-control"]
                message["headers"] = [*others, (b"cache-control", b"max-age=3600")]
            await send(message)

        await self._app(scope, receive, cacheable if scope["path"].startswith("/static/") else send)


class Tab:
    """A Playwright page with a few more verbs. It answers yes to every question, and keeps them in `asked`."""

    def __init__(self, page):
        self._page, self.faults, self.asked = page, [], []
        page.on("pageerror", self.faults.append)
        page.on("console", lambda line: "Security Policy" in line.text and self.faults.append(line.text))
        page.on("response", lambda response: response.status == 500 and self.faults.append(response.url))
        page.on("dialog", lambda dialog: self.asked.append(dialog.message) or dialog.accept())

    def __getattr__(self, name):
        return getattr(self._page, name)

    def begin(self, link):
        self.faults.clear()
        self.asked.clear()
        self.base = link.partition("/?")[0]
        self.set_viewport_size({"width": 1280, "height": 900})
        self.mouse.move(0, 0)
        self.goto(link)

    def open(self, path):
        self.goto(self.base + path)
        self.wait_for_selector("[aria-busy]", state="detached")

    def refresh(self):
        """Make the page bring itself up to date now, as it does when its tab is shown again."""
        self.evaluate("document.dispatchEvent(new Event('visibilitychange'))")

    def search(self, text):
        self.get_by_role("search").get_by_role("searchbox").fill(text)
        with self.expect_navigation():
            self.keyboard.press("Enter")
        self.wait_for_selector("[aria-busy]", state="detached")

    def card(self, text):
        return self.locator("article", has_text=text)

    def button(self, name, within=None, **state):
        return (within or self._page).get_by_role("button", name=name, exact=True, **state)
