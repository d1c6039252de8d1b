"""Placeholders, which a program fills in, and which a translation must therefore preserve."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from mtgauge.checks.anchors import Difference, compare_with_anchors
from mtgauge.checks.arguments import (
    Argument,
    assign_indices,
    is_date_format,
    list_brace_arguments,
    list_printf_arguments,
    list_qt_arguments,
)
from mtgauge.checks.choices import compare_choices
from mtgauge.checks.icu import Message, has_choices, parse_message
from mtgauge.checks.syntax import BRACES, PRINTF, URL, mask_codes
from mtgauge.data.findings import Finding, Translation

_BRACE = re.compile("[{}]")
_COUNT_NAME = re.compile(r"count|num|total|\bn\b", re.IGNORECASE)
_PERCENT_SIGN = re.compile(f"{PRINTF.pattern} | (?P<lone>%L?\\d?)", PRINTF.flags)
_PERCENT_FIRST_LANGUAGES = ("tr", "az", "eu", "ku")
"""These write 1% as %1, which is also Qt's first argument."""


def check_placeholders(translation: Translation) -> list[Finding]:
    hypothesis, anchor = translation.hypothesis, translation.source or translation.reference
    texts = f"{hypothesis} {anchor}"
    if "%" not in texts and "{" not in texts and "$" not in texts:
        return []
    # Most translations have the same placeholders in the same order.
    if _list_codes(anchor) == _list_codes(hypothesis) and not has_choices(texts):
        return []
    return compare_with_anchors(translation, "placeholder", partial(_compare_texts, translation))


def _list_codes(text: str) -> list[str]:
    codes = [match[0] for match in _PERCENT_SIGN.finditer(text)]
    if "{" in text or "$" in text:
        codes += [match[0] for match in BRACES.finditer(text)] + _BRACE.findall(text)
    return codes


def _compare_texts(translation: Translation, anchor: str) -> list[Difference]:
    hypothesis = translation.hypothesis
    expected, actual = _list_percent_arguments(translation, anchor)
    differences: list[Difference] = []
    choice_names: set[str] = set()
    if "{" in anchor + hypothesis or "$" in anchor + hypothesis:
        is_choice = has_choices(anchor) or has_choices(hypothesis)
        messages = [parse_message(text) if is_choice else Message(text) for text in (anchor, hypothesis)]
        if (span := messages[1].error_span) and not messages[0].error_span:
            return [Difference("changed", "syntax", "critical", span, "the ICU message's syntax is invalid")]
        is_icu = is_choice or "icu-message-format" in translation.flags
        expected += list_brace_arguments(messages[0], is_icu=is_icu)
        actual += list_brace_arguments(messages[1], is_icu=is_icu)
        if is_choice:
            differences += compare_choices(messages[0], messages[1], translation.get_language("hypothesis"))
            choice_names = {choice.name for message in messages for choice in message.choices}
            # Branches repeat arguments, and their number depends on the language.
            expected, actual = (_list_distinct(items, choice_names) for items in (expected, actual))
    if [argument.text for argument in expected] != [argument.text for argument in actual]:
        differences += _compare_arguments(translation, expected, actual)
    if not differences and any(argument.syntax == "printf" for argument in expected):
        differences += _find_lone_percent(translation, anchor)
    if not differences and not choice_names and any(argument.syntax == "brace" for argument in expected):
        differences += _find_lone_brace(hypothesis, anchor)
    return differences


def _list_percent_arguments(translation: Translation, anchor: str) -> tuple[list[Argument], list[Argument]]:
    """Return the arguments of `anchor` and of the hypothesis. `anchor` determines the syntax."""
    hypothesis = translation.hypothesis
    if "%" not in anchor + hypothesis or is_date_format(anchor):
        return [], []
    is_format = not translation.flags.isdisjoint(("c-format", "python-format"))
    expected = list_printf_arguments(anchor, is_format=is_format)
    if expected and not is_format:
        expected = list_printf_arguments(anchor, is_format=True)
    actual = list_printf_arguments(hypothesis, is_format=bool(expected))
    if not expected and "%1" in anchor and translation.config.source not in _PERCENT_FIRST_LANGUAGES:
        expected = list_qt_arguments(anchor)
        actual += list_qt_arguments(hypothesis) if expected else []
    return expected, actual


def _list_distinct(arguments: Sequence[Argument], excluded_names: set[str]) -> list[Argument]:
    return list({item.name: item for item in reversed(arguments) if item.name not in excluded_names}.values())


def _compare_arguments(
    translation: Translation, expected: list[Argument], actual: list[Argument]
) -> list[Difference]:
    assign_indices(expected, actual)
    groups: dict[tuple[str, str, str], tuple[list[Argument], list[Argument]]] = {}
    for side_index, arguments in enumerate((expected, actual)):
        for item in arguments:
            groups.setdefault((item.syntax, item.name, item.conversion), ([], []))[side_index].append(item)
    differences = [item for key, group in groups.items() for item in _compare_group(key, *group)]
    if translation.plural_form and translation.plural_form.is_single_count:
        count_spans = [argument.span for argument in expected if _is_count(argument, len(expected))]
        omitted = (item for item in differences if item.problem == "missing" and item.span in count_spans)
        if omitted_count := next(omitted, None):
            differences.remove(omitted_count)
            return differences
    return differences or list(_compare_order(expected, actual))


def _compare_group(key: object, expected: list[Argument], actual: list[Argument]) -> Iterator[Difference]:
    """Compare the occurrences of one argument, or of all implicit arguments of one type."""
    if expected and actual and expected[0].name and len(expected) != len(actual):
        # The program still runs: only a named or indexed argument can be repeated.
        message = f"{actual[0].text} occurs {len(actual)} times instead of {len(expected)}"
        yield Difference("changed", key, "minor", actual[-1].span, message.replace(" 1 times", " once"))
        return
    for item in expected[len(actual) :]:
        yield Difference("missing", key, "critical", item.span, f"{item.text} is missing or damaged")
    for item in actual[len(expected) :]:
        yield Difference("added", key, "critical", item.span, f"{item.text} is added")
    formats = {item.format for item in expected}
    for original, item in zip(expected, actual, strict=False):
        if item.format not in formats:
            yield Difference("changed", key, "minor", item.span, f"{item.text} replaces {original.text}")


def _is_count(argument: Argument, argument_count: int) -> bool:
    return (
        argument_count == 1
        or argument.conversion[-1:] in ("d", "u")
        or bool(_COUNT_NAME.search(argument.name))
    )


def _compare_order(expected: list[Argument], actual: list[Argument]) -> Iterator[Difference]:
    implicit = ([item for item in items if item.conversion and not item.name] for items in (expected, actual))
    for original, item in zip(*implicit, strict=False):
        if original.conversion != item.conversion:
            message = f"{item.text} takes the argument of {original.text}; reorder with indices, as in %2$s"
            yield Difference("changed", "order", "critical", item.span, message)
            return


def _find_lone_percent(translation: Translation, anchor: str) -> Iterator[Difference]:
    """In a format string, a percent sign must be doubled. An anchor with a single one is no such string."""
    if any(flag.startswith("no-") for flag in translation.flags) or not (
        match := _search_lone_percent(translation.hypothesis)
    ):
        return
    if not _search_lone_percent(anchor) and not URL.search(anchor):
        yield Difference("changed", "%", "critical", match.span(), "a percent sign must be written %% here")


def _find_lone_brace(hypothesis: str, anchor: str) -> Iterator[Difference]:
    match, anchor_match = (_BRACE.search(mask_codes(text)) for text in (hypothesis, anchor))
    if match and not anchor_match:
        yield Difference(
            "changed", "brace", "critical", match.span(), f"{match[0]} belongs to no placeholder"
        )


def _search_lone_percent(text: str) -> re.Match[str] | None:
    return next((match for match in _PERCENT_SIGN.finditer(text) if match["lone"]), None)
