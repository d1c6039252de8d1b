"""Synthetic failures: perturbations of good translations that learned metrics tend to miss."""

import random
import tomllib
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import regex

from mtgauge.models.aligned.examples import COLUMNS, Row
from mtgauge.models.aligned.texts import NEGATION
from mtgauge.text.normalise import normalise_text
from mtgauge.training.edits import UNSPACED_SCRIPTS, Edit, change_digit, replace_match

_WORDS, _RELATED = (
    tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))
    for name in ("failures.toml", "related.toml")
)

_WORD = regex.compile(rf"[{UNSPACED_SCRIPTS}]{{1,2}}\s*|[^\s{UNSPACED_SCRIPTS}]+\s*")
_NUMBER = regex.compile(r"[0-9]+")
_NAME = regex.compile(r"(?<=[\p{Ll},] )\p{Lu}\p{Ll}{2,}")
_LONG_WORD = regex.compile(r"[\p{L}\p{M}]{5,12}\b|\p{Han}{2}")
_CLAUSE = regex.compile(r".+?(?:[,;:.!?।] |[，、。；]|$)")


@dataclass(frozen=True, slots=True)
class PerturbationInput:
    """A good translation, and the texts that perturbations insert."""

    text: str
    source: str
    unrelated: str
    """Another sentence in the same language."""
    other_language: str | None
    """The same sentence in a third language."""
    negation: str | None
    preambles: Sequence[str]


@dataclass(frozen=True, slots=True)
class Failure:
    perturb: Callable[[PerturbationInput, random.Random], str | Edit | None]
    """Returns the new text or an edit of the old one, or None if the perturbation does not apply."""
    min_penalty: float
    """The minimum added penalty, in MQM points: a major error is 5, a non-translation 25."""
    needs_reference: bool = False
    """Whether the failure is detectable only with a reference."""


def _repeat_words(inputs: PerturbationInput, generator: random.Random) -> str:
    words = _WORD.findall(inputs.text + " ")
    if generator.random() < 0.3:
        return f"{inputs.text} {inputs.text}"
    start = generator.randrange(len(words))
    end = start + generator.randint(1, 5)
    return "".join(words[:end] + words[start:end] * generator.randint(1, 4) + words[end:])


def _drop_clause(inputs: PerturbationInput, generator: random.Random) -> str | None:
    clauses = _CLAUSE.findall(inputs.text)
    long_indices = [index for index, clause in enumerate(clauses) if len(_WORD.findall(clause)) >= 3]
    if len(long_indices) >= 2:
        del clauses[generator.choice(long_indices)]
        return "".join(clauses)
    words = _WORD.findall(inputs.text)
    if len(words) < 6:
        return None
    word_count = generator.randint(3, len(words) // 2)
    start = generator.randrange(len(words) - word_count)
    return "".join(words[:start] + words[start + word_count :])


def _add_clause(inputs: PerturbationInput, generator: random.Random) -> str:
    clauses = _CLAUSE.findall(inputs.text + " ")
    clause = max(_CLAUSE.findall(inputs.unrelated), key=len)
    clauses.insert(generator.randint(1, len(clauses)), clause + " ")
    return "".join(clauses)


def _change_number(inputs: PerturbationInput, generator: random.Random) -> Edit | None:
    return change_digit(_NUMBER.finditer(inputs.text), generator)


def _change_name(inputs: PerturbationInput, generator: random.Random) -> Edit | None:
    """A name is a capitalised word that is also in the source, or a long word in non-Latin scripts."""
    names = [name for name in _NAME.finditer(inputs.text) if name[0] in inputs.source]
    others = _WORDS["names"]
    if not regex.search(r"\p{Latin}{3}", inputs.text):
        word = _NAME if _NAME.search(inputs.text) else _LONG_WORD
        names, others = list(word.finditer(inputs.text)), word.findall(inputs.unrelated)
    return replace_match(names if others else [], lambda _: generator.choice(others), generator)


def _toggle_negation(inputs: PerturbationInput, generator: random.Random) -> str | Edit | None:
    words = _WORD.findall(inputs.text)
    if not (negation := inputs.negation) or len(words) < 3:
        return None
    has_spaces = " " in inputs.text and not regex.match(r"[\p{Han}\p{Hiragana}]", negation)
    pattern = rf"(?<=^|\s){negation}\b ?" if has_spaces else negation
    if removal := replace_match(regex.finditer(pattern, inputs.text), lambda _: "", generator):
        return removal
    words.insert(generator.randrange(1, len(words)), negation + " " * has_spaces)
    return "".join(words)


def _shuffle_words(inputs: PerturbationInput, generator: random.Random) -> str | None:
    words = _WORD.findall(inputs.text + " ")
    if len(words) < 5:
        return None
    word_count = generator.randint(5, min(len(words), 20))
    start = generator.randint(0, len(words) - word_count)
    words[start : start + word_count] = generator.sample(words[start : start + word_count], word_count)
    return "".join(words)


FAILURES: Mapping[str, Failure] = {
    "source copied": Failure(lambda inputs, _: inputs.source, 25),
    "wrong language": Failure(lambda inputs, _: inputs.other_language, 20, needs_reference=True),
    "unrelated sentence": Failure(lambda inputs, _: inputs.unrelated, 25),
    "repetition": Failure(_repeat_words, 3),
    "dropped clause": Failure(_drop_clause, 4),
    "added clause": Failure(_add_clause, 4),
    "changed number": Failure(_change_number, 3),
    "changed name": Failure(_change_name, 3),
    "flipped negation": Failure(_toggle_negation, 3),
    "shuffled words": Failure(_shuffle_words, 5),
    "preamble": Failure(lambda inputs, generator: f"{generator.choice(inputs.preambles)} {inputs.text}", 3),
}


def apply_failure(failure: Failure, inputs: PerturbationInput, generator: random.Random) -> str | None:
    result = failure.perturb(inputs, generator) or ""
    text = normalise_text(result.apply_to_text(inputs.text) if isinstance(result, Edit) else result)
    return text if text and text != inputs.text else None


def build_failure_rows(rows: pl.DataFrame, failure_count: int, seed: int) -> list[tuple[int, Row, Failure]]:
    """Return up to `failure_count` tuples of a good row's index, its perturbed row and the failure.

    Languages and failures are sampled uniformly. Good rows have at least their set's median target.
    """
    rows = rows.with_row_index().with_columns(language=pl.col("lp").str.split("-").list.last())
    good = rows.filter(pl.col("target") >= pl.col("target").median().over("set"), pl.col("source") != "")
    translations: dict[str, dict[str, str]] = defaultdict(dict)
    for source, language, text in good.select("source", "language", "hypothesis").rows():
        translations[source][language] = text
    generator = random.Random(seed)
    by_language = [group.rows(named=True) for group in good.partition_by("language", maintain_order=True)]
    failures = []
    for failure_index in range(failure_count if by_language else 0):
        candidates = generator.choice(by_language)
        failure = list(FAILURES.values())[failure_index % len(FAILURES)]
        # Removed negations are oversampled: few sentences have one, and they are harder to detect.
        drops_negation = failure is FAILURES["flipped negation"] and generator.random() < 0.6
        for _ in range(20):
            row, other = generator.choice(candidates), generator.choice(candidates)
            if drops_negation and not NEGATION.search(row["hypothesis"]):
                continue
            hypothesis, reference, source = (row[side] for side in COLUMNS)
            if failure is FAILURES["wrong language"] and reference and generator.random() < 0.7:
                failures.append((row["index"], _sample_related_language_row(generator), failure))
                break
            language = row["language"]
            other_translations = [text for code, text in translations[source].items() if code != language]
            english = _WORDS["preambles"]
            other_language = generator.choice(other_translations) if other_translations else None
            preambles = [generator.choice(english), _WORDS["preamble"].get(language, english[0])]
            negation, unrelated = _WORDS["negation"].get(language), other["hypothesis"]
            inputs = PerturbationInput(hypothesis, source, unrelated, other_language, negation, preambles)
            # Short texts are cheaper to encode.
            if len(hypothesis) >= 220 or other["source"] == source:
                continue
            if (text := apply_failure(failure, inputs, generator)) and text != reference:
                failures.append((row["index"], (text, reference, source), failure))
                break
    return failures


def _sample_related_language_row(generator: random.Random) -> Row:
    sentence = generator.choice(_RELATED["sentences"])
    wrong, right = generator.sample(generator.choice(_RELATED["families"]), 2)
    return normalise_text(sentence[wrong]), normalise_text(sentence[right]), sentence["en"]
