"""The Python interface: `mtgauge.check`."""

import functools
import logging
import os
from collections.abc import Mapping, Sequence
from typing import cast

from mtgauge.checks.results import GlossaryLoader, LocatedFinding, check_test_sets
from mtgauge.data.findings import Term
from mtgauge.errors import InputError
from mtgauge.io.lists import References, Texts, build_test_set
from mtgauge.io.options import Encodings, ReadOptions

logger = logging.getLogger(__name__)

type FilePath = str | os.PathLike[str]
type Glossary = FilePath | Mapping[str, str | Sequence[str]]


def check(
    hypotheses: Texts | Mapping[str, Texts] | FilePath,
    sources: Texts | FilePath | None = None,
    *,
    references: References | FilePath | None = None,
    lang: str | None = None,
    glossary: Glossary | None = None,
) -> list[LocatedFinding]:
    """Find mechanical faults, such as a lost placeholder, with rules and no model.

    Give lists of texts, as for `score`, or give each as the path of a file. `glossary` is a file, or maps
    each source term to its translation or to a list of alternatives.
    """
    if isinstance(hypotheses, str | os.PathLike):
        from mtgauge.io.inputs import read_targets

        if not os.path.exists(hypotheses):  # noqa: PTH110  A text may be too long for a Path's methods.
            raise InputError(f"there is no file {os.fspath(hypotheses)[:200]!r}. For one text, write [text].")
        reference_paths = [_get_path(references, "references")] if references is not None else []
        source_path = _get_path(sources, "sources") if sources is not None else None
        test_sets = read_targets(
            [os.fspath(hypotheses)], reference_paths, source_path, None, ReadOptions(lang=lang)
        )
    else:
        systems = hypotheses if isinstance(hypotheses, Mapping) else {"hypotheses": hypotheses}
        test_sets = [build_test_set(systems, references, sources)]  # type: ignore[arg-type]
    result = check_test_sets(test_sets, lang, None if glossary is None else build_glossary_loader(glossary))
    for notice in result.notices:
        logger.info("%s", notice)
    return result.findings


def build_glossary_loader(glossary: Glossary, encoding: Encodings = ()) -> GlossaryLoader:
    if isinstance(glossary, str | os.PathLike):
        from mtgauge.io.glossary import read_glossary

        return functools.cache(functools.partial(read_glossary, os.fspath(glossary), encoding=encoding))
    error = InputError('glossary must be a path, or a mapping of strings such as {"file": "Datei"}.')
    if not isinstance(glossary, Mapping):
        raise error
    terms = [
        Term(source, target)
        for source, targets in glossary.items()
        for target in (targets if isinstance(targets, list | tuple) else [cast(str, targets)])
    ]
    if not all(isinstance(text, str) for term in terms for text in term):
        raise error
    return lambda *_: terms


def _get_path(value: object, name: str) -> str:
    if not isinstance(value, str | os.PathLike):
        raise InputError(f"hypotheses is a path, so {name} must be one too, not {type(value).__name__}.")
    return os.fspath(value)
