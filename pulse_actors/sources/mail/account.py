"""How to reach an IMAP account and log in to it."""

import contextlib
import re
from typing import TYPE_CHECKING, Literal, Self

from pydantic import Field, SecretStr, field_validator, model_validator

from pulse_actors.errors import SourceError
from pulse_actors.options import FilePath, Name, Options, Period, Port

if TYPE_CHECKING:
    from imapclient import IMAPClient

_NEEDS = {
    ("gmail.com", "googlemail.com"): "Google takes an app password or a token, and not the account's own password",
    ("office365.com", "outlook.com"): "Microsoft takes only a token, and IMAP has to be turned on for the mailbox",
    ("me.com", "icloud.com"): "iCloud takes an app-specific password, and the name before the @ as the user",
    ("fastmail.com",): "Fastmail takes an app password that has access to IMAP",
    ("yahoo.com", "aol.com"): "Yahoo and AOL take an app password",
    ("163.com", "126.com", "qq.com"): "this provider takes the authorization code from its IMAP settings",
}
_TEMPORARY = re.compile(r"\[(UNAVAILABLE|LIMIT|INUSE|SERVERBUG)\]|connections|try again later", re.IGNORECASE)
_ATOM = re.compile(r"[\w.@+-]+", re.ASCII)


class Account(Options):
    host: Name
    port: Port | None = None
    tls: Literal["implicit", "starttls", "none"] = "implicit"
    ca_file: FilePath | None = None
    """The certificates to trust instead of the system's."""
    user: Name
    password: SecretStr | None = Field(None, min_length=1)
    token: SecretStr | None = Field(None, min_length=1)
    """An OAuth access token, in place of a password."""
    timeout: Period = 30

    @field_validator("host")
    @classmethod
    def _only_a_name(cls, host: str) -> str:
        if "/" in host or "@" in host or host.count(":") == 1:
            raise ValueError('should be only a name, such as "imap.example.org"; port and tls have keys of their own')
        return host

    @model_validator(mode="after")
    def _one_secret(self) -> Self:
        if bool(self.password) == bool(self.token):
            raise ValueError("needs either a password or a token")
        return self

    @property
    def address(self) -> tuple[str, int]:
        return self.host, self.port or (993 if self.tls == "implicit" else 143)

    @property
    def provider_needs(self) -> str | None:
        host = f".{self.host.lower()}"
        return next((need for domains, need in _NEEDS.items() for name in domains if host.endswith(f".{name}")), None)


class LoginRefused(SourceError):
    """The server was reached, and didn't accept the user's password or token."""


def log_in(client: "IMAPClient", account: Account) -> None:
    """Make one attempt, since each that fails counts towards locking the account."""
    takes_tokens = client.has_capability("AUTH=XOAUTH2")
    try:
        if account.token:
            _log_in_with_token(client, account.user, account.token.get_secret_value())
        elif account.password:
            _log_in_with_password(client, account, account.password.get_secret_value())
    except client.Error as error:
        if lost := next((each for each in (error, error.__context__) if isinstance(each, client.AbortError)), None):
            raise lost from None
        answer = str(error).removeprefix("b'").removesuffix("'")
        if _TEMPORARY.search(answer):
            raise SourceError(f"the server takes no login just now: {answer}") from None
        advice = "it offers XOAUTH2, so it may need a token" if account.password and takes_tokens else ""
        refusal = f"the server refused the user {account.user!r} or the {'token' if account.token else 'password'}"
        raise LoginRefused("; ".join(filter(None, (f"{refusal}: {answer}", advice)))) from None
    if client.has_capability("ID"):  # NetEase opens no folder for a program that hasn't named itself.
        with contextlib.suppress(client.Error):
            client.id_({"name": "pulse-actors"})


def _log_in_with_token(client: "IMAPClient", user: str, token: str) -> None:
    if not client.has_capability("AUTH=XOAUTH2"):
        raise SourceError("the server offers no XOAUTH2 on this connection, so it needs a password, not a token")
    # A server that refuses the token first says why, and waits for an empty line.
    answers = iter([f"user={user}\x01auth=Bearer {token}\x01\x01"])
    client.sasl_login("XOAUTH2", lambda _: next(answers, ""))


def _log_in_with_password(client: "IMAPClient", account: Account, password: str) -> None:
    """LOGIN comes first, since iCloud offers PLAIN and refuses it. Only PLAIN takes any character."""
    has_login, has_plain = not client.has_capability("LOGINDISABLED"), client.has_capability("AUTH=PLAIN")
    suits_login = password.isascii() and password.isprintable() and _ATOM.fullmatch(account.user)
    if has_login and (suits_login or not has_plain):
        client.login(account.user, password)
    elif has_plain:
        client.plain_login(account.user, password)
    elif client.has_capability("AUTH=XOAUTH2"):
        raise SourceError("the server takes no password, only XOAUTH2; set token in its place")
    else:
        advice = 'set tls = "starttls"' if account.tls == "none" else "Pulse has no other way to log in"
        raise SourceError(f"the server takes no password on this connection; {advice}")
