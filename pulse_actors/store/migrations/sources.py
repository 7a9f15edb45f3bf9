"""What sources have seen."""

STATEMENTS: tuple[str, ...] = (
    "ALTER TABLE events ADD COLUMN quiet INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE seen ADD COLUMN lifetime TEXT NOT NULL DEFAULT 'history'",
    "ALTER TABLE seen ADD COLUMN item BLOB",
    "CREATE INDEX seen_by_item ON seen (item) WHERE item IS NOT NULL",
    """INSERT INTO seen (source, key, at, lifetime)
       SELECT substr(kind, length('keys/') + 1), key, 0, 'scope' FROM marks WHERE kind GLOB 'keys/*'""",
    # The time is part of an event's identity, so it is read as JSON reads it, to the last digit.
    """INSERT INTO seen (source, key, at, lifetime)
       SELECT substr(kind, length('standing/') + 1), key, json_extract(value, '$'), 'poll'
       FROM marks WHERE kind GLOB 'standing/*'""",
    "DELETE FROM marks WHERE kind GLOB 'keys/*' OR kind GLOB 'standing/*'",
)
