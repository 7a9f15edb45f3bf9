"""Roundups, follow-ups and fair caps. What 1.1 had stopped stays stopped, so an upgrade brings no flood."""

STATEMENTS: tuple[str, ...] = (
    "DROP INDEX decisions_explored",
    "DELETE FROM marks WHERE kind = 'silence'",
    "ALTER TABLE decisions RENAME COLUMN kind TO lane",
    "UPDATE decisions SET lane = 'change' WHERE lane = 'explore'",
    "ALTER TABLE decisions ADD COLUMN kind INTEGER",  # A hash that changes of one kind share.
    "ALTER TABLE decisions ADD COLUMN repeat INTEGER",  # A hash that changes share if they say the same.
    "CREATE INDEX decisions_by_kind ON decisions (kind) WHERE kind IS NOT NULL",
    # What still waits and has words of its own repeats nothing, so a full wake leaves it for the next.
    """UPDATE decisions SET repeat = event WHERE state IN ('batching', 'waiting')
       AND (event IN (SELECT event FROM texts) OR (SELECT title FROM events WHERE id = event) IS NOT NULL)""",
    # From here on, `due` is when a change brings about a roundup.
    "UPDATE decisions SET due = NULL WHERE due IS NOT NULL",
    """UPDATE wakes SET withdrawn = 1
       WHERE (SELECT min(state = 'withdrawn') FROM deliveries WHERE wake = seq)""",
    """CREATE TABLE wake_lines (
        wake INTEGER NOT NULL, event INTEGER NOT NULL, cluster TEXT NOT NULL,
        line INTEGER,  -- the change's number in the wake, or null if it was only counted
        revised TEXT,  -- the event as JSON, if the wake tells it differently from the journal
        PRIMARY KEY (wake, event, cluster)
    ) WITHOUT ROWID""",
    """INSERT INTO wake_lines SELECT wake, event, cluster, iif(line <= 100, line, NULL), revised FROM
       (SELECT wake, event, coalesce(cluster, '') AS cluster, revised,
        row_number() OVER (PARTITION BY wake ORDER BY event) AS line FROM wake_changes JOIN wakes ON seq = wake)""",
    # 1.0 flagged a change that had taken over from a creation. Now its wake says how it was told.
    """UPDATE wake_lines AS c
       SET revised = (SELECT json_extract(body, '$.changes[' || (line - 1) || ']') FROM wakes WHERE seq = c.wake)
       WHERE revised IS NULL AND line
       AND (SELECT is_new FROM decisions WHERE event = c.event AND cluster = c.cluster)""",
    "ALTER TABLE decisions DROP COLUMN is_new",
    "DROP TABLE wake_changes",
    "ALTER TABLE wake_lines RENAME TO wake_changes",
    "CREATE INDEX wake_changes_by_event ON wake_changes (event)",
    "ALTER TABLE waiting ADD COLUMN lane TEXT NOT NULL DEFAULT 'change'",
    "ALTER TABLE waiting ADD COLUMN held INTEGER NOT NULL DEFAULT 0",
    """UPDATE waiting AS w SET held = (due = 0), due = max(due, 0),
       lane = coalesce((SELECT lane FROM decisions WHERE event = w.event AND cluster = w.cluster), 'change')""",
    """CREATE TABLE repeats (
        sink TEXT NOT NULL, cluster TEXT NOT NULL, repeat INTEGER NOT NULL, reports INTEGER NOT NULL,
        until REAL NOT NULL, PRIMARY KEY (sink, cluster, repeat)
    ) WITHOUT ROWID""",
    """CREATE TABLE last_wakes (
        sink TEXT NOT NULL, module TEXT NOT NULL, at REAL NOT NULL, PRIMARY KEY (sink, module)
    ) WITHOUT ROWID""",
    "DROP INDEX runs_of_pulses",
    "ALTER TABLE runs RENAME COLUMN pulse TO asker",  # The module or the pulse.
    "ALTER TABLE runs ADD COLUMN lane TEXT NOT NULL DEFAULT 'change'",
    "UPDATE runs SET lane = 'pulse' WHERE asker IS NOT NULL",
    # From here on, a refused delivery's `due` is when it gets another try, or 0 if it was refused for good.
    "UPDATE deliveries SET due = 0 WHERE state = 'refused'",
    """CREATE TABLE follow_ups (
        source TEXT NOT NULL, item BLOB NOT NULL, module TEXT NOT NULL,
        event INTEGER NOT NULL,  -- the item's latest event, or the one that was written when it fell due
        action TEXT NOT NULL,
        due REAL,  -- null if the item's date can't be read
        words TEXT NOT NULL, reason TEXT NOT NULL, has_fired INTEGER NOT NULL DEFAULT 0,
        PRIMARY KEY (source, item, module)
    ) WITHOUT ROWID""",
    "CREATE INDEX follow_ups_by_due ON follow_ups (has_fired, due)",
    "CREATE INDEX follow_ups_by_event ON follow_ups (event)",
)
