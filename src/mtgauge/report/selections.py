"""The outputs of `rerank`. Each is generated as the selections arrive."""

import logging
import re
from collections.abc import Iterable, Iterator

from mtgauge.report.escape import escape_for_terminal
from mtgauge.report.json_output import build_notices_document, format_json
from mtgauge.report.table import Cell, Number, Structured, Table
from mtgauge.selection.reranker import Reranker, Selection

logger = logging.getLogger(__name__)

_HEADER = ("segment", "candidate", "line", "score", "selected", "defect", "hypothesis", "source")
_LINE_BREAKS = re.compile(r"[\r\n]*\n[\r\n]*")
_SURROGATE = re.compile("[\ud800-\udfff]")


def render_selected_lines(selections: Iterable[Selection], is_terminal: bool) -> Iterator[str]:
    """Yield one line per source. Only a candidate from JSON or a table can need a change to be one."""
    has_warned = False
    for segment, selection in enumerate(selections, 1):
        line = _SURROGATE.sub("\ufffd", _LINE_BREAKS.sub(" ", selection.text))
        if line != selection.text and not has_warned:
            has_warned = True
            logger.warning(
                "segment %d, and perhaps later ones: line breaks are written as spaces, and invalid Unicode "
                "as U+FFFD. -f jsonl keeps the text unchanged.",
                segment,
            )
        yield f"{escape_for_terminal(line) if is_terminal else line}\n"


def build_candidates_table(selections: Iterable[Selection], every_candidate: bool) -> Table:
    """Return a row for each selected candidate, or for every candidate. The rows can be iterated once."""

    def generate_rows() -> Iterator[list[Cell]]:
        for segment, selection in enumerate(selections, 1):
            pool = selection.pool
            if selection.index is None:
                yield [segment, None, None, None, Structured("1", True), "empty", "", pool.source]
                continue
            for index in range(len(pool.texts)) if every_candidate else [selection.index]:
                is_selected = index == selection.index
                yield [
                    *(segment, index + 1, pool.lines[index], Number(selection.scores[index])),
                    Structured(str(int(is_selected)), is_selected),
                    *(selection.defects[index], pool.texts[index], pool.source),
                ]

    return Table(_HEADER, generate_rows(), text_columns=("hypothesis", "source"))


def render_json_document(table: Table, reranker: Reranker) -> Iterator[str]:
    """Yield the fragments of one object with the rows of `table`, then the signature and the notices."""
    yield '{\n  "candidates": ['
    for index, line in enumerate(table.render_lines("jsonl")):
        yield f"{',' if index else ''}\n    {line.removesuffix('\n')}"
    summary = {"signature": reranker.signature, "notices": build_notices_document(reranker.list_notices())}
    yield "\n  ]," + format_json(summary).removeprefix("{")
