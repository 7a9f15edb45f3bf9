"""The routes."""

import threading
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from pulse_actors.client import PulseClient
from pulse_actors.errors import InputError, PulseError
from pulse_actors.text import printable
from pulse_actors.web import changes, learning, metrics, overview, system, trial, wakes
from pulse_actors.web.actions import ACTIONS
from pulse_actors.web.frame import frame
from pulse_actors.web.locations import parameters_of
from pulse_actors.web.rendering import page, problem_page
from pulse_actors.web.visit import Visit

View = Callable[[Visit], Mapping[str, Any]]


class Dashboard:
    def __init__(self, client: PulseClient) -> None:
        self._client = client
        self._turn = threading.Lock()
        views: dict[str, tuple[str, View]] = {
            "/": ("overview", overview.view),
            "/wakes": ("wakes", wakes.listing),
            "/wakes/{id}": ("wake", wakes.one),
            "/changes": ("changes", changes.listing),
            "/search": ("search", changes.Search().view),
            "/why": ("why", changes.why),
            "/waiting": ("waiting", system.waiting),
            "/learning": ("learning", learning.Learning().view),
            "/try": ("trial", trial.Trial().view),
            "/pulses": ("pulses", system.pulses),
            "/topology": ("health", system.health),
        }
        self.app = Starlette(
            routes=[
                *(self._route("GET", path, partial(_show, *view)) for path, view in views.items()),
                *(self._route("POST", path, partial(_act, action)) for path, action in ACTIONS.items()),
                self._route("GET", "/metrics", _metrics),
                Mount("/static", StaticFiles(packages=[("pulse_actors.web", "static")])),
            ],
            exception_handlers={404: _not_found},
        )

    def _route(self, method: str, path: str, answer: Callable[[Request, Visit], Response]) -> Route:
        def endpoint(request: Request) -> Response:
            try:
                # The store is opened afresh each time, so a file that was mended, reset or moved away is noticed.
                with self._turn, self._client as client:
                    parameters = parameters_of(request.scope["query_string"]) | request.path_params
                    return answer(request, Visit(client, parameters))
            except InputError as error:
                return problem_page(400, "That didn't work", str(error))
            except PulseError as error:
                return problem_page(503, "Pulse can't use its files", str(error))

        return Route(path, endpoint, methods=[method])


def _show(template: str, view: View, request: Request, visit: Visit) -> Response:
    values = view(visit)
    return page(template, here=request.url.path, **frame(visit), **values)


def _act(action: Callable[[Visit], str], request: Request, visit: Visit) -> Response:
    """The page's script asks what was done. A plain form goes back to its page."""
    done = action(visit)
    if request.headers.get("accept") == "text/plain":
        return PlainTextResponse(printable(done, 2000))
    back = request.headers.get("referer", "")
    return RedirectResponse(back if back.startswith(str(request.base_url)) else "/", 303)


def _metrics(_: Request, visit: Visit) -> Response:
    return Response(metrics.exposition(visit), media_type=CONTENT_TYPE_LATEST)


def _not_found(_: Request, _error: Exception) -> Response:
    return problem_page(404, "There is no such page", "The address may be mistyped.")
