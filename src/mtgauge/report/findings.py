"""The findings of `check`, for a terminal, a spreadsheet or a program."""

from collections import Counter
from typing import Any

from mtgauge.checks.results import CheckResult
from mtgauge.data.findings import SEVERITIES
from mtgauge.report.json_output import build_notices_document
from mtgauge.report.table import Table

_FIELDS = ("system", "line", "key", "kind", "severity", "side", "start", "end", "message", "segment")
_TEXT_FIELDS = ("source", "hypothesis")
_MAX_KEY_CHARACTERS = 40


def _list_fields(result: CheckResult) -> tuple[str, ...]:
    has_references = any(finding.reference for finding in result.findings)
    return _FIELDS + _TEXT_FIELDS + ("reference",) * has_references


def build_findings_document(result: CheckResult) -> dict[str, Any]:
    fields = _list_fields(result)
    return {
        "findings": [{name: getattr(finding, name) for name in fields} for finding in result.findings],
        "notices": build_notices_document(result.notices),
    }


def build_data_table(result: CheckResult) -> Table:
    """Return a row per finding, with the fields of the JSON document."""
    fields = _list_fields(result)
    rows = [[getattr(finding, name) for name in fields] for finding in result.findings]
    return Table(fields, rows, text_columns=("key", *_TEXT_FIELDS, "reference"))


def build_terminal_table(result: CheckResult) -> Table:
    """A segment is identified by its key or, where there is none, by the start of its translation."""
    has_keys = any(finding.key for finding in result.findings)
    header = ["system", "line", "severity", "kind", "key" if has_keys else "translation", "message"]
    rows = [
        [
            finding.system,
            finding.line,
            finding.severity,
            finding.kind,
            _shorten_text(finding.key or finding.hypothesis),
            finding.message,
        ]
        for finding in result.findings
    ]
    return Table(header, rows, [format_summary(result)])


def format_summary(result: CheckResult) -> str:
    """Such as "3 findings in 120 segments: 1 critical, 2 minor"."""
    counts = Counter(finding.severity for finding in result.findings)
    total, segment_count = counts.total(), sum(result.segment_counts.values())
    details = ", ".join(
        f"{counts[severity]:,} {severity}" for severity in SEVERITIES[::-1] if counts[severity]
    )
    summary = (
        f"{total:,} finding{'s' * (total != 1)} in {segment_count:,} segment{'s' * (segment_count != 1)}"
    )
    return f"{summary}: {details}" if details else summary


def _shorten_text(text: str) -> str:
    return text if len(text) <= _MAX_KEY_CHARACTERS else text[: _MAX_KEY_CHARACTERS - 1] + "…"
