"""What a text and a label cost in CPU time, with a full store of examples: `python -m benchmarks.learning.costs`."""

import random
import tempfile
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from itertools import accumulate
from pathlib import Path
from statistics import median

from pulse_actors.fingerprints import Cluster
from pulse_actors.learning.labels import Syllabus
from pulse_actors.learning.trainer import Trainer
from pulse_actors.limbic.model import ClusterModel
from pulse_actors.limbic.settings import MEMORY
from pulse_actors.messages import SignalEvent, Window
from pulse_actors.store.labels import Label
from pulse_actors.store.training import TrainingStore

MODULE = {"module_id": "bills", "sources": ["mail"], "about": "Invoices, receipts and payment reminders"}


def windows(count: int) -> list[Window]:
    """Items of 1,500 characters, whose made-up words are as unevenly frequent as real ones."""
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlucm", k=chance.randint(3, 9))) for _ in range(20_000)]
    odds = list(accumulate(1 / rank for rank in range(1, len(words) + 1)))
    events = []
    for number in range(count):
        text = " ".join(chance.choices(words, cum_weights=odds, k=300))[:1500]
        title = ("Invoice " if number % 2 else "") + text[-40:]
        events.append(SignalEvent("mail", f"mail/{number}", "created", 1.0, 1.8e9 + 3600 * number, {}, title, text))
    return [tuple(events[max(end - 7, 0) : end + 1]) for end in range(count)]


def milliseconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return 1000 * (time.process_time() - start)


def main() -> None:
    cluster, items = Cluster.model_validate({"name": "bills", "modules": [MODULE]}), windows(MEMORY + 400)
    with tempfile.TemporaryDirectory() as folder, closing(TrainingStore(Path(folder, "db"), owner=True)) as training:

        def label(start: int, count: int) -> None:
            """As the learning actor does."""
            syllabus = Syllabus(cluster.name, training)
            for number in range(start, start + count):
                syllabus.teach(number, items[number], Label("line", number % 6 == 1, 1.0, items[number][-1].timestamp))
            syllabus.save()
            trainer = Trainer(cluster, training)
            trainer.learn(syllabus)
            trainer.save()

        def scoring() -> float:
            model = ClusterModel.load(cluster, training)
            return median(milliseconds(partial(model.score, [window], explain=True)) for window in items[-200:])

        print(f"scoring an item with no labels: {scoring():.2f} ms")
        print(f"{MEMORY:,} labels at once: {milliseconds(partial(label, 0, MEMORY)):.0f} ms")
        print(f"scoring an item with those: {scoring():.2f} ms")
        print(f"one more label: {median(milliseconds(partial(label, MEMORY + n, 1)) for n in range(5)):.0f} ms")
        print(f"a roundup of 100 more: {milliseconds(partial(label, MEMORY + 5, 100)):.0f} ms")


if __name__ == "__main__":
    main()
