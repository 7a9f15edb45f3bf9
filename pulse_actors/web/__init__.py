"""The dashboard and its metrics: a process of its own over the store. It needs the extra `web`."""
