"""The rules that `mre` charges for."""

import functools
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from mtgauge.checks.language import check_language
from mtgauge.checks.numbers import check_numbers, list_equivalent_numbers, parse_numbers
from mtgauge.checks.order import check_sentence_order
from mtgauge.checks.placeholders import check_placeholders
from mtgauge.checks.symbols import check_emoji, check_junk
from mtgauge.checks.tags import check_inline_codes, check_tags
from mtgauge.data.findings import Finding, Translation
from mtgauge.data.segments import Side
from mtgauge.text.language_data import compute_language_data_digest, read_language_data
from mtgauge.text.normalise import Span

_REVISION = 3
"""Increment when a rule's code changes its findings."""

Rule = Callable[[Translation], Iterable[Finding]]
CODE_RULES: tuple[Rule, ...] = (check_placeholders, check_tags, check_inline_codes)
"""These also accept text that is not normalised, where they find an invisible character inside a code."""
PROSE_RULES: tuple[Rule, ...] = (check_emoji, check_junk, check_sentence_order)


@dataclass(frozen=True, slots=True)
class RuleResults:
    findings: list[Finding]
    equivalent_numbers: dict[Side, list[tuple[Span, str]]]
    """For each anchor, the spans that the hypothesis correctly converts or regroups, with its wording."""


def apply_rules(translation: Translation) -> RuleResults:
    """Return the major and critical findings for a `translation` of normalised texts."""
    numbers = parse_numbers(translation)
    findings = [*check_language(translation), *(check_numbers(numbers) if numbers else ())]
    for rule in *CODE_RULES, *PROSE_RULES:
        findings += rule(translation)
    findings = [finding for finding in findings if finding.severity != "minor"]
    return RuleResults(findings, list_equivalent_numbers(numbers) if numbers else {})


@functools.cache
def get_rules_digest() -> str:
    """Return a hash of everything that determines the findings: code revision, tables and libraries."""
    from importlib.metadata import version

    tables = map(read_language_data, ("quantities", "numerals", "scripts"))
    return compute_language_data_digest(_REVISION, *tables, version("babel"), version("py3langid"))
