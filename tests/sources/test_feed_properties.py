"""Whatever a server sends, reading it gives items or a SourceError, and an item that stays is never new twice."""

import contextlib
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from pulse_actors.content.pointers import json_values, load_json, reaches, resolve
from pulse_actors.errors import SourceError
from pulse_actors.sources.feed.formats import read_feed
from pulse_actors.sources.lists.items import Item, Pointers, item_from
from pulse_actors.sources.lists.recognition import Age, recognise_in_feed, recognise_in_json

quick = settings(max_examples=100, derandomize=True, deadline=None, database=None)

PIECES = [
    *("<", ">", "&", "&#", "&#x", ";", "55357", "D83D", "9" * 30, "\0", "é", "<![CDATA[", "]]>", "<!--", "<![", "<?"),
    *("<title>", "</title>", "<link>", "</link>", "<link href='http://[x'/>", "http://[", "<guid>", "</guid>", "x"),
    *("<pubDate>", "</pubDate>", "31 Feb 99999 25:00", "0000-00-00", "<author>", "</author>", "<category/>", "<image>"),
    *("<content mode='base64'>", "</content>", "<description>", "</description>", "<source>", "</channel>", "</name>"),
]
markup = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
names = st.sampled_from(["id", "title", "text", "link", "url", "tags", "authors", "date_published", "content_html"])
json_value = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | markup,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=4),
    max_leaves=8,
)
pointer = st.lists(names | st.sampled_from(["0", "*", "~1", ""]), max_size=3).map(lambda s: "/".join(["", *s]))


def read(body):
    return read_feed(body, "", "https://example.org/", lambda *_: None)


@quick
@given(markup)
def test_no_item_keeps_its_neighbours_from_being_read(inside):
    good = "<item><title>{0}</title><guid>{0}</guid></item>"
    body = f'<rss version="2.0"><channel>{good.format("a")}<item>{inside}</item>{good.format("b")}</channel></rss>'
    items = read(body.encode())
    assert {("a", "a"), ("b", "b")} <= {(item.id, item.title) for item in items}
    assert len(recognise_in_feed(items, lambda _: False)) == len(items)


@quick
@given(st.binary(max_size=40) | markup.map(str.encode))
def test_any_bytes_are_a_feed_or_a_clear_error(body):
    with contextlib.suppress(SourceError):
        assert all(isinstance(item, Item) for item in read(body))


@quick
@given(st.lists(json_value, max_size=4), pointer)
def test_any_json_is_read_as_items(values, pointer):
    feed = read(json.dumps({"version": "https://jsonfeed.org/version/1.1", "items": values}).encode())
    assert len(feed) == sum(isinstance(value, dict) for value in values)
    pointers = Pointers(link=pointer, version=[pointer], features={"x": pointer})
    items = [item_from(value, pointers, "https://example.org/") for value in values]
    assert len(recognise_in_json(items, lambda _: False)) == len(values)


@quick
@given(st.lists(json_value, max_size=4), st.sampled_from(["\n", " ", "\r\n\r\n"]), pointer)
def test_json_is_read_as_it_was_written(values, gap, pointer):
    assert list(json_values(gap.join(map(json.dumps, values)))) == load_json(json.dumps(values)) == values
    with contextlib.suppress(LookupError):
        resolve(values, pointer)
        assert reaches(values, pointer)


few = st.sampled_from(["", "a", "b"])
feeds = st.lists(st.builds(Item, few, few, few, few, published=st.sampled_from([None, 1.0, 2.0])), max_size=5)


@quick
@given(st.lists(feeds, max_size=4), st.sampled_from([recognise_in_feed, recognise_in_json]))
def test_an_item_that_was_listed_before_is_never_new(answers, recognise):
    keys, listed = set(), []
    for items in answers:
        recognised = recognise(items, keys.__contains__)
        assert not [each.item for each in recognised if each.age is Age.NEW and each.item in listed]
        keys.update(key for each in recognised for key in each.keys if key)
        listed += items
