"""Roundups and follow-ups."""

STATEMENTS: tuple[str, ...] = ()
