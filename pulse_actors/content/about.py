"""A description in plain words, such as "Invoices, receipts and payment reminders", and finding its words in a text."""

import re
from typing import NamedTuple

from pulse_actors.content.stop_words import NEGATIONS
from pulse_actors.content.words import Wording, resembles, stem, words

_BETWEEN_PHRASES = re.compile(
    r"[,;:/&()\n，、；：。،和与與或]|\.\s|\sو(?=ال)|以及|และ|หรือ|(?<=[\u30a1-\u9fff])[とや]|(?<=\w)[과와]\s"  # noqa: RUF001
    r"|\s(?:and|or|und|oder|sowie|et|ou|y|o|e|og|och|i|oraz|ve|dan|и|или|και|및|और)\s"
)


class Keyword(NamedTuple):
    word: str
    stem: str
    weight: float
    """A word that is a topic by itself says more than one word of a longer phrase."""

    def forms_in(self, wording: Wording) -> set[str]:
        """The stems of the text that stand for this word."""
        forms = {self.stem} & wording.spellings.keys()
        # The English stemmer knows English, and plurals in -s. Guessing further would find "planet" for "planes".
        if not (wording.is_english or self.word.endswith("s")):
            start = self.stem[:3]
            candidates = (form for form in wording.spellings if start in form)
            forms.update(form for form in candidates if resembles(wording.spellings[form], self.word))
        return forms


def phrases(description: str) -> dict[str, list[str]]:
    """The topics that a description lists, each with its words."""
    parts = (part.strip() for part in _BETWEEN_PHRASES.split(description))
    return {part: found for part in parts if (found := [word for word in words(part) if word not in NEGATIONS])}


def keywords(description: str, language: str | None) -> list[Keyword]:
    """One for each stem, with its weight in the shortest phrase that has it."""
    by_stem: dict[str, Keyword] = {}
    for phrase in sorted(phrases(description).values(), key=len):
        for word in phrase:
            keyword = Keyword(word, stem(word, language), len(phrase) ** -0.5)
            by_stem.setdefault(keyword.stem, keyword)
    return list(by_stem.values())
