"""Faults in the branches of ICU plural and select arguments."""

import bisect
import functools
import re
from collections import Counter
from collections.abc import Iterator

from mtgauge.checks.anchors import Difference
from mtgauge.checks.arguments import Argument, list_brace_arguments
from mtgauge.checks.icu import Choice, Message
from mtgauge.data.findings import Severity

_PLURAL_SELECTOR = re.compile(r"zero|one|two|few|many|other|=\d+(?:\.\d+)?")
_GENERAL_SELECTORS = ("few", "many", "other")
"""The categories that cover several counts in every language, and so must print the count."""


def compare_choices(anchor: Message, hypothesis: Message, language: str | None) -> Iterator[Difference]:
    expected_choices = {choice.name: choice for choice in anchor.choices}
    actual_names = {choice.name for choice in hypothesis.choices}
    expected, actual = (list_brace_arguments(message, is_icu=True) for message in (anchor, hypothesis))
    total_counts = Counter(argument.name for argument in actual)
    for name, choice in expected_choices.items():
        # A language with one plural form needs only the count.
        if name not in actual_names and (choice.type == "select" or name not in total_counts):
            message = f"the {choice.type} argument {name} is missing or damaged"
            yield Difference("missing", name, "critical", choice.head_span, message)
    known_names = {*expected_choices, *(argument.name for argument in expected)}
    for choice in hypothesis.choices:
        original = expected_choices.get(choice.name)
        if choice.name not in known_names:
            message = f"the {choice.type} argument {choice.name} is added"
            yield Difference("added", choice.name, "critical", choice.head_span, message)
        else:
            yield from _check_selectors(choice, original, language)
        if original:
            inner_counts = Counter(
                item.name for item in _select_arguments(actual, choice.head_span[0], choice.end)
            )
            # An argument that occurs nowhere is reported once. One outside the choice serves every branch.
            names = {name for name, count in inner_counts.items() if count == total_counts[name]}
            names |= {choice.name} - (total_counts.keys() - names)
            yield from _compare_branches(choice, original, actual, expected, names)


def _check_selectors(choice: Choice, original: Choice | None, language: str | None) -> Iterator[Difference]:
    selectors = {branch.selector for branch in choice.branches}
    is_select = choice.type == "select"
    required = {"other"}
    if original and original.type == "select":
        required |= {branch.selector for branch in original.branches}
    invalid = [
        branch
        for branch in choice.branches
        if not (
            (branch.selector in required or not original)
            if is_select
            else _PLURAL_SELECTOR.fullmatch(branch.selector)
        )
    ]
    for branch in invalid:
        message = f"{branch.selector} is not a selector of {choice.name}"
        yield Difference("changed", message, "critical", branch.selector_span, message)
    if invalid:
        return
    categories = _list_plural_categories(language) if choice.type == "plural" else set()
    if "=1" in selectors:
        categories = categories - {"one"}
    for selector in sorted((required | categories) - selectors):
        message = f"{choice.name} has no branch for {selector}"
        # The branch for "other" stands in for any that is missing.
        severity: Severity = "critical" if selector == "other" else "minor"
        yield Difference("changed", message, severity, choice.head_span, message)


def _compare_branches(
    choice: Choice, original: Choice, actual: list[Argument], expected: list[Argument], names: set[str]
) -> Iterator[Difference]:
    """Find each of `names` that a branch lacks although the corresponding branch of `original` has it."""
    required_by_selector = {
        branch.selector: {
            argument.name: argument.text
            for argument in _select_arguments(expected, branch.start, branch.end)
            if argument.name in names
        }
        for branch in original.branches
    }
    for branch in choice.branches:
        present = {argument.name for argument in _select_arguments(actual, branch.start, branch.end)}
        if branch.selector not in _GENERAL_SELECTORS:
            present.add(choice.name)
        required = required_by_selector.get(branch.selector, required_by_selector.get("other", {}))
        if text := next((text for name, text in required.items() if name not in present), None):
            message = f"the branch {branch.selector} of {choice.name} lacks {text}"
            yield Difference("changed", message, "critical", (branch.start, branch.end), message)


def _select_arguments(arguments: list[Argument], start: int, end: int) -> list[Argument]:
    first, last = (
        bisect.bisect_left(arguments, offset, key=lambda item: item.span[0]) for offset in (start, end)
    )
    return arguments[first:last]


@functools.cache
def _list_plural_categories(language: str | None) -> set[str]:
    """Return the categories of everyday counts. French has one more, for millions."""
    from babel import Locale, localedata

    is_known = language and localedata.exists(language)
    return set(map(Locale(str(language)).plural_form, range(1, 200))) if is_known else set()
