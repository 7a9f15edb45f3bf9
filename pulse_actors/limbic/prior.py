"""What the config makes of a change before anything is learned: the fingerprint, `about` and the source's leanings."""

import json
import math
import operator
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from pulse_actors.content.about import Keyword, keywords, phrases
from pulse_actors.content.encoder import encoder_for
from pulse_actors.content.words import Wording
from pulse_actors.fingerprints import Cluster
from pulse_actors.fingerprints.matching import PRIORS
from pulse_actors.limbic import settings
from pulse_actors.messages import Match, SignalEvent, Traits
from pulse_actors.text import printable

Vector = Sequence[float]
"""What an encoder makes of a text. Its length is 1."""

_JUST_FITS = 0.6501
"""The score of a text that only just fits, which is that of the default threshold."""
_HEADING = 100
"""The whole lines within this many characters of a text's start can stand in for its title."""


class Appraisal(NamedTuple):
    matches: tuple[Match, ...]
    """The modules that fit best. Their priors take `about` and the leanings into account."""
    wording: Wording | None
    """None if the event has no text."""
    keywords: frozenset[str]
    """The stems of the cluster's `about`s."""


def logit(chance: float) -> float:
    return math.log(chance / (1 - chance))


def sigmoid(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2


class Appraiser:
    """Judges each text by itself, so a folder that holds nothing but invoices is still about invoices."""

    def __init__(self, cluster: Cluster) -> None:
        self.matcher, self._language = cluster.matcher(), cluster.language
        self._encoder = encoder_for(cluster.encoder) if cluster.encoder else None
        self._abouts = {module.module_id: module.about for module in cluster.modules if module.about}
        self._keywords = {name: keywords(about, cluster.language) for name, about in self._abouts.items()}
        self._stems = frozenset(keyword.stem for listed in self._keywords.values() for keyword in listed)
        self._topics: dict[str, Sequence[Vector] | None] = {}
        self._lists_extensions = {
            module.module_id
            for module in cluster.modules
            if any(files.relevant_extensions for files in module.file_priors)
        }

    def vectors(self, events: Sequence[SignalEvent]) -> list[Vector | None]:
        """The encoder's vector for each event that has text. A name is too short for one to be trusted."""
        if not self._encoder:
            return [None] * len(events)
        passages = ["\n".join(filter(None, (e.title, e.text))) if self._has_text(e) else "" for e in events]
        vectors = iter(self._encoder.encode(list(filter(None, passages))) or ())
        return [next(vectors, None) if passage else None for passage in passages]

    def appraise(self, event: SignalEvent, vector: Vector | None, *, with_wording: bool = True) -> Appraisal:
        """Without `with_wording`, the text is taken apart only if an `about` needs it."""
        has_text, wording = self._has_text(event), None
        if (has_text and with_wording) or (self._abouts and (has_text or self._file_name(event))):
            wording = Wording.of(self._heading(event), event.text or "", self._language)
        matches = self.matcher.best(event, partial(self._adjust, event, wording, vector))
        return Appraisal(matches, wording if has_text else None, self._stems)

    def _adjust(self, event: SignalEvent, wording: Wording | None, vector: Vector | None, match: Match) -> Match:
        """What the fingerprint calls irrelevant stays so."""
        if match.relevance == "irrelevant":
            return match
        if wording and match.module_id in self._abouts:
            match = self._with_about(match, wording, vector, self._has_text(event))
        return _with_leanings(match, event, self.matcher.traits(event))

    def _with_about(self, match: Match, wording: Wording, vector: Vector | None, has_text: bool) -> Match:
        found = {word: amount for word in self._keywords[match.module_id] if (amount := _amount(word, wording))}
        topics = self._topics_of(match.module_id) if vector else None
        closeness = max(_cosine(vector, topic) for topic in topics) if vector and topics else 0.0
        # A long text is closer to everything in its field, so it has to come up to twice as close.
        length = len(wording.title) + len(wording.text)
        close_enough = settings.CLOSE_IN_MEANING * (1 + length / (length + settings.SHORT_TEXT))
        evidence = max(sum(found.values()), closeness / close_enough)
        fits, prior = evidence >= 1, _prior_for(evidence)

        reason = _explained(found, fits, "it" if has_text else "no text was read, and its name", bool(topics))
        if has_text and self._encoder and not topics:
            reason += f" (judged by words alone, since the encoder can't be used: {self._encoder.problem})"
        if match.relevance == "unlisted":
            prior *= PRIORS["unlisted"] / PRIORS["relevant"]
            return match._replace(prior=prior, reason=f"{match.reason}; {reason}")
        if not (fits or has_text) and match.module_id in self._lists_extensions:
            return match._replace(prior=settings.UNREAD_PRIOR, reason=f"{reason}, but {match.reason}")
        return match._replace(prior=prior, reason=reason, fits_about=fits)

    def _topics_of(self, module_id: str) -> Sequence[Vector] | None:
        """The vectors of the module's `about` and of each topic that it lists."""
        if self._encoder and not self._topics.get(module_id):
            about = self._abouts[module_id]
            self._topics[module_id] = self._encoder.encode([about, *phrases(about)])
        return self._topics.get(module_id)

    def _has_text(self, event: SignalEvent) -> bool:
        return bool(event.text or (event.title and event.title != self._file_name(event)))

    def _file_name(self, event: SignalEvent) -> str:
        return event.location.rpartition("/")[2] if self.matcher.traits(event).paths else ""

    def _heading(self, event: SignalEvent) -> str:
        """A file's name and the title. If there is no title, or it is just that name, the first lines stand in."""
        name, first_lines = self._file_name(event), f"{event.text or ''}\n"[: _HEADING + 1].rpartition("\n")[0]
        title = event.title if event.title and event.title != name else first_lines
        return f"{name.rpartition('.')[0] or name} {title}"


def _amount(keyword: Keyword, wording: Wording) -> float:
    """A word counts most in the title, and more early in a text or in a short one. Repeats add less and less."""
    if not (forms := keyword.forms_in(wording)):
        return 0.0
    places = (place for place, form in enumerate(wording.text) if form in forms)
    count = settings.IN_TITLE * sum(form in forms for form in wording.title)
    count += sum(math.sqrt(settings.SHORT_TEXT / (len(wording.text) + place)) for place in places)
    return keyword.weight * 2 * count / (count + 1)


def _prior_for(evidence: float) -> float:
    """Rises from NO_FIT towards BEST_FIT, and passes the default threshold at an evidence of 1."""
    low, enough, high = settings.NO_FIT, logit(_JUST_FITS), settings.BEST_FIT
    halfway = (high - enough) / (enough - low)
    return sigmoid(low + (high - low) * evidence**2 / (evidence**2 + halfway))


def _with_leanings(match: Match, event: SignalEvent, traits: Traits) -> Match:
    leanings = {}
    for name, by_value in traits.leanings.items():
        value = event.features.get(name)
        written = value if isinstance(value, str) else json.dumps(value)
        if push := by_value.get(written):
            leanings[f"{name} is {written}"] = push
    if not leanings:
        return match
    said = ", ".join(f"{phrase} ({'up' if push > 0 else 'down'})" for phrase, push in leanings.items())
    prior = sigmoid(logit(match.prior) + sum(leanings.values()))
    return match._replace(prior=prior, reason=f"{match.reason}; {said}")


def _explained(found: dict[Keyword, float], fits: bool, subject: str, by_meaning: bool) -> str:
    strongest = sorted(found, key=lambda keyword: -found[keyword])[:3]
    shared = printable(", ".join(f"'{keyword.word}'" for keyword in strongest), 100)
    if fits:
        return f"{subject} fits `about`: it {f'has {shared}' if shared else 'is close in meaning'}"
    if shared:
        return f"{subject} doesn't fit `about` well enough: it has only {shared}"
    return f"{subject} has none of the words of `about`" + (", and is not close in meaning" if by_meaning else "")


def _cosine(first: Vector, second: Vector) -> float:
    return float(sum(map(operator.mul, first, second)))
