"""The files that a module watches."""

import os
import re
from typing import Annotated, ClassVar, Self

from pydantic import AfterValidator, model_validator

from pulse_actors.messages import SignalEvent, Traits
from pulse_actors.options import Folder, Many
from pulse_actors.paths import Pattern, compiled, excluding
from pulse_actors.sources.prior import DeltaTypes, Interest, Prior


def _extension(written: str) -> str:
    extension = written.strip().lower().removeprefix("*").removeprefix(".")
    if not re.fullmatch(r"[^\s*?/\\,;]+", extension):
        raise ValueError(f'{written!r} is not one extension; write a list such as [".pdf", ".tar.gz"]')
    return f".{extension}"


_Extensions = Many[Annotated[str, AfterValidator(_extension)]]


class FilesystemPrior(Prior):
    source: ClassVar[str] = "filesystem"
    traits: ClassVar[Traits] = Traits(noun="file", stateful=True, read_only=True, paths=True, learn_features=False)

    watch_directories: Many[Folder] = ()
    relevant_extensions: _Extensions = ()
    irrelevant_extensions: _Extensions = ()
    delta_types: DeltaTypes = ("created", "modified")
    include: Many[Pattern] = ("**",)
    exclude: Many[Pattern] = ()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if both := set(self.relevant_extensions) & set(self.irrelevant_extensions):
            raise ValueError(f"{', '.join(sorted(both))} is listed as both relevant and irrelevant")
        return self

    def places(self) -> tuple[str, ...]:
        return tuple(folder.rstrip(os.sep) + os.sep for folder in self.watch_directories)

    def admits(self, event: SignalEvent, place: str) -> bool:
        return self._includes(event.location[len(place) :])

    def fit(self, event: SignalEvent, place: str, module_id: str, active: bool) -> Interest:
        if event.delta_type not in self.delta_types:
            return Interest.unasked(event)
        fit = self._fit_by_name(event.location)
        if (target := event.features.get("moved_to")) and self._wants(target, fit):
            return Interest("irrelevant", "it has only moved between watched folders", asked=False)
        return fit

    def watches(self, path: str) -> bool:
        return any(path.startswith(place) and self._includes(path[len(place) :]) for place in self.places())

    def _wants(self, path: str, as_much_as: Interest) -> bool:
        return self.watches(path) and self._fit_by_name(path).relevance in ("relevant", as_much_as.relevance)

    def _includes(self, relative: str) -> bool:
        if self.exclude and excluding(self.exclude)(relative):
            return False
        return self.include in ((), ("**",)) or compiled(self.include)(relative)

    def _fit_by_name(self, path: str) -> Interest:
        name = path[path.rfind(os.sep) + 1 :].lower()
        dot = name.find(".")
        while dot >= 0:  # The longest extension comes first, so .tar.gz beats .gz.
            if (extension := name[dot:]) in self.relevant_extensions:
                return Interest("relevant", f"{extension} is a relevant extension")
            if extension in self.irrelevant_extensions:
                return Interest("irrelevant", f"{extension} is an irrelevant extension")
            dot = name.find(".", dot + 1)
        if self.relevant_extensions:
            return Interest("unlisted", "its extension is not listed")
        return Interest("relevant", "it is in a watched folder")
