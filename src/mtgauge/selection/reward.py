"""A metric as a reward for reinforcement learning, with the signature of TRL's reward functions."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from mtgauge.data.segments import ScoringConfig, Segments
from mtgauge.errors import InputError
from mtgauge.io.lists import build_test_set, convert_to_list
from mtgauge.metrics.registry import MetricEntry, load_single_metric
from mtgauge.scoring.checkpoints import Checkpoints
from mtgauge.selection.defects import find_defects
from mtgauge.selection.segment_scores import score_segments
from mtgauge.text.languages import parse_languages, resolve_config


class Reward:
    """Rewards are a fraction of the metric's scale, and higher is better under every metric.

    A completion that is empty, unreadable or a copy of the source gets 0, or the batch's lowest reward if
    that is negative. One whose source or reference the metric cannot use gets None, which TRL leaves out.
    """

    def __init__(
        self,
        metric: MetricEntry = "mre",
        *,
        lang: str | None = None,
        source_column: str = "source",
        reference_column: str = "reference",
        lang_column: str = "lp",
    ) -> None:
        """The columns are those of the training set. `lang` overrides `lang_column`."""
        if lang is not None:
            parse_languages(lang)
        self._metric_spec, self._lang = load_single_metric(metric), lang
        self._columns = source_column, reference_column, lang_column
        self.__name__ = self._metric_spec.name  # TRL logs the rewards under it.

    def __call__(self, completions: Sequence[Any], **columns: Any) -> list[float | None]:
        """A completion is a string or a list of chat messages. Each column has one entry per completion."""
        texts = list(map(_extract_text, convert_to_list(completions, "completions")))
        rewards: list[float | None] = [None] * len(texts)
        defective_indices = []
        for indices, segments in self._group_rows(texts, columns):
            defects = find_defects(self._metric_spec, segments.hypotheses, segments.sources, segments.config)
            is_defective = [
                defect is not None and not (defect == "copy" and _equals_reference(texts[index], references))
                for index, defect, references in zip(indices, defects, segments.references, strict=True)
            ]
            # A defective row is scored as empty, which shows whether the rest of its group has rewards.
            hypotheses = [
                "" if flag else texts[index] for index, flag in zip(indices, is_defective, strict=True)
            ]
            rows = Segments(hypotheses, segments.references, segments.sources, segments.config)
            scores = score_segments(self._metric_spec, rows, Checkpoints(enabled=False)).tolist()
            for index, score, flag in zip(indices, scores, is_defective, strict=True):
                if math.isnan(score):
                    continue
                if flag:
                    defective_indices.append(index)
                else:
                    rewards[index] = self._convert_score(score)
        worst_reward = min([0.0, *(reward for reward in rewards if reward is not None)])
        for index in defective_indices:
            rewards[index] = worst_reward
        return rewards

    def _convert_score(self, score: float) -> float:
        metric = self._metric_spec.metric
        fraction = score / metric.score_scale
        return fraction if metric.higher_is_better else 1 - fraction

    def _group_rows(
        self, texts: Sequence[str], columns: Mapping[str, Any]
    ) -> list[tuple[list[int], Segments]]:
        """Return the indices and the rows of each config. No config depends on a completion or on the batch.

        A row that lacks the metric's inputs, as one of another task does, is left out.
        """
        if not texts:
            return []
        sources, references, langs = (_get_column(columns, name, len(texts)) for name in self._columns)
        rows = build_test_set(
            {"completions": [""] * len(texts)},
            ["" if entry is None else entry for entry in references],
            ["" if entry is None else entry for entry in sources],
        ).build_segments(ScoringConfig())
        row_references = [tuple(filter(str.strip, entry)) for entry in rows.references]
        indices_by_config = defaultdict(list)
        for index, (entry, source, lang) in enumerate(zip(row_references, rows.sources, langs, strict=True)):
            config = resolve_config(
                self._lang or lang, entry, references=len(entry), has_sources=bool(source)
            )
            indices_by_config[config].append(index)
        self._check_columns(columns)
        return [
            (indices, Segments(texts, row_references, rows.sources, config).select_rows(indices))
            for config, indices in indices_by_config.items()
            if not self._metric_spec.metric.find_missing_input(config)
        ]

    def _check_columns(self, columns: Mapping[str, Any]) -> None:
        source_column, reference_column, _ = self._columns
        config = ScoringConfig(
            references=int(reference_column in columns), has_sources=source_column in columns
        )
        if missing_input := self._metric_spec.metric.find_missing_input(config):
            raise InputError(
                f"{self._metric_spec.name} needs {missing_input}. Add a column {source_column!r} or "
                f"{reference_column!r} to the training set, or name yours with source_column= or "
                "reference_column=."
            )


def _get_column(columns: Mapping[str, Any], name: str, row_count: int) -> list[Any]:
    entries = convert_to_list(columns[name], name) if name in columns else [None] * row_count
    if len(entries) != row_count:
        raise InputError(
            f"{name} has {len(entries)} entries but completions has {row_count}. Give one for each."
        )
    return entries


def _extract_text(completion: Any) -> str:
    """Return the text of a string, or of the assistant's last message. Anything else has none."""
    match completion:
        case str():
            return completion
        case [*messages]:
            replies = [
                entry
                for entry in messages
                if isinstance(entry, Mapping) and entry.get("role", "assistant") == "assistant"
            ]
            return _extract_text(replies[-1]) if replies else ""
        case {"content": str(content)}:
            return content
        case {"content": [*parts]}:
            return "".join(
                part["text"]
                for part in parts
                if isinstance(part, Mapping) and isinstance(part.get("text"), str)
            )
    return ""


def _equals_reference(text: str, references: Sequence[str]) -> bool:
    return text.split() in map(str.split, references)
