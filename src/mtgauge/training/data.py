"""From judgements to training rows: selection, scaling, the development split and sampling."""

import hashlib
import logging
from collections.abc import Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase

import polars as pl

from mtgauge.errors import InputError
from mtgauge.text.normalise import normalise_text
from mtgauge.training.recipe import DataSettings

logger = logging.getLogger(__name__)

TEXT_COLUMNS = ("source", "hypothesis", "reference")
_NO_LIMIT = 2**62

Scaling = dict[str, dict[str, float]]


@dataclass(frozen=True, slots=True)
class Split:
    """Training and development rows, with disjoint source sentences. Both have these columns:

    dataset, lp, system   as read; "" where unknown
    set          "<dataset>.<lp>", the unit of scaling, sampling and agreement
    source, hypothesis, reference   normalised as for scoring; "" where absent
    score        the human score, unclipped, and negated where lower was better
    target       the score on 0..1
    weight       of the row's loss
    gamma        the weight of the score in contrastive pretraining
    group        shared by the translations of one source in one set, which are adjacent rows
    """

    train: pl.DataFrame
    development: pl.DataFrame
    scaling: Scaling
    """By set name, the scores that map to 0 ("worst") and 1 ("best")."""
    annotations: pl.DataFrame
    """For each training row: `spans` (null if unknown) in `original_hypothesis`, and `raters`."""


def prepare_data(judgements: pl.DataFrame, settings: DataSettings, seed: int) -> Split:
    rows = judgements.select(
        pl.col("dataset", "lp", "doc", "system", *TEXT_COLUMNS).cast(pl.String).fill_null(""),
        pl.col("score").cast(pl.Float64),
        *_select_annotations(judgements),
    ).with_columns(set=pl.concat_str("dataset", "lp", separator=".").str.strip_chars("."))
    text = pl.coalesce(pl.col(name).replace("", None) for name in ("source", "reference", "hypothesis"))
    sentence_keys = rows.select(build_sentence_key(text)).to_series()
    rows = rows.with_columns(sentence_hash=_hash_to_unit_interval(sentence_keys, seed))
    if settings.exclude_documents:
        # The documents' sentences also occur in other pairs, in any text column.
        is_in_document = _build_name_filter(rows, "doc", settings.exclude_documents, "exclude_documents")
        is_excluded = is_in_document | build_source_filter(rows.filter(is_in_document), TEXT_COLUMNS)
        rows = rows.filter(~is_excluded.any().over("sentence_hash"))
    # An empty hypothesis scores 0 without reaching the network.
    row_count = len(rows)
    rows = rows.filter(pl.col("score").is_finite(), pl.col("hypothesis").str.contains(r"\S"))
    if rows.is_empty():
        raise InputError("no row has both a translation and a score. Check the columns of the judgements.")
    if len(rows) < row_count:
        logger.warning("Skipped %d rows that have no score or no translation.", row_count - len(rows))
    rows, scaling = _scale_scores(_select_sets(rows, settings), settings)
    if len(unanchored := rows.filter(source="", reference="")):
        raise InputError(
            f"{len(unanchored)} rows have neither a source nor a reference, such as "
            f"{unanchored['hypothesis'][0][:60]!r} in {unanchored['set'][0]}. Add one, or remove the rows."
        )
    if settings.per_source:
        rows = rows.with_columns(order=_hash_to_unit_interval(rows["hypothesis"] + rows["system"], seed))
        rank = pl.col("order").rank("ordinal").over("set", "sentence_hash")
        rows = rows.filter(rank <= settings.per_source)
    train, development = _split_rows(rows, settings)
    train = _sample_segments(train, pl.col("sample"))
    proportional_limit = pl.col("sample") * (settings.development / (1 - settings.development))
    limit = pl.when("held_out").then(_NO_LIMIT).otherwise(proportional_limit)
    development = _sample_segments(development, limit.clip(1, settings.development_sample))
    annotations = train.select("spans", "raters", original_hypothesis="hypothesis")
    return Split(_finalise_rows(train), _finalise_rows(development), scaling, annotations)


def _select_annotations(judgements: pl.DataFrame) -> list[pl.Expr]:
    """A column `spans` holds error spans only if it is a list of {start, end, severity}."""
    inner = getattr(judgements.schema.get("spans"), "inner", None)
    has_spans = {"start", "end", "severity"} <= {field.name for field in getattr(inner, "fields", ())}
    raters = pl.col("raters").cast(pl.Float64, strict=False) if "raters" in judgements else pl.lit(1.0)
    spans = pl.col("spans") if has_spans else pl.lit(None)
    return [spans.alias("spans"), raters.fill_null(1).clip(1).alias("raters")]


def _hash_to_unit_interval(texts: pl.Series, seed: int) -> pl.Series:
    """Hash each text to [0, 1), independently of the dataset, process and library version."""
    hashes = {
        text: int.from_bytes(hashlib.blake2b(f"{seed} {text}".encode(), digest_size=8).digest()) / 2**64
        for text in texts.unique().to_list()
    }
    return texts.replace_strict(hashes, return_dtype=pl.Float64)


def build_sentence_key(text: pl.Expr) -> pl.Expr:
    """Return a key for comparing sentences that ignores case, spacing and punctuation."""
    letters = text.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"[^\p{L}\p{M}\p{N}]", "")
    return pl.coalesce(letters.replace("", None), text, pl.lit(""))


def build_source_filter(rows: pl.DataFrame, columns: Iterable[str]) -> pl.Expr:
    """Return an expression for whether any of `columns` holds a source sentence of `rows`."""
    keys = rows.filter(pl.col("source") != "").select(build_sentence_key(pl.col("source"))).to_series()
    return pl.any_horizontal(build_sentence_key(pl.col(name)).is_in(keys.implode()) for name in columns)


def matches_any(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _build_name_filter(rows: pl.DataFrame, column: str, patterns: Iterable[str], key: str) -> pl.Expr:
    """Match `patterns` against `column` or `<dataset>.<column>`. A pattern with no match is an error."""
    pairs = rows.select("dataset", column).unique().rows()
    values = {f"{dataset}.{value}": value for dataset, value in pairs}
    names = []
    for pattern in patterns:
        matches = [key for key in values if fnmatchcase(key, pattern) or fnmatchcase(values[key], pattern)]
        if not matches:
            examples = ", ".join(sorted(values)[:8])
            raise InputError(f"data.{key}: nothing in the data is named {pattern!r}. It has {examples}.")
        names += matches
    return pl.concat_str("dataset", column, separator=".").is_in(names)


def _select_sets(rows: pl.DataFrame, settings: DataSettings) -> pl.DataFrame:
    selected, unselected = [], []
    for name, dataset, lp in rows.select("set", "dataset", "lp").unique().sort("set").rows():
        for use_index, use in enumerate(settings.use):
            if matches_any(dataset, use.datasets) and matches_any(lp, use.pairs):
                sample = use.sample or settings.sample or _NO_LIMIT
                selected.append((name, use_index, use.weight, use.gamma, sample, use.reference))
                break
        else:
            unselected.append(name)
    if not selected:
        raise InputError(
            f"the recipe's data.use selects none of the data, which is {', '.join(unselected)}. "
            "A dataset's name comes from its file name: rename the files, or change data.use."
        )
    if unselected:
        logger.info("data.use does not select %s.", ", ".join(unselected))
    for index in sorted(set(range(len(settings.use))) - {entry[1] for entry in selected}):
        logger.warning("data.use.%d (%s) matches no data.", index, ", ".join(settings.use[index].datasets))
    columns = ["set", "use", "weight", "gamma", "sample", "uses_reference"]
    rows = rows.join(pl.DataFrame(selected, schema=columns, orient="row"), on="set", maintain_order="left")
    return rows.with_columns(reference=pl.when("uses_reference").then("reference").otherwise(pl.lit("")))


def _scale_scores(rows: pl.DataFrame, settings: DataSettings) -> tuple[pl.DataFrame, Scaling]:
    scaling = {}
    for (name, dataset, index), set_rows in rows.group_by("set", "dataset", "use", maintain_order=True):
        scale = settings.use[index].scale
        scope = rows.filter(dataset=dataset, use=index) if scale == "min-max" else set_rows
        worst, best = scale if isinstance(scale, tuple) else _find_bounds(scope["score"], scale == "auto")
        if worst == best:
            raise InputError(f"dataset {name} has the constant score {best:g}. Remove it from data.use.")
        scaling[name] = {"worst": worst, "best": best}
    worst_scores, best_scores = (
        pl.col("set").replace_strict({name: bounds[bound] for name, bounds in scaling.items()})
        for bound in ("worst", "best")
    )
    rows = rows.with_columns(
        target=((pl.col("score") - worst_scores) / (best_scores - worst_scores)).clip(0, 1),
        score=pl.col("score") * (best_scores - worst_scores).sign(),
    )
    is_fully_clipped = (pl.col("target").n_unique() == 1) & (pl.col("score").n_unique() > 1)
    for name in rows.filter(is_fully_clipped.over("set"))["set"].head(1):
        raise InputError(
            f"the scores of {name} are all outside the scale {list(scaling[name].values())}. "
            "Give its data.use entry the correct scale = [worst, best]."
        )
    return rows, scaling


def _find_bounds(scores: pl.Series, ignores_outliers: bool) -> tuple[float, float]:
    scores = scores.sort()
    # Penalties are unbounded, so one outlier would compress all other scores into a narrow range.
    margin = len(scores) // 100 if ignores_outliers else 0
    if scores[margin] == scores[-1 - margin]:
        margin = 0
    return scores[margin], scores[-1 - margin]


def _split_rows(rows: pl.DataFrame, settings: DataSettings) -> tuple[pl.DataFrame, pl.DataFrame]:
    sentences = rows["sentence_hash"].unique().sort()
    if len(sentences) < 2:
        raise InputError("training needs translations of at least two source sentences. Add judgements.")
    # The threshold is clamped so that each split has at least one sentence.
    threshold = min(max(settings.development, sentences[1]), sentences[-1]) if settings.development else 0.0
    rows = rows.with_columns(held_out=_build_name_filter(rows, "lp", settings.hold_out, "hold_out"))
    development = pl.col("held_out") | (pl.col("sentence_hash") < threshold)
    train = rows.filter(~development.any().over("sentence_hash"))
    if train.is_empty():
        raise InputError("data.hold_out leaves no source sentence to train on. Hold out fewer pairs.")
    if not (settings.development or settings.hold_out):
        raise InputError("the recipe has no development data. Set data.development or data.hold_out.")
    return train, rows.filter(development)


def _sample_segments(rows: pl.DataFrame, limit: pl.Expr) -> pl.DataFrame:
    """Take each set's first segments in hash order, so that a larger sample contains a smaller one."""
    rows = rows.sort("set", "sentence_hash", maintain_order=True)
    return rows.filter(pl.col("sentence_hash").rank("min").over("set") <= limit)


def _finalise_rows(rows: pl.DataFrame) -> pl.DataFrame:
    texts = pl.concat(rows.select(TEXT_COLUMNS).get_columns()).unique()
    normalised = {text: normalise_text(text) for text in texts.to_list()}
    return rows.select(
        pl.col("dataset", "lp", "set", "system"),
        pl.col(TEXT_COLUMNS).replace_strict(normalised, return_dtype=pl.String),
        pl.col("score", "target", "weight", "gamma"),
        group=pl.struct("set", "sentence_hash").rle_id().cast(pl.Int64),
    )
