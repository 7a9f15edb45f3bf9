"""`type = "feed"`: reports the items of a feed or of a JSON API as they appear, change and go."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import Field, model_validator

from pulse_actors.errors import SourceError
from pulse_actors.limits import DAY
from pulse_actors.messages import Traits
from pulse_actors.options import Count, Name, Period, Pointer
from pulse_actors.sources import download
from pulse_actors.sources.feed import paging, turns
from pulse_actors.sources.feed.formats import read_feed, read_json
from pulse_actors.sources.feed.last_look import LastLook
from pulse_actors.sources.lines import digest
from pulse_actors.sources.lists.base import Extent, ListSource
from pulse_actors.sources.lists.items import MAX_ITEMS, Item, item_from, list_in
from pulse_actors.sources.lists.recognition import Age, Recognised, recognise_in_feed, recognise_in_json
from pulse_actors.store.seen import Lifetime
from pulse_actors.text import count
from pulse_actors.transport.http import Response, is_same_origin


@dataclass
class _Pages:
    """What has been read of a JSON list."""

    values: list[Any] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)
    count: int = 0
    extent: Extent = Extent.ALL


class FeedSource(ListSource):
    class Options(ListSource.Options):
        url: download.Url = Field(repr=False)
        headers: dict[str, str] = Field(default_factory=dict, repr=False)
        timeout: Period = 30
        next: Pointer | None = None
        cursor: Name | None = None
        max_pages: Count = 20
        interval: Period = 900
        backfill: bool = False

        @model_validator(mode="after")
        def _has_a_list(self) -> Self:
            given = [*self.list_keys, *(["next"] if self.next else [])]
            if self.items is None and given:
                raise ValueError(f'{given[0]} is for a JSON API, so set items too; items = "" is the whole answer')
            if self.cursor and not self.next:
                raise ValueError("cursor names a query parameter, so set next to a pointer to its value")
            return self

    traits = Traits(
        noun="feed item",
        question="There is a {change}. Is it worth acting on or passing on?",
        read_only=True,
        scope=("url", "items", "id", "title", "text", "link"),
    )

    options: Options

    _paused_until = -math.inf

    def poll(self) -> None:
        if self.clock.monotonic() >= self._paused_until:
            self._look()
        self.warn((self.checkpoint or {}).get("warning", ""))

    def _look(self) -> None:
        options, checkpoint = self.options, self._upgraded_checkpoint()
        last = LastLook.from_checkpoint(checkpoint)
        any_page_may_change = bool(options.version or options.complete or last.grows_at_its_end)
        is_time_for_all = last.is_time_to_read_all(self.clock.now())
        is_due = is_time_for_all or (any_page_may_change and last.is_paged) or checkpoint.get("view") != self.view
        with turns.fetching.take():
            answer = self._get(options.url, {} if is_due else last.conditions)
            if answer.is_unchanged:
                return
            body = hashlib.sha256(answer.body).hexdigest()[:32]
            look = replace(last, conditions=download.conditions_from(answer), body=body)
            has_gained_a_page = answer.next_page and not last.is_paged and options.items is not None
            if body == last.body and not (is_due or has_gained_a_page):
                if look != last:
                    self.emit(checkpoint=checkpoint | asdict(look))
            elif options.items is None:
                self._report_feed(answer, last, look)
            else:
                self._report_list(self._read_pages(answer, reads_all=is_due or any_page_may_change), last, look)

    def _upgraded_checkpoint(self) -> dict[str, Any]:
        """Release 1.1 kept the keys of the known items in it, as one string."""
        checkpoint: dict[str, Any] = self.checkpoint or {}
        if packed := checkpoint.pop("known", None):
            width = len(digest(""))
            keys = [packed[start : start + width] for start in range(0, len(packed), width)]
            self.emit(checkpoint=checkpoint, remember=keys, lifetime=Lifetime.HISTORY)
        return checkpoint

    def _get(self, url: str, conditions: Mapping[str, str]) -> Response:
        options = self.options
        headers: Mapping[str, str] = {}
        if is_same_origin(options.url, url):
            url, headers = paging.with_login_of(options.url, url), options.headers
        answer = download.get(url, headers, conditions, options.timeout, self.stopping)
        pause = min(max(answer.poll_interval, answer.retry_after), DAY)
        if pause > options.interval:
            self._paused_until = self.clock.monotonic() + pause
            self.call_later(pause + 0.001, self.poll_soon)
        if answer.status == 200 and not answer.body.strip():
            raise SourceError(f"{urlsplit(url).hostname} sent an empty answer")
        return answer

    def _report_feed(self, answer: Response, last: LastLook, look: LastLook) -> None:
        items = []
        if answer.body:
            with turns.parsing.take():
                items = read_feed(answer.body, answer.headers.get("content-type", ""), _base(answer), self.set_aside)
        recognised = recognise_in_feed(items, self.remembers, knows_dates=last.has_dated_keys)
        look = replace(look, has_dated_keys=last.has_dated_keys or bool(items), read_all_at=self.clock.now())
        self.report(recognised, Extent.ALL, asdict(look))

    def _report_list(self, pages: _Pages, last: LastLook, look: LastLook) -> None:
        options, is_cut = self.options, pages.extent is Extent.ALL_ALLOWED
        recognised = recognise_in_json(pages.items, self.remembers)
        if options.complete and pages.count > 1 and not is_cut and self.lacks_an_item(recognised):
            # An item may have slipped to an earlier page while they were read. It has gone only if it is missed twice.
            again = self._read_pages(self._get(options.url, {}), reads_all=True)
            recognised = recognise_in_json([*again.items, *pages.items], self.remembers)
        was_cut = pages.count > 1 if last.is_cut is None else last.is_cut
        if last.exists and was_cut:
            recognised = _with_old_tail(recognised)

        trouble = self.pointer_trouble(pages.values)
        limit = f"it has more than the {count(pages.count, 'page')} that are read"
        if is_cut and options.complete:
            trouble["warning"] = f"{limit}, so no item counts as gone; narrow the url, or raise max_pages"
        elif is_cut and last.exists and all(each.age is Age.NEW for each in recognised):
            self.set_aside("its further pages", f"{limit}, and all their items were new; raise max_pages")

        look = replace(look, is_paged=pages.count > 1 or pages.extent is Extent.PART)
        if pages.extent is not Extent.PART:
            grows_at_its_end = paging.grows_at_its_end(pages.items)
            look = replace(look, is_cut=is_cut, grows_at_its_end=grows_at_its_end, read_all_at=self.clock.now())
        self.report(recognised, pages.extent, asdict(look) | trouble)

    def _read_pages(self, answer: Response, *, reads_all: bool) -> _Pages:
        """Unless it `reads_all`, it stops after a page that has nothing new."""
        options, pages, visited = self.options, _Pages(), set()
        while True:
            document = read_json(answer.body) if answer.body else None
            values = list_in(document, options) if answer.body else []
            items = [item_from(value, options, _base(answer)) for value in values]
            pages.values += values
            pages.items += items
            pages.count += 1
            url = paging.next_url(answer, document, options.next, options.cursor)
            if not url or url in visited:
                return pages
            if pages.count >= options.max_pages or len(pages.items) >= MAX_ITEMS:
                pages.extent = Extent.ALL_ALLOWED
                return pages
            if not (reads_all or any(each.age is Age.NEW for each in recognise_in_json(items, self.remembers))):
                pages.extent = Extent.PART
                return pages
            visited.add(url)
            answer = self._get(url, {})


def _base(answer: Response) -> str:
    """What relative links start from. They must inherit neither a password nor a query."""
    url = urlsplit(answer.url)
    return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"


def _with_old_tail(recognised: list[Recognised]) -> list[Recognised]:
    """For a list that was not read to its end: the items behind the last known one have only moved up into view."""
    last_known = max((n for n, each in enumerate(recognised) if each.age is Age.KNOWN), default=len(recognised))
    return [each._replace(age=Age.OLD) if n > last_known else each for n, each in enumerate(recognised)]
