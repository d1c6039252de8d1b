"""A test set from Python values, validated so that a wrong shape cannot give a score."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import chain, filterfalse
from typing import Any

from mtgauge.data.notices import Notice
from mtgauge.data.test_set import MAX_SEGMENT_CHARACTERS, TestSet, make_length_error
from mtgauge.errors import InputError

Texts = Iterable[str]
References = Iterable[str | Sequence[str]]

_SAMPLE_SIZE = 200


def build_test_set(
    systems: Mapping[str, Texts],
    references: References | None = None,
    sources: Texts | None = None,
    documents: Iterable[object] | None = None,
) -> TestSet:
    """`references`, `sources` and `documents` have one entry per hypothesis."""
    hypotheses = {str(name): validate_texts(texts, str(name)) for name, texts in systems.items()}
    if not (first_hypotheses := next(iter(hypotheses.values()), None)):
        raise InputError("there are no hypotheses. Give a list with one string per segment.")
    segment_count = len(first_hypotheses)
    reference_lines = None if references is None else _validate_references(references, segment_count)
    test_set = TestSet(
        hypotheses,
        references=reference_lines,
        sources=None if sources is None else validate_texts(sources, "sources"),
        labels={} if documents is None else {"doc": list(map(str, convert_to_list(documents, "documents")))},
        notices=_check_for_tokens(first_hypotheses, reference_lines) if reference_lines else (),
    )
    columns = [*hypotheses.items(), ("sources", test_set.sources), ("documents", test_set.labels.get("doc"))]
    for name, entries in columns:
        if entries is not None and len(entries) != segment_count:
            raise InputError(
                f"{name} has {len(entries)} entries but {next(iter(hypotheses))} has {segment_count}. "
                "Give one entry per segment in each."
            )
    return test_set


def _validate_references(references: References, segment_count: int) -> list[tuple[str, ...]]:
    entries = convert_to_list(references, "references")
    if len(entries) != segment_count:
        raise InputError(
            f"references has {len(entries)} entries but there are {segment_count} hypotheses. Give one entry "
            "per hypothesis: [ref_1, ref_2, ...], or [[ref_1a, ref_1b], [ref_2a, ref_2b], ...] for several "
            "references. If you hold one list per reference set, pass list(zip(*sets))."
        )
    types = set(map(type, entries))
    if all(issubclass(entry_type, str) for entry_type in types):
        return list(zip(validate_texts(entries, "references")))
    if types <= {list, tuple} and all(entries) and _are_valid_texts(list(chain.from_iterable(entries))):
        return list(map(tuple, entries))
    return [
        tuple(validate_texts([entry] if isinstance(entry, str) else entry, f"references[{index}]")) or ("",)
        for index, entry in enumerate(entries)
    ]


def _check_for_tokens(hypotheses: Sequence[str], references: Sequence[tuple[str, ...]]) -> tuple[Notice, ...]:
    """Return a notice if most entries with several references look like the tokens of one reference."""
    sample = [pair for pair in zip(hypotheses[:_SAMPLE_SIZE], references, strict=False) if len(pair[1]) > 1]
    if 2 * sum(_are_tokens(*pair) for pair in sample) <= len(sample):
        return ()
    message = (
        "these references look like the tokens of one reference, but each is scored as a whole reference. "
        'Give untokenised text, or " ".join(tokens)'
    )
    pairs = enumerate(zip(hypotheses, references, strict=True), 1)
    lines = tuple(number for number, pair in pairs if _are_tokens(*pair))
    return (Notice("tokenised-references", message, lines=lines),)


def _are_tokens(hypothesis: str, references: Sequence[str]) -> bool:
    """Return whether `references` are words whose total length is nearer to that of `hypothesis`."""
    if any(len(reference.split()) > 1 for reference in references):
        return False
    lengths = list(map(len, references))
    return len(hypothesis) ** 2 > max(lengths) * sum(lengths) > max(lengths) ** 2


def convert_to_list(values: object, name: str) -> list[Any]:
    # Each of these is iterable, but over characters, over keys or in no order.
    if isinstance(values, str | bytes | Mapping | Set) or not isinstance(values, Iterable):
        raise InputError(f"{name} must be a list, not {type(values).__name__}. For one text, write [text].")
    return list(values)


def validate_texts(values: object, name: str) -> list[str]:
    texts = convert_to_list(values, name)
    if _are_valid_texts(texts):
        return texts
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(
                f'{name}[{index}] is {type(text).__name__}, not a string. Give untokenised text, "" for none.'
            )
        if len(text) > MAX_SEGMENT_CHARACTERS:
            raise make_length_error(f"{name}[{index}]")
        if not _are_valid_texts([str(text)]):
            raise InputError(
                f"{name}[{index}] holds half of a surrogate pair. Decode the text with its real encoding."
            )
    return list(map(str, texts))


def _are_valid_texts(texts: list[Any]) -> bool:
    """Check `texts` with built-ins only: a Python loop would cost as much as BLEU itself."""
    if set(map(type, texts)) != {str} or max(map(len, texts)) > MAX_SEGMENT_CHARACTERS:
        return False
    try:
        deque(map(str.encode, filterfalse(str.isascii, texts)), maxlen=0)
    except UnicodeEncodeError:
        return False
    return True
