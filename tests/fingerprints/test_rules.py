"""A rule's conditions, checked against plain restatements of what the docs say."""

import re
import unicodedata
from datetime import UTC

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pulse_actors import ConfigError, SignalEvent
from pulse_actors.fingerprints import Fingerprint, Matcher
from pulse_actors.fingerprints.rules import Rule, first_ruling
from pulse_actors.options import parse
from pulse_actors.retina.recorder import Recorder
from pulse_actors.store import Store
from pulse_actors.store.journal import Observation

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=100)
words = st.text("abcdeéßøжΩ請求", min_size=1, max_size=5)


def event(location="x", title=None, text=None, source="s", **features):
    return SignalEvent(source, location, "modified", 1.0, 0.0, features, title, text)


def holds(happened, **conditions):
    return Rule(then="wake", **conditions).holds(happened, "")


@seeded
@given(st.lists(words, min_size=1, max_size=3), st.sampled_from([" ", "\r\n", "\xa0", "  "]), st.booleans(), st.text())
def test_contains_overlooks_case_spacing_and_unicode_form(phrase, space, in_title, before):
    written = f"{before} {unicodedata.normalize('NFD', space.join(phrase).upper())}."
    happened = event(title=written) if in_title else event(text=written)
    assert holds(happened, contains=["something else", " ".join(phrase)])
    assert not holds(happened, contains=" ".join(phrase) + " and more")


@seeded
@given(
    st.lists(st.sampled_from(["a", "b+", "[ab]", r"\d", "^", "$", "(a|1)", "."]), min_size=1),
    st.text("ab1\n", max_size=9),
)
def test_matches_agrees_with_pythons_own_expressions(parts, text):
    pattern = "".join(parts)
    assert holds(event(text=text), matches=pattern) == bool(text and re.search(pattern, text, re.MULTILINE))


CONDITIONS = {
    "source": ("s", "t"),
    "location": ("**/exam*", "*.txt"),
    "contains": ("final NOTICE", "receipt"),
    "matches": (r"INV-\d+", r"inv-\d+"),
    "features": ({"from": "*@BANK.example"}, {"from": "*@bank"}),
    "below": ({"value": 300}, {"value": 250}),
    "above": ({"load": 1}, {"load": 2}),
}
choices = st.dictionaries(st.sampled_from(list(CONDITIONS)), st.booleans())


@seeded
@given(st.lists(st.tuples(st.sampled_from(["wake", "urgent", "ignore"]), choices), max_size=4))
def test_the_first_rule_whose_conditions_all_hold_decides(written):
    happened = event("a/exam.pdf", "Final notice", "See INV-42", value=250, load=2, **{"from": "me@bank.example"})
    rules = [Rule(then=then, **{key: CONDITIONS[key][not true] for key, true in met.items()}) for then, met in written]
    expected = next(((then, f"rule {n} of m") for n, (then, met) in enumerate(written, 1) if all(met.values())), None)
    ruling = first_ruling(rules, "m", happened, "", UTC)
    assert (ruling and (ruling.action, ruling.reason.partition(" says")[0])) == expected


readings = st.tuples(st.sampled_from("xy"), st.none() | st.integers(0, 6))


@pytest.mark.slow
@seeded
@given(st.lists(st.lists(readings, max_size=4), max_size=8), st.sampled_from([(None, 3), (3, None), (1, 5)]))
def test_a_number_matches_as_it_crosses_however_it_is_batched(batches, lines):
    low, high = lines
    rule = {"then": "wake", "above": {"value": low} if low else {}, "below": {"value": high} if high else {}}
    matcher = Matcher([Fingerprint(module_id="m", sources=["s"], rules=[rule])], UTC)
    store, changes = Store(None), []
    for batch in batches:
        recorder = Recorder(store, lambda: 0)  # A new one remembers nothing, as after a restart.
        recorder.changes.subscribe(changes.extend)
        recorder.matcher = matcher
        with recorder.recording() as observations:
            observations.extend(Observation(event(place, value=value)) for place, value in batch)
    store.close()
    expected, was_past = [], {}
    for place, value in (reading for batch in batches for reading in batch):
        is_past = value is not None and (low or -1) < value < (high or 9)
        expected.append(is_past and not was_past.get(place))
        if value is not None:
            was_past[place] = is_past
    assert [matcher.best(change.event)[0].ruled == "wake" for change in changes] == expected


@pytest.mark.parametrize(
    ("feature", "glob", "expected"),
    [
        (["a@x.org", "Me@Y.org"], "me@*", True),
        ("me@bank.example.evil.org", "*@bank.example", False),
        ("b", ["a", "b"], True),
        (False, False, True),
        (503, "5??", True),
        (503, 503, True),
        (None, "*", False),
    ],
)
def test_features(feature, glob, expected):
    assert holds(event(it=feature), features={"it": glob}) is expected


@pytest.mark.parametrize(("value", "expected"), [("19.99", True), (-(10**400), True), (True, False), ("nan", False)])
def test_what_counts_as_a_number(value, expected):
    assert holds(event(value=value), below={"value": 300}) is expected


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"then": "alert"}, "then: should be 'wake', 'urgent', 'later' or 'ignore'"),
        ({"contain": "x"}, "did you mean 'contains'"),
        ({"contains": []}, "at least 1 item"),
        ({"contains": " "}, "would match everything"),
        ({"matches": "("}, "is not a regular expression"),
        ({"matches": "\bword"}, "single quotes"),
        ({"matches": "((a{1000}){1000}){1000}"}, "more than 100,000 repeats"),
        ({"source": "mial"}, "doesn't watch 'mial'; did you mean 'mail'"),
        ({"below": 300}, "below: should be a table"),
        ({"below": {"value": True}}, "should be a valid number"),
        ({"below": {"value": 1}, "above": {"value": 9}}, "write two rules"),
    ],
)
def test_a_faulty_rule_is_named(rule, message):
    with pytest.raises(ConfigError, match=re.escape(message)):
        parse(Fingerprint, {"module_id": "m", "sources": "mail", "rules": [{"then": "wake", **rule}]})


@pytest.mark.parametrize(
    ("keys", "rule", "reads", "lines"),
    [
        ({}, {"location": "*.pdf"}, False, ()),
        ({}, {"contains": "x"}, True, ()),
        ({"read": False}, {"contains": "x"}, False, ()),
        ({}, {"contains": "x", "source": "mail"}, False, ()),
        ({}, {"below": {"value": 3}, "above": {"value": 1, "size_bytes": 9}}, True, (3, 1)),
        ({}, {"above": {"size_bytes": 9}}, False, ()),
    ],
)
def test_only_a_rule_that_needs_text_turns_reading_on(keys, rule, reads, lines):
    priors = {"network": {"endpoints": {"url": "http://127.0.0.1/"}}}
    module = Fingerprint(module_id="m", sources="mail", signal_priors=priors, rules=[{"then": "wake", **rule}], **keys)
    assert (module.reads, module.lines) == (reads, lines)
    assert Fingerprint.model_validate_json(module.model_dump_json()) == module
