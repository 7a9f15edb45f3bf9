"""The agent's replies, on their way from whichever process records an outcome to the one that can send them."""

from pulse_actors.store import Store

REQUEST = "reply"


def pass_on(store: Store, wake: int, acted: bool | None, reply: str | None, now: float) -> None:
    """Call it before the outcome is stored. An agent may report that it acted apart from its reply, in either order."""
    record = store.history.wake(wake)
    if acted is None:
        acted = record.acted
    elif record.acted is None:
        reply = reply or record.reply
    if acted and reply and reply.strip():
        store.requests.add(REQUEST, now, wake=record.question.id, reply=reply)
