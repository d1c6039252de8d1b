"""Numbers whose value, unit or currency differs from the reference's and the source's."""

import functools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from mtgauge.checks.exchanges import find_exchanged_numbers
from mtgauge.checks.lexicon import Lexicon, load_lexicon
from mtgauge.checks.quantities import Quantity, has_same_plain_numbers, is_same_value, parse_quantities
from mtgauge.checks.syntax import mask_codes
from mtgauge.data.findings import Finding, Severity, Translation
from mtgauge.data.segments import Side
from mtgauge.text.normalise import Span
from mtgauge.text.scripts import detect_dominant_script, is_latin
from mtgauge.text.words import split_words

_DIGITS = re.compile("[0-9]+")
_VERSION = re.compile(r"(?<![0-9.,])[0-9]{1,2}(?:\.[0-9]{1,2}){1,3}(?![.,]?[0-9])")
_LETTER = re.compile("[A-Za-z]")
_REWORDED_VALUES = frozenset({0, 1, 2, 3, 7, 12, 24, 100})
"""Languages have words of their own for these: none, once, both, a third, a week, a dozen, a day, fully."""
_CONVERSION_TOLERANCE = 0.05
"""Translators round a converted value: 12 miles is 19 or 20 km."""
_METRIC_FACTORS = {
    "length-inch": 2.54,
    "length-foot": 0.3048,
    "length-yard": 0.9144,
    "length-mile": 1.609,
    "mass-pound": 0.4536,
}
"""To the metric unit that translators choose."""
_MAX_QUANTITY_PAIRS = 250_000
"""Comparison is quadratic, so a segment with more pairs is not checked."""


@dataclass(frozen=True, slots=True)
class NumberedText:
    text: str
    quantities: list[Quantity]
    word_values: set[float]
    """The values of numbers that are written as words."""

    def has_same_value(self, quantity: Quantity) -> bool:
        is_spelled_out = not self.word_values.isdisjoint(quantity.values | quantity.unscaled_values)
        return is_spelled_out or any(is_same_value(quantity, other) for other in self.quantities)

    def has_value(self, quantity: Quantity) -> bool:
        conversions = (is_conversion(quantity, other) for other in self.quantities)
        return self.has_same_value(quantity) or any(conversions)

    def is_in_name(self, quantity: Quantity) -> bool:
        """Return whether `quantity` touches a letter that is not its unit, as in 2FA or SHA256."""
        start, end = quantity.full_span
        return bool(_LETTER.search(self.text[max(0, start - 1) : start] + self.text[end : end + 1]))

    def get_excerpt(self, quantity: Quantity) -> str:
        return self.text[slice(*quantity.full_span)]


@dataclass(frozen=True, slots=True)
class ParsedNumbers:
    """The numbers of a hypothesis and of its anchors: the reference, then the source."""

    hypothesis: NumberedText
    anchors: dict[Side, NumberedText]


def parse_numbers(translation: Translation) -> ParsedNumbers | None:
    """Return None if the numbers need no comparison, or are too many. Digits in codes do not count."""
    if not _DIGITS.search(translation.hypothesis + translation.source + translation.reference):
        return None
    prose = mask_codes(translation.hypothesis)
    texts = {side: mask_codes(text) for side, text in translation.get_anchors().items()}
    if not texts or not _DIGITS.search(prose + "".join(texts.values())):
        return None
    # Only a reference can show that two numbers are exchanged.
    may_be_exchanged = translation.reference and len(_DIGITS.findall(prose)) > 1
    if not may_be_exchanged and all(
        has_same_plain_numbers(text, prose, _load_text_lexicon(text, translation.get_language(side)))
        for side, text in texts.items()
    ):
        return None
    hypothesis = _parse_text(prose, translation.get_language("hypothesis"))
    anchors = {side: _parse_text(text, translation.get_language(side)) for side, text in texts.items()}
    pair_count = len(hypothesis.quantities) * sum(len(anchor.quantities) for anchor in anchors.values())
    return ParsedNumbers(hypothesis, anchors) if pair_count <= _MAX_QUANTITY_PAIRS else None


def check_numbers(numbers: ParsedNumbers) -> Iterator[Finding]:
    hypothesis, anchors = numbers.hypothesis, numbers.anchors
    yield from _find_changed_values(hypothesis, list(anchors.values()))
    yield from _find_changed_units(hypothesis, list(anchors.values()))
    if reference := anchors.get("reference"):
        yield from find_exchanged_numbers(
            hypothesis.text, hypothesis.quantities, reference.text, reference.quantities
        )


def find_changed_versions(numbers: ParsedNumbers) -> Iterator[Finding]:
    """Find a dotted number whose parts changed although its values did not: 1.3.2 for 1.2.3, 3.1 for 3.10."""
    anchor = next(iter(numbers.anchors.values()))
    expected, actual = (list(_VERSION.finditer(item.text)) for item in (anchor, numbers.hypothesis))
    expected_texts, actual_texts = ({match[0] for match in matches} for matches in (expected, actual))
    missing = (match for match in expected if match[0] not in actual_texts)
    added = (match for match in actual if match[0] not in expected_texts)
    for original, match in zip(missing, added, strict=False):
        if (dot_count := match[0].count(".")) == original[0].count("."):
            severity: Severity = "major" if dot_count > 1 else "minor"
            yield Finding(
                "number", severity, "hypothesis", *match.span(), f"{match[0]} replaces {original[0]}"
            )


def find_unpaired_numbers(numbers: ParsedNumbers, *, is_plural: bool = False) -> Iterator[Finding]:
    """Find the numbers that `check_numbers` accepts as rewordings: those only missing, or only added.

    If `is_plural`, the texts are plural forms, where a placeholder may stand for a literal 1.
    """
    hypothesis, anchors = numbers.hypothesis, list(numbers.anchors.values())
    side, anchor = next(iter(numbers.anchors.items()))
    added, missing = _list_unmatched(hypothesis, anchors)
    added, missing = added[len(missing) :], missing[len(added) :]
    # The value of these is in the hypothesis, but less often than in the anchor, or as a word.
    outnumbered = [item for item in _list_outnumbered(anchor, hypothesis) if hypothesis.has_same_value(item)]
    for item in added:
        excerpt = hypothesis.get_excerpt(item)
        if item.values == {1}:  # Many languages write the article "a" as 1.
            continue
        if outnumbered:
            message = f"{excerpt} replaces {anchor.get_excerpt(outnumbered.pop(0))}"
            yield Finding("number", "major", "hypothesis", item.start, item.end, message)
        else:
            yield Finding("number", "minor", "hypothesis", item.start, item.end, f"{excerpt} is added")
    lost = [
        item for item in outnumbered if anchor.is_in_name(item) or not hypothesis.word_values & item.values
    ]
    for item in missing + lost:
        if is_plural and item.values == {1}:
            continue
        is_required = item in missing and all(other.has_value(item) for other in anchors)
        may_be_reworded = anchor.is_in_name(item) or bool(item.values & _REWORDED_VALUES)
        severity: Severity = "major" if is_required and not may_be_reworded else "minor"
        yield Finding(
            "number", severity, side, item.start, item.end, f"{anchor.get_excerpt(item)} is missing"
        )


def _list_outnumbered(text: NumberedText, other: NumberedText) -> list[Quantity]:
    """Return the quantities of `text` that remain when each of `other` has cancelled one of its value."""
    remaining = list(text.quantities)
    for quantity in other.quantities:
        if equal := [item for item in remaining if is_same_value(item, quantity)]:
            # One quantity may stand for several, as 7:30 does for 7 and 30.
            remaining = [
                item for item in remaining if item not in (equal if quantity.partial_values else equal[:1])
            ]
    return remaining


def list_equivalent_numbers(numbers: ParsedNumbers) -> dict[Side, list[tuple[Span, str]]]:
    """Return, for each anchor, the spans that the hypothesis converts or regroups, with its wording."""
    hypothesis = numbers.hypothesis
    edits: dict[Side, list[tuple[Span, str]]] = {}
    for side, anchor in numbers.anchors.items():
        # A text that gives both units, as in "12 miles (19 km)", has converted nothing.
        added = [item for item in hypothesis.quantities if not anchor.has_same_value(item)]
        for expected in anchor.quantities:
            actual = next((item for item in added if is_conversion(item, expected)), None)
            if actual and not hypothesis.has_same_value(expected):
                edits.setdefault(side, []).append((expected.full_span, hypothesis.get_excerpt(actual)))
            elif side == "reference" and (actual := _find_regrouped(hypothesis, expected)):
                span = expected.start, expected.end
                edits.setdefault(side, []).append((span, hypothesis.text[actual.start : actual.end]))
    return edits


def _find_regrouped(text: NumberedText, expected: Quantity) -> Quantity | None:
    """Return the number in `text` that differs from `expected` only in that one has no digit grouping."""
    for actual in text.quantities:
        plain, grouped = sorted((actual.digits, expected.digits), key=len)
        is_regrouped = plain != grouped and plain == "".join(filter(str.isdigit, grouped))
        if is_regrouped and is_same_value(actual, expected):
            return actual
    return None


def is_conversion(first: Quantity, second: Quantity) -> bool:
    """Return whether the two are the same amount in different units."""
    return any(
        math.isclose(a.size * (x + a.offset), b.size * (y + b.offset), rel_tol=_CONVERSION_TOLERANCE)
        or (a.dimension == "temperature" and abs(a.size * (x + a.offset) - b.size * (y + b.offset)) < 1)
        for a in first.units
        for b in second.units
        if a != b and a.dimension == b.dimension and a.size and b.size
        for x in first.values
        for y in second.values
    )


def _load_text_lexicon(text: str, language: str | None) -> Lexicon:
    return load_lexicon(language, "Latn" if is_latin(text) else detect_dominant_script([text]))


@functools.lru_cache(maxsize=16)  # Consecutive rows share their anchors.
def _parse_text(text: str, language: str | None) -> NumberedText:
    lexicon = _load_text_lexicon(text, language)
    values = {value for word in split_words(text) for value in lexicon.number_words.get(word, ())}
    return NumberedText(text, parse_quantities(text, lexicon), values)


def _list_unmatched(
    hypothesis: NumberedText, anchors: list[NumberedText]
) -> tuple[list[Quantity], list[Quantity]]:
    """Return the quantities that no anchor has, and those of the first anchor that `hypothesis` lacks."""
    added = [item for item in hypothesis.quantities if not any(anchor.has_value(item) for anchor in anchors)]
    missing = [item for item in anchors[0].quantities if not hypothesis.has_value(item)]
    # In "1 to 4 inches" only one number has the unit, and the lexicon may lack a translation's.
    for unit in {
        unit for item in anchors[0].quantities for unit in item.units if unit.name in _METRIC_FACTORS
    }:
        converted = [item for item in added if unit not in item.units]
        pairs = [(a, b) for a in converted for b in missing if _has_ratio(a, b, _METRIC_FACTORS[unit.name])]
        matched = {item for pair in pairs for item in pair}
        added, missing = ([item for item in items if item not in matched] for items in (added, missing))
    return added, missing


def _has_ratio(first: Quantity, second: Quantity, ratio: float) -> bool:
    return any(
        math.isclose(x, ratio * y, rel_tol=_CONVERSION_TOLERANCE) for x in first.values for y in second.values
    )


def _find_changed_values(hypothesis: NumberedText, anchors: list[NumberedText]) -> Iterator[Finding]:
    """A number counts as changed only if one is added and one is missing: either alone may be a rewording."""
    for actual, expected in zip(*_list_unmatched(hypothesis, anchors), strict=False):
        if not _has_other_currency(actual, expected):  # The exchange rate is unknown.
            message = f"{hypothesis.get_excerpt(actual)} replaces {anchors[0].get_excerpt(expected)}"
            yield Finding("number", "major", "hypothesis", actual.start, actual.end, message)


def _find_changed_units(hypothesis: NumberedText, anchors: list[NumberedText]) -> Iterator[Finding]:
    for actual in hypothesis.quantities:
        equal = [
            (anchor, expected)
            for anchor in anchors
            for expected in anchor.quantities
            if is_conversion(actual, expected) or (expected.units and is_same_value(actual, expected))
        ]
        if equal and all(_has_other_unit(actual, expected) for _, expected in equal):
            anchor, expected = equal[0]
            message = f"{hypothesis.get_excerpt(actual)} replaces {anchor.get_excerpt(expected)}"
            yield Finding("unit", "major", "hypothesis", *actual.full_span, message)


def _has_other_unit(first: Quantity, second: Quantity) -> bool:
    dimensions = {unit.dimension for unit in first.units} & {unit.dimension for unit in second.units}
    return bool(dimensions) and not first.units & second.units and not is_conversion(first, second)


def _has_other_currency(first: Quantity, second: Quantity) -> bool:
    return _has_other_unit(first, second) and any(unit.dimension == "currency" for unit in first.units)
