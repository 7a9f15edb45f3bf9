"""Items that change and go, what is remembered of them, and what must never be in them."""

import hashlib
import random
from contextlib import closing

import pytest

from pulse_actors import SignalEvent, SourceActor, Traits
from pulse_actors.store import Store
from pulse_actors.store.database import Database
from pulse_actors.store.schema import MIGRATIONS
from pulse_actors.store.seen import SPARED, Lifetime
from pulse_actors.testing import SourceTester
from tests.sources.test_contract import DESK, listing, locations

DAY = 86_400
TOKEN = "t0ken-5ecret"


def scripted(*polls):
    """A source whose polls are these functions of the source, one after the other."""
    remaining = list(polls)

    class Scripted(SourceActor):
        def poll(self):
            return remaining.pop(0)(self) if remaining else None

    return Scripted


def test_without_backfill_the_first_poll_is_recorded_quietly():
    items = {"old": {"version": 1}, "plain": {}}
    with SourceTester(listing(items, stateful=True), backfill=False) as source:
        assert [(e.location, e.quiet) for e in source.poll(quiet=True)] == [("old", True), ("plain", True)]
        items["old"] = {"version": 2}
        assert [(e.location, e.quiet) for e in source.poll(quiet=True)] == [("old", False)]


def test_a_first_poll_that_fails_after_its_checkpoint_has_looked():
    def cut_short(source):
        source.emit(checkpoint=1)
        raise ConnectionError

    with SourceTester(scripted(cut_short, lambda source: [source.event("new")]), backfill=False) as source:
        assert (source.poll(), locations(source.poll())) == ([], ["new"])


def test_a_quiet_event_is_a_repeat_only_if_its_item_already_stands_that_way():
    items = {}
    with SourceTester(listing(items)) as source:
        recorded = []
        for seen in (True, True, False, True):
            items["mail"] = {"version": "id", "quiet": True, "features": {"seen": seen}}
            recorded += [event.features["seen"] for event in source.poll(quiet=True)]
        assert recorded == [True, False, True]


def test_an_item_that_comes_back_is_news_again():
    def there(source):
        return [source.event("a", version=1)]

    def away(source):
        return [source.gone("a")]

    with SourceTester(scripted(there, away, away, there, there)) as source:
        polls = [[event.delta_type for event in source.poll(quiet=True)] for _ in range(5)]
        assert polls == [["created"], ["deleted"], [], ["created"], []]


def test_a_key_is_remembered_until_it_is_forgotten():
    answers = []
    polls = (
        lambda source: source.emit(remember=["a", "b"]),
        lambda source: source.emit(forget=["a"]),
        lambda source: answers.extend(map(source.remembers, "abc")),
    )
    with SourceTester(scripted(*polls)) as source:
        for _ in polls:
            source.poll()
            source.stop()
    assert answers == [False, True, False]


def test_keys_age_only_while_their_source_sees_many_others():
    with closing(Store(None)) as store:
        for source, count, at in (("busy", SPARED, 100 * DAY), ("still", SPARED, DAY), ("short", 1, 100 * DAY)):
            store.seen.add(source, b"old", 0, Lifetime.HISTORY)
            with store.transaction():
                for number in range(count):
                    store.seen.add(source, b"%d" % number, at, Lifetime.HISTORY)
        store.seen.add("busy", b"lasting", 0, Lifetime.SCOPE)
        store.seen.prune(90 * DAY)
        assert [source for source in ("busy", "still", "short") if not store.seen.has(source, b"old")] == ["busy"]
        assert store.seen.has("busy", b"lasting")


def test_an_upgrade_replays_nothing(home, bench):
    """The keys are made here as release 1.1 made them."""

    def hashed(text, size=16):
        return hashlib.blake2b(text.encode(), digest_size=size).digest()

    def standing(timestamp):
        return hashed(
            f"SignalEvent(source='desk', location='caf\\xe9', delta_type='created', magnitude=1.0, "
            f"timestamp={timestamp}, features={{'n': 1}}, title='Full', text=None, version=None)"
        )

    class Desk(SourceActor):
        def poll(self):
            yield self.event("caf\xe9", title="Full", features={"n": 1})
            yield self.event("ticket", version=3)
            yield from (self.event(key) for key in ("known", "new") if not self.remembers(key))

    home.configure(DESK)
    (state := home.path / ".pulse").mkdir(exist_ok=True)
    at = 1767000000.1234567
    with closing(Database(state / "state.db", MIGRATIONS[:2], owner=True)) as db:
        db.run_many("INSERT INTO seen VALUES ('desk', ?, ?)", [(standing(at), at), (hashed("('ticket', '3')"), at)])
        marks = [
            ("standing/desk", f"{standing(0).hex()}/1".encode(), repr(at)),
            ("keys/desk", hashed("('', 'known')", 10).hex().encode(), "1"),
            ("source", b"desk", '{"scope": "", "checkpoint": null, "has_looked": true}'),
        ]
        db.run_many("INSERT INTO marks VALUES (?, ?, ?)", marks)
    started = bench()
    started.registry.add_source("desk", Desk)
    assert [locations(wake.changes) for wake in started.settle()] == [["new"]]


def test_another_type_under_the_same_name_starts_afresh(home, bench):
    class Pages(SourceActor):
        def poll(self):
            self.emit(checkpoint={"page": (self.checkpoint or {"page": 0})["page"] + 1})

    class MorePages(Pages):
        def poll(self):
            yield self.event(f"page {self.checkpoint['page']}")

    class Cursors(SourceActor):
        def poll(self):
            yield self.event((self.checkpoint or {"cursor": "the start"})["cursor"])

    home.configure(DESK)
    started = bench()
    for source in (Pages, MorePages, Cursors):
        started.registry.add_source("desk", source)
        started.settle()
    first, second = locations(event for event in started.events if event.source == "desk")
    assert (first.startswith("page"), second) == (True, "the start")


@pytest.mark.parametrize("scope", ['("path",)', "()"])
def test_a_renamed_table_loses_and_repeats_nothing(home, bench, scope):
    module = f"lines{len(scope)}"
    (home.path / f"{module}.py").write_text(
        "from pulse_actors import SourceActor, Traits\nfrom pulse_actors.options import FilePath\n"
        "class Lines(SourceActor):\n"
        "    class Options(SourceActor.Options):\n"
        "        path: FilePath\n"
        f"    traits = Traits(scope={scope})\n"
        "    def poll(self):\n"
        "        return map(self.event, self.options.path.read_text().split())\n"
    )

    def run_as(name, lines):
        (home.path / "lines").write_text(lines)
        table = f'sources.{name} = {{ type = "{module}:Lines", path = "lines", backfill = false }}\n'
        home.configure(table + DESK.replace("desk", name))
        started = bench()
        woken = [location for wake in started.settle() for location in locations(wake.changes)]
        started.registry.close()
        return woken

    assert run_as("desk", "old") == []
    assert run_as("office", "old meanwhile") == ["meanwhile"]
    assert run_as("desk", "old meanwhile later") == ["later"]


def test_a_renamed_check_repeats_no_finding(home, bench):
    for name, findings, news in (("desk", "full", ["full"]), ("office", "full\nslow", ["slow"])):
        (home.path / "findings").write_text(findings)
        table = f'sources.{name} = {{ type = "command", command = ["cat", "findings"] }}\n'
        home.configure(table + DESK.replace("desk", name))
        started = bench()
        assert [change.title for wake in started.settle() for change in wake.changes] == news
        started.registry.close()


def test_a_renamed_source_keeps_what_was_learned(home, bench):
    def run_as(name):
        home.configure(DESK.replace("desk", name))
        started = bench(start=False)
        started.registry.add_source(name, source)
        started.registry.start()
        return started

    items = {"bill/1": {"title": "An invoice"}}
    source = listing(items)
    started = run_as("desk")
    (wake,) = started.settle()
    started.registry.record_feedback(wake.id, useful=False)
    started.settle()
    taught = started.registry.why("bill/1")["forecast"][0]["score"]
    started.registry.close()
    started = run_as("office")
    assert started.settle() == []
    assert started.registry.why("bill/1")["forecast"][0]["score"] == pytest.approx(taught, abs=0.01)
    assert taught < 0.78


def test_whatever_an_event_holds_it_is_reported_once_and_the_next_arrives():
    draw, deep = random.Random(5), []
    for _ in range(5000):
        deep = [deep]
    values = [None, "", "\ud83d", "x" * 70_000, b"\xff", 10**5000, -1, float("nan"), True, deep, {1: {2}}, object()]
    names = ["title", "text", "delta_type", "magnitude", "timestamp"]
    items = {}
    for number in range(150):
        fields = {name: draw.choice(values) for name in draw.sample(names, 2)}
        features = {draw.choice(["a", "extension", "size_bytes", 7]): draw.choice(values)}
        items[f"item/{number}"] = fields | {"features": features}
    with SourceTester(listing(items)) as source:
        assert locations(source.poll()) == list(items)
        source.clock.suspend("5m")
        assert source.poll() == []


def test_a_client_can_say_that_an_item_has_gone(home, bench):
    home.configure(DESK + '[sinks.q]\ntype = "queue"')
    started = bench()
    for location in ("run/1", "run/2"):
        home.run("emit", "desk", location)
    started.settle()
    home.run("emit", "desk", "run/1", "--gone")
    started.settle()
    assert locations(started.registry.claim().changes) == ["run/2"]


def test_a_tester_lists_the_labels_that_a_source_gives():
    with SourceTester(scripted(lambda source: source.label((source.event("a"), True)))) as source:
        assert (source.poll(), source.labels) == ([], [("a", True)])


def test_no_secret_reaches_an_event(home, bench, monkeypatch):
    class Echo(SourceActor):
        class Options(SourceActor.Options):
            url: str

        traits = Traits(stateful=True)

        def poll(self):
            url = self.options.url
            yield self.event(url, title="x" * 192 + TOKEN, text=url, version=url, features={url: [{"link": url}]})
            yield SignalEvent(self.name, f"{url}/bad", "made", 1, 1, {"link": url, "bad": {url}}, url, url, url)

    monkeypatch.setenv("TOKEN", TOKEN)
    home.configure(DESK + 'read = true\nsignal_priors.filesystem.watch_directories = ["inbox"]')
    started = bench()
    started.registry.add_source("desk", Echo, url="https://example.org/${TOKEN}")
    started.registry.emit({"source": "desk", "location": f"a/{TOKEN}", "features": {"key": TOKEN}})
    (home.inbox / "env.txt").write_text(f"The key is {TOKEN}.")
    assert sum(wake.change_count for wake in started.settle()) == 4
    assert TOKEN[:6].encode() not in home.stored() + repr(started.wakes).encode()
