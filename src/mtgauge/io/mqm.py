"""WMT's MQM ratings, which have a row per marked error."""

from collections.abc import Sequence

import polars as pl

from mtgauge.errors import InputError
from mtgauge.io.columns import find_column
from mtgauge.io.raw import LINE, SPANS
from mtgauge.io.read_log import ReadLog
from mtgauge.io.spans import NO_POSITION, SPANS_DTYPE, find_tagged_offsets, transfer_spans
from mtgauge.io.translation_table import TranslationTable

# The defaults of Google's Marot. The first pattern that matches "severity:category" gives the weight.
_WEIGHTS = {
    "^minor:.*punctuation|^trivial:": 0.1,
    ":.*reinterpretation|:source": 0.0,
    "non.?translation": 25.0,
    "^minor:": 1.0,
    "^(major|critical):": 5.0,
    # HOTW rows record planted errors that check a rater's attention.
    "^(neutral|noerror|hotwtest|):": 0.0,
}


def build_mqm_table(log: ReadLog, errors: pl.DataFrame, reference_systems: Sequence[str]) -> TranslationTable:
    """Give each row of `errors` its rater's `score` for the translation: minus the sum of the weights.

    If the file marks errors with <v>, each row also gets the `spans` of its own error.
    """
    if missing_roles := [role for role in ("system", "segment", "hypothesis") if role not in errors]:
        raise InputError(
            f"{log.location}: these MQM ratings have no {missing_roles[0]}. Name it with --column."
        )
    cells = [errors[find_column(log.location, name, errors.columns)] for name in ("severity", "category")]
    severity, category = (column.cast(pl.String).fill_null("").str.strip_chars() for column in cells)
    weights = _compute_weights(log, errors[LINE], severity, category)
    segment_keys = [name for name in ("lp", "doc", "segment") if name in errors]
    text_names = [name for name in ("source", "hypothesis") if name in errors]
    if "rater" not in errors:
        errors = errors.with_columns(rater=pl.lit(""))
    frame = errors.select(
        LINE,
        *segment_keys,
        "^(system|rater|references|domain|year)$",
        # Marks of spans shift spaces, so the rows of one translation differ even without them.
        pl.col(text_names).str.replace_all("</?v>", "").first().over([*segment_keys, "system"]),
        score=weights,
        kind=pl.lit("mqm"),
    ).with_columns(score=0.0 - pl.col("score").sum().over([*segment_keys, "system", "rater"]))
    if (tagged_texts := errors["hypothesis"]).str.contains("<v>").any():
        spans = _list_spans(tagged_texts, severity, category, weights)
        own_texts = tagged_texts.str.replace_all("</?v>", "")
        frame = frame.with_columns(transfer_spans(spans, own_texts, frame["hypothesis"]))
    if reference_systems:
        references = (
            frame.filter(pl.col("system").is_in(reference_systems))
            .unique([*segment_keys, "system"], keep="first")
            .sort(pl.col("system").cast(pl.Enum(list(dict.fromkeys(reference_systems)))))
            .group_by(segment_keys)
            .agg(references="hypothesis")
        )
        frame = frame.drop("references", strict=False).join(
            references, on=segment_keys, how="left", nulls_equal=True, maintain_order="left"
        )
    table = TranslationTable(log, [frame])
    return table.skip_rows(pl.col("system").is_in(reference_systems), "a rating of the reference")


def _list_spans(
    texts: pl.Series, severities: pl.Series, categories: pl.Series, weights: pl.Series
) -> pl.Series:
    """A row without weight, such as a neutral remark or a source error, has no span."""
    spans = [
        [
            {"start": start, "end": end, "severity": severity, "category": category}
            for start, end in (find_tagged_offsets(text) or [NO_POSITION] if weight else ())
        ]
        for text, severity, category, weight in zip(texts, severities, categories, weights, strict=True)
    ]
    return pl.Series(SPANS, spans, SPANS_DTYPE)


def _compute_weights(log: ReadLog, lines: pl.Series, severity: pl.Series, category: pl.Series) -> pl.Series:
    labels = (severity.str.normalize("NFKC").str.replace_all(r"\W|_", "") + ":" + category).str.to_lowercase()
    cases = (pl.when(labels.str.contains(pattern)).then(weight) for pattern, weight in _WEIGHTS.items())
    weights = pl.select(pl.coalesce(cases)).to_series()
    if len(indices := weights.is_null().arg_true()):
        raise InputError(
            f"{log.format_location(lines[indices[0]])}: the severity {severity[indices[0]]!r} has no "
            "weight in WMT's scheme. Use Critical, Major, Minor, Neutral or No-error, or add a score column."
        )
    return weights
