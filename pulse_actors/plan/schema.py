"""The JSON Schema of pulse.toml, generated from the models that check it.

It describes keys and types, for editors and agents. Rules that span several keys are left to `check`.
"""

import importlib.metadata
import logging
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue, models_json_schema
from pydantic_core import core_schema

from pulse_actors import options
from pulse_actors.actors.plugins import Pluggable
from pulse_actors.autonomic import AutonomicOptions, Pulse
from pulse_actors.content.options import ContentOptions
from pulse_actors.fingerprints import ClusterOptions, Fingerprint
from pulse_actors.fingerprints.schema import BUILT_IN_TRAITS
from pulse_actors.limits import PrefrontalOptions
from pulse_actors.notify.options import NotifyOptions
from pulse_actors.plan.loading import _File, _Reference
from pulse_actors.plan.tables import TABLES
from pulse_actors.retina.options import RetinaOptions
from pulse_actors.secret_programs import SecretOptions
from pulse_actors.sinks import SinkActor
from pulse_actors.sources.base import SourceActor
from pulse_actors.text import describe

log = logging.getLogger(__name__)

Json = dict[str, Any]

_TABLES: dict[str, type[BaseModel]] = {
    "retina": RetinaOptions,
    "content": ContentOptions,
    "prefrontal": PrefrontalOptions,
    "autonomic": AutonomicOptions,
    "notify": NotifyOptions,
}
"""The tables that `_File` leaves to be checked one by one."""
_BOUNDS = {"gt": "exclusiveMinimum", "ge": "minimum", "lt": "exclusiveMaximum", "le": "maximum"}
_VARIABLE = {"type": "string", "pattern": r"\$\{\w+\}"}
_OWN_CLASS = {
    "description": 'A class of your own, as "my_module:MyClass".',
    "type": "object",
    "properties": {"type": {"type": "string", "pattern": ":"}},
    "required": ["type"],
}


def json_schema() -> Json:
    installed = {"sinks": _installed(SinkActor), "sources": _installed(SourceActor) | TABLES}
    models: list[type[BaseModel]] = [
        _File,
        _Reference,
        Fingerprint,
        Pulse,
        ClusterOptions,
        SecretOptions,
        *_TABLES.values(),
    ]
    models += [model for types in installed.values() for model in types.values()]
    references, shared = models_json_schema([(m, "validation") for m in models], schema_generator=_AsWritten)
    definitions = shared["$defs"]

    def reference(model: type[BaseModel]) -> Json:
        return references[model, "validation"]

    def name_of(model: type[BaseModel]) -> str:
        return str(reference(model)["$ref"].removeprefix("#/$defs/"))

    keys = definitions[name_of(_File)]["properties"] | {key: reference(model) for key, model in _TABLES.items()}
    keys["modules"] = _one_or_list({"anyOf": [reference(Fingerprint), reference(_Reference)]})
    definitions[name_of(Fingerprint)]["required"].remove("signal_priors")  # `sources` can stand in for it
    keys["pulses"] = _one_or_list(reference(Pulse))
    keys["clusters"] = {"type": "object", "additionalProperties": reference(ClusterOptions)}
    keys["secrets"] = {"type": "object", "additionalProperties": reference(SecretOptions)}
    for key, types in installed.items():
        choices = [_of_type(name, definitions[name_of(model)]) for name, model in types.items()]
        keys[key] = {"type": "object", "additionalProperties": {"anyOf": [*choices, _OWN_CLASS]}}
    inlined = {name_of(_File), *(name_of(model) for types in installed.values() for model in types.values())}
    inlined.remove(name_of(TABLES["network"]))  # `signal_priors.network` refers to it too.
    return {
        "$schema": GenerateJsonSchema.schema_dialect,
        "title": "pulse.toml",
        "type": "object",
        "properties": keys,
        "additionalProperties": False,
        "$defs": {name: definition for name, definition in definitions.items() if name not in inlined},
    }


def _installed(kind: type[Pluggable]) -> dict[str, type[BaseModel]]:
    """The options of each type that has an entry point. A broken plugin is no reason to withhold the others."""
    found = {}
    for point in sorted(importlib.metadata.entry_points(group=kind.entry_point_group), key=lambda point: point.name):
        if kind is SourceActor and point.name in BUILT_IN_TRAITS:  # The plan writes these ones' options.
            continue
        try:
            found[point.name] = point.load().Options
        except Exception as error:
            log.warning("the type %r can't be loaded, so the schema leaves it out: %s", point.name, describe(error))
    return found


def _of_type(name: str, table: Json) -> Json:
    """A sink's or a source's table, in which a `${VARIABLE}` can stand for a number or a flag too."""
    keys = {
        key: {"anyOf": [value, _VARIABLE]} if value.get("type") in ("integer", "number", "boolean") else value
        for key, value in table["properties"].items()
    }
    required = ["type", *table.get("required", ())]
    return table | {"title": name, "properties": {"type": {"const": name}} | keys, "required": required}


def _one_or_list(item: Json) -> Json:
    return {"anyOf": [{"type": "array", "items": item}, item]}


class _AsWritten(GenerateJsonSchema):
    """Describes a value as people write it, rather than as it is once it has been parsed."""

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        parsed = super().function_before_schema(schema)
        match schema["function"]["function"]:
            case options.seconds:
                return {"type": ["number", "string"], "description": 'Seconds, or text such as "5m" or "1h30m".'}
            case options._listed:
                return _one_or_list(parsed["items"])
        return parsed

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        """TOML has no null, so an optional key is simply left out."""
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        described = super().default_schema(schema)
        return {key: value for key, value in described.items() if (key, value) != ("default", None)}

    def generate_inner(self, schema: Any) -> JsonSchemaValue:
        """pydantic leaves a bound that follows a validator under its own name, which JSON Schema doesn't know."""
        return {_BOUNDS.get(key, key): value for key, value in super().generate_inner(schema).items()}

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def handle_invalid_for_json_schema(self, schema: object, error_info: str) -> JsonSchemaValue:
        """A plugin's option may be of a class that JSON Schema can't describe. Any value passes then."""
        return {}
