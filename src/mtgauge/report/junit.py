"""The findings of `check` as JUnit XML, which CI services show on a pull request."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from mtgauge.checks.results import CheckResult, LocatedFinding
from mtgauge.data.findings import Severity
from mtgauge.report.escape import escape_for_terminal

_NON_CHARACTERS = re.compile("[\ufffe\uffff]")
"""XML forbids these, besides the control characters."""


def render_junit(result: CheckResult, threshold: Severity | None, paths: Mapping[str, str]) -> str:
    """Return a suite per system, with a test case per segment that has findings and one for the rest.

    A case fails if a finding reaches `threshold`, so the report agrees with the exit status. `paths` holds
    the file of each system that has its own.
    """
    cases: dict[str, dict[object, list[LocatedFinding]]] = defaultdict(lambda: defaultdict(list))
    for finding in result.findings:
        cases[finding.system][finding.segment, finding.line, finding.key].append(finding)
    root = Element("testsuites", name="mtgauge check")
    for system, segment_count in result.segment_counts.items():
        suite = SubElement(root, "testsuite", name=_escape_text(system))
        for findings in cases[system].values():
            _add_case(suite, findings, threshold, paths.get(system))
        if segment_count > sum(findings[0].segment is not None for findings in cases[system].values()):
            SubElement(suite, "testcase", classname=_escape_text(system), name="segments with no findings")
    for element in root, *root:
        for attribute, tag in ("tests", "testcase"), ("failures", "failure"), ("errors", "error"):
            element.set(attribute, str(len(element.findall(f".//{tag}"))))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _add_case(
    suite: Element, findings: Sequence[LocatedFinding], threshold: Severity | None, path: str | None
) -> None:
    first = findings[0]
    system = _escape_text(first.system)
    # CI services merge cases of one name, and the plural forms of a unit share its key.
    location = f"line {first.line}" if first.line else f"segment {first.segment}"
    name = _escape_text(f"{first.key} ({location})" if first.key else location)
    case = SubElement(suite, "testcase", classname=system, name=name)
    if path:
        case.attrib |= {"file": _escape_text(path), "line": str(first.line or 1)}
    lines = [f"{finding.severity} {finding.kind}: {finding.message}" for finding in findings]
    lines += [f"{side}: {text}" for side in ("source", "hypothesis") if (text := getattr(first, side))]
    if failures := [finding for finding in findings if threshold and finding.reaches_severity(threshold)]:
        message = _escape_text("; ".join(finding.message for finding in failures))
        details = SubElement(case, "failure", message=message, type=failures[0].kind)
    else:
        details = SubElement(case, "system-out")
    details.text = "\n".join(map(_escape_text, lines))


def _escape_text(text: str) -> str:
    return _NON_CHARACTERS.sub("\ufffd", escape_for_terminal(text))
