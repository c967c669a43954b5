"""What changes in a page's text and addresses by itself: clocks, counters and tokens.

"Generated at 09:14" and "Generated at 21:40" are the same. "Opens at 9:00" and "at 10:00" differ.
"""

import re
from datetime import UTC, datetime

from sitecrawler.changes.counters import without_counters, without_counts
from sitecrawler.policy.looks import names_a_page
from sitecrawler.policy.urls import without_idle_parts

_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec|mär|mai|okt|dez|ene|abr|ago|dic"
_CALENDAR_WORD = (
    rf"\b(?:(?:{_MONTHS})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember|uar|ruar|z|i)?"
    r"|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?|[ap]m)\b"
)
_FIGURE = re.compile(rf"\d+(?:[.,]\d+)*(?:st|nd|rd|th)?|{_CALENDAR_WORD}", re.IGNORECASE)
_UNIT = r"(?:sec|min|h|d|w|mo|y|sek|stu|tag|jour|sem|an|añ|mes|jahr)[^\W\d]{0,6}"
_SPAN = (
    r"(?:(?:about|over|almost|less than(?= a)) )?(?!\d{3,} ?(?:y|an|añ|jahr))"
    rf"(?:(?:\d+|an?|one|a few|eine[mr]|une?) ?{_UNIT},? ?){{1,3}}"
)
_ALWAYS = re.compile(
    rf"\b(?<!than )(?<!least ){_SPAN}ago\b|\b(?:vor|il y a|hace) {_SPAN}|\bjust now\b"
    r"|\b(?:yesterday|today)(?=,? (?:at )?\d|$)"
    r"|\b(?:token|nonce|csrf|(?:request|trace|session|ray|correlation|visitor)[ _-]?id"
    r"|session|request|served by|build)\W{1,3}(?=[a-z_+/=-]*\d|[a-f]{8})[\w+/=-]+",
    re.IGNORECASE,
)
_RANDOM = re.compile(
    r"(?<![\w+-])(?:[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}|(?=\d*[a-f])[0-9a-f]{8,}"
    r"|(?=[a-zA-Z_-]{0,30}\d+[a-zA-Z_-]{1,30}\d+[a-zA-Z])[\w-]{16,}=*)(?![\w+-])",
    re.ASCII,
)
# These look random, and say something.
_NAMES_A_THING = re.compile(
    r"sha-?\d|md5|checksum|hash|digest|commit|fingerprint|\b(?:key|sku|iban|isbn|model|code)\b",
    re.IGNORECASE,
)
_TELLS_THE_TIME = re.compile(
    r"\b(?:(?:generated|rendered|served|cached|loaded|built|printed|retrieved|accessed|fetched)"
    r"(?: \w+)?(?: (?:at|on|in)\b|:| \d(?!\d* years))"
    r"|(?:server|current|local|system|load) (?:time|date)"
    r"|last (?:updated?|modified|built|refreshed|checked)|(?:time|it) is(?: now| currently)?:? \d"
    r"|today is|timestamp|uptime|\d+ queries|^\W*(?:now|clock|today)\b\W*(?:\d|$)"
    r"|generiert|erstellt in|zuletzt aktualisiert|générée? (?:en|le)|generad[ao] en)",
    re.IGNORECASE,
)
_TIME = re.compile(r"(?<![\d:])(\d\d?):(\d\d)(:\d\d)?(?![\d:])")
_EPOCH = re.compile(r"(?<![\d.])(\d{10})(?:\d{3}|\d{6}|\d{9}|\.\d+)?(?!\d)")
_MONEY = re.compile(r"[$€£¥₹] ?\d[\d.,]*|\d[\d.,]* ?(?:[$€£¥₹]|USD|EUR|GBP)")
# A number of something other than time, such as "35 euros".
_AMOUNT = re.compile(
    rf"(?<![\w.,])\d[\d.,]*+ ?+(?!{_CALENDAR_WORD}|(?-i:[A-Z]{{1,5}})(?![a-z])"
    r"|(?:st|nd|rd|th|[mµ]?s|[hmdwy]|[kmg]i?b|[ap]\.m|at|on|in|by|with|and|of|using|um|à|de|uhr"
    r"|(?:sec|sek|seg|milli|min|hour|day|week|month|year|quer|sql|database)\w*)\b)[^\W\d]+",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"\d+")
_BUSTER = re.compile(
    r"(?:ts|_|cb|rand|random|time|timestamp|sid|expires|\w*(?:nonce|token|signature|csrf))"
    r"=(?:[\d.]+|[0-9a-f]+|.{16,})$|x-amz-|.*=(?:20\d{12}|\d\d%3A\d\d\b)",
    re.IGNORECASE,
)
# These name a file's version, but a page's subject.
_VERSION = re.compile(r"(?:v|ver|t|r)=(?:[\d.]+|[0-9a-f]+|.{16,})$", re.IGNORECASE)
_LONGEST = 400  # of a line that is looked at for a clock
_SLACK = 150  # seconds between a page's making and its arrival, and a clock's rounding
_DAY = 86_400


def steady(text: str) -> str:
    """Without what never counts: ages and tokens."""
    text = _ALWAYS.sub("#", text)
    return text if _NAMES_A_THING.search(text) else _RANDOM.sub("#", text)


def skeleton(text: str) -> str:
    """The same for two lines of which one may be the other at a later time."""
    return _FIGURE.sub("#", without_counts(text))


def is_clock(old: str, new: str, old_at: float, new_at: float, is_alone: bool) -> bool:
    """Of two lines with one skeleton, fetched at those times. `is_alone` unless it is in a table
    or a list of such lines.
    """
    if len(new) > _LONGEST or _MONEY.findall(old) != _MONEY.findall(new):
        return False
    old, new = without_counters(old, new)
    if _TELLS_THE_TIME.search(new) and _are_dates_or_spans(old, new):
        return True
    if _rest(old, old_at) != _rest(new, new_at):
        return False
    before, after = _TIME.findall(old), _TIME.findall(new)
    return all(
        was == now or (is_alone and was[2] != now[2]) or _kept_pace(was, now, new_at - old_at)
        for was, now in zip(before, after, strict=False)
    )


def _are_dates_or_spans(old: str, new: str) -> bool:
    """A sentence about something else may follow the clock."""
    if _AMOUNT.findall(old) != _AMOUNT.findall(new):
        return False
    sentences = zip(*(re.split(r"(?<=[a-z]{4}[.!?]) ", each) for each in (old, new)), strict=False)
    return all(was == now or _TELLS_THE_TIME.search(now) for was, now in sentences)


def _rest(text: str, at: float) -> str:
    """Without its times, nor the date of the fetch in any time zone."""
    text = _EPOCH.sub(lambda found: "" if abs(int(found[1]) - at) < _DAY else found[0], text)
    text = re.sub(_TIME.pattern + r"(?:[.,]\d+)?(?: ?[AaPp][Mm]\b)?", " ", text)
    numbers = {int(each) for each in _NUMBER.findall(text) if len(each) < 5}
    for shift in (0, -_DAY / 2, _DAY / 2):
        day = datetime.fromtimestamp(at + shift, UTC)
        has_month = day.month in numbers or day.strftime("%b").lower() in text.lower()
        if has_month and {day.day, day.year} <= numbers <= {0, day.day, day.month, day.year}:
            return skeleton(text)
    return text


def _kept_pace(was: tuple[str, ...], now: tuple[str, ...], elapsed: float) -> bool:
    """A clock moves on by as much as the time between the fetches."""
    moved = (int(now[0]) - int(was[0])) * 3600 + (int(now[1]) - int(was[1])) * 60
    return (moved - elapsed + _SLACK) % (_DAY / 2) <= 2 * _SLACK


def steady_address(url: str, is_picture: bool) -> str:
    """Without tokens, signatures and whatever only defeats a cache."""
    path, _, query = without_idle_parts(url).partition("?")
    pairs = [pair for pair in query.split("&") if pair and not _BUSTER.match(pair)]
    if is_picture or not names_a_page(path):
        pairs = [pair for pair in pairs if not _VERSION.match(pair)]
    return path + _EPOCH.sub("#", _RANDOM.sub("#", "?" + "&".join(pairs))) * bool(pairs)
