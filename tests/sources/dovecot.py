"""A real Dovecot on loopback with one account, and a relay that can spoil connections to it."""

import contextlib
import grp
import itertools
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from email.message import EmailMessage
from pathlib import Path

import psutil

from tests.support import free_port, until

PROGRAM = shutil.which("dovecot", path=f"{os.environ['PATH']}:/usr/sbin")
USER, PASSWORD = "me@example.org", "sésame-1234"

CONFIG = """
base_dir = {folder}/run
state_dir = {folder}/state
log_path = {folder}/log
protocols = imap
listen = 127.0.0.1
ssl_cert = <{folder}/cert.pem
ssl_key = <{folder}/key.pem
auth_failure_delay = 0
default_internal_user = {user}
default_internal_group = {group}
default_login_user = {user}
first_valid_uid = 1
mail_location = maildir:{folder}/mail/%n
mail_fsync = never
{settings}
passdb {{
  driver = static
  args = password={password} nodelay=y
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={folder}/mail/%n
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""

_serial = itertools.count()


def message(subject="Hello", body="Some words.", sender="Ann <ann@example.com>", **headers):
    """A message with an id of its own. An underscore in a header's name stands for a hyphen."""
    mail = EmailMessage()
    usual = {"From": sender, "To": USER, "Subject": subject, "Message_ID": f"<{next(_serial)}@example.com>"}
    for name, value in (usual | headers).items():
        if value is not None:
            mail[name.replace("_", "-")] = value
    mail.set_content(body)
    return mail


class Maildir:
    def __init__(self, path, owner=None):
        self.path, self._owner = path, owner
        for folder in (path, path / "tmp", path / "new", path / "cur"):
            folder.mkdir(exist_ok=True)
            self._hand_over(folder)

    def deliver(self, mail, flags=None, at=None):
        """Write it to tmp and move it to new, as a delivery agent does, or with `flags` to cur."""
        name = f"{int(at or time.time())}.M{next(_serial):09}.test"
        (draft := self.path / "tmp" / name).write_bytes(bytes(mail))
        self._hand_over(draft)
        if at:
            os.utime(draft, (at, at))
        return draft.rename(self.path / (f"new/{name}" if flags is None else f"cur/{name}:2,{flags}"))

    def folder(self, name):
        return Maildir(self.path / f".{name}", self._owner)

    def fill(self, number):
        for serial in range(number):
            self.deliver(f"From: old@example.com\nSubject: Old\nMessage-ID: <{serial}@old.example>\n\nOld.\n".encode())

    def _hand_over(self, path):
        if self._owner:
            os.chown(path, self._owner.pw_uid, self._owner.pw_gid)


class Dovecot:
    """Any user name logs in with PASSWORD, and has a Maildir of its own. Its certificate is for 127.0.0.1 only."""

    def __init__(self, settings="", password=PASSWORD, files=None):
        """`settings` are further lines of its config, in which `{folder}` is the folder that holds the `files`."""
        self.folder = Path(tempfile.mkdtemp(prefix="dovecot-"))
        self.port, self.tls_port, self.certificate = free_port(), free_port(), self.folder / "cert.pem"
        self._owner = pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("nobody")
        self.folder.chmod(0o755)
        (self.folder / "mail").mkdir()
        request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -keyout key.pem -out cert.pem"
        names = "-subj /CN=test -addext subjectAltName=IP:127.0.0.1"
        subprocess.run(["openssl", *request.split(), *names.split()], cwd=self.folder, check=True, capture_output=True)
        owner = {"user": self._owner.pw_name, "group": grp.getgrgid(self._owner.pw_gid).gr_name}
        ports = {"port": self.port, "tls_port": self.tls_port}
        settings = settings.format(folder=self.folder)
        config = CONFIG.format(folder=self.folder, password=password, settings=settings, **ports, **owner)
        for name, text in {"conf": config, **(files or {})}.items():
            (self.folder / name).write_text(text)
        self._process = subprocess.Popen([PROGRAM, "-F", "-c", self.folder / "conf"], start_new_session=True)
        until(self._answers)

    def maildir(self, user=USER):
        return Maildir(self.folder / "mail" / user.partition("@")[0], self._owner)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for each in (master := psutil.Process(self._process.pid), *master.children(recursive=True)):
            with contextlib.suppress(psutil.NoSuchProcess):
                each.kill()  # Asked to stop, it would wait ten seconds for its children.
        self._process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _answers(self):
        assert self._process.poll() is None, "Dovecot did not start"
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port)) as connection:
            return connection.recv(100)


class Relay:
    """Passes connections on to a port. It can cut one in mid-answer, or leave the open ones without answers."""

    def __init__(self, port):
        self.cut_at, self.cuts = None, 0
        """The next answer that holds these bytes ends just before them."""
        self.answer = lambda request: None
        """If it gives bytes for what a client has sent, they are the answer, and the server hears nothing of it."""
        self.sent = b""
        """All that the clients have sent."""
        self._target, self._sockets, self._frozen = port, [], set()
        self._listening = socket.create_server(("127.0.0.1", 0))
        self.port = self._listening.getsockname()[1]
        self._accepting = threading.Thread(target=self._accept, daemon=True)
        self._accepting.start()

    def freeze(self):
        self._frozen = set(self._sockets)

    def cut_all(self):
        self._cut(*self._sockets)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._cut(self._listening)
        self._accepting.join()
        self._cut(*self._sockets)
        for each in (self._listening, *self._sockets):
            each.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                self._sockets.append(client := self._listening.accept()[0])
                self._sockets.append(server := socket.create_connection(("127.0.0.1", self._target)))
                threading.Thread(target=self._pass, args=(client, server, True), daemon=True).start()
                threading.Thread(target=self._pass, args=(server, client, False), daemon=True).start()

    def _pass(self, origin, destination, is_request):
        with contextlib.suppress(OSError):
            while data := origin.recv(65_536):
                if is_request:
                    self.sent += data
                    if answer := self.answer(data):
                        origin.sendall(answer)
                        continue
                elif self.cut_at and self.cut_at in data:
                    data, self.cut_at, self.cuts = data.partition(self.cut_at)[0], None, self.cuts + 1
                    destination.sendall(data)
                    break
                if origin not in self._frozen:
                    destination.sendall(data)
        self._cut(origin, destination)

    def _cut(self, *sockets):
        for each in sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
