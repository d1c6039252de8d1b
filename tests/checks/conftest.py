import pytest

import mtgauge
from mtgauge.checks import apply_rules
from mtgauge.data.findings import Translation
from mtgauge.text.languages import resolve_config
from mtgauge.text.normalise import normalise_text


@pytest.fixture(scope="session")
def list_findings():
    """Return a function that gives the (kind, marked text) of each finding."""

    def run_checks(hypothesis, reference="", source="", lang=None):
        texts = {"hypothesis": hypothesis, "source": source, "reference": reference}
        texts = {side: normalise_text(text) for side, text in texts.items()}
        config = resolve_config(
            lang, [reference or hypothesis], references=bool(reference), has_sources=bool(source)
        )
        findings = apply_rules(Translation(**texts, config=config)).findings
        return [(finding.kind, texts[finding.side][finding.start : finding.end]) for finding in findings]

    return run_checks


@pytest.fixture(scope="session")
def check_pair():
    """Return a function that gives the (severity, marked text) of each finding of `kind` from `check`."""

    def run_check(kind, source, hypothesis, lang="en-de", **options):
        return [
            (finding.severity, getattr(finding, finding.side)[finding.start : finding.end])
            for finding in mtgauge.check([hypothesis], [source], lang=lang, **options)
            if finding.kind == kind
        ]

    return run_check
