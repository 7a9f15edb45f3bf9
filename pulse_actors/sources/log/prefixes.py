"""What a collector such as syslog, Docker or Kubernetes writes before each line of a program's output."""

import json
import re
from collections.abc import Sequence

from pulse_actors.sources.lines import clean

_SAMPLE = 50
_TIME = r"\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[-+]\d\d:?\d\d)"
_DOCKER_TIME = r"\d{4}-\d\d-\d\dT[\d:]{8}\.\d{9}Z"
_PREFIX = re.compile(
    rf"""(?:
        {_TIME}\ (?P<kubernetes>std(?:out|err))\ [FP]
      | {_DOCKER_TIME}(?P<docker>)
      | (?:<\d+>)?(?:{_TIME}|\w{{3}}\ [\ \d]\d\ [\d:.]{{8,15}})\ (?P<syslog>\S++\ \S+:)
      | <\d+>1\ {_TIME}\ (?P<new_syslog>\S+\ \S+\ \S+)\ \S+\ -
      | (?P<container>[a-z][\w.-]*[-_]\d+\ +\||\[pod/\S+])(?:\ {_DOCKER_TIME})?
    )(?:\ |$)""",
    re.VERBOSE,
)


def split_all(lines: list[str]) -> tuple[Sequence[str | None], list[str]]:
    """The writer and the message of each line. A collector prefixes every line, so a few show whether there is one."""
    if all(_split(line)[0] is None for line in lines[:: len(lines) // _SAMPLE + 1]):
        return [None] * len(lines), lines
    writers, messages = zip(*map(_split, lines), strict=True)
    return writers, list(messages)


def _split(line: str) -> tuple[str | None, str]:
    """Who wrote the line, if it has such a prefix, and the line as that program wrote it."""
    if prefix := _PREFIX.match(line):
        return prefix[prefix.lastindex or 0], line[prefix.end() :].replace("#011", "\t")  # rsyslog writes a tab so.
    if line.startswith('{"log":'):
        return _from_docker(line)
    return None, line


def _from_docker(line: str) -> tuple[str | None, str]:
    try:
        record = json.loads(line)
        return str(record["stream"]), clean(record["log"].encode("utf-8", "replace").decode())
    except (ValueError, RecursionError, KeyError, AttributeError):
        return None, line
