"""The pattern of a message: its words without the times, ids and exact figures that differ between its repeats.

Log miners such as Drain mask these too, and then merge the messages that differ in a word or two. That would make one
kind of `alarm is on` and `alarm is off`, so here a word is masked only if its form or its place shows it to be a
variable. A doubt ends in one kind too many, and never in one too few. A pattern depends on its message alone, so
every process finds the same one.
"""

import bisect
import math
import re
from functools import lru_cache
from http import HTTPStatus

ANY = "#"

_ID_NOUN = (
    "(?:id|uid|gid|pid|ppid|tid|uuid|key|token|session|trace|span|req|request|txn?|transaction|order|ord|invoice|inv"
    "|ticket|issue|job|task|run|build|batch|message|msg|item|entry|record|row|line|page|offset|seq|block|blk|chunk"
    "|user|customer|account|client|conn|connection|port|process|thread|pool|exec|attempt|try|retry|step|ref|tmp|img)"
)
_ID_KEY = r"[^aeiou\W](?<!val)id"
"""The end of a key such as `user_id` or `orderId`."""
_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    "|(?:nov|dec)(?:ember)?)"
)
_WEEKDAY = "(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tue|wed|thu|fri|sat|sun)"
_IP = r"(?:\d{1,3}(?:\.\d{1,3}){3}|(?:[0-9a-f]{1,4}:){7}[0-9a-f]{1,4}|[0-9a-f:]{2,30}::[0-9a-f:]{1,30})"
_HOST = r"[a-z0-9-]{1,63}(?:\.[a-z0-9-]{1,63}){1,8}"

_TIME = re.compile(
    rf"""(?<![a-z0-9.])(?<![0-9a-f]:)(?:{_WEEKDAY},?\ )?(?:(?:
        \d{{4}}[-/.]\d\d?[-/.]\d\d? | \d\d?[-/.]\d\d?[-/.]\d{{4}} | \d\d/\d\d/\d\d
      | \d\d?(?:st|nd|rd|th)?[-/\ ]{_MONTH}\b(?:[-/\ ]\d{{4}})? | {_MONTH}\ \d\d?(?:st|nd|rd|th)?\b(?!:)(?:,?\ \d{{4}})?
      | (?:[iwef]?\d\d[-./]?\d\d\ )?\d\d?:\d\d(?::\d\d)?(?:[.,:]\d+)?
        (?:\ ?[ap]m\b)? (?:z|\ ?[-+]\d\d:?\d\d)? (?:\ \d{{4}}(?=]))?
    )(?!\d)(?:[t:_]|,?\ (?:at\ )?)??)+(?!,?[t:_\ ]\d\d?:\d\d)""",
    re.VERBOSE,
)
_IDS = re.compile(
    rf"""(?<![a-z0-9])(?<!\d\.)(?:
        (?P<kept>
            (?:[a-z]{{0,20}}{_ID_KEY}|id|token|session|trace|span|req|request|key|nonce)["']?(?:=|:\ ?)["']?
                (?=[a-z_-]{{0,40}}\d)
          | (?:request|req|trace|span|session|correlation)[-_]?id["']?(?:=|:\ ?)["']?
          | (?:r?user(?:name)?|logname)["']?(?:=|":\ ?)["']?
          | (?:invalid|illegal|unknown|authenticating|for|by)\ user\ ["']?
          | user\ (?=\S+\ (?:from|logged|signed)\ )
        )[\w.@+-]+
      | (?P<login>(?:password|publickey|none|pam|login|login\ failed|authentication\ failures?)\ for\ )
        (?:(?:invalid\ )?user\ )?\S+(?=\ from\ |\ \[|$)
      | (?P<noun>{_ID_NOUN}[-_])(?:-?[0-9a-f]*\d[0-9a-f]*|[a-f]{{4,}})
      | [\w.+-]{{1,64}}@{_HOST}
      | [0-9a-f]{{8}}(?:-[0-9a-f]{{4}}){{3}}-[0-9a-f]{{12}}
      | (?=[a-z]*\d)[a-z0-9]{{8,10}}-[b-df-hj-np-tv-z2-9]{{5}}          # The end of a Kubernetes pod's name.
      | 0x[0-9a-f]+ | [a-f]{{6,}} | (?=\d*[a-f])(?=[a-f]*\d)(?!\d+d\b)[0-9a-f]{{6,}}
      | (?=[a-z0-9]{{8}})[a-z]*\d+[a-z]+\d+[a-z][a-z0-9]* | (?=[a-z]*\d)[a-z0-9]{{16,}}
    )(?![a-z0-9])""",
    re.VERBOSE,
)
_ADDRESS = re.compile(
    rf"""(?<![\w.-])(?:
        (?P<sought>no\ \w+\ from\ {_IP})
      | (?P<role>(?:from|by|client|remote|peer|src|ip|addr|user\ \#)["']?[:=]?\ ?["'/]?){_IP}(?::\d+)?
      | (?P<remote>rhost=)\S+
      | [a-z0-9.-]{{1,255}}\ ?\[{_IP}] | {_IP}(?=\ -\ )                 # A visitor, as mail and web servers name one.
      | (?P<place>{_IP}(?::\d+)?|{_HOST}:\d+)
    )(?![\w-]|\.\d)""",
    re.VERBOSE,
)
_FIGURE = re.compile(
    r"""(?<![a-z0-9])(?:
        (?P<address>\d+(?:\.\d+){2,}(?::\d+)?)
      | (?P<name>(?P<stem>[a-z]+)[-_]?(?P<serial>\d+)[a-z0-9]*)
      | (?P<part>\d{1,9})(?:/|\ of\ )(?P<whole>\d{1,9})(?![\d/.])
      | (?P<number>(?:(?<![\w\#-])-)?\d+(?:,\d{3}(?!\d))*(?:\.\d+|,\d\d?(?!\d))?(?:e-\d+)?)(?P<suffix>[a-z][a-z0-9]*)?
    )""",
    re.VERBOSE,
)
_RESTATED_SIZE = re.compile(r"(?<=bytes) \([\d.]+ ?[kmgt]i?b\)")
_TROUBLE = re.compile(
    r"\b(?:not?|down|up|dead|lost|offline|cannot|can't|un\w+(?:ble|thy|ive)|refused|time(?:d )?out|fail\w*|error)\b"
)
_HTTP = re.compile(r"\b(?:get|put|post|head|patch|delete|https?|upstream|server|api|gateway|unavailable)\b|(?:^| )/\w")

# What the words before and after a number say about it.
_BEFORE_CODE = re.compile(
    r"(?:status|code|errno|signal|exit|exited(?: with)?|\brc|http|returned|answered|responded(?: with)?|severity"
    r"|priority|level|state)[\"']?[ :=(]{1,3}$|\berror $"
    r"|\b(?:node|host|server|disk|drive|shard|replica|rack|zone|unit|sensor|pump|fan|door|room|camera|gpu) #?$"
)
_BEFORE_ID = re.compile(
    rf"(?:(?<![a-z/]){_ID_NOUN}|{_ID_KEY})(?: |=|[\"']?:[\"']?)$|(?:[#/@_]|\w[\[.-]|\d:|\.\w+:|\bno\. )$"
)
_BEFORE_LIKELY_ID = re.compile(rf"(?:(?<![a-z/]){_ID_NOUN}|{_ID_KEY}|#)[\"']?: [\"']?$|[\[*] ?$")
_BEFORE_AMOUNT = re.compile(
    r"(?:^|[^\w ] ?|\b(?:\w+(?:s|ed|ing)|at|to|of|in|after|now|only|took|lost|found|left|free|count|total|size|depth"
    r"|length|load|average|lag|backlog|queue|usage|rate|latency|balance|value) )$"
)
_BEFORE_DEGREES = re.compile(r"(?:temp|temperature|percent|pct)(?: is)?[\"']?[ :=]{1,3}$")
_PERCENT_OR_DEGREES = re.compile(r" ?(?:%|percent|°|degrees|[cf]\b)")
_DURATION = re.compile(
    r" ?(?:(?P<milli>ms|millis\w*)|(?P<tiny>[nuμ]s)|(?P<minute>min\w*|m(?=\d))|s|secs?|seconds?)(?![a-z])"
)
_UNIT = re.compile(r" ?[kmgt]i?b\b|[hdkm]\b| (?:new |more )?(?!(?:is|was|has|does)\b)[a-z]+s\b")

_STATUSES = frozenset(str(status.value) for status in HTTPStatus)
_PERCENT_BANDS = (0, 5, 10, 20, 50, 75, 90, 95, 99, 100)
"""Where each band starts. They narrow towards empty and full."""
_DURATION_BANDS = (5, 600)
"""The seconds from which a duration is long, and very long."""
_FEW_WORDS = 5
_FEW_AMOUNTS = 2
_CONTEXT = 24
_AMOUNT = re.compile("\0([^\0]*)\0")


def pattern_of(message: str) -> str:
    """The message in lower case, with `#` for each time and id, and with a range such as `10+` for each amount."""
    words = " ".join(message.replace("\0", " ").casefold().split())
    return _masked(_TIME.sub(ANY, words))


@lru_cache(maxsize=512)
def _masked(text: str) -> str:
    text = _IDS.sub(_without_id, _RESTATED_SIZE.sub("", text))
    is_about_a_place = bool(_TROUBLE.search(text)) or text.count(" ") < _FEW_WORDS
    text = _ADDRESS.sub(lambda found: _without_address(found, is_about_a_place), text)
    is_http = bool(_HTTP.search(text))
    text = _FIGURE.sub(lambda found: _without_figure(found, is_http), text)
    # A message with many amounts is a table of statistics, and would have a kind for each mix of their sizes.
    is_table = len(_AMOUNT.findall(text)) > _FEW_AMOUNTS
    return _AMOUNT.sub(ANY if is_table else r"\1", text)


def _without_id(found: re.Match[str]) -> str:
    return (found["kept"] or found["login"] or found["noun"] or "") + ANY


def _without_address(found: re.Match[str], is_about_a_place: bool) -> str:
    """Which machine is in trouble matters. Who came to call, or where routine traffic went, does not."""
    if found["sought"] or (found["place"] and is_about_a_place):
        return found[0]
    return (found["role"] or found["remote"] or "") + ANY


def _without_figure(found: re.Match[str], is_http: bool) -> str:
    before = found.string[max(found.start() - _CONTEXT, 0) : found.start()]
    if found["address"]:
        return found[0]
    if found["name"]:
        return found["stem"] + ANY if _is_serial(found["stem"], found["serial"], before) else found[0]
    if found["whole"]:
        return ANY if _BEFORE_ID.search(before) else _share(int(found["part"]), int(found["whole"]))
    after = found.string[found.end("number") : found.end("number") + _CONTEXT]
    number, suffix = found["number"], found["suffix"] or ""
    if measure := _measure(number, before, after):
        return measure + re.sub(r"\d+", ANY, suffix)
    if _BEFORE_ID.search(before):
        return ANY
    has_unit = bool(_UNIT.match(after))
    if not has_unit and (_BEFORE_CODE.search(before) or (is_http and number in _STATUSES)):
        return found[0]
    if not has_unit and (suffix or _BEFORE_LIKELY_ID.search(before)):
        return ANY
    value = _value(number)
    is_amount = has_unit or not number.isdigit() or _BEFORE_AMOUNT.search(before)
    is_traffic = after.startswith(" bytes")
    return (_magnitude(value) if value == 0 or (is_amount and not is_traffic) else ANY) + suffix


def _is_serial(stem: str, digits: str, before: str) -> bool:
    """Whether it is an id such as `tmp4711` or `order AB123`, and not a name such as `web1` or `ORA-00600`."""
    return len(digits) > 5 or bool(_BEFORE_ID.search(f"{stem} ")) or (len(digits) > 2 and _is_after_noun(before))


def _is_after_noun(before: str) -> bool:
    return before.endswith((" ", "#")) and bool(_BEFORE_ID.search(before))


def _measure(number: str, before: str, after: str) -> str | None:
    """The band of a percentage, a temperature or a duration. None for any other number."""
    if _PERCENT_OR_DEGREES.match(after) or _BEFORE_DEGREES.search(before):
        value = _value(number)
        return _magnitude(value) if value <= 0 else f"{_PERCENT_BANDS[bisect.bisect(_PERCENT_BANDS, value) - 1]}+"
    if unit := _DURATION.match(after):
        seconds = _value(number) * {"milli": 1e-3, "tiny": 1e-6, "minute": 60, None: 1}[unit.lastgroup]
        return ("#", "many", "very many")[bisect.bisect(_DURATION_BANDS, seconds)]
    return None


def _share(part: int, whole: int) -> str:
    return f"{'none' if part == 0 else 'all' if part == whole else 'some'} of {ANY}"


def _value(number: str) -> float:
    return float(re.sub(r",(?=\d{3}(?!\d))", "", number).replace(",", "."))


def _magnitude(value: float) -> str:
    """Zero, or the power of ten that the value has reached, between the marks that `_AMOUNT` finds."""
    if value == 0:
        return "0"
    sign = "-" if value < 0 else ""
    power = math.floor(math.log10(min(abs(value), 1e9)))
    return f"{sign}\0{10**power if power >= 0 else 0}+\0"
