"""The format of state.db. To change it, append a step: stores that users already have run only the new ones.

Locations are BLOBs (see `pack`) and times are seconds since the epoch.

The kinds of `marks`, and the JSON of each, are part of the format too:

    kind            key         value
    activation      module      when it last woke, or was first seen
    agent           sink        pid and start of the program that a command sink is running
    clock           ''          the last time that a running topology noted
    cluster_route   cluster     its sinks, or null for all; so is pulse_route, by pulse
    dated_rules     module      the rules and sources by which its follow-ups were worked out
    daemon          ''          its name in Redis entries; redis/SINK has a key for each wake not yet acknowledged
    endpoint        a hash      `PageState`
    heard           two names   when a module with `expect_every` last had an item from a source
    last_item       source      when it last had one
    look            name        the latest `Look` of a source or page
    memory          location    the hash and length of the value
    module          module      `fingerprint`, `in_code` and `left_at`; see `membership`
    mounts          folder      the folders below it where another file system has been seen
    module_route    module      the sinks that it reaches, if a module of its cluster has sinks of its own
    outage          sink        true once the other sinks have been told that it keeps failing
    notices         ''          what the person has been told; see `Ledger`
    owner           ''          the config that the default state folder belongs to
    pause           ''          `until`: when the pause ends, or null for never
    room            ''          filler that is written and dropped to see whether a full disk has room again
    root            folder      how far its baseline has got; see `Baseline`
    source          source      its checkpoint and whether it has had its first look; see `SourceState`
    tick            cluster     when a tick last scored high
    told            as above    the start of the last outage or silence that the agent was woken for
    uptime          start       the end of a stretch of running

`health`, `limits`, `queues`, `routes`, `sinks` and `traits` tell clients about the running topology, which writes them
anew at each start.
"""

from pulse_actors.store.database import Migrations
from pulse_actors.store.migrations import labels, roundups, sources

MIGRATIONS: Migrations = (
    (
        """CREATE TABLE files (
            folder BLOB NOT NULL, name BLOB NOT NULL,
            size INTEGER NOT NULL, mtime_ns INTEGER NOT NULL, ctime_ns INTEGER NOT NULL, inode INTEGER NOT NULL,
            digest BLOB,      -- null until a file that was there from the start has been read
            unfinished REAL,  -- when it was last reported as still changing
            PRIMARY KEY (folder, name)
        ) WITHOUT ROWID""",
        "CREATE INDEX files_by_version ON files (mtime_ns, size, digest)",
        "CREATE INDEX files_unread ON files (folder, name) WHERE digest IS NULL",
        """CREATE TABLE events (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            source TEXT NOT NULL, location BLOB NOT NULL, delta_type TEXT NOT NULL,
            magnitude REAL NOT NULL, timestamp REAL NOT NULL, features TEXT NOT NULL,
            digest BLOB,
            at REAL NOT NULL,
            useful INTEGER,  -- what the user said of it
            missed INTEGER NOT NULL DEFAULT 0
        )""",
        "CREATE INDEX events_by_location ON events (location)",
        "CREATE INDEX events_by_age ON events (at)",
        """CREATE TABLE decisions (
            event INTEGER NOT NULL, cluster TEXT NOT NULL,  -- a pulse's cluster is ''
            source TEXT NOT NULL, state TEXT NOT NULL, at REAL NOT NULL,
            modules TEXT NOT NULL DEFAULT '',  -- one a line
            score REAL, threshold REAL, reason TEXT NOT NULL DEFAULT '', factors TEXT,
            question TEXT,  -- while it waits
            due REAL,       -- the end of its cooldown
            first_seen REAL,  -- when the first of the changes that it has taken over from was seen
            is_new INTEGER NOT NULL DEFAULT 0,  -- one of those was the creation, so the agent is told of that
            own INTEGER NOT NULL DEFAULT 0,  -- the agent says that it made this change
            wake INTEGER,
            PRIMARY KEY (event, cluster)
        ) WITHOUT ROWID""",
        "CREATE INDEX decisions_by_cluster ON decisions (cluster, event)",
        "CREATE INDEX decisions_by_state ON decisions (state, at)",
        "CREATE INDEX decisions_waiting ON decisions (state, cluster) WHERE question IS NOT NULL",
        "CREATE INDEX decisions_by_wake ON decisions (wake) WHERE wake IS NOT NULL",
        """CREATE TABLE wakes (
            seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE,
            kind TEXT NOT NULL, cluster TEXT, at REAL NOT NULL,
            withdrawn INTEGER NOT NULL DEFAULT 0,
            answered REAL, acted INTEGER, useful INTEGER, reply TEXT,
            body TEXT NOT NULL
        )""",
        "CREATE INDEX wakes_by_age ON wakes (at, withdrawn)",
        """CREATE TABLE deliveries (
            wake INTEGER NOT NULL, sink TEXT NOT NULL, state TEXT NOT NULL,
            attempts INTEGER NOT NULL DEFAULT 0,
            due REAL NOT NULL DEFAULT 0,  -- the time of the next try, or of the one under way
            turn_from REAL, turn_until REAL,  -- an open turn or claim, on the monotonic clock that sleep stops
            started REAL,  -- of the latest try
            answered INTEGER NOT NULL DEFAULT 0, finished REAL, error TEXT,
            PRIMARY KEY (wake, sink)
        ) WITHOUT ROWID""",
        "CREATE INDEX deliveries_by_state ON deliveries (state, sink)",
        "CREATE INDEX deliveries_by_end ON deliveries (sink, finished)",
        """CREATE TABLE own_writes (
            location BLOB NOT NULL, cluster TEXT NOT NULL, digest BLOB, since REAL NOT NULL, until REAL NOT NULL,
            PRIMARY KEY (location, cluster)
        ) WITHOUT ROWID""",
        """CREATE TABLE requests (
            id INTEGER PRIMARY KEY AUTOINCREMENT, kind TEXT NOT NULL, at REAL NOT NULL, body TEXT NOT NULL
        )""",
        """CREATE TABLE marks (
            kind TEXT NOT NULL, key BLOB NOT NULL, value TEXT NOT NULL, PRIMARY KEY (kind, key)
        ) WITHOUT ROWID""",
    ),
    (
        "ALTER TABLE files ADD COLUMN subject BLOB",
        "ALTER TABLE events ADD COLUMN title TEXT",
        "ALTER TABLE events ADD COLUMN version TEXT",
        "ALTER TABLE events ADD COLUMN subject BLOB",
        "ALTER TABLE events ADD COLUMN origin BLOB",
        """UPDATE events SET subject = CAST(location || coalesce(json_extract(features, '$.view'), '') AS BLOB)
           WHERE source IN ('filesystem', 'memory', 'network')""",
        "CREATE INDEX events_by_subject ON events (subject) WHERE subject IS NOT NULL",
        "CREATE TABLE texts (event INTEGER PRIMARY KEY, text TEXT NOT NULL)",
        """CREATE TABLE seen (
            source TEXT NOT NULL, key BLOB NOT NULL, at REAL NOT NULL, PRIMARY KEY (source, key)
        ) WITHOUT ROWID""",
        """CREATE TABLE snapshots (
            source TEXT NOT NULL, subject BLOB NOT NULL, hashes BLOB, text TEXT NOT NULL, PRIMARY KEY (source, subject)
        )""",
        "CREATE TABLE unsettled (location BLOB PRIMARY KEY, since REAL NOT NULL) WITHOUT ROWID",
        "DELETE FROM marks WHERE kind = 'memory' AND value = 'false'",
        """INSERT INTO marks SELECT DISTINCT 'source', CAST(source AS BLOB), '{"scope": "", "has_looked": true}'
           FROM events""",
        "ALTER TABLE decisions ADD COLUMN momentary INTEGER NOT NULL DEFAULT 0",
        "UPDATE decisions SET momentary = 1 WHERE source = 'time'",
        "ALTER TABLE decisions ADD COLUMN untold INTEGER NOT NULL DEFAULT 0",  # A sink has dropped it as gone.
        "ALTER TABLE decisions ADD COLUMN kind TEXT NOT NULL DEFAULT 'change'",
        "UPDATE decisions SET kind = 'pulse' WHERE cluster = ''",
        "UPDATE decisions SET kind = 'explore' WHERE wake IN (SELECT seq FROM wakes WHERE kind = 'explore')",
        """CREATE TABLE waiting (
            event INTEGER NOT NULL, cluster TEXT NOT NULL, sink TEXT NOT NULL,
            wake INTEGER NOT NULL DEFAULT 0, due REAL NOT NULL,
            PRIMARY KEY (event, cluster, sink)
        ) WITHOUT ROWID""",
        "CREATE INDEX waiting_by_sink ON waiting (sink, wake, due)",
        """INSERT INTO waiting SELECT event, cluster, sink, wake, at FROM deliveries v JOIN decisions USING (wake)
           WHERE v.state IN ('unrouted', 'pending', 'sending', 'claimed', 'refused')""",
        """CREATE TRIGGER waiting_ends AFTER UPDATE OF state ON deliveries
           WHEN new.state IN ('open', 'done', 'discarded')
           BEGIN DELETE FROM waiting WHERE sink = new.sink AND wake = new.wake; END""",
        """CREATE TABLE wake_changes (
            wake INTEGER NOT NULL, event INTEGER NOT NULL,
            revised TEXT,  -- the event as JSON, if the wake tells it differently from the journal
            PRIMARY KEY (wake, event)
        ) WITHOUT ROWID""",
        "CREATE INDEX wake_changes_by_event ON wake_changes (event)",
        "INSERT INTO wake_changes SELECT wake, event, NULL FROM decisions WHERE wake IS NOT NULL",
        """CREATE TABLE cooldowns (
            sink TEXT NOT NULL, cluster TEXT NOT NULL, source TEXT NOT NULL, location BLOB NOT NULL,
            subject BLOB, until REAL NOT NULL,
            PRIMARY KEY (sink, cluster, source, location)
        ) WITHOUT ROWID""",
        "CREATE INDEX cooldowns_by_subject ON cooldowns (sink, cluster, source, subject)",
        """REPLACE INTO cooldowns SELECT sink, cluster, e.source, location, subject, d.due FROM decisions d
           JOIN events e ON e.id = event, (SELECT DISTINCT sink FROM deliveries) WHERE d.state = 'cooling'""",
        """CREATE TABLE runs (  -- each time that a sink was handed a wake, which is what the caps count
            sink TEXT NOT NULL, number INTEGER NOT NULL, at REAL NOT NULL, pulse TEXT, PRIMARY KEY (sink, number)
        ) WITHOUT ROWID""",
        """CREATE TABLE costs (
            wake INTEGER NOT NULL, sink TEXT NOT NULL, started REAL NOT NULL, at REAL NOT NULL, dollars REAL NOT NULL,
            PRIMARY KEY (wake, sink, started)
        ) WITHOUT ROWID""",
        "CREATE INDEX costs_by_age ON costs (at)",
        "CREATE INDEX runs_of_pulses ON runs (sink, at, pulse) WHERE pulse IS NOT NULL",
        """INSERT INTO runs SELECT sink, row_number() OVER (PARTITION BY sink ORDER BY finished), finished,
           json_extract(body, '$.pulse_id') FROM deliveries JOIN wakes ON seq = wake WHERE finished IS NOT NULL""",
        """UPDATE decisions SET state = 'batching' WHERE state = 'merged' AND (event, cluster) IN (
            SELECT earlier.id, cluster FROM decisions JOIN events e ON e.id = event
            JOIN events earlier ON earlier.location = e.location AND earlier.at >= first_seen
            WHERE state IN ('batching', 'cooling', 'held'))""",
        "UPDATE decisions SET state = 'batching' WHERE state IN ('cooling', 'held')",
        # The modules, one a line, that have other agents behind them, and so still hear of an agent's own write.
        "ALTER TABLE own_writes ADD COLUMN others TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE decisions ADD COLUMN others TEXT NOT NULL DEFAULT ''",
        "DROP INDEX decisions_waiting",
        "DROP INDEX decisions_by_wake",
        "DROP INDEX deliveries_by_end",
        "ALTER TABLE decisions DROP COLUMN first_seen",
        "CREATE INDEX decisions_batching ON decisions (cluster) WHERE state = 'batching'",
        "CREATE INDEX decisions_explored ON decisions (cluster, at) WHERE kind = 'explore'",
    ),
    (*sources.STATEMENTS, *labels.STATEMENTS, *roundups.STATEMENTS),
)
