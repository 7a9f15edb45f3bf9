"""The base class of the sources that read a list again and again."""

import dataclasses
import uuid
from collections.abc import Mapping, Sequence
from enum import Enum, auto
from typing import Any
from urllib.parse import urlsplit

from pulse_actors.messages import SignalEvent, Traits
from pulse_actors.messages.events import MAX_TITLE
from pulse_actors.sources.base import SourceActor
from pulse_actors.sources.lines import digest, shortened
from pulse_actors.sources.lists.items import MAX_ITEMS, Item, Pointers, choices_in
from pulse_actors.sources.lists.recognition import Age, Recognised
from pulse_actors.sources.lists.tracking import ItemUpdate, Listed, identities, track
from pulse_actors.store.seen import Lifetime


class Extent(Enum):
    """How much of its list a look has read."""

    ALL = auto()
    ALL_ALLOWED = auto()
    """The list goes on past the last page that is ever read."""
    PART = auto()


class ListSource(SourceActor):
    """Its checkpoint has `listed`, the items that are followed, and `view`, a hash of the pointers that read them."""

    class Options(SourceActor.Options, Pointers):
        pass

    options: Options

    @classmethod
    def traits_for(cls, options: Options) -> Traits:
        return dataclasses.replace(cls.traits, stateful=options.is_stateful)

    @property
    def view(self) -> str:
        return digest(ascii([getattr(self.options, name) for name in Pointers.model_fields]))

    def report(self, recognised: Sequence[Recognised], extent: Extent, progress: Mapping[str, Any]) -> None:
        """Emit what has changed in the list, and keep `progress` in the checkpoint."""
        recognised = recognised[::-1]  # Lists have their newest item first.
        keys = {key for each in recognised for key in each.keys if key}
        checkpoint = {**progress, "view": self.view}
        if not self.options.is_stateful:
            events = [self._appearance(each) for each in recognised if each.age is not Age.KNOWN]
            self.emit(*events, checkpoint=checkpoint, remember=keys, lifetime=Lifetime.HISTORY)
            return
        before, complete = self._listed(), self.options.complete
        is_comparable = (self.checkpoint or {}).get("view") == self.view
        now = self.clock.now()
        found = track(
            recognised, before, self.remembers, self._location, now, complete=complete, is_comparable=is_comparable
        )
        events = list(map(self._update, found.updates))
        missing = {identity: listed for identity, listed in before.items() if identity not in found.listed}
        if complete and extent is Extent.ALL:
            had = {listed.location for listed in before.values()}
            if not is_comparable:  # After an edit of the table, only the journal knows all that was listed.
                had.update(event.location for event in self.standing(MAX_ITEMS))
            has = {listed.location for listed in found.listed.values()}
            events += map(self.gone, sorted(had - has))
        may_be_there = extent is Extent.PART or (complete and extent is Extent.ALL_ALLOWED)
        self.emit(
            *events,
            checkpoint=checkpoint | {"listed": found.listed | (missing if may_be_there else {})},
            remember=keys | {listed.state for listed in found.listed.values()},
            lifetime=Lifetime.HISTORY,
            forget=found.outdated,
        )

    def lacks_an_item(self, recognised: Sequence[Recognised]) -> bool:
        """Whether one that was listed before is not among these."""
        return bool(self._listed().keys() - set(identities(recognised)))

    def pointer_trouble(self, values: Sequence[Any]) -> dict[str, Any]:
        """For the checkpoint: the pointers that have never matched, and a `warning` about them.

        One match is enough, since many fields are in only some items.
        """
        saved = self.checkpoint or {}
        unmatched = self.options.unmatched_in(values)
        if saved.get("view") == self.view:
            unmatched &= set(saved.get("unmatched", unmatched))
        warning = ""
        if unmatched and values:
            warning = f"no item so far has matched the pointer {' or '.join(sorted(unmatched))}{choices_in(values[0])}"
        return {"unmatched": sorted(unmatched), "warning": self.hide(warning)}

    def hide(self, text: str) -> str:
        """Secrets are masked before a text is cut or kept, since a part of one can't be found later."""
        return self.source_spec.plugin.secrets.hide(text)

    def _listed(self) -> dict[str, Listed]:
        return {identity: Listed(*fields) for identity, fields in (self.checkpoint or {}).get("listed", {}).items()}

    def _location(self, item: Item, stand_in: str) -> str:
        return self.hide(item.link) or f"{self.name}/{self.hide(item.id)[:200] or stand_in}"

    def _appearance(self, recognised: Recognised) -> SignalEvent:
        item, keys, age = recognised
        version = digest("".join(keys))
        return self._event(item, self._location(item, version), version=version, quiet=age is Age.OLD)

    def _update(self, update: ItemUpdate) -> SignalEvent:
        """Its version is unique, because an item may return to a state that it had before."""
        item, listed, delta_type, quiet = update
        version = uuid.uuid4().hex
        return self._event(
            item, listed.location, version=version, delta_type=delta_type, timestamp=listed.since, quiet=quiet
        )

    def _event(self, item: Item, location: str, **fields: Any) -> SignalEvent:
        text = self.hide(item.text)
        title = self.hide(item.title) or text.strip().partition("\n")[0]
        site = urlsplit(item.link).hostname
        features = {**({"site": site} if site else {}), **item.features}
        return self.event(location, title=shortened(title, MAX_TITLE), text=text, features=features, **fields)
