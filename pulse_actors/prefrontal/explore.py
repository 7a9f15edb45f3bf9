"""Which near misses wake anyway, so that a kind of change that was silenced by mistake can earn a label."""

import hashlib

from pulse_actors.messages import RelevanceScore


def explores(score: RelevanceScore, threshold: float, rate: float, silence: int) -> bool:
    """Whether to wake for a score under the threshold. `silence` counts the changes stopped since the last wake.

    The chance falls with the score, and as labels mount. It rises again in a long silence, since a model
    that lets nothing through gets no label that could correct it.
    """
    event = score.event
    if not (rate and score.labels and score.matches) or score.score >= threshold:
        return False
    if event.source == "time" or score.matches[0].relevance == "irrelevant":
        return False
    seed = ascii((score.cluster, event.location, float(event.timestamp))).encode()
    draw = int.from_bytes(hashlib.blake2b(seed, digest_size=6).digest()) / 2**48
    closeness = score.score / threshold
    return draw < 4 * rate * max(closeness**3 / (1 + score.labels / 50), closeness * (silence / 20) ** 3)
