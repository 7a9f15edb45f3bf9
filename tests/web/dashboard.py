"""The real `pulse-actors web`, and a client that has its token."""

import httpx
from prometheus_client.parser import text_string_to_metric_families
from selectolax.lexbor import LexborHTMLParser

from tests.support import Daemon, until

PAGES = ["/", "/?period=week", "/wakes", "/changes", "/search?q=a", "/learning", "/pulses", "/topology"]
PAGES += ["/waiting", "/try"]


class Reader:
    """Reads pages through `self.http`."""

    def html(self, path, status=200):
        """The page, once whatever it waits for in the background is on it."""

        def finished():
            response = self.http.get(path)
            assert response.status_code == status, response.text
            return "aria-busy" not in response.text and response.text

        return LexborHTMLParser(until(finished))

    def text(self, path, selector="main", status=200):
        return " ".join(" ".join(node.text() for node in self.html(path, status).css(selector)).split())

    def metrics(self):
        """Values by name, or by name and the value of the one label."""
        families = text_string_to_metric_families(self.http.get("/metrics").raise_for_status().text)
        return {" ".join([s.name, *s.labels.values()]): s.value for family in families for s in family.samples}


class Dashboard(Daemon, Reader):
    def __init__(self, home):
        super().__init__(home, "web", "--port", "0")
        self.http = httpx.Client(trust_env=False, timeout=30)

    def connect(self):
        until(lambda: self.output.endswith("\n") or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        self.link = self.output.strip()
        self.base, _, self.token = self.link.partition("/?token=")
        self.port = self.base.rpartition(":")[2]
        self.http.base_url = self.base
        self.http.headers["authorization"] = f"Bearer {self.token}"
        return self

    def close(self):
        self.http.close()
        self.kill()
