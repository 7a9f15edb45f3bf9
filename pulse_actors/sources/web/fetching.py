"""One fetch of an endpoint: what kind of answer came, its digest, and its text if that is wanted."""

from __future__ import annotations

import contextlib
import re
import threading
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pulse_actors.content import pages
from pulse_actors.content.child import Child, Unreadable
from pulse_actors.content.pages import PageReading, View
from pulse_actors.errors import SecretError
from pulse_actors.secrets import Secrets
from pulse_actors.sources import download
from pulse_actors.sources.download import conditions_from
from pulse_actors.sources.web.prior import Endpoint
from pulse_actors.sources.web.state import UP, PageState
from pulse_actors.store.snapshots import Snapshot

if TYPE_CHECKING:
    from pulse_actors.transport.http import Response

MAX_BODY = 5_000_000

_CHILDREN = threading.BoundedSemaphore(6)
"""Many pages can arrive together, and each child takes memory."""


@dataclass(frozen=True)
class Page:
    digest: str
    size: int = 0
    conditions: dict[str, Any] = field(default_factory=dict)
    body: str = ""
    """The digest of the whole answer."""
    form: str = ""
    """`html`, `empty` or `other`. A server that says the page is unchanged doesn't tell."""
    former_digest: str | None = None
    """What release 1.0 would have made of it, if that release stored the state."""
    reading: PageReading | None = None
    unread: str | None = None
    """Why there is no reading, although one was wanted."""
    unordered: str = ""
    """Its digest without regard to the order of any list."""


@dataclass(frozen=True)
class Failure:
    """No version of the page came."""

    detail: str
    status: int | None = None
    is_absent: bool = False
    """The page is not there, or the service is down."""
    retry_after: float = 0
    is_blank: bool = False
    """The page is there, but without content or without the watched part."""


def fetch(
    endpoint: Endpoint,
    state: PageState | None,
    snapshot: Snapshot | None,
    reads: bool,
    secrets: Secrets,
    now: float,
    abort: threading.Event,
) -> Page | Failure:
    """`snapshot` is of the state that was last reported."""
    # A state that is being held back is fetched in full, since its text is needed once it has lasted.
    is_settled = state and state.body is not None and state.current == state.reported and (snapshot or not reads)
    standing = state if is_settled and not endpoint.status else None
    conditions = standing.conditions if standing else {}
    try:
        answer = _get(endpoint, conditions, secrets, now, abort)
    except SecretError as error:
        return Failure(secrets.hide(str(error)))
    except download.FetchError as error:
        if endpoint.status:
            return Failure(secrets.hide(error.cause), error.status, is_absent=not abort.is_set())
        return Failure(secrets.hide(error.cause), error.status, error.status in (404, 410), error.after)
    if endpoint.status:
        return Page(UP)
    if answer.is_unchanged and standing:
        return Page(standing.current, standing.size, standing.conditions, standing.body or "")
    if answer.status not in (200, 203):
        return Failure(answer.summary, answer.status, retry_after=answer.retry_after, is_blank=answer.status == 204)
    if standing and standing.body == pages.digest(answer.body):
        return Page(standing.current, standing.size, conditions_from(answer), standing.body or "")
    try:
        with _CHILDREN, Child(abort) as child:
            return _examined(child, endpoint, answer, state, snapshot, reads)
    except Unreadable as error:
        return Failure(str(error), is_blank=str(error).endswith(pages.NO_MATCH))


def _get(
    endpoint: Endpoint, conditions: dict[str, str], secrets: Secrets, now: float, abort: threading.Event
) -> Response:
    """A token that a program supplies may expire before its time, so after a refusal it is tried with a new one."""
    written = {"url": endpoint.url, "headers": endpoint.headers}

    def attempt() -> Response:
        filled, max_bytes = secrets.expand(written, now, abort), 0 if endpoint.status else MAX_BODY
        return download.get(filled["url"], filled["headers"], conditions, endpoint.timeout, abort, max_bytes)

    try:
        return attempt()
    except download.FetchError as error:
        if error.status not in (401, 403) or error.after or not secrets.supplied_in(written):
            raise
    secrets.refused(written)
    return attempt()


def _examined(
    child: Child, endpoint: Endpoint, answer: Response, state: PageState | None, snapshot: Snapshot | None, reads: bool
) -> Page:
    view = View(select=endpoint.select, json_pointer=endpoint.json_pointer, strip=endpoint.strip)
    media_type = answer.headers.get("content-type", "").partition(";")[0].strip().lower()
    page, timeout = (answer.body, media_type, answer.charset, view), endpoint.timeout
    digest = former = body = pages.digest(answer.body)
    size = len(answer.body)
    if endpoint.is_narrowed or re.match(rb"(\xef\xbb\xbf)?\s*[\[{]", answer.body):
        digest, size = child.call(pages.compare, *page, timeout=timeout)
    unordered = ""
    if endpoint.is_narrowed or re.match(rb"(\xef\xbb\xbf)?\s*[\[{<]", answer.body):
        with contextlib.suppress(Unreadable):  # A new order then counts as a change.
            unordered = child.call(pages.digest_in_any_order, *page, timeout=timeout)
    is_old_state = state is not None and state.body is None
    if is_old_state and endpoint.is_narrowed:
        try:
            former = child.call(pages.compare_as_first_release, answer.text, view, timeout=timeout)
        except Unreadable:
            former = digest
    reading = unread = None
    if reads and not (state and snapshot and digest == state.reported):
        try:
            reading = child.call(pages.read_page, *page, *(snapshot or Snapshot(None)), timeout=timeout)
        except Unreadable as error:
            unread = str(error)
    form = "empty" if not answer.body.strip() else "html" if "html" in media_type else "other"
    former_digest = former if is_old_state else None
    return Page(digest, size, conditions_from(answer), body, form, former_digest, reading, unread, unordered)
