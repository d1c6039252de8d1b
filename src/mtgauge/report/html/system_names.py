"""Short forms of system names, for controls and column headings."""

import re
from collections.abc import Sequence
from itertools import takewhile

_MAX_LENGTH = 28
_TOKEN = re.compile(r"[^\W_]+[\W_]*|[\W_]+")


def abbreviate_names(names: Sequence[str]) -> dict[str, str]:
    """Replace the prefix and the suffix that all long names share with ellipses.

    Checkpoints' names often differ only in the middle or at the end, which truncation would remove.
    """
    tokens = {name: _TOKEN.findall(name) for name in names if len(name) > _MAX_LENGTH}
    abbreviations = {name: name for name in names}
    if len(tokens) < 2:
        return abbreviations
    prefix_length = _count_shared_tokens(list(tokens.values()))
    suffix_length = _count_shared_tokens([parts[prefix_length:][::-1] for parts in tokens.values()])
    for name, parts in tokens.items():
        start = f"{parts[0]}…" if prefix_length > 2 else "".join(parts[:prefix_length])
        middle = "".join(parts[prefix_length : len(parts) - suffix_length])
        abbreviations[name] = start + middle + ("…" if suffix_length else "")
    return abbreviations if len(set(abbreviations.values())) == len(names) else {name: name for name in names}


def _count_shared_tokens(token_lists: Sequence[Sequence[str]]) -> int:
    """Return the length of the lists' common prefix."""
    return len(list(takewhile(lambda column: len(set(column)) == 1, zip(*token_lists, strict=False))))
