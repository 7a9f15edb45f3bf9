"""The state folder, and all the SQL."""

from pulse_actors.store.state import Store

__all__ = ["Store"]
