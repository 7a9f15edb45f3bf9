"""A cluster's learned weights, and their stored form."""

import zlib

from pulse_actors.messages import SignalEvent

BUCKETS = 16_384
ENCODING = "0"


def buckets(event: SignalEvent) -> dict[str, int]:
    words = [word.strip("0123456789") for word in event.features.get("filename_tokens", ())]
    phrases = [f"{word!r} in the name" for word in words] + [f"extension {event.features.get('extension')!r}"]
    return {phrase: zlib.crc32(phrase.encode()) % BUCKETS for phrase in phrases}
