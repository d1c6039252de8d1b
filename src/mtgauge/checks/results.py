"""The findings of `check`, each with its file, line, key and texts."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from mtgauge.checks.identification import identify_majority_language
from mtgauge.checks.language import extract_prose, is_source_copy
from mtgauge.checks.runner import list_findings
from mtgauge.data.findings import SEVERITIES, Finding, Severity, Term
from mtgauge.data.notices import Notice
from mtgauge.data.segments import ScoringConfig
from mtgauge.data.test_set import TestSet
from mtgauge.errors import InputError
from mtgauge.text.languages import resolve_config

GlossaryLoader = Callable[[str | None, str | None], Sequence[Term]]
"""Returns the terms for a source and a target language."""

_SAMPLE_SIZE = 200


@dataclass(frozen=True, slots=True)
class LocatedFinding(Finding):
    system: str
    line: int | None
    """The translation's line in a localisation file, and otherwise `segment`. None for a missing key."""
    key: str | None
    segment: int | None
    """The 1-based number of the segment, as in `score --segments`. None for an extra or a duplicate key."""
    source: str = ""
    hypothesis: str = ""
    reference: str = ""

    def reaches_severity(self, severity: Severity) -> bool:
        return SEVERITIES.index(self.severity) >= SEVERITIES.index(severity)


@dataclass(frozen=True, slots=True)
class CheckResult:
    findings: list[LocatedFinding]
    """By system, then by segment."""
    segment_counts: dict[str, int]
    """By system."""
    notices: list[Notice]


def check_test_sets(
    test_sets: Sequence[TestSet], lang: str | None = None, load_glossary: GlossaryLoader | None = None
) -> CheckResult:
    """`lang` overrides each test set's own language."""
    result = CheckResult([], {}, [])
    for test_set in test_sets:
        names = ", ".join(test_set.systems)
        if test_set.sources is None and test_set.references is None:
            raise InputError(
                f"{names} has no source text to compare with. Give it with -s (sources= in Python)."
            )
        result.notices.extend(
            notice for notice in test_set.notices if not _repeats_findings(notice, test_set)
        )
        config, notice = _resolve_languages(test_set, lang or test_set.lang)
        if notice:
            result.notices.append(Notice("language", notice, names))
        glossary = load_glossary(config.source, config.target) if load_glossary else ()
        for system, findings in list_findings(test_set, config, glossary).items():
            result.findings.extend(_locate_findings(test_set, system, findings))
            result.segment_counts[system] = test_set.size
    return result


def _repeats_findings(notice: Notice, test_set: TestSet) -> bool:
    """A key mismatch in a source file is no finding, and keeps its notice."""
    keys = {mismatch.key for mismatch in test_set.key_mismatches if notice.kind == f"{mismatch.kind}-keys"}
    return bool(keys) and keys.issuperset(notice.details["keys"])


def _resolve_languages(test_set: TestSet, lang: str | None) -> tuple[ScoringConfig, str | None]:
    """Return the config, and a notice if `lang` is None and the translations determine the language."""
    sample = list(islice(_iterate_translated_prose(test_set), _SAMPLE_SIZE))
    config = resolve_config(
        lang, sample, references=test_set.reference_count, has_sources=bool(test_set.sources)
    )
    if not config.source:
        sources = map(extract_prose, islice(test_set.sources or (), _SAMPLE_SIZE))
        config = replace(config, source=identify_majority_language(sources))
    if config.is_target_stated:
        return config, None
    if not (language := identify_majority_language(sample)):
        return config, "the target language is unknown, so text in another is not found. Name it with -l"
    notice = f"the target language is taken to be {language}, as most of the text is. If not, name it with -l"
    return replace(config, target=language, is_target_stated=True), notice


def _iterate_translated_prose(test_set: TestSet) -> Iterator[str]:
    for index, hypotheses in enumerate(zip(*test_set.systems.values(), strict=True)):
        source = test_set.sources[index] if test_set.sources else ""
        for text in test_set.references[index] if test_set.references else hypotheses:
            if text and not is_source_copy(text, source):
                yield extract_prose(text)


def _locate_findings(
    test_set: TestSet, system: str, findings: Sequence[Sequence[Finding]]
) -> Iterator[LocatedFinding]:
    units = test_set.units.get(system)
    for index, line_findings in enumerate(findings):
        for finding in line_findings:
            references = test_set.references[index] if test_set.references else ()
            plural_form = units[index].plural_form if units else None
            suffix = f" (plural form {plural_form.name})" if plural_form else ""
            yield LocatedFinding(
                finding.kind,
                finding.severity,
                finding.side,
                finding.start,
                finding.end,
                finding.message + suffix,
                system=system,
                line=units[index].line or None if units else index + 1,
                key=test_set.keys[index] or None if test_set.keys else None,
                segment=index + 1,
                source=test_set.sources[index] if test_set.sources else "",
                hypothesis=test_set.systems[system][index],
                reference=references[0] if references else "",
            )
    for mismatch in test_set.key_mismatches:
        if mismatch.system == system and mismatch.kind != "missing":  # A missing key has a segment.
            # A program ignores an extra key, but uses only one of two translations of a key.
            severity: Severity = "minor" if mismatch.kind == "extra" else "major"
            yield LocatedFinding(
                mismatch.kind,
                severity,
                "hypothesis",
                0,
                0,
                mismatch.message,
                system,
                mismatch.line,
                mismatch.key,
                None,
            )
