"""The pattern of a message: its words without the times, ids and exact figures that differ between its repeats.

Log miners such as Drain mask these too, and then merge the messages that differ in a word or two. That would make one
kind of `alarm is on` and `alarm is off`, so here a word is masked only if its form or its place shows it to be a
variable. A doubt ends in one kind too many, and never in one too few. A pattern depends on its message alone, so
every process finds the same one.
"""

import re
from functools import lru_cache

from pulse_actors.content.figures import ANY, ID_NOUNS, without_figures

_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?"
    "|(?:nov|dec)(?:ember)?)"
)
_WEEKDAY = "(?:(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tue|wed|thu|fri|sat|sun)"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE = rf"""
    \d{{4}}[-/.]\d\d?[-/.]\d\d? | \d\d?[-/.]\d\d?[-/.]\d{{4}} | \d\d?/\d\d?/\d\d
  | {_DAY}[-/\ ]{_MONTH}\b(?:[-/\ ]\d{{4}})? | {_MONTH}\ {_DAY}\b(?!:)(?:,?\ \d{{4}})?
"""
_CLOCK = r"""
    (?:[iwef]?\d\d[-./]?\d\d\ )?                        # The month and the day, as glog and Android write them.
    \d\d?:\d\d(?::\d\d)?(?:[.,:]\d+)? (?:\ ?[ap]m\b)? (?:z|\ ?[-+]\d\d:?\d\d)? (?:\ 20\d\d(?=]|$))?
"""
_MOMENT = rf"(?:{_DATE}|{_CLOCK})(?!\d)"
_TIME = re.compile(
    rf"""(?<![a-z0-9.])(?=[0-9adfjmnostwie])(?<![0-9a-f]:)
        (?:{_WEEKDAY},?\ )? {_MOMENT} (?:(?:[t:_]|,?\ (?:at\ )?){_MOMENT})?""",
    re.VERBOSE,
)

_IP = r"(?:\d{1,3}(?:\.\d{1,3}){3}|(?:[0-9a-f]{1,4}:){7}[0-9a-f]{1,4}|[0-9a-f:]{2,30}::[0-9a-f:]{1,30})"
_HOST = r"[a-z0-9-]{1,63}(?:\.[a-z0-9-]{1,63}){1,8}"
_USER = re.compile(
    rf"""\b(?P<label>
        (?:r?user(?:name)?|logname)["']?(?:=|":\ ?)["']?
      | (?:invalid|illegal|unknown|authenticating|for|by|from)\ user\ ["']?
      | user\ (?=\S+\ (?:from|logged|signed)\ |\S+\.$)
    )(?!from\ )[\w.@+-]+
  | \b(?P<login>
        (?:password|publickey|login|login\ failed|authentication\ failures?)\ for\x20
        (?=(?:(?:invalid\ )?user\ )?\S+(?:\ \[|$))
      | for\ (?=(?:invalid\ user\ )?\S+\ from\ {_IP}(?:\ port|$))
    )(?:(?:invalid\ )?user\ )?[\w.@+-]+
    """,
    re.VERBOSE,
)
_NAMED_ID = re.compile(
    rf"""(?<![a-z0-9])(?=[a-z]++["']?[-_=:])(?:
        (?P<key>(?:request|req|trace|span|session|correlation)[-_]?id["']?(?:=|:\ ?)["']?)[\w-]+
      | (?P<noun>(?:{"|".join(sorted(ID_NOUNS))})(?:id)?(?:["']?(?:=|:\ ?)["']?|[-_]))(?!(?<=\ )\d+\b)
        (?:-?[0-9a-f]{{4,}}|(?=[a-z]*\d[a-z]*\d)[a-z0-9]+|[a-f]?\d[a-f]*)(?![a-z0-9-]|\.\d)
    )""",
    re.VERBOSE,
)
"""Such as `req=a3f9`, `trace_id: "xYz"` and `user-1eef`."""
_RANDOM_ID = re.compile(
    r"""(?<![a-z0-9])(?<!\d\.)(?=[a-z0-9]{4})(?:
        [0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}
      | (?=[a-z]*\d)[a-z0-9]{8,10}-[b-df-hj-np-tv-z2-9]{5}      # The end of a Kubernetes pod's name.
      | 0x[0-9a-f]+ | (?=\d*[a-f])(?!\d+d\b)[0-9a-f]{6,}
      | (?=[a-z0-9]{8})[a-z]*\d+[a-z]+\d+[a-z][a-z0-9]* | (?=[a-z]*\d)[a-z0-9]{16,} | tmp\w{6,}
    )(?![a-z0-9])""",
    re.VERBOSE,
)
_MAIL_ADDRESS = re.compile(rf"(?<![\w.+-])[\w.+-]{{1,64}}@{_HOST}")
_ADDRESS = re.compile(
    rf"""(?<![\w.-])(?:
        (?P<sought>(?:no\ \w+\ from|timeout\ from|host|server|node)\ {_IP}(?::\d+)?)
      | (?P<role>(?:from|by|client|remote|peer|src|ip|addr|user\ \#)["']?[:=]?\ ?["'/]?)
        {_IP}(?::\d+|\ port\ [^\s:]+|\ \([\w.-]*\))?
      | (?P<remote>rhost=)\S+
      | [a-z0-9.-]{{1,255}}+\ ?\[{_IP}] | {_IP}(?=\ -\ )                # A visitor, as mail and web servers name one.
      | (?P<place>{_IP}(?::\d+|\ port\ \d+)?|{_HOST}:\d+)
    )(?![\w-]|\.\d)""",
    re.VERBOSE,
)
_TROUBLE = re.compile(
    r"\b(?:not?|down|up|dead|lost|offline|cannot|can't|un\w+(?:ble|thy|ive)|refused|time(?:d )?out|fail\w*|error)\b"
)
_RESTATED_SIZE = re.compile(r"bytes \([\d.]+ ?[kmgt]i?b\)")
_MAY_NAME_USER = re.compile("user|for |logname")
_MAY_HAVE_ADDRESS = re.compile(r"[.:][0-9:]|rhost")
_FEW_WORDS = 5


def masked(message: str) -> str:
    words = " ".join(message.replace("\0", " ").casefold().split())
    return _masked_further(_TIME.sub(ANY, words))


@lru_cache(maxsize=256)
def _masked_further(text: str) -> str:
    """A busy log passes here line by line, so a quick look comes before each slow one."""
    if _MAY_NAME_USER.search(text):
        text = _USER.sub(rf"\g<label>\g<login>{ANY}", text)
    if "@" in text:
        text = _MAIL_ADDRESS.sub(ANY, text)
    text = _RANDOM_ID.sub(ANY, _NAMED_ID.sub(rf"\g<key>\g<noun>{ANY}", text))
    if _MAY_HAVE_ADDRESS.search(text):
        text = _without_addresses(text)
    return without_figures(_RESTATED_SIZE.sub("bytes", text))


def _without_addresses(text: str) -> str:
    """Which machine is in trouble matters. Who came to call, or where routine traffic went, does not."""
    is_about_a_place = text.count(" ") < _FEW_WORDS or _TROUBLE.search(text)

    def replaced(found: re.Match[str]) -> str:
        if found["sought"] or (found["place"] and is_about_a_place):
            return found[0]
        return (found["role"] or found["remote"] or "") + ANY

    return _ADDRESS.sub(replaced, text)
