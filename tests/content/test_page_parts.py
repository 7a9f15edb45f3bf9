import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pulse_actors.content.child import Unreadable
from pulse_actors.content.pages import compare, decode, digest_in_any_order, narrowed, read_page


def view(**given):
    return {"select": None, "json_pointer": None, "strip": ()} | given


PAGE = '<p>Ad</p><main id="x"><script>n=1</script><h1>Week  1</h1> 09:15 <a href="/1.pdf">Sheet</a></main>'


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("Ad", "Offer", False),
        ("n=1", "n=2", False),
        ('id="x"', 'id="y"', False),
        ("Week  1", "Week\n1", False),
        ("09:15", "17:40", False),
        ("Week  1", "Week 2", True),
        ("/1.pdf", "/2.pdf", True),
    ],
)
def test_a_selector_compares_words_and_links(old, new, counts):
    watched = view(select="main", strip=[r"\d\d:\d\d"])
    assert (narrowed(PAGE, watched) != narrowed(PAGE.replace(old, new), watched)) is counts


def test_a_selected_meta_tag_is_compared_whole():
    assert "1.2" in narrowed('<meta name="version" content="1.2">', view(select="meta"))


def test_a_json_pointer_ignores_layout_and_the_order_of_keys():
    watched = view(json_pointer="/a~1b/1")
    assert narrowed('{"a/b": [0, {"y":1,\n"x":null}], "at": 5}', watched) == '{"x": null, "y": 1}'
    for document, message in (('{"a/b": [0]}', "matches nothing"), ('{"a/b": "text"}', "matches"), ("<p>", "not JSON")):
        with pytest.raises(Unreadable, match=message):
            narrowed(document, watched)


def test_a_pattern_that_runs_to_the_end_of_a_line_stops_at_its_block():
    watched = view(select="main", strip=["Last updated.*"])
    page = "<main><p>Last\nupdated <b>10:00</b></p>Homework 1<p>Last updated today</p><p>Quiz</p></main>"
    assert narrowed(page, watched) == "Homework 1 Quiz"


FEED = b"""<?xml version="1.0"?><rss><channel><lastBuildDate>Monday</lastBuildDate>
<item><title><![CDATA[Tea & cake]]></title><link>https://example.org/1</link><enclosure url="a.mp3"/>
<description><![CDATA[<p>On <b>Friday</b></p>]]></description></item></channel></rss>"""


@pytest.mark.parametrize(
    ("selector", "old", "new", "counts"),
    [
        ("item", b"Friday", b"Sunday", True),
        ("item", b"On", b"By", True),
        ("item", b"Monday", b"Tuesday", False),
        ("item > description", b"Friday", b"Sunday", True),
        ("item link", b"org/1", b"org/2", True),
        ("item title", b"<![CDATA[Tea & cake]]>", b"Tea &amp; cake", False),
    ],
)
def test_a_selection_of_a_feed_sees_all_of_its_text(selector, old, new, counts):
    before, after = (
        compare(f, "application/rss+xml", None, view(select=selector)) for f in (FEED, FEED.replace(old, new))
    )
    assert (before != after) is counts


@pytest.mark.parametrize(
    ("body", "media_type", "charset"),
    [
        ("<p>Цена".encode("cp1251"), "text/html", "windows-1251"),
        ('<meta charset="koi8-r"><p>Цена'.encode("cp1251"), "text/html", "windows-1251"),
        ('<meta charset="koi8-r"><p>Цена'.encode("koi8-r"), "text/html", None),
        ('<meta charset="koi8-r"><p>Цена'.encode("koi8-r"), "text/html", "nonsense"),
        ('<meta http-equiv="Content-Type" content="text/html; charset=sjis">Цена'.encode("sjis"), "", None),
        ('<?xml version="1.0" encoding="windows-1251"?><a>Цена'.encode("cp1251"), "text/xml", None),
        ("<p>Цена".encode("utf-16"), "text/html", "iso-8859-1"),
        ('<meta charset="utf-16"><p>Цена'.encode(), "text/html", None),
        ("Цена".encode(), "text/plain", None),
    ],
)
def test_a_page_is_decoded_as_it_declares(body, media_type, charset):
    assert decode(body, media_type, charset).endswith("Цена")


@pytest.mark.parametrize(
    ("body", "media_type", "watched", "text", "value"),
    [
        (b'<a class="p" href="/item/7">$1,<b>299</b>.00</a>', "text/html", view(select=".p"), "$1,299.00", 1299),
        (b'<meta itemprop="price" content="12.5">', "text/html", view(select="meta"), "12.5", 12.5),
        (b"<main>7 left<p>at 09:15", "text/html", view(select="main", strip=["at .*"]), "7 left", 7),
        (b'{"price": 1.299, "id": 5}', "application/json", view(json_pointer="/price"), "1.299", 1.299),
        (b'{"b": {"c": "x"}, "a": [{"n": 1}, 2]}', "", view(), 'a: {"n": 1}\na: 2\nb.c: x', None),
        (b"a <b> c\r\n\r\nd", "text/plain", view(), "a <b> c\nd", None),
        (FEED, "text/xml", view(select="item"), "Tea & cake\nhttps://example.org/1\nOn Friday", 1),
    ],
)
def test_the_text_is_the_watched_part_as_a_reader_sees_it(body, media_type, watched, text, value):
    reading = read_page(body, media_type, None, watched, None, "")
    assert (reading["text"], reading["value"]) == (text, value)


@pytest.mark.parametrize(
    ("markup", "value"),
    [
        ("<p><del>$320.00</del> <ins>$249.00</ins></p>", 249),
        ("<del><p>$320</p></del><ins><p>$249</p></ins>", 249),
        ('<p><i style="text-decoration: line-through">320</i>249 <i>Original price was: $320.</i>', 249),
        ("<p><s><del>249</del></s> <i>$249.00</i><i>$249.00</i>", 249),
        ("<p>$249<sup>99</sup>", 249.99),
        ("<p>1.249<sup>99</sup> €", 1249.99),
        ("<p><b>249</b><b>99</b>", None),
        ("<p><s>$320</s> Sold out", None),
        ("<p>$249, or 3 payments of $83", None),
    ],
)
def test_the_number_is_the_price_that_holds_now_or_none(markup, value):
    assert read_page(markup.encode(), "text/html", "utf-8", view(select="p"), None, "")["value"] == value


@pytest.mark.parametrize(
    ("page", "watched", "counts"),
    [
        ("<ul><li>{}<li>{}</ul>", view(), False),
        ("<ul><li>{}, seen 1<li>{}, seen 2</ul>", view(select="ul", strip=["seen .*"]), False),
        ("<ul><li><ul><li>{}<li>{}</ul><li>C</ul>", view(select="ul"), False),
        ("<ul><li>{}<li>{}</ul>", view(select="li"), False),
        ("<table><tr><td>{}<tr><td>{}</table>", view(select="table"), False),
        ('<main><div><a href="/{0}">{0}</a></div> <div><a href="/{1}">{1}</a></div>', view(select="main"), False),
        ("<rss><item><title>{}</title></item><item><title>{}</title></item></rss>", view(select="item"), False),
        ('{{"jobs": [{{"id": "{}"}}, {{"id": "{}"}}]}}', view(json_pointer="/jobs"), False),
        ("<ul><li>web <b>{}</b><li>mail <b>{}</b></ul>", view(select="ul"), True),
        ("<ul><li>web <b>{}</b><li>mail <b>{}</b></ul>", view(select="b"), True),
        ("<h2>Open</h2><ul><li>{}</ul><h2>Done</h2><ul><li>{}</ul>", view(), True),
        ("<dl><dt>web<dd>{}<dt>mail<dd>{}</dl>", view(select="dl"), True),
    ],
)
def test_only_whole_items_of_one_list_may_change_places(page, watched, counts):
    before, after, other = (
        digest_in_any_order(page.format(*two).encode(), "", None, watched) for two in ("AB", "BA", "AX")
    )
    assert (before != after, before != other) == (counts, True)


PIECES = (
    "<p> </p> <li> <del> </del> <sup> <a\thref=x> 1 29 . , k € [ ] { <?xml <![CDATA[ ]]> &#55357; \ue000 \ue001 e999"
)


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(
    st.lists(st.sampled_from([piece.encode() for piece in PIECES.split(" ")]) | st.binary(max_size=2)).map(b"".join),
    st.sampled_from([view(), view(select="p, li, del"), view(json_pointer="/0")]),
)
def test_any_answer_is_read_or_refused_with_a_reason(body, watched):
    with contextlib.suppress(Unreadable):
        assert compare(body, "", None, watched)
        assert digest_in_any_order(body, "", None, watched)
        assert len((read_page(body, "", None, watched, None, "")["text"] or "").encode()) <= 16_000
