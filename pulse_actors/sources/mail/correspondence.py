"""What the owner has written, and what that says of a mail that comes in."""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from typing import Any

from pulse_actors.sources.mail.folders import StoredMail
from pulse_actors.sources.mail.message import Mail


def is_among(address: str, globs: Sequence[str]) -> bool:
    return any(fnmatchcase(address, glob.lower()) for glob in globs)


def answered_by(sent: Mail) -> list[str]:
    """The locations of the messages that a mail of the owner's deals with. A reply covers its thread so far."""
    return [] if sent.is_forward or sent.is_automatic_reply else sent.ancestors


class Correspondence:
    """It keeps nothing on disk itself. The source remembers its keys, and so stores only their hashes."""

    def __init__(self, me: Sequence[str], remembers: Callable[[str], bool]) -> None:
        self._me, self._remembers = me, remembers
        self._first_written: dict[str, float] = {}
        """When the owner first wrote to each address that this run has found in the Sent folder."""

    def keys_for(self, sent: StoredMail) -> list[str]:
        """What has to be remembered of a message in the Sent folder."""
        mail = sent.mail
        if mail.is_automatic_reply:
            return []
        recipients = [address for address in mail.addresses("To", "Cc", "Bcc") if address != mail.sender.address]
        for address in recipients:
            if not self._remembers(f"wrote to {address}"):
                self._first_written[address] = min(sent.arrived_at, self._first_written.get(address, sent.arrived_at))
        return [
            "wrote",
            f"wrote as {mail.sender.address}",
            f"wrote {mail.location}",
            *(f"wrote to {address}" for address in recipients),
            *(f"answered {location}" for location in answered_by(mail)),
        ]

    def has_answered(self, location: str) -> bool:
        return self._remembers(f"answered {location}")

    def is_mine(self, address: str) -> bool:
        """An address with a tag, such as me+shop@example.org, is the owner's if it is so without the tag."""
        local, _, domain = address.partition("@")
        spellings = {address, f"{local.partition('+')[0]}@{domain}"}
        return any(is_among(each, self._me) or self._remembers(f"wrote as {each}") for each in spellings)

    def features(self, mail: Mail, *, as_of: float | None = None) -> dict[str, Any]:
        """With `as_of`, a sender whom the owner first wrote to after that time is still a stranger."""
        sender = mail.sender.address
        is_known = self._remembers(f"wrote to {sender}") and not is_among(sender, self._me)
        was_known = as_of is None or self._first_written.get(sender, 0) <= as_of
        return self._addressed(mail) | {
            "known_sender": is_known and was_known,
            "in_my_thread": any(self._remembers(f"wrote {location}") for location in mail.ancestors),
        }

    def _addressed(self, mail: Mail) -> dict[str, str]:
        """Empty while none of the owner's addresses is known."""
        # The owner's server adds the topmost Delivered-To, which has to do where the config names no address.
        delivered_to = [] if self._me else mail.addresses("Delivered-To")[:1]
        for header in ("to", "cc"):
            if any(address in delivered_to or self.is_mine(address) for address in mail.addresses(header)):
                return {"addressed": header}
        return {"addressed": "no"} if self._me or delivered_to or self._remembers("wrote") else {}
