"""JSON lists, from an API or a command: items that appear, change and go, on one page or many."""

import contextlib
import json
import time
from urllib.parse import parse_qs, urlsplit

import pytest

from pulse_actors.errors import ConfigError
from pulse_actors.testing import SourceTester
from tests.transport.server import serving


class Api:
    """A list that is served in pages, with GitHub's Link header."""

    def __init__(self, server, size=30):
        self.server, self.size, self.items, self.headers = server, size, [], {}
        self.before_page = lambda number: None
        server.routes["/list"] = self._answer

    def _answer(self, handler):
        number = int(parse_qs(urlsplit(handler.path).query).get("page", [1])[0])
        self.before_page(number)
        more = {"Link": f'<{self.server.url("/list")}?page={number + 1}>; rel="next"'}
        headers = self.headers | (more if len(self.items) > number * self.size else {})
        handler.answer(json.dumps(self.items[(number - 1) * self.size :][: self.size]), headers=headers)


@pytest.fixture
def api(server):
    return Api(server)


@pytest.fixture
def start():
    with contextlib.ExitStack() as stack:
        yield lambda kind, **options: stack.enter_context(SourceTester(kind, "list", **options))


@pytest.fixture
def feed(api, start):
    return lambda **options: start("feed", **{"url": api.server.url("/list"), "items": ""} | options)


@pytest.fixture(params=["feed", "command"])
def watch(request, api, feed, start, tmp_path):
    """Call it with a source's keys. That gives `look`, which lists its arguments and returns what a poll emits."""

    def watching(**options):
        path = tmp_path / "list.json"
        if request.param == "feed":
            tester = feed(**options)
        else:
            tester = start("command", command=["cat", str(path)], output="json", backfill=False, **options)

        def look(*items):
            api.items = list(items)
            path.write_text(json.dumps(items, indent=2))
            tester.clock.suspend("1s")
            look.events = tester.poll(quiet=True)
            return [(event.location, "quiet " * event.quiet + event.delta_type) for event in look.events]

        look.tester = tester
        return look

    return watching


def issues(numbers):
    return [{"id": number, "title": f"Issue {number}"} for number in numbers]


def titles(tester):
    return [event.title for event in tester.poll()]


def test_a_run_that_was_first_seen_in_progress_is_news_each_time_it_changes(watch):
    def run(conclusion):
        return {"id": 7, "title": "CI", "conclusion": conclusion, "jobs": [{"name": "lint"}, {"name": "test"}]}

    look = watch(version="/conclusion", features={"conclusion": "/conclusion", "jobs": "/jobs/*/name"})
    assert look(run(None)) == [("list/7", "quiet created")]
    for conclusion in ("failure", None, "failure"):
        look.tester.stop()
        assert look(run(conclusion)) == [("list/7", "modified")]
    assert look.events[0].features == {"conclusion": "failure", "jobs": ["lint", "test"]}
    assert (look(run("failure"), *issues([8])), look.tester.problem) == ([("list/8", "created")], None)


def test_an_item_that_left_a_partial_list_has_not_gone_and_is_news_only_if_it_returns_changed(watch):
    look = watch(version="/reason")
    look({"id": 1, "reason": "comment"})
    assert look() == look({"id": 1, "reason": "comment"}) == look() == []
    assert look({"id": 1, "reason": "mention"}) == [("list/1", "modified")]


def test_an_item_that_leaves_a_complete_list_has_gone_and_is_new_if_it_returns(watch):
    look = watch(complete=True)
    look(*issues([2, 1]))
    assert look(*issues([2])) == [("list/1", "quiet deleted")]
    assert look(*issues([2, 1])) == [("list/1", "created")]


def test_without_a_version_a_change_is_quiet_and_only_new_features_restart_the_time(watch):
    look = watch(features={"state": "/state"})
    look({"id": 1, "title": "API", "state": "up"})
    first = look.events[0].timestamp
    assert look({"id": 1, "title": "The API", "state": "up"}) == [("list/1", "quiet modified")]
    assert look.events[0].timestamp == first
    assert look({"id": 1, "title": "The API", "state": "down"}) == [("list/1", "quiet modified")]
    assert look.events[0].timestamp > first


def test_items_are_told_apart_by_link_without_an_id_and_by_id_with_one_link(watch):
    look, link = watch(version="/n"), "https://example.org/1"
    look({"link": link, "n": 1})
    assert look({"link": link, "n": 2}) == [(link, "modified")]
    assert len(dict(look({"id": 1, "link": f"{link}0", "n": 1}, {"id": 2, "link": f"{link}0", "n": 1}))) == 2


def test_a_pointer_that_has_never_matched_is_named_and_blocks_nothing(watch):
    look = watch(text="/body", features={"due": "/due/date"})
    look()
    assert look({"id": 1, "due": None}) == [("list/1", "created")]
    look({"id": 1, "due": None})
    assert look.tester.problem == "no item so far has matched the pointer text = '/body'; there are /id, /due"
    look({"id": 2, "body": "Text"})
    look({"id": 3})
    assert look.tester.problem is None


def test_an_edit_of_the_pointers_replays_nothing_and_loses_nothing(api, home, bench):
    def configure(keys):
        table = f'[sources.list]\ntype = "feed"\nurl = "{api.server.url("/list")}"\nitems = ""\n{keys}\n'
        home.configure(table + '[[modules]]\nmodule_id = "m"\nsources = ["list"]\n')

    for number, keys in enumerate(["", 'version = "/title"', 'version = "/id"\ncomplete = true']):
        api.items = issues(range(number, -1, -1))
        configure(keys)
        running = bench()
        running.settle()
        assert [event.title for event in running.events] == [f"Issue {number}"][:number]
        running.registry.close()


def test_the_follow_up_of_an_item_that_a_new_url_lacks_is_cancelled(server, home, bench):
    module = '[[modules]]\nmodule_id = "m"\nsources = ["list"]\nrules = [{ then = "wake", after = "1h" }]\n'
    for path, numbers in [("/all", [2, 1]), ("/mine", [2])]:
        url = server.page(path, json.dumps(issues(numbers)))
        home.configure(f'[sources.list]\ntype = "feed"\nurl = "{url}"\nitems = ""\ncomplete = true\n{module}')
        running = bench()
        wakes = running.after("2h" if path == "/mine" else 0)
        running.registry.close()
    assert [change.title for wake in wakes for change in wake.changes] == ["Issue 2"]


def test_odd_values_in_one_item_cost_nothing_else(server, feed):
    odd = b'{"id": 2, "title": "caf\xe9\n\\ud83d", "n": NaN, "m": 1e999, "o": ' + b"9" * 5000 + b"}"
    server.page("/list", b'[{"id": 3, "title": "c"}, ' + odd + b', {"id": 1, "title": "a"}]')
    tester = feed(backfill=True, features={"n": "/n", "m": "/m", "o": "/o"})
    assert [title[:3] for title in titles(tester)] == ["a", "caf", "c"]


def test_closing_issues_is_no_news_and_opening_many_is_all_news(api, feed):
    api.items, tester = issues(range(100, 0, -1)), feed()
    tester.poll()
    del api.items[:3]
    api.server.seen.clear()
    assert (titles(tester), len(api.server.seen)) == ([], 1)
    api.items[:0] = issues(range(140, 100, -1))
    assert titles(tester) == [f"Issue {number}" for number in range(101, 141)]


def test_what_is_added_on_the_last_page_is_found(api, feed):
    api.items, tester = issues(range(60)), feed()
    tester.poll()
    api.items += issues([60])
    assert titles(tester) == ["Issue 60"]
    api.items, tester = issues(f"x{number}" for number in range(70)), feed()
    tester.poll()
    api.items += issues(["last"])
    tester.clock.suspend("1h")
    assert titles(tester) == ["Issue last"]


def test_a_change_on_a_later_page_is_found(api, feed):
    api.items, tester = issues(range(70, 0, -1)), feed(version="/title")
    tester.poll()
    api.items[-1]["title"] = "Failed"
    assert titles(tester) == ["Failed"]


def test_past_max_pages_nothing_moves_into_view_as_news_and_nothing_counts_as_gone(api, feed):
    api.items, tester = issues(range(100, 0, -1)), feed(max_pages=2, complete=True)
    tester.poll()
    del api.items[:3]
    assert [(event.delta_type, event.quiet) for event in tester.poll(quiet=True)] == [("created", True)] * 3
    assert "more than the 2 pages that are read, so no item counts as gone" in tester.problem


def test_more_news_than_max_pages_holds_is_named(api, feed):
    tester = feed(max_pages=1)
    tester.poll()
    api.items = issues(range(40, 0, -1))
    assert len(tester.poll()) == 30
    assert "raise max_pages" in tester.problem


def test_an_item_that_slips_between_two_pages_has_not_gone(api, feed):
    api.items, tester = issues(range(40, 0, -1)), feed(complete=True)
    tester.poll()
    api.before_page = lambda number: number == 2 and len(api.items) == 40 and api.items.pop(0)
    assert tester.poll(quiet=True) == []
    assert [event.location for event in tester.poll(quiet=True)] == ["list/40"]


@pytest.mark.parametrize(
    ("options", "more"),
    [
        ({}, {"@odata.nextLink": "/list?a=1&at=2"}),
        ({"next": "/next"}, {"next": "?a=1&at=2"}),
        ({"next": "/meta/next_cursor", "cursor": "at"}, {"meta": {"next_cursor": "2"}}),
    ],
)
def test_the_next_page_may_be_named_in_the_body(server, feed, options, more):
    pages = {"/list?a=1": {"value": issues([2])} | more, "/list?a=1&at=2": {"value": issues([1])}}
    server.routes["/list"] = lambda handler: handler.answer(json.dumps(pages[handler.path]))
    tester = feed(url=server.url("/list?a=1"), items="/value", backfill=True, **options)
    assert titles(tester) == ["Issue 1", "Issue 2"]


def test_credentials_go_to_further_pages_only_on_the_same_origin(api, feed):
    api.items = issues(range(31))
    with serving() as other:
        api.headers = {"Link": f'<{other.page("/", "[]")}>; rel="next"'}
        feed(url=api.server.url("/list").replace("//", "//a:b@"), headers={"X-Key": "k"}).poll()
    assert [{"x-key", "authorization"} <= seen.headers.keys() for seen in api.server.seen] == [True, True]
    assert not {"x-key", "authorization"} & other.seen[0].headers.keys()


def test_a_rate_limit_is_waited_out_and_the_token_is_not_blamed(server, feed):
    limit = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + 3000)}
    server.page("/list", "{}", 403, limit)
    tester = feed(interval="1m")
    tester.poll()
    assert tester.problem == "127.0.0.1 answered HTTP 403 Forbidden; it asks for a pause of 50 min"
    tester.clock.advance("49m")
    assert len(server.seen) == 1
    tester.clock.advance("2m")
    assert len(server.seen) == 2


def test_the_poll_interval_that_the_server_wants_is_kept(api, feed):
    api.headers, tester = {"X-Poll-Interval": "100"}, feed(interval="45s")
    tester.poll()
    tester.clock.advance(99)
    assert len(api.server.seen) == 1
    tester.clock.advance(2)
    assert len(api.server.seen) == 2


@pytest.mark.parametrize(("body", "status"), [("", 204), ("null", 200)])
def test_no_content_is_an_empty_list(api, feed, body, status):
    api.items, tester = issues([1]), feed(complete=True)
    tester.poll()
    api.server.page("/list", body, status)
    assert ([event.delta_type for event in tester.poll(quiet=True)], tester.problem) == (["deleted"], None)


@pytest.mark.parametrize(
    ("output", "options"),
    [
        ('[{"title": "b", "link": "http://[x"}, {"title": "a"}]', {}),
        ('\ufeff[\r\n  {"title": "b"}\r\n][{"title": "a"}]', {}),
        ('{"Name": "b"}\n{"Name": "a"}', {"title": "/Name"}),
        ('{"items": [{"title": "b"}, {"title": "a"}]}', {"items": "/items"}),
    ],
    ids=["an array", "a page each", "a line each", "inside an object"],
)
def test_a_command_may_print_its_list_in_any_usual_form(start, output, options):
    tester = start("command", command=["printf", "%s", output], output="json", **options)
    assert (titles(tester), titles(tester), tester.problem) == (["a", "b"], [], None)


def test_a_command_that_prints_one_object_is_told_to_point_to_its_list(start):
    tester = start("command", command=["echo", json.dumps({"items": []}, indent=2)], output="json")
    tester.poll()
    assert "set items to a pointer" in tester.problem


def test_a_command_that_fails_ends_no_item(start, tmp_path):
    script = tmp_path / "script"
    script.write_text("""echo '[{"id": 1}, {"id": 2}]'""")
    tester = start("command", command=["sh", str(script)], output="json", complete=True)
    tester.poll()
    for printed in ("", """'[{"id": 1}]'""", "'[{'"):
        script.write_text(f"echo {printed}; echo 'no network' >&2; exit 1")
        assert (tester.poll(quiet=True), tester.problem) == ([], "sh exited with status 1: no network")


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        ("feed", {"url": "http://127.0.0.1/", "complete": True}, "set items too"),
        ("feed", {"url": "http://127.0.0.1/", "items": "", "cursor": "c"}, "set next"),
        ("command", {"command": ["true"], "version": "/n"}, 'set output = "json" too'),
        ("command", {"command": ["true"], "output": "json", "follow": True, "id": "/n"}, "never ends"),
    ],
)
def test_keys_that_would_do_nothing_are_refused(start, kind, options, cause):
    with pytest.raises(ConfigError, match=cause):
        start(kind, **options)
