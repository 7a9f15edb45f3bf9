"""The layout of a cluster's stored weights, which the trainer writes and the model reads."""

from typing import TYPE_CHECKING, Any

from pulse_actors.limbic.cues import BUCKETS
from pulse_actors.limbic.mood import MOOD_SIZE

if TYPE_CHECKING:
    from numpy.typing import NDArray

INPUTS = 160
HIDDEN = 64
MOOD = slice(BUCKETS, BUCKETS + MOOD_SIZE)
GATE = MOOD.stop
"""`linear` holds a weight for each bucket, then the mood's, then this one for the LSTM's output."""
LINEAR_SIZE = GATE + 1
GATE_SCALE = 0.25
"""Shrinks the LSTM's output on its way into the linear part, so that luck alone doesn't open the gate."""

ENCODING = f"3/{LINEAR_SIZE}/{INPUTS}/{HIDDEN}"
"""Weights stored under another value are never used. Raise its first number when an input changes its meaning."""

Weights = dict[str, "NDArray[Any]"]
