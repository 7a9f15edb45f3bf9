"""Small things that are remembered by name, and what other processes ask of the running topology."""

import json
from typing import Any, NamedTuple

from pulse_actors.store.database import Database, pack, unpack


class Marks:
    """JSON values by kind and key: a root's baseline, an endpoint's hash, a module's last wake."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def get(self, kind: str, key: str = "") -> Any:
        return json.loads(
            self._db.value("SELECT value FROM marks WHERE kind = ? AND key = ?", kind, pack(key)) or "null"
        )

    def all(self, kind: str) -> dict[str, Any]:
        rows = self._db.rows("SELECT key, value FROM marks WHERE kind = ?", kind)
        return {unpack(key): json.loads(value) for key, value in rows}

    def put(self, kind: str, key: str, value: object) -> None:
        self._db.run("REPLACE INTO marks VALUES (?, ?, ?)", kind, pack(key), json.dumps(value))

    def drop(self, kind: str, key: str) -> None:
        self._db.run("DELETE FROM marks WHERE kind = ? AND key = ?", kind, pack(key))


class Request(NamedTuple):
    id: int
    kind: str
    at: float
    body: dict[str, Any]


class Requests:
    """A queue. A request stays in it until it has been carried out."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, kind: str, now: float, **body: object) -> None:
        self._db.run("INSERT INTO requests (kind, at, body) VALUES (?, ?, ?)", kind, now, json.dumps(body))

    def oldest(self, *kinds: str, limit: int | None = 500) -> list[Request]:
        """The next of these kinds. With no `limit`, all of them."""
        rows = self._db.rows(
            """SELECT id, kind, at, body FROM requests WHERE kind IN (SELECT value FROM json_each(?))
               ORDER BY id LIMIT ?""",
            json.dumps(kinds),
            -1 if limit is None else limit,
        )
        return [Request(id_, kind, at, json.loads(body)) for id_, kind, at, body in rows]

    def kinds(self) -> set[str]:
        return {kind for (kind,) in self._db.rows("SELECT DISTINCT kind FROM requests")}

    def done(self, request: Request) -> None:
        self._db.run("DELETE FROM requests WHERE id = ?", request.id)

    def set_aside(self, request: Request) -> None:
        """Until `restore`, `oldest` passes it over."""
        self._db.run("UPDATE requests SET kind = '!' || kind WHERE id = ?", request.id)

    def restore(self) -> int:
        return self._db.run("UPDATE requests SET kind = substr(kind, 2) WHERE kind LIKE '!%'")

    def rename_cluster(self, old: str, new: str) -> None:
        sql = "SELECT id, body FROM requests WHERE kind IN ('labels', 'wake_again', 'reset')"
        for id_, written in self._db.rows(sql):
            body = json.loads(written)
            if body.get("cluster") == old:
                body["cluster"] = new
            if "keys" in body:
                body["keys"] = [[event, new if cluster == old else cluster] for event, cluster in body["keys"]]
            self._db.run("UPDATE requests SET body = ? WHERE id = ?", json.dumps(body), id_)

    def count(self) -> int:
        return int(self._db.value("SELECT count(*) FROM requests"))
