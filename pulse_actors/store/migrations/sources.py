"""What sources have seen."""

STATEMENTS: tuple[str, ...] = ("ALTER TABLE events ADD COLUMN quiet INTEGER NOT NULL DEFAULT 0",)
