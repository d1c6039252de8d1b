"""Parses the numbers of a text, with their sign, scale and unit."""

import functools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from mtgauge.checks.lexicon import Lexicon, Unit, match_prefix
from mtgauge.text.language_data import expand_forms, read_language_data
from mtgauge.text.normalise import Span

_NUMBER = re.compile(
    r"""
    (?P<sign> (?<![^\s(\[=:：（\u3000-\u9fff]) (?<![0-9]\ ) [-−–] )?
    (?: (?P<hour>[0-2]?[0-9]) [:h点時时] (?P<minute>[0-5][0-9]) (?![0-9]) (?: :[0-5][0-9] )?
      | (?P<digits> [0-9]{1,3} (?: [\ '’][0-9]{3} (?![0-9]) )+ (?: [.,][0-9]+ )?
                  | (?: (?<![^\s(<>=]) \. )? [0-9]+ (?: [.,][0-9]+ )* ) )
    """,
    re.VERBOSE,
)
# Western or Indian digit grouping, then an optional fraction after another separator.
_GROUPED = re.compile(r"([1-9][0-9]{0,2}([.,' ’])(?:[0-9]{2,3}\2)*[0-9]{3})(?:(?!\2)[.,]([0-9]+))?")
_DECIMAL = re.compile(r"([0-9]*)(?:([.,])([0-9]+))?")
_NOTATION = re.compile(r"[-−–.]?[0-9]+(?:[.,:'’ ][0-9]+)*")
_CONTEXT_CHARACTERS = 24
_MAX_DIGITS = 40
_MAX_RANGE_GAP = len(" and ")


@dataclass(frozen=True, slots=True)
class Quantity:
    """A number in a text. An ambiguous notation such as 1,500 has several values."""

    start: int
    end: int
    """The offset after the scale word and before the unit."""
    digits: str
    """The number as written, without its sign."""
    unscaled_values: frozenset[float]
    scales: frozenset[float] = frozenset()
    partial_values: frozenset[float] = frozenset()
    """Components that may appear alone elsewhere: the hour or minute of 7:30, or 21 for 2021."""
    units: frozenset[Unit] = frozenset()
    unit_span: tuple[int, int] | None = None

    @property
    def values(self) -> set[float]:
        return {value * scale for value in self.unscaled_values for scale in self.scales or [1.0]}

    @property
    def full_span(self) -> tuple[int, int]:
        """The span of the number with its unit."""
        unit_start, unit_end = self.unit_span or (self.start, self.end)
        return min(self.start, unit_start), max(self.end, unit_end)


def parse_quantities(text: str, lexicon: Lexicon) -> list[Quantity]:
    quantities: list[Quantity] = []
    for match in _NUMBER.finditer(text):
        for quantity in _parse_number(match, lexicon):
            quantity = _attach_scale(text, quantity, lexicon)
            if quantities and (merged := _merge_parts(quantities[-1], quantity)):
                quantities[-1] = merged
                continue
            if quantities and quantity.scales and _is_range(quantities[-1], quantity):
                quantities[-1] = replace(quantities[-1], scales=quantity.scales | {1.0})
            quantities.append(quantity)
    return [_attach_unit(text, quantity, lexicon) for quantity in quantities]


def has_same_plain_numbers(anchor: str, hypothesis: str, lexicon: Lexicon) -> bool:
    """Return whether the texts write the same numbers alike, and none in `anchor` has a unit or a scale.

    This is the usual case, and costs a fraction of parsing both.
    """
    if _NOTATION.findall(anchor) != _NOTATION.findall(hypothesis):
        return False
    for match in _NOTATION.finditer(anchor):
        following = _get_following_text(anchor, match.end())[1]
        scale, unit = match_prefix(following, lexicon.scales), match_prefix(following, lexicon.units)
        if scale or unit or _find_currency_before(anchor, match.start(), lexicon):
            return False
    return True


def _parse_number(match: re.Match[str], lexicon: Lexicon) -> Iterator[Quantity]:
    text = match.string
    if match["hour"]:
        hours, minute = {int(match["hour"]), (int(match["hour"]) + 12) % 24}, int(match["minute"])
        times = frozenset(hour + minute / 100 for hour in hours)
        yield Quantity(*match.span(), match[0], times, partial_values=frozenset({*hours, minute}))
        return
    digits = match["digits"]
    if not (values := _parse_digits(digits, lexicon.has_decimal_point)):
        # A date, a version or a list, such as 3.4.2020: each part is a number.
        for part in re.compile(rf"[0-9]{{1,{_MAX_DIGITS}}}").finditer(text, *match.span("digits")):
            yield Quantity(*part.span(), part[0], frozenset({float(part[0])}))
        return
    following = _get_following_text(text, match.end())[1]
    if match["sign"]:
        # A dash that starts the text is as likely a list marker.
        values = {-value for value in values} | (values if match.start() == 0 else set())
    elif _has_negative_word(text[max(0, match.start() - _CONTEXT_CHARACTERS) : match.start()], following):
        values |= {-value for value in values}
    if match_prefix(following, _list_words("afternoon")):
        values |= {value + 12 for value in values}
    short_year = [float(digits[2:])] if re.fullmatch("(19|20)[0-9]{2}", digits) else []
    yield Quantity(*match.span(), digits, frozenset(values), partial_values=frozenset(short_year))


def _parse_digits(digits: str, has_decimal_point: bool) -> set[float]:
    values = set()
    if len(digits) <= _MAX_DIGITS:
        if (grouped := _GROUPED.fullmatch(digits)) and not (has_decimal_point and grouped[2] == "."):
            values.add(float(f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}"))
        if (decimal := _DECIMAL.fullmatch(digits)) and not (has_decimal_point and values):
            values.add(float(f"{decimal[1]}.{decimal[3] or 0}"))
    return values


def _has_negative_word(preceding: str, following: str) -> bool:
    context = f"{preceding.lower()} {following}"
    words = set(re.split(r"[\s.,;:()]+", context))
    if not words.isdisjoint(_list_words("negative")):
        return True
    return not context.isascii() and any(
        word in context for word in _list_words("negative") if word >= "\u3000"
    )


@functools.cache
def _list_words(name: str) -> dict[str, bool]:
    return dict.fromkeys(expand_forms(read_language_data("quantities")[name]), True)


def _get_following_text(text: str, index: int) -> tuple[int, str]:
    """Return the start and the lower-case text of what follows `index`, after one space or hyphen."""
    start = index + (text[index : index + 1] in (" ", "-"))
    return start, text[start : start + _CONTEXT_CHARACTERS].replace("İ", "i").lower()


def _attach_scale(text: str, quantity: Quantity, lexicon: Lexicon) -> Quantity:
    """Attach a scale word, and a second one if it is larger, as in "2 mil millones"."""
    for _ in range(2):
        start, following = _get_following_text(text, quantity.end)
        if not (match := match_prefix(following, lexicon.scales)):
            break
        length, scales = match
        if quantity.scales and max(scales) <= max(quantity.scales):
            break
        if length == 1 and following[0].isascii():
            scales = {*scales, 1.0}  # 5m is five million or five metres.
        products = frozenset(a * b for a in quantity.scales or [1.0] for b in scales)
        quantity = replace(quantity, end=start + length, scales=products)
    return quantity


def _is_range(first: Quantity, second: Quantity) -> bool:
    """In "60 to 85 billion", the scale word belongs to both numbers."""
    return not first.scales and second.start - first.end <= _MAX_RANGE_GAP


def _merge_parts(first: Quantity, second: Quantity) -> Quantity | None:
    """Merge the parts of a number such as 3万5000 or "1 lakh 20 thousand"."""
    if not first.scales or second.start - first.end > 1 or max(second.values) >= min(first.scales):
        return None
    scale = min(second.scales or [1.0])
    sums = frozenset((a + b) / scale for a in first.values for b in second.values)
    return Quantity(first.start, second.end, first.digits, sums, frozenset({scale}))


def _attach_unit(text: str, quantity: Quantity, lexicon: Lexicon) -> Quantity:
    if currency := _find_currency_before(text, quantity.start, lexicon):
        return replace(quantity, units=currency[0], unit_span=currency[1])
    start, following = _get_following_text(text, quantity.end)
    if match := match_prefix(following, lexicon.units):
        return replace(quantity, units=frozenset(match[1]), unit_span=(start, start + match[0]))
    return quantity


def _find_currency_before(text: str, index: int, lexicon: Lexicon) -> tuple[frozenset[Unit], Span] | None:
    end = index - (text[index - 1 : index] == " ")
    for start in range(max(0, end - 4), end):
        if units := lexicon.units.get(text[start:end].lower()):
            currencies = frozenset(unit for unit in units if not unit.size)
            is_sign = not text[end - 1].isalpha() or not text[start - 1 : start].isalpha()
            if currencies and is_sign and not text[:start].rstrip()[-1:].isdigit():
                return currencies, (start, end)
    return None


def is_same_value(first: Quantity, second: Quantity) -> bool:
    """A scale word on one side only is ignored, since the other may have one that the lexicon lacks."""
    if first.partial_values & second.values or second.partial_values & first.values:
        return True
    pairs = [(first.values, second.values)]
    if bool(first.scales) != bool(second.scales):
        pairs.append((set(first.unscaled_values), set(second.unscaled_values)))
    return any(math.isclose(a, b, rel_tol=1e-12) for left, right in pairs for a in left for b in right)
