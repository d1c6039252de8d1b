"""Markup tags and inline codes that are lost, added or unbalanced."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial

from mtgauge.checks.anchors import Difference, compare_with_anchors
from mtgauge.checks.icu import has_choices
from mtgauge.checks.syntax import TAG
from mtgauge.data.findings import Finding, Severity, Translation

_HTML_NAME = re.compile(r"[abipsu]|[bhw]b?r|h\d|em|li|[ou]l|t[dhr]|div|img|span|strong|su[bp]|font|small")
"""Elements that occur without their end tag, being void or split over several strings."""


def check_tags(translation: Translation) -> list[Finding]:
    if "<" not in translation.source + translation.hypothesis + translation.reference:
        return []
    return compare_with_anchors(translation, "tag", partial(_compare_texts, translation.hypothesis))


def check_inline_codes(translation: Translation) -> Iterator[Finding]:
    """Compare the codes that a file holds as elements, and that the text therefore lacks."""
    if codes := translation.inline_codes:
        source, hypothesis = Counter(codes.source), Counter(codes.hypothesis)
        problems = {"missing": source - hypothesis, "added": hypothesis - source}
        if source == hypothesis:
            problems["unbalanced"] = Counter(codes.unbalanced)
        for problem, counts in problems.items():
            for code in counts.elements():
                yield Finding("tag", "major", "hypothesis", 0, 0, f"the inline code {code} is {problem}")


def _compare_texts(hypothesis: str, anchor: str) -> list[Difference]:
    expected, actual = list(TAG.finditer(anchor)), list(TAG.finditer(hypothesis))
    expected_keys, actual_keys = list(map(_get_key, expected)), list(map(_get_key, actual))
    if expected_keys == actual_keys:
        return []
    groups: dict[str, tuple[list[re.Match[str]], list[re.Match[str]]]] = defaultdict(lambda: ([], []))
    for side_index, tags in enumerate((expected, actual)):
        for tag in tags:
            groups[_get_key(tag)][side_index].append(tag)
    is_choice = has_choices(anchor)
    is_translated_in_brackets = anchor.count("<") == hypothesis.count("<")
    differences = []
    for key, (expected_tags, actual_tags) in groups.items():
        is_markup = f"/{key}" in groups or any(map(_is_markup, expected_tags + actual_tags))
        # An ICU message repeats its tags in each branch, and the number of branches depends on the language.
        if (is_choice and expected_tags and actual_tags) or (is_translated_in_brackets and not is_markup):
            continue
        severity: Severity = "major" if is_markup else "minor"
        for tag in _select_unmatched(expected_tags, actual_tags):
            differences.append(
                Difference("missing", key, severity, tag.span(), f"{tag[0]} is missing or damaged")
            )
        for tag in _select_unmatched(actual_tags, expected_tags):
            differences.append(Difference("added", key, severity, tag.span(), f"{tag[0]} is added"))
    if not differences and (unbalanced := _find_unbalanced(actual)) and not _find_unbalanced(expected):
        return [Difference("changed", "", "major", unbalanced.span(), f"{unbalanced[0]} is unbalanced")]
    return differences


def _get_key(tag: re.Match[str]) -> str:
    """Return what a translation must preserve, which of the attributes is only that a link has a target."""
    return tag["slash"] + tag["name"].lower() + " href" * ("href" in (tag["attributes"] or "").lower())


def _is_markup(tag: re.Match[str]) -> bool:
    """Return False for what may be a word in angle brackets, such as <filename>, which is translated."""
    return bool(
        tag["slash"] or tag["attributes"] or tag["empty"] or _HTML_NAME.fullmatch(tag["name"].lower())
    )


def _select_unmatched(tags: Sequence[re.Match[str]], others: Sequence[re.Match[str]]) -> list[re.Match[str]]:
    """Return as many of `tags` as `others` lacks, preferring those whose exact text it lacks."""
    texts = {other[0] for other in others}
    return sorted(tags, key=lambda tag: tag[0] not in texts)[len(others) :]


def _find_unbalanced(tags: Sequence[re.Match[str]]) -> re.Match[str] | None:
    """Return the first tag that closes out of order or is never closed, among elements with an end tag."""
    paired_names = {tag["name"].lower() for tag in tags if tag["slash"]}
    stack: list[re.Match[str]] = []
    for tag in tags:
        if tag["slash"]:
            if not stack or stack.pop()["name"].lower() != tag["name"].lower():
                return tag
        elif tag["name"].lower() in paired_names and not tag["empty"]:
            stack.append(tag)
    return stack[0] if stack else None
