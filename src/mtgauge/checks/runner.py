"""Applies every rule to a whole test set, with offsets into the user's own texts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from mtgauge.checks.consistency import find_inconsistencies
from mtgauge.checks.icu import has_choices
from mtgauge.checks.language import check_language
from mtgauge.checks.numbers import check_numbers, find_changed_versions, find_unpaired_numbers, parse_numbers
from mtgauge.checks.rules import CODE_RULES, PROSE_RULES
from mtgauge.checks.terms import TermChecker
from mtgauge.checks.urls import check_urls
from mtgauge.data.findings import Finding, Term, Translation
from mtgauge.data.segments import ScoringConfig
from mtgauge.data.test_set import TestSet
from mtgauge.data.units import LengthLimit, Unit
from mtgauge.progress import track_progress
from mtgauge.text.normalise import map_to_original_spans, normalise_text


def list_findings(
    test_set: TestSet, config: ScoringConfig, glossary: Sequence[Term] = ()
) -> dict[str, list[list[Finding]]]:
    """Return the findings by system and line index. The `reference` side is a line's first reference."""
    term_checker = TermChecker(glossary, config) if glossary else None
    findings: dict[str, list[list[Finding]]] = {name: [] for name in test_set.systems}
    with track_progress("Checking", test_set.size) as advance:
        # Line by line, so that the rules' small caches serve every system's source and reference.
        for lines in zip(*(_iterate_lines(test_set, name, config) for name in findings), strict=True):
            for system_findings, (translation, unit) in zip(findings.values(), lines, strict=True):
                system_findings.append(_check_line(translation, unit, term_checker))
            advance(1)
    for name, hypotheses in test_set.systems.items():
        for index, finding in find_inconsistencies(
            test_set.sources or (), hypotheses, test_set.units.get(name)
        ):
            findings[name][index].append(finding)
    return findings


def _iterate_lines(
    test_set: TestSet, name: str, config: ScoringConfig
) -> Iterator[tuple[Translation, Unit | None]]:
    units, inline_codes = test_set.units.get(name), test_set.inline_codes.get(name)
    for index, hypothesis in enumerate(test_set.systems[name]):
        source = test_set.sources[index] if test_set.sources else ""
        reference = next(iter(test_set.references[index]), "") if test_set.references else ""
        unit, codes = units[index] if units else None, inline_codes[index] if inline_codes else None
        plural_form, flags = (unit.plural_form, unit.flags) if unit else (None, frozenset())
        yield Translation(hypothesis, source, reference, config, codes, plural_form, flags), unit


def _check_line(original: Translation, unit: Unit | None, term_checker: TermChecker | None) -> list[Finding]:
    if unit and unit.is_missing:
        return [Finding("missing", "major", "hypothesis", 0, 0, "the file lacks this key")]
    hypothesis, source = normalise_text(original.hypothesis), normalise_text(original.source)
    reference = original.reference and normalise_text(original.reference)
    if not hypothesis:
        finding = Finding("untranslated", "major", "hypothesis", 0, 0, "the translation is empty")
        return [finding] if source or reference else []
    findings = [finding for rule in (*CODE_RULES, check_urls) for finding in rule(original)]
    if unit and unit.length_limit:
        findings += _check_length(original.hypothesis, unit.length_limit)
    if (hypothesis, source, reference) == (original.hypothesis, original.source, original.reference):
        return findings + _check_prose(original, term_checker)
    normalised = Translation(hypothesis, source, reference, original.config, None, original.plural_form)
    prose_findings = _check_prose(normalised, term_checker)
    for side in dict.fromkeys(finding.side for finding in prose_findings):
        selected = [finding for finding in prose_findings if finding.side == side]
        findings += _restore_offsets(selected, getattr(original, side), getattr(normalised, side))
    return findings


def _restore_offsets(findings: list[Finding], original: str, normalised: str) -> list[Finding]:
    if original == normalised:
        return findings
    spans = [(finding.start, finding.end) for finding in findings]
    is_whole_text = spans == [(0, len(normalised))]
    spans = [(0, len(original))] if is_whole_text else map_to_original_spans(original, spans)
    return [replace(item, start=start, end=end) for item, (start, end) in zip(findings, spans, strict=True)]


def _check_prose(translation: Translation, term_checker: TermChecker | None) -> list[Finding]:
    """Return the findings of the rules that need normalised texts."""
    findings = list(check_language(translation))
    if not findings and translation.reference not in ("", translation.hypothesis):
        # Given a reference, the rule compares scripts only, and leaves the rest to a metric.
        findings += check_language(replace(translation, reference=""))
    if numbers := parse_numbers(translation):
        is_plural = translation.plural_form is not None or has_choices(translation.source)
        number_findings = [*check_numbers(numbers), *find_unpaired_numbers(numbers, is_plural=is_plural)]
        findings += number_findings or find_changed_versions(numbers)
    for rule in PROSE_RULES:
        findings += rule(translation)
    if term_checker:
        findings += term_checker.check_terms(translation)
    return findings


def _check_length(hypothesis: str, limit: LengthLimit) -> Iterator[Finding]:
    if (length := limit.measure_length(hypothesis)) > limit.maximum:
        unit_name = "bytes" if limit.encoding else "characters"
        message = f"the text has {length:,} {unit_name}, and the limit is {limit.maximum:,}"
        yield Finding("length", "major", "hypothesis", 0, len(hypothesis), message)
