"""A cluster, its training store and its trainer, with a user's verbs."""

from datetime import UTC, datetime

from pulse_actors.fingerprints import Cluster
from pulse_actors.limbic.labels import Scored, record_miss, record_verdict
from pulse_actors.limbic.model import ClusterModel
from pulse_actors.limbic.trainer import Trainer
from pulse_actors.messages import file_event
from pulse_actors.store.training import TrainingStore

MONDAY = datetime(2026, 1, 5, tzinfo=UTC).timestamp()
HOUR, DAY = 3_600, 86_400
THRESHOLD = 0.65
FILES = {"watch_directories": ["/in"], "relevant_extensions": [".pdf", ".docx"], "irrelevant_extensions": [".mp3"]}


def module(name="homework", **priors):
    return {
        "module_id": name,
        "cluster": "main",
        "question_template": "{location}?",
        "signal_priors": priors or {"filesystem": FILES},
    }


def cluster(*modules, **options):
    return Cluster(name="main", modules=modules or [module()], timezone="UTC", **options)


class Pupil:
    def __init__(self, of=None, path=None, pause=5):
        self.cluster = of or cluster()
        self.training = TrainingStore(path, owner=True)
        self.trainer = Trainer(self.cluster, self.training)
        self.now, self.pause = MONDAY + 10 * HOUR, pause
        self.window = ()
        self.wakes = 0

    def see(self, event):
        """The window that ends with an event, or with a new file of that name."""
        self.now += self.pause
        if isinstance(event, str):
            event = file_event(f"/in/{event}", "created", 2_000, self.now)
        if event.source == "time":
            return (event,)
        self.window = (*self.window, event)[-self.cluster.window :]
        return self.window

    def say(self, event, useful, explicit=True):
        """Give a verdict on a new wake. Returns a function that gives another on the same wake."""
        window = self.see(event)
        number = self.wakes = self.wakes + 1

        def verdict(useful, explicit=True):
            self.now += 1
            record_verdict(
                *(self.training, "main", f"wake{number}", [Scored(number, window[-1].location, 0.8)]),
                useful=useful,
                explicit=explicit,
                named=(),
                now=self.now,
                window_of=lambda _: window,
            )

        verdict(useful, explicit)
        return verdict

    def miss(self, event):
        record_miss(self.training, "main", f"at {self.now}", self.see(event), self.now)

    def model(self):
        self.trainer.catch_up()
        return ClusterModel.load(self.cluster, self.training)

    def score(self, event):
        return self.model().score([self.see(event)])[0].score
