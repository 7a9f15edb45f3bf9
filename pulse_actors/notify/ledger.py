"""What the person has been told and is still to be told. It is plain data, so it is saved as a whole."""

from collections.abc import Collection, Iterable

from pydantic import BaseModel, Field

from pulse_actors.notify.faults import Fault
from pulse_actors.notify.messages import MAX_NOTICE, Notice, fitting
from pulse_actors.text import printable_lines

BURST = 10
"""How many messages an address can be sent in a row, before each has to wait its `SPACING`."""
SPACING = 300.0
MAX_REPLIES = 200
"""How many replies are kept for an address that can't be reached. It is a day's worth under the default cap."""


class Recipient(BaseModel, defer_build=True):
    """How far one address has got."""

    is_checked: bool = False
    """Whether Apprise has accepted its form."""
    told_up_to: int = 0
    """The number of the last notice that it was sent."""
    rested_at: float = 0
    """When it may be sent a whole burst again. Each message moves this on by `SPACING`."""

    def allowance(self, now: float) -> float:
        """How many messages it may be sent now."""
        self.rested_at = min(self.rested_at, now + BURST * SPACING)  # the clock may have been set back
        return BURST - max(self.rested_at - now, 0) / SPACING


class Ledger(BaseModel, defer_build=True):
    notices: list[Notice] = Field(default_factory=list)
    """Those that some address has not had, oldest first."""
    last_number: int = 0
    recipients: dict[str, Recipient] = Field(default_factory=dict)
    faults: dict[str, float] = Field(default_factory=dict)
    """The keys of those that were told, each with the time from which it can count as over."""
    replies: list[str] = Field(default_factory=list)
    """The keys of the latest, since an outcome may be reported twice."""

    def keep_recipients(self, names: Collection[str]) -> None:
        """A new one gets what still waits for any other, so correcting an address loses nothing."""
        self.recipients = {name: self.recipients.get(name, Recipient()) for name in names}
        self._drop_told()

    def add_reply(self, key: str, text: str) -> None:
        if key not in self.replies:
            self.replies = [*self.replies, key][-MAX_REPLIES:]
            self.notices = [notice for notice in self.notices if notice.is_fault or notice.key in self.replies]
            self._add(key, text, is_fault=False)

    def follow(self, faults: Iterable[Fault], now: float) -> None:
        """`faults` are all that there are now. Each is told once, and again only if it has ended and come back."""
        present = {fault.key: fault for fault in faults}
        self.faults = {key: until for key, until in self.faults.items() if key in present or now < until}
        self.notices = [notice for notice in self.notices if not notice.is_fault or notice.key in self.faults]
        for key, fault in present.items():
            if key not in self.faults and fault.tell_at <= now:
                self.faults[key] = now + fault.lasts_at_least
                self._add(key, fault.text, is_fault=True)

    def wait_for(self, name: str, now: float) -> float | None:
        """The seconds until this recipient's next message. None if there is nothing to tell it."""
        if not self._untold(name):
            return None
        return max(1 - self.recipients[name].allowance(now), 0) * SPACING

    def next_notices(self, name: str, now: float) -> list[Notice]:
        """The last message of a burst takes all that waits, so that no notice waits longer than `SPACING`."""
        untold = self._untold(name)
        return untold if self.recipients[name].allowance(now) < 2 else list(fitting(untold))

    def sent(self, name: str, notices: list[Notice], now: float) -> None:
        recipient = self.recipients[name]
        recipient.told_up_to = notices[-1].number
        recipient.rested_at = max(recipient.rested_at, now) + SPACING
        self._drop_told()

    def _add(self, key: str, text: str, *, is_fault: bool) -> None:
        self.last_number += 1
        text = printable_lines(text, MAX_NOTICE)
        self.notices.append(Notice(number=self.last_number, key=key, text=text, is_fault=is_fault))

    def _untold(self, name: str) -> list[Notice]:
        return [notice for notice in self.notices if notice.number > self.recipients[name].told_up_to]

    def _drop_told(self) -> None:
        told_to_all = min(recipient.told_up_to for recipient in self.recipients.values())
        self.notices = [notice for notice in self.notices if notice.number > told_to_all]
