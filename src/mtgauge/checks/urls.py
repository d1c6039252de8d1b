"""URLs, email addresses and link targets that are lost, changed or added."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import zip_longest

from mtgauge.checks.anchors import Difference, compare_with_anchors
from mtgauge.checks.syntax import find_urls, may_have_url
from mtgauge.data.findings import Finding, Severity, Translation

_HREF = re.compile(r"""href\s*+=\s*+["']\s*+""", re.IGNORECASE)
_RELATIVE_LINK = re.compile(r"""[#/][^\s"'<>%${]*+(?=[\s"'])""")
_HOST = re.compile(r"[^/]*(?://[^/]*)?")
_LOCALE = r"(?<![a-z0-9]){}(?:[-_][a-z]{{2,4}})?(?![a-z0-9])"


def check_urls(translation: Translation) -> list[Finding]:
    texts = f"{translation.source} {translation.hypothesis} {translation.reference}"
    if not may_have_url(texts) and not ("=" in texts and _HREF.search(texts)):
        return []
    return compare_with_anchors(translation, "url", partial(_compare_texts, translation))


def _compare_texts(translation: Translation, anchor: str) -> Iterator[Difference]:
    expected, actual = _find_addresses(anchor), _find_addresses(translation.hypothesis)
    missing = [match for key, match in expected.items() if key not in actual]
    added = [match for key, match in actual.items() if key not in expected]
    for original, match in zip_longest(missing, added):
        if not match:
            yield Difference("missing", original[0], "major", original.span(), f"{original[0]} is missing")
        elif not original:
            yield Difference("added", match[0], "minor", match.span(), f"{match[0]} is added")
        else:
            severity: Severity = "minor" if _is_localised(original[0], match[0], translation) else "major"
            yield Difference(
                "changed", match[0], severity, match.span(), f"{match[0]} replaces {original[0]}"
            )


def _find_addresses(text: str) -> dict[str, re.Match[str]]:
    """Key each address by a form that ignores the letter case of its host, and a final slash."""
    links = (_RELATIVE_LINK.match(text, attribute.end()) for attribute in _HREF.finditer(text))
    matches = [*find_urls(text), *filter(None, links)]
    return {
        _HOST.sub(lambda host: host[0].lower(), match[0], count=1).rstrip("/"): match for match in matches
    }


def _is_localised(original: str, address: str, translation: Translation) -> bool:
    """Return whether `address` is a translated example, or has gained the target language's code."""
    locale = re.compile(_LOCALE.format(translation.config.target or "(?!)"), re.IGNORECASE)
    return "@example." in original or len(locale.findall(address)) > len(locale.findall(original))
