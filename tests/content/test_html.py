import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pulse_actors.content.html import html_to_text


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<h1>Week\n  1</h1><p>Read <b>chap</b>ter 2<br>by Friday", "Week 1\nRead chapter 2\nby Friday"),
        ("<title>T</title><style>p {}</style><script>a<b</script><!-- no -->Seen", "Seen"),
        ("<table><tr><td>Tea</td><td>3</td></tr><tr><td>Milk<td>1</table>", "Tea 3\nMilk 1"),
        ("Fish &amp; chips&nbsp;&#8364;5 at AT&T", "Fish & chips €5 at AT&T"),
        ("<pre>one\r\ntwo</pre>three\nfour", "one\ntwo\nthree four"),
        ("<![if !supportLists]>1.<![endif]> First <![nonsense]>item", "1. First item"),
        ("a&#55357;&#56832;b &#xD83D;&#xde00 &#55357;c \ud800", "a😀b 😀 \ufffdc \ufffd"),
        pytest.param(f"a&#{'9' * 4400};<b title='&#{'9' * 4400}'>&#{'0' * 4400}65;&#0;", "a\ufffdA\ufffd", id="digits"),
        ("3 < 4", "3 < 4"),
        ("", ""),
    ],
)
def test_the_text_is_what_a_reader_sees(markup, text):
    assert html_to_text(markup) == text


def test_deep_nesting_is_no_obstacle():
    assert html_to_text("<div>" * 100_000 + "deep") == "deep"


def test_markup_past_the_limit_is_left_out():
    assert html_to_text("<p>one</p><p>two</p>", limit=10) == "one"


PIECES = [*"<>&#;x!-[]?/='\" 09\0\ud83d", "&#", "<![", "<!--", "<a ", "<pre>", "</", "55357", "9" * 4400, "<script>"]


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join))
def test_any_markup_gives_text_that_can_be_stored_and_keeps_what_came_before(markup):
    assert html_to_text("<p>Hello</p>" + markup).encode().startswith(b"Hello")
