"""Selection of names, such as systems, by comma-separated shell patterns."""

import fnmatch
from collections.abc import Iterable, Sequence

from mtgauge.errors import OptionError

_MAX_LISTED_NAMES = 30


def match_names(pattern: str, names: Sequence[str]) -> list[str]:
    """Return the name that equals `pattern`, or else those that match it in any case."""
    if pattern in names:
        return [pattern]
    return [name for name in names if fnmatch.fnmatchcase(name.casefold(), pattern.casefold())]


def select_names(entries: str | Iterable[str], names: Sequence[str], noun: str) -> list[str]:
    """Return the `names` that `entries` match, in the order of `entries`. Raise for a pattern with no match.

    An exact name takes precedence, so it may hold a comma or a bracket. A pattern ignores case.
    """
    selected = []
    for entry in [entries] if isinstance(entries, str) else entries:
        for pattern in [entry] if entry in names else filter(None, map(str.strip, entry.split(","))):
            if not (matches := match_names(pattern, names)):
                choices = ", ".join(repr(name[:40]) for name in names[:_MAX_LISTED_NAMES])
                ellipsis = ", ..." * (len(names) > _MAX_LISTED_NAMES)
                raise OptionError(f"no {noun} is called {pattern!r}. Choose from {choices}{ellipsis}.")
            selected += matches
    return list(dict.fromkeys(selected))
