"""A cluster and its training store, with a user's verbs."""

import itertools
from dataclasses import replace
from datetime import UTC, datetime

from pulse_actors.fingerprints import Cluster
from pulse_actors.learning.due import is_behind
from pulse_actors.learning.labels import Syllabus
from pulse_actors.learning.trainer import Trainer
from pulse_actors.limbic.model import ClusterModel
from pulse_actors.messages import SignalEvent, file_event
from pulse_actors.store.labels import Label
from pulse_actors.store.training import TrainingStore

MONDAY = datetime(2026, 1, 5, tzinfo=UTC).timestamp()
HOUR, DAY = 3_600, 86_400
THRESHOLD = 0.65
_SERIAL = itertools.count()
FILES = {"watch_directories": ["/in"], "relevant_extensions": [".pdf", ".docx"], "irrelevant_extensions": [".mp3"]}


def module(name="homework", about=None, **priors):
    return {
        "module_id": name,
        "cluster": "main",
        "about": about,
        "question_template": "{location}?",
        "signal_priors": priors or {"filesystem": FILES},
    }


def cluster(*modules, **options):
    return Cluster(name="main", modules=modules or [module()], timezone="UTC", **options)


def reader(about=None, traits=None, **options):
    """A cluster whose one module takes everything from the source `items`."""
    declared = {"items": traits} if traits else {}
    return cluster(module("reader", about, custom={"sources": ["items"]}), traits=declared, **options)


def item(title=None, text=None, location=None, **features):
    """Each has a location of its own, unless one is given."""
    return SignalEvent("items", location or f"items/{next(_SERIAL)}", "created", 1.0, MONDAY, features, title, text)


class Pupil:
    def __init__(self, of=None, path=None, pause=5):
        self.cluster = of or cluster()
        self.training = TrainingStore(path, owner=True)
        self.now, self.pause = MONDAY + 10 * HOUR, pause
        self.window = ()

    def see(self, event):
        """The window that ends with an event, or with a new file of that name."""
        self.now += self.pause
        if isinstance(event, str):
            event = file_event(f"/in/{event}", "created", 2_000, self.now)
        if event.source == "time":
            return (event,)
        event = replace(event, timestamp=self.now)
        self.window = (*self.window, event)[-self.cluster.window :]
        return self.window

    def say(self, event, useful, basis="rating"):
        """Label a new change. Returns a function that replaces the label, or with None takes it back."""
        window, event_id = self.see(event), next(_SERIAL)

        def label(useful, basis=basis):
            self.now += 1
            syllabus = Syllabus("main", self.training)
            syllabus.teach(event_id, window, None if useful is None else Label(basis, useful, 1.0, self.now))
            syllabus.save()

        label(useful)
        return label

    def say_all(self, labelled, basis):
        """Label many changes at once. Each comes with whether it was useful."""
        syllabus = Syllabus("main", self.training)
        for event, useful in labelled:
            syllabus.teach(next(_SERIAL), self.see(event), Label(basis, useful, 1.0, self.now))
        syllabus.save()

    def idle(self, event):
        return self.say(event, False, "outcome")

    def miss(self, event):
        return self.say(event, True, "miss")

    def wake_again(self, kind):
        syllabus = Syllabus("main", self.training)
        syllabus.woken[kind] = self.now
        syllabus.save()

    def learn(self):
        """As the learning actor does."""
        trainer = Trainer(self.cluster, self.training)
        if is_behind(self.cluster, self.training):
            trainer.learn(Syllabus("main", self.training))
            trainer.save()
        return trainer.weights

    def model(self):
        self.learn()
        return ClusterModel.load(self.cluster, self.training)

    def judge(self, event):
        return self.model().score([self.see(event)], explain=True)[0]

    def score(self, event):
        return self.judge(event).score

    def wakes(self, event):
        return self.score(event) >= THRESHOLD
