"""Challenge sets, whose rows hold a good and a bad translation of one source."""

import re
from collections import defaultdict
from collections.abc import Sequence

import polars as pl

from mtgauge.errors import InputError
from mtgauge.io.cells import is_blank
from mtgauge.io.columns import Roles, find_column, format_names, get_standard_role, normalise_column_name
from mtgauge.io.raw import LINE
from mtgauge.io.read_log import ReadLog
from mtgauge.io.translation_table import SYSTEM_PREFIX, TranslationTable

CHALLENGE_KIND = "minimal pair"
"""The `kind` of the judgements made from a challenge set."""
PHENOMENON = "phenomenon"

# The second name of each is ACES's.
_ROLE_NAMES = {
    "good": ("good", "goodtranslation", "correcttranslation"),
    "bad": ("bad", "incorrecttranslation", "badtranslation"),
}
_PHENOMENON_NAMES = (PHENOMENON, "phenomena")
_SCORE_COLUMN = re.compile(r"([^\W_].*)[-_ ](good|bad)", re.IGNORECASE)


def is_challenge_set(judgements: pl.DataFrame) -> bool:
    """Return whether `judgements` come from challenge sets. Raise if only some do."""
    if "kind" not in judgements:
        return False
    is_challenge = judgements["kind"].eq_missing(CHALLENGE_KIND)
    if is_challenge.any() and not is_challenge.all():
        names = [judgements["dataset"].filter(mask)[0] for mask in (is_challenge, ~is_challenge)]
        raise InputError(
            f"{names[0]} is a challenge set and {names[1]} has human scores. Give each kind in its own run."
        )
    return is_challenge.any()


def find_challenge_columns(location: str, names: Sequence[str], selected_columns: Roles) -> list[str]:
    """Return the columns of the good and the bad translations, or none if the table is no challenge set."""
    keys = dict(zip(map(normalise_column_name, names), names, strict=True))
    columns = {role: keys[key] for role in _ROLE_NAMES for key in _ROLE_NAMES[role][::-1] if key in keys}
    if selected_roles := [role for role in _ROLE_NAMES if role in selected_columns]:
        columns |= {role: find_column(location, selected_columns[role][0], names) for role in selected_roles}
    else:
        # Two systems called good and bad may have human scores.
        has_scores = any(
            get_standard_role(key.replace("good", "").replace("bad", "")) == "score" for key in keys
        )
        evidence_count = len(columns) + any(name in keys for name in _PHENOMENON_NAMES)
        if evidence_count < 2 or has_scores or {"hypothesis", "score"} & set(selected_columns):
            return []
    if len(set(columns.values())) < 2:
        raise InputError(
            f"{location}: a challenge set needs two columns of translations. Choose them from "
            f"{format_names(names)} with --column good=NAME --column bad=NAME."
        )
    return [columns["good"], columns["bad"]]


def build_challenge_table(log: ReadLog, pairs: pl.DataFrame, names: Sequence[str]) -> TranslationTable:
    """Return two judgements per row: the system `good` with the score 1, and `bad` with 0.

    `names` are the columns of the two. Columns NAME-good and NAME-bad, as in ACES, become one called NAME.
    """
    good_text, bad_text = (pl.col(SYSTEM_PREFIX + name) for name in names)
    table = TranslationTable(log, [pairs]).skip_rows(is_blank(good_text), "no good translation")
    pairs = table.read_frame().drop("rater", strict=False)
    if pairs.is_empty():
        raise InputError(f"{log.location}: {names[0]!r} is blank. Fill in each pair's good translation.")
    phenomena = [name for name in pairs.columns if normalise_column_name(name) in _PHENOMENON_NAMES]
    if phenomena and PHENOMENON not in pairs:
        pairs = pairs.rename({phenomena[0]: PHENOMENON})
    if "doc" not in pairs and (anchors := [name for name in ("source", "references") if name in pairs]):
        # Pairs that share a source are correlated, so they are resampled together.
        pairs = pairs.with_columns(doc=pl.col(LINE).min().over(anchors[0]).cast(pl.String))
    scorers = _find_score_columns(pairs.columns)
    sides = [
        pairs.with_columns(
            *(pairs[columns[system]].alias(scorer) for scorer, columns in scorers.items()),
            segment=LINE,
            system=pl.lit(system),
            hypothesis=text,
            score=pl.lit(score),
            kind=pl.lit(CHALLENGE_KIND),
        )
        for system, text, score in (("good", good_text, 1.0), ("bad", bad_text, 0.0))
    ]
    frame = pl.concat(sides, how="vertical_relaxed")
    score_names = (name for columns in scorers.values() for name in columns.values())
    return TranslationTable(log, [frame.drop(f"^{SYSTEM_PREFIX}.*$", *score_names)])


def _find_score_columns(names: Sequence[str]) -> dict[str, dict[str, str]]:
    """Return, for each NAME with the columns NAME-good and NAME-bad, those two by role."""
    scorers = defaultdict[str, dict[str, str]](dict)
    for match in filter(None, map(_SCORE_COLUMN.fullmatch, names)):
        scorers[match[1]][match[2].lower()] = match[0]
    return {
        name: columns
        for name, columns in scorers.items()
        if len(columns) == 2 and not get_standard_role(name)
    }
