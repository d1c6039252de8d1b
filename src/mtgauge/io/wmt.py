"""The reader of WMT's XML test sets."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import polars as pl

from mtgauge.io.columns import find_column
from mtgauge.io.keyed.locales import format_pair
from mtgauge.io.keyed.xml_segments import get_text
from mtgauge.io.raw import LINE
from mtgauge.io.read_log import ReadLog
from mtgauge.io.translation_table import TranslationTable, build_table
from mtgauge.io.xml_tree import Element

Record = dict[str, object]


def read_wmt(log: ReadLog, root: Element, reference_names: Sequence[str] | None) -> TranslationTable:
    translators = sorted({version.get("translator", "") for version in root.iter("ref")})
    if reference_names:
        translators = [find_column(log.location, name, translators) for name in reference_names]
    records: list[Record] = []
    test_suite_docs = set()
    for doc in root.iter("doc"):
        versions = list(doc.iterchildren("ref", "hyp"))
        for language in dict.fromkeys(map(_get_language, versions)) or [None]:
            records += _iterate_document(
                doc, [version for version in versions if _get_language(version) == language], translators
            )
        if doc.get("testsuite") is not None:
            test_suite_docs.add(doc.get("id"))
    table = build_table(log, records)
    if "references" in table.columns:
        covered_docs = {record["doc"] for record in records if record["references"]}
        test_suite_docs |= {record["doc"] for record in records} - covered_docs
        is_covered = pl.Series([record["doc"] in covered_docs for record in records])
        table = table.skip_rows(~pl.lit(is_covered), "in a document with no reference")
    return replace(table, test_suite_docs=frozenset(test_suite_docs - {None}))


def _get_language(version: Element | None) -> str | None:
    return None if version is None else version.get("lang") or version.get("language")


def _iterate_document(
    doc: Element, versions: Sequence[Element], translators: Sequence[str]
) -> Iterator[Record]:
    """Yield the rows of one document's `versions`: its references and hypotheses in one language."""
    source = doc.find("src")
    pair = format_pair(_get_language(source), _get_language(versions[0]) if versions else None)
    texts = {version: {seg.get("id"): get_text(seg) for seg in version.iter("seg")} for version in versions}
    by_translator = {
        version.get("translator", ""): texts[version] for version in versions if version.tag == "ref"
    }
    references = [by_translator[name] for name in translators if name in by_translator]
    for seg in next(version for version in (source, *versions, doc) if version is not None).iter("seg"):
        key = seg.get("id")
        record: Record = {LINE: seg.sourceline, "lp": pair, "doc": doc.get("id"), "domain": doc.get("domain")}
        record |= {"segment": key, "source": None if source is None else get_text(seg)}
        record["references"] = [by_id[key] for by_id in references if key in by_id] or None
        outputs: list[Record] = [
            {"system": version.get("system"), "hypothesis": texts[version].get(key, "")}
            for version in versions
            if version.tag == "hyp"
        ]
        yield from (record | output for output in outputs or [{}])
