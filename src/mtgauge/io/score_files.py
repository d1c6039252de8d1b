"""Files of segment scores that another tool wrote: one score per line, optionally after a system's name."""

import math
import re
from collections.abc import Sequence
from itertools import batched
from pathlib import Path

from mtgauge.data.test_set import TestSet
from mtgauge.errors import InputError
from mtgauge.io.options import Encodings
from mtgauge.io.text import read_lines

Scores = Sequence[float | None]

_SCORE_LINE = re.compile(
    r"""(?: "? (?P<name> .+? ) "? (?<![\s,;]) [\s,;]++ )??
        "? (?P<value> [-+]? (?: (?:\d++(?:[.,]\d++)? | \.\d++) (?:e[-+]?\d++)? | nan | inf ) | none ) "? """,
    re.VERBOSE | re.IGNORECASE,
)


def read_score_file(
    path: str | Path,
    systems: Sequence[str],
    line_count: int,
    encoding: Encodings,
    *,
    is_ordered: bool = False,
) -> dict[str, Scores]:
    """Return `line_count` scores for each of `systems` that the file has. A missing score is None.

    Scores without names are those of every system in turn, which needs one system or `is_ordered`.
    """
    blocks: dict[str, list[float | None]] = {}
    for line, text in enumerate(read_lines(path, encoding), 1):
        if not text.strip():
            continue
        if match := _SCORE_LINE.fullmatch(text.strip()):
            score = float(match["value"].lower().replace(",", ".").replace("none", "nan"))
            blocks.setdefault(match["name"] or "", []).append(score if math.isfinite(score) else None)
        elif blocks:  # Earlier lines are a title or a header. If one was a score, the counts below differ.
            raise InputError(f"{path}, line {line}: write a system's name and its score, or None.")
    if not blocks:
        raise InputError(f"{path} has no scores. Write a system's name and one score on each line.")
    if "" in blocks:
        if len(blocks) > 1 or not (is_ordered or len(systems) == 1):
            raise InputError(f"{path} has scores of no named system. Start each line with the system's name.")
        if len(scores := blocks[""]) != line_count * len(systems):
            raise InputError(
                f"{path} has {len(scores):,} scores, but there are {len(systems):,} systems of "
                f"{line_count:,} segments. Give each system's scores in turn, with None for a missing one."
            )
        return dict(zip(systems, batched(scores, line_count, strict=True), strict=True))
    for system in systems:
        if system in blocks and len(blocks[system]) != line_count:
            raise InputError(
                f"{path} has {len(blocks[system]):,} scores for {system}, but there are {line_count:,} "
                "segments. Give one per segment, with None for a missing one."
            )
    return {system: blocks[system] for system in systems if system in blocks}


def attach_score_file(
    test_set: TestSet, name: str, path: str, encoding: Encodings, *, is_ordered: bool
) -> TestSet:
    """Return `test_set` with the file's scores as `name`. A system's file extension may be left out."""
    stems = {system: Path(system).stem for system in test_set.systems}
    scores = read_score_file(path, list(stems), test_set.size, encoding, is_ordered=is_ordered)
    if len(scores) < len(stems) == len(set(stems.values())):
        scores_by_stem = read_score_file(path, list(stems.values()), test_set.size, encoding)
        scores |= {system: scores_by_stem[stem] for system, stem in stems.items() if stem in scores_by_stem}
    if absent := [system for system in stems if system not in scores]:
        raise InputError(f"{path} has no scores for {absent[0]}. Start each of its lines with that name.")
    return test_set.add_stored_scores(name, scores)
