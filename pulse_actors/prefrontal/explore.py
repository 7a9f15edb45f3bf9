"""Which near misses wake anyway, so that a kind of change that was silenced by mistake can earn a label."""

import hashlib

from pulse_actors.messages import RelevanceScore


def is_explorable(score: RelevanceScore) -> bool:
    is_wanted = any(match.relevance != "irrelevant" for match in score.matches)
    return is_wanted and score.labels > 0 and score.event.source != "time"


def explores(score: RelevanceScore, threshold: float, rate: float, silence: int) -> bool:
    """Whether to wake for a score under the threshold. `silence` counts such changes since the last wake.

    The chance falls with the score, and as labels mount. It rises again in a long silence, since a model
    that lets nothing through gets no label that could correct it.
    """
    if not (rate and is_explorable(score)) or score.score >= threshold:
        return False
    event = score.event
    seed = ascii((score.cluster, event.location, float(event.timestamp))).encode()
    draw = int.from_bytes(hashlib.blake2b(seed, digest_size=6).digest()) / 2**48
    closeness = score.score / threshold
    return draw < 4 * rate * max(closeness**3 / (1 + score.labels / 50), closeness * (silence / 20) ** 3)
