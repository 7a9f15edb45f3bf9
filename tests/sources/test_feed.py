import contextlib
import json

import pytest

from pulse_actors.errors import ConfigError
from pulse_actors.sources.feed import turns
from pulse_actors.testing import SourceTester
from tests.support import JSONL, QUICK, access_of, until
from tests.transport.server import refusing_port, serving


@pytest.fixture
def source(server):
    with contextlib.ExitStack() as stack:
        yield lambda **options: stack.enter_context(SourceTester("feed", "news", **{"url": server.url()} | options))


@pytest.fixture
def look(server):
    """Call it to serve a document, and get the titles of the events that a poll then gives."""

    def once(tester, body, **answer):
        server.page("/", body if isinstance(body, str | bytes) else json.dumps(body), **answer)
        return [event.title for event in tester.poll()]

    return once


def item(name, **changed):
    fields = {"title": name, "link": f"https://example.org/{name}", "guid": f"id-{name}"} | changed
    return "<item>" + "".join(f"<{tag}>{value}</{tag}>" for tag, value in fields.items() if value) + "</item>"


def rss(*items):
    return f'<?xml version="1.0"?><rss version="2.0"><channel><title>News</title>{"".join(items)}</channel></rss>'


FORMATS = {
    "RSS": rss(
        item(
            "Q&amp;A: café",
            link="/posts/1",
            description="<![CDATA[<p>First <b>part</b></p><script>x()</script><p>1 &lt; 2</p>]]>",
            author="Ada",
            category="food",
        )
    ),
    "Atom": """<feed xmlns="http://www.w3.org/2005/Atom"><entry><id>urn:1</id><title>Q&amp;A: café</title>
        <link href="/posts/1"/><author><name>Ada</name></author><category term="food"/>
        <content type="html">&lt;p>First part&lt;/p>&lt;p>1 &amp;lt; 2&lt;/p></content></entry></feed>""",
    "JSON Feed": """{"version": "https://jsonfeed.org/version/1.1", "items": [{"id": 1, "title": "Q&A: café",
        "url": "/posts/1", "content_html": "<p>First part</p><p>1 &lt; 2</p>", "authors": [{"name": "Ada"}],
        "tags": ["food"]}]}""",
}


@pytest.mark.parametrize("start", ["", "\ufeff", "\r\n\r\n"])
@pytest.mark.parametrize("name", FORMATS)
def test_an_item_reads_the_same_in_every_format(server, source, name, start):
    server.page("/", start + FORMATS[name])
    (event,) = source(url=server.url().replace("//", "//me:secret@"), backfill=True).poll()
    assert (event.location, event.title, event.text) == (server.url("/posts/1"), "Q&A: café", "First part\n1 < 2")
    assert event.features == {"site": "127.0.0.1", "author": "Ada", "tags": ["food"]}


def test_the_charset_that_the_feed_declares_is_used(source, look):
    body = rss(item("Привет")).replace("?>", ' encoding="koi8-r"?>').encode("koi8-r")
    assert look(source(backfill=True), body, headers={"Content-Type": "text/xml"}) == ["Привет"]


def test_a_date_alone_does_not_say_what_is_new(source, look):
    tester, old = source(), item("old", pubDate="Mon, 05 Jan 2026 11:00:00 GMT")
    assert look(tester, rss(old)) == []
    tester.stop()
    added = item("undated"), item("yesterday", pubDate="Sun, 04 Jan 2026 11:00:00 GMT")
    assert look(tester, rss(old.replace("11:00", "11:59"), *added)) == ["yesterday", "undated"]


def test_new_guids_for_all_the_old_items_are_no_news(source, look):
    tester = source()
    look(tester, rss(*(item(f"post{n}") for n in range(20))))
    renumbered = (item(f"post{n}", guid=f"other-{n}", description="Now with a summary") for n in range(20))
    assert look(tester, rss(item("added"), *renumbered)) == ["added"]


@pytest.mark.parametrize(
    ("before", "after", "news"),
    [
        ([item("a")], [item("a", title="Corrected", link="https://example.org/moved")], 0),
        ([item("a", guid="")], [item("a", guid="", description="Corrected")], 0),
        ([item("a")], [item("a", guid="again")], 0),
        ([item("a")], [item("a", guid="again"), item("a")], 1),
        ([item("report", description="Monday")], [item("report", guid="2", description="Tuesday")], 1),
        ([item("a", guid="same")], [item("b", guid="same"), item("a", guid="same")], 1),
        ([item("a", guid="", link="")], [item("b", guid="", link=""), item("a", guid="", link="")], 1),
        ([], [item("a"), item("a")], 1),
    ],
    ids=["edited", "edited, no guid", "new guid", "recurring", "daily", "one guid for all", "titles only", "twice"],
)
def test_which_items_are_new(source, look, before, after, news):
    tester = source()
    look(tester, rss(*before))
    assert (len(look(tester, rss(*after))), tester.problem) == (news, None)


def day(number):
    return f"{number:02} Jan 2026 11:00:00 GMT"


def down(date, guid="", title="Storage is down"):
    return item("status", title=title, guid=guid, pubDate=day(date))


def posts(numbers, date=None, **changed):
    return [item(f"post{n}", **{"guid": "", "pubDate": day(date or n)} | changed) for n in numbers]


def moved(items):
    return [each.replace("example.org", "new.example").replace("id-", "new-") for each in items]


@pytest.mark.parametrize(
    ("before", "after", "news"),
    [
        ([down(1)], [down(2)], 1),
        ([down(1, "a")], [down(2, "b")], 1),
        ([down(1)], [down(2), down(1)], 1),
        ([down(1), *posts([3, 4])], [down(9), *posts([3, 4])], 1),
        ([down(2, title="Up"), down(1)], [down(4, title="Up"), down(3)], 2),
        ([item("status", guid="")], [item("status", guid="", title="Storage is down")], 1),
        (posts(range(1, 21), date=1), posts(range(1, 22), date=2), 1),
        (posts([1, 2], date=1), posts([1, 2], date=2), 0),
        (posts(range(1, 21)), moved(posts(range(1, 22))), 1),
        ([item(f"p{n}") for n in range(20)], moved(item(f"p{n}") for n in range(21)), 1),
        (posts([1]), posts([1], title="Corrected"), 0),
        ([item("a", guid=""), item("b", guid="")], [item("a", guid="", title="Corrected"), item("b", guid="")], 0),
        (posts([20, 21]), posts(range(1, 23)), 1),
    ],
    ids=[
        *("again", "again, new guid", "again, both listed", "again, among others", "down and up again", "a notice"),
        *("all redated", "both redated", "another host", "another host, undated", "corrected", "corrected, undated"),
        "the archive is listed",
    ],
)
def test_a_date_is_evidence_but_never_the_only_test(source, look, before, after, news):
    tester = source()
    look(tester, rss(*before))
    assert (len(look(tester, rss(*after))), tester.problem) == (news, None)
    assert look(tester, rss(*after) + "\n") == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize(
    ("written", "title"),
    [
        ("Hi &#55357;&#56832;", "Hi 😀"),
        ("<![CDATA[Hi &#xD83D;&#xDE00;]]>", "Hi 😀"),
        ("Hi &#55357; &#x110000; &#99999999999;", "Hi \ufffd \ufffd \ufffd"),
        (f"Hi &#{'9' * 4400};", "Hi \ufffd"),
        ("Hi &nbsp;& \x01", "Hi &"),
        ("<![CDATA[Hi", "Hi"),
        ("Hi <!-- there", "Hi"),
    ],
    ids=lambda value: value[:20],
)
def test_one_malformed_item_is_read_as_far_as_it_can_be_and_the_rest_arrive(source, look, written, title, encoding):
    body = rss(item("c"), item("b", title=written), item("a")).replace("?>", f' encoding="{encoding}"?>', 1)
    first, odd, last = look(source(backfill=True), body.encode(encoding))
    assert (first, odd[: len(title)], last) == ("a", title, "c")


def test_a_feed_past_the_limit_is_refused_before_it_is_parsed(source, look, monkeypatch):
    monkeypatch.delattr("feedparser.parse")
    tester = source()
    look(tester, rss("<item><title>x</title></item>" * 100_000))
    assert tester.problem == "it has more than 10,000 items"


def test_links_start_from_where_a_redirect_leads(server, source):
    with serving() as other:
        there = other.page("/blog/feed", rss(item("a", link="posts/1")), headers={"ETag": '"1"'})
        server.page("/", status=301, headers={"Location": there})
        tester = source(backfill=True)
        assert [event.location for event in tester.poll()] == [other.url("/blog/posts/1")]
        tester.poll()
    assert other.seen[-1].headers["if-none-match"] == '"1"'


def test_a_token_in_the_url_reaches_no_event_and_no_file(server, home, bench, monkeypatch):
    monkeypatch.setenv("TOKEN", "s3cret-token")
    echo = "x" * 190 + " s3cret-token"
    server.page("/s3cret-token/rss", rss(item(echo, link="posts/1", guid="1", description="y" * 3990 + "s3cret-token")))
    server.page("/s3cret-token/api", json.dumps([{"id": 1, "title": echo, "link": "posts/1"}]))
    table = '[sources.{0}]\ntype = "feed"\nurl = "{1}/${{TOKEN}}/{0}"\nbackfill = true\n'
    tables = table.format("rss", server.url("")) + table.format("api", server.url("")) + 'items = ""\ncomplete = true\n'
    home.configure(tables + '[[modules]]\nmodule_id = "reader"\nsources = ["rss", "api"]\n')
    running = bench()
    assert running.after("1m")
    assert [event.location for event in running.events] == [server.url("/***/posts/1")] * 2
    assert b"s3c" not in home.stored()


def test_what_release_1_1_knew_is_still_known(server, home, bench):
    table = f'[sources.news]\ntype = "feed"\nurl = "{server.page("/", rss())}"\n'
    home.configure(table + '[[modules]]\nmodule_id = "reader"\nsources = ["news"]\n')
    running = bench()
    running.settle()
    running.registry.stop()
    # That release wrote this after it had read the first three items below.
    known = "967f4addf9af8c54c5eed4a78d8d8cac7636574711dfbe530d189390b14bff462d601193294811c72405"
    checkpoint = {"conditions": {}, "body": "0" * 32, "known": known}
    marks = access_of(running.registry).store.marks
    marks.put("source", "news", marks.get("source", "news") | {"checkpoint": checkpoint})
    old = [item("a"), down(1), *posts([2])]
    server.page("/", rss(item("added"), *old))
    running.registry.start()
    running.settle()
    server.page("/", rss(down(9), *old))
    running.after("15m")
    assert [event.title for event in running.events] == ["added", "Storage is down"]


def test_unchanged_items_stay_known_past_retention_and_through_empty_answers(server, home, bench):
    items = [item(f"post{n}") for n in range(600)]
    table = f'[sources.news]\ntype = "feed"\nurl = "{server.page("/", rss(*items))}"\ninterval = "1h"\n'
    home.configure(f'retention = "1d"\n{table}[[modules]]\nmodule_id = "reader"\nsources = ["news"]\n')
    running = bench()
    running.settle()
    for body in ("", rss(), rss(*items[:3])):
        server.page("/", body)
        running.clock.suspend("100d")
        running.after("2h")
    server.page("/", rss(item("added"), *items))
    assert len(running.after("2h")) == 1
    assert [event.title for event in running.events] == ["added"]


def test_the_server_is_asked_whether_the_feed_has_changed(server, source, look):
    tester = source(headers={"Authorization": "Bearer abc"})
    look(tester, rss(item("a")), headers={"ETag": '"one"'})
    assert (look(tester, "", status=304), tester.problem) == ([], None)
    assert {"if-none-match": '"one"', "authorization": "Bearer abc"}.items() <= server.seen[-1].headers.items()


def test_a_server_that_asks_for_a_pause_gets_it(server, source, look):
    tester = source()
    look(tester, "", status=429, headers={"Retry-After": "7200"})
    tester.clock.advance("119m")
    assert len(server.seen) == 1
    tester.clock.advance("2m")
    assert len(server.seen) == 2


@pytest.mark.slow
def test_a_feed_that_drips_for_ever_holds_up_no_other(server, home, daemon):
    server.routes["/slow"] = lambda handler: handler.drip(b"HTTP/1.1 200 OK\r\n\r\n")
    server.page("/quick", rss(item("a")))
    stuck = [(f"stuck{n}", "slow", 600) for n in range(turns.AT_ONCE + 2)]
    tables = (
        f'[sources.{name}]\ntype = "feed"\nurl = "{server.url("/" + path)}"\nbackfill = true\ntimeout = {timeout}\n'
        for name, path, timeout in [*stuck, ("slow", "slow", 1), ("quick", "quick", 60)]
    )
    module = '[[modules]]\nmodule_id = "reader"\nsources = ["slow", "quick"]\n'
    home.configure("".join(tables) + module + QUICK + JSONL)
    running = daemon()
    assert until(home.wakes)[0]["changes"][0]["title"] == "a"
    until(lambda: "timed out after 1 s" in str(home.json("status")["health"]))
    running.stop()


@pytest.mark.slow
def test_two_hundred_feeds_may_be_configured_and_another_url_does_not_flood(server, home, bench):
    def configure(url, feeds):
        tables = (f'[sources.f{n}]\ntype = "feed"\nurl = "{url}"\n' for n in range(feeds))
        home.configure("".join(tables) + '[[modules]]\nmodule_id = "reader"\nsources = ["f0"]\n')

    for name, feeds in ("one", 200), ("other", 1):
        configure(server.page(f"/{name}", rss(item(name))), feeds)
        running = bench()
        assert (running.settle(), running.events) == ([], [])
        running.registry.close()
    assert len(server.seen) > 200
    assert server.seen[-1].path == "/other"


def test_any_json_list_is_read_by_pointers(server, source, look):
    def issue(number, title="Crash"):
        return {"number": number, "fields": {"a/b": title, "body": "It fails"}, "links": [f"/issues/{number}"]}

    tester = source(items="/data", id="/number", title="/fields/a~1b", text="/fields/body", link="/links/0")
    assert look(tester, {"data": [issue(0)]}) == []
    server.page("/", json.dumps({"data": [issue(1), issue(0, "Edited")]}))
    (event,) = tester.poll()
    assert (event.location, event.title, event.text) == (server.url("/issues/1"), "Crash", "It fails")


def test_an_item_with_no_known_fields_is_its_own_text(server, source):
    server.page("/", '[{"id": 7, "state": "down"}, "plain"]')
    events = source(items="", backfill=True).poll()
    assert [event.text for event in events] == ["plain", '{"id": 7, "state": "down"}']
    assert events[1].location == "news/7"


@pytest.mark.parametrize(
    ("options", "body", "cause"),
    [
        ({}, "<!doctype html><html><p>Log in", "not RSS, Atom or JSON Feed but a web page"),
        ({}, "/etc/hostname", "not RSS, Atom or JSON Feed but something else"),
        ({}, "", "sent an empty answer"),
        ({}, rss(item("a"), item("b"))[:-60], "breaks off"),
        ({}, {"data": []}, "set items to a pointer to its list; there are /data"),
        ({"items": "/dta"}, {"data": []}, "items = '/dta' matches nothing; there are /data"),
        ({"items": "/data"}, {"data": {"rows": []}}, "is not at a list; there are /rows"),
        ({"items": "", "id": "/key"}, [{"id": 1}], "id = '/key' matches nothing in any of 1 item; there are /id"),
        ({"items": ""}, rss(), "the answer is not JSON"),
        ({"items": ""}, "[" * 100_000, "the answer is not JSON"),
        ({"items": ""}, [0] * 10_001, "more than 10,000 items"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_answer_that_cannot_be_used_is_named(source, look, options, body, cause):
    tester = source(backfill=True, **options)
    assert look(tester, body) == []
    assert cause in tester.problem


def test_a_wrong_address_is_named_without_its_secrets(server, source):
    missing = source(url=server.url("/private-token"))
    missing.poll()
    assert missing.problem == "127.0.0.1 answered HTTP 404 Not Found; check the url"
    with refusing_port() as port:
        refused = source(url=f"http://127.0.0.1:{port}/")
        refused.poll()
    assert refused.problem == "can't fetch from 127.0.0.1: connection refused"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"url": "example.org"}, "should start with http"),
        ({"url": "https:// example.org/feed"}, "straight after the two slashes"),
        ({"url": "http://127.0.0.1:80a/feed"}, "a valid port"),
        ({"items": "a.b"}, '"/a/b"'),
        ({"id": "/n"}, "set items"),
    ],
)
def test_a_bad_table_is_refused(source, options, cause):
    with pytest.raises(ConfigError, match=cause):
        source(**options)
