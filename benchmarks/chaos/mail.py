"""Mail that arrives in a Maildir, where it is also read and answered, and on an IMAP server."""

import random
from pathlib import Path

from benchmarks.chaos.traffic import Traffic, source_table
from tests.sources.dovecot import PASSWORD, USER, Dovecot, Maildir, message


class Mail(Traffic):
    """The key is the subject. One message in five has no Message-ID, so that the source must know it by its content."""

    per_second = 5

    def __init__(self, name: str, box: Maildir, **keys: object) -> None:
        super().__init__(name)
        self._box, self._keys = box, keys

    def config(self) -> str:
        return source_table(self.name, type=self.name, **self._keys) + super().config()

    def arrive(self, chance: random.Random) -> None:
        self._deliver(chance)

    def _deliver(self, chance: random.Random) -> Path:
        subject = f"Message {len(self.sent)}"
        self.sent[subject] += 1
        return self._box.deliver(message(subject, Message_ID=None) if chance.random() < 0.2 else message(subject))


class ImapMail(Mail):
    def __init__(self, server: Dovecot) -> None:
        address = {"host": "127.0.0.1", "port": server.tls_port, "ca_file": server.certificate}
        super().__init__("imap", server.maildir(), user=USER, password=PASSWORD, **address)


class MaildirMail(Mail):
    def __init__(self, folder: Path) -> None:
        super().__init__("maildir", Maildir(folder / "mail"), path=folder / "mail")
        self._unanswered: list[tuple[str, Path]] = []

    def arrive(self, chance: random.Random) -> None:
        self._unanswered.append((f"Message {len(self.sent)}", self._deliver(chance)))
        if chance.random() < 0.8:
            self._mark(*self._unanswered.pop(-chance.randint(1, min(len(self._unanswered), 10))))

    def _mark(self, subject: str, path: Path) -> None:
        """Mark a new message as read, and a read one as answered, after which it need not be told."""
        if path.parent.name == "new":
            self._unanswered.append((subject, path.rename(self._box.path / "cur" / f"{path.name}:2,S")))
        else:
            self.deleted.add(subject)
            path.rename(path.with_name(path.name.replace(":2,S", ":2,RS")))
