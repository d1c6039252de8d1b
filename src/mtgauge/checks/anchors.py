"""Compares a hypothesis with all of its anchors: the source, its other plural forms and the reference."""

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from mtgauge.data.findings import Finding, Kind, Severity, Translation
from mtgauge.data.segments import Side
from mtgauge.text.normalise import Span


class Difference(NamedTuple):
    """One way in which a hypothesis differs from one anchor."""

    problem: Literal["missing", "added", "changed"]
    key: object
    """Equal for the same difference from another anchor."""
    severity: Severity
    span: Span
    """In the anchor for a missing item, and otherwise in the hypothesis."""
    message: str


def compare_with_anchors(
    translation: Translation, kind: Kind, compare: Callable[[str], Iterable[Difference]]
) -> list[Finding]:
    """Return the differences from the source that `compare` also finds for the other anchors."""
    side: Side = "source" if translation.source else "reference"
    anchor = translation.source or translation.reference
    if not anchor or not (differences := list(compare(anchor))):
        return []
    plural_sources = translation.plural_form.sources if translation.plural_form else ()
    for other in filter(None, {translation.reference, *plural_sources} - {anchor}):
        shared = {(difference.problem, difference.key) for difference in compare(other)}
        differences = [
            difference
            for difference in differences
            if (difference.problem, difference.key) in shared
            # Another plural form may explain an addition, but not an omission.
            or (difference.problem == "missing" and other != translation.reference)
        ]
    return [
        Finding(kind, severity, side if problem == "missing" else "hypothesis", *span, message)
        for problem, _, severity, span, message in differences
    ]
