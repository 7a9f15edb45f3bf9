"""Labels, which belong to a change and a cluster."""

STATEMENTS: tuple[str, ...] = (
    """CREATE TABLE labels (
        event INTEGER NOT NULL, cluster TEXT NOT NULL, giver TEXT NOT NULL,
        basis TEXT NOT NULL, useful INTEGER NOT NULL, share REAL NOT NULL, at REAL NOT NULL,
        PRIMARY KEY (event, cluster, giver)
    ) WITHOUT ROWID""",
    # The names of the givers sort in the order of their authority: agent, owner, user.
    """CREATE VIEW standing_labels AS SELECT * FROM labels l
       WHERE giver = (SELECT max(giver) FROM labels WHERE event = l.event AND cluster = l.cluster)""",
)
