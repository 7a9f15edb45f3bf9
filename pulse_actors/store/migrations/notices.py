"""What the person is told."""

STATEMENTS: tuple[str, ...] = ()
