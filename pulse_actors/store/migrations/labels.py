"""Labels, which belong to a change and a cluster. Earlier formats kept ratings on events and on wakes."""

_TABLES = (
    """CREATE TABLE labels (
        event INTEGER NOT NULL, cluster TEXT NOT NULL, giver TEXT NOT NULL,
        basis TEXT NOT NULL, useful INTEGER NOT NULL, share REAL NOT NULL, at REAL NOT NULL,
        PRIMARY KEY (event, cluster, giver)
    ) WITHOUT ROWID""",
    # The names of the givers sort in the order of their authority: agent, owner, user.
    """CREATE VIEW standing_labels AS SELECT * FROM labels l
       WHERE giver = (SELECT max(giver) FROM labels WHERE event = l.event AND cluster = l.cluster)""",
    """CREATE TABLE replaced_labels (  -- what the user said earlier, which an undo restores
        id INTEGER PRIMARY KEY, event INTEGER NOT NULL, cluster TEXT NOT NULL,
        basis TEXT NOT NULL, useful INTEGER NOT NULL, share REAL NOT NULL, at REAL NOT NULL
    )""",
    "CREATE INDEX replaced_labels_by_change ON replaced_labels (event, cluster)",
    """CREATE TRIGGER labels_end AFTER DELETE ON events BEGIN
       DELETE FROM labels WHERE event = old.id; DELETE FROM replaced_labels WHERE event = old.id; END""",
)

_OUTCOMES_AND_RATINGS = (
    # Of a change in several wakes, "acted" is written last and so stays.
    """REPLACE INTO labels
       SELECT event, cluster, 'agent', 'outcome', acted, 1.0 / count(*) OVER (PARTITION BY seq), coalesce(answered, at)
       FROM wakes JOIN wake_changes ON wake = seq
       WHERE acted IS NOT NULL AND kind IN ('change', 'explore') AND cluster IS NOT NULL ORDER BY acted""",
    # An event had one rating for all clusters. It goes to those in whose wakes the user gave one. A wake of one change
    # has its own record, which a rating in another cluster did not overwrite.
    """REPLACE INTO labels
       SELECT event, cluster, 'user', 'rating', useful, iif(alike = size, 1.0 / size, 1.0), at FROM (
           SELECT *, count(*) OVER (PARTITION BY seq, useful) AS alike FROM (
               SELECT seq, event, coalesce(cluster, '') AS cluster, coalesce(answered, w.at) AS at,
                   count(*) OVER whole AS size, iif(count(*) OVER whole = 1, w.useful, e.useful) AS useful
               FROM wakes w JOIN wake_changes ON wake = seq JOIN events e ON e.id = event
               WHERE w.useful IS NOT NULL WINDOW whole AS (PARTITION BY seq)))
       WHERE useful IS NOT NULL ORDER BY seq""",
)

# Requests that the daemon had yet to carry out. One that was set aside has "!" before its kind.
_MISS = "ltrim(r.kind, '!') = 'missed'"
_EVENT_OF_MISS = "json_extract(r.body, '$.event_id')"

_MISSES = (
    # A miss of something that was never seen has a quiet event to stand on.
    f"""UPDATE requests AS r SET body = json_set(body, '$.unseen', 1, '$.event_id',
        id + coalesce((SELECT seq FROM sqlite_sequence WHERE name = 'events'), 0))
        WHERE {_MISS} AND {_EVENT_OF_MISS} IS NULL""",
    f"""INSERT INTO events (id, source, location, delta_type, magnitude, timestamp, features, title, at, quiet)
        SELECT {_EVENT_OF_MISS}, json_extract(body, '$.event.source'),
            CAST(json_extract(body, '$.event.location') AS BLOB), json_extract(body, '$.event.delta_type'),
            json_extract(body, '$.event.magnitude'), json_extract(body, '$.event.timestamp'),
            json_extract(body, '$.event.features'), json_extract(body, '$.event.title'), at, 1
        FROM requests r WHERE {_MISS} AND json_extract(body, '$.unseen')""",
    f"""REPLACE INTO labels SELECT e.id, taught.value, 'user', 'miss', 1, 1.0, r.at
        FROM requests r JOIN events e ON e.id = {_EVENT_OF_MISS}, json_each(r.body, '$.clusters') taught
        WHERE {_MISS} AND (missed OR quiet)""",
    # The clusters of an earlier miss are not on record. By default they were those that didn't wake, or else all.
    """REPLACE INTO labels SELECT id, cluster, 'user', 'miss', 1, 1.0, e.at FROM events e JOIN decisions ON event = id
       WHERE missed AND id NOT IN (SELECT event FROM labels WHERE basis = 'miss')
       AND (state != 'woke' OR NOT EXISTS (SELECT 1 FROM decisions WHERE event = id AND state != 'woke'))""",
)

_AS_LABELS_REQUEST = """UPDATE requests AS r SET kind = 'labels',
    body = json_object('keys', json((SELECT json_group_array(json_array(event, cluster)) FROM ({keys}))))
    WHERE ltrim(kind, '!') IN ({kinds})"""

_REQUESTS = (
    _AS_LABELS_REQUEST.format(
        kinds="'verdict', 'clear'",
        keys="""SELECT event, cluster FROM wakes w JOIN wake_changes ON wake = seq
                WHERE w.id = json_extract(r.body, '$.wake') AND cluster IS NOT NULL""",
    ),
    _AS_LABELS_REQUEST.format(
        kinds="'missed'",
        keys=f"SELECT {_EVENT_OF_MISS} AS event, value AS cluster FROM json_each(r.body, '$.clusters')",
    ),
    _AS_LABELS_REQUEST.format(
        kinds="'clear_missed'",
        keys="""SELECT event, cluster FROM events e JOIN decisions ON event = e.id
                WHERE location = CAST(json_extract(r.body, '$.location') AS BLOB)
                AND timestamp = json_extract(r.body, '$.timestamp')""",
    ),
)

STATEMENTS: tuple[str, ...] = (
    *_TABLES,
    *_OUTCOMES_AND_RATINGS,
    *_MISSES,
    *_REQUESTS,
    "ALTER TABLE events DROP COLUMN useful",
    "ALTER TABLE events DROP COLUMN missed",
    "ALTER TABLE wakes DROP COLUMN useful",
)
