"""The results of alerting pulses. They skip the model, and wait for a wake as changes do."""

from pulse_actors.messages import Change, PulseAlert, SignalEvent
from pulse_actors.store import Store
from pulse_actors.store.database import pack
from pulse_actors.store.decisions import PULSES, Decision
from pulse_actors.store.journal import Observation


def record_alert(store: Store, alert: PulseAlert, now: float) -> None:
    """Put a pulse's result in line for a wake. It is on disk once this returns."""
    event = SignalEvent("pulse", alert.pulse_id, "tick", 1.0, now, alert.details)
    with store.transaction(durable=True):
        if not store.journal.has_lately(alert.pulse_id, pack(alert.run)):
            (event_id,) = store.journal.append([Observation(event, pack(alert.run))], now)
            store.journal.route([Change(event_id, event, (PULSES,))], now)
            store.marks.put("pulse_route", alert.pulse_id, alert.sinks)
            decision = Decision(
                event_id, PULSES, "batching", (alert.pulse_id,), 1.0, reason="a pulse fired", lane="pulse"
            )
            store.decisions.record([decision._replace(question=alert.question)], now)


def cancel_alerts(store: Store, pulse_id: str) -> None:
    with store.transaction():
        store.waiting.cancel(keys := store.decisions.of_pulse(pulse_id))
        store.decisions.close(keys, "gone", "the pulse was removed before its wake")
