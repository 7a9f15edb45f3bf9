"""How well Pulse learns, measured through the real replay: `python -m benchmarks.learning`."""
