"""Which near misses wake anyway, so that a kind of change that was silenced by mistake can earn a label."""

import hashlib

from pulse_actors.messages import RelevanceScore


def explores(score: RelevanceScore, threshold: float, rate: float) -> bool:
    """Whether to wake for a score under the threshold. The same event always gets the same answer.

    The chance is twice `rate` just under the threshold and falls with the square of the score.
    """
    event = score.event
    if not score.labels or not score.matches or score.score >= threshold:
        return False
    if event.source == "time" or score.matches[0].relevance == "irrelevant":
        return False
    seed = ascii((score.cluster, event.location, float(event.timestamp))).encode()
    draw = int.from_bytes(hashlib.blake2b(seed, digest_size=6).digest()) / 2**48
    return draw < 2 * rate * (score.score / threshold) ** 2
