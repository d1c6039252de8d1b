"""The form to which every structured file is converted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from mtgauge.io.language_pairs import is_language_code, make_code_error
from mtgauge.io.raw import LINE, make_empty_error
from mtgauge.io.read_log import ReadLog
from mtgauge.io.spool import Batches, Spool

INLINE_CODES = "__inline_codes"
"""The column that holds, as JSON, the fields of a row's `InlineCodes`."""
KEY = "__key"
"""The column that holds each row's id, if the table has one."""
SYSTEM_PREFIX = "__system "
"""In a table with a column per system, these columns replace `system` and `hypothesis`."""
HYPOTHESES = pl.col(f"^(hypothesis|{SYSTEM_PREFIX}.*)$")
TEXTS = pl.col(f"^(source|hypothesis|{SYSTEM_PREFIX}.*)$")


@dataclass(frozen=True, slots=True)
class TranslationTable:
    """Rows whose columns are named by role. Any role may be absent. `references` holds lists."""

    log: ReadLog
    batches: Batches
    """At least one, all with the same schema."""
    reference_names: tuple[str, ...] = ()
    test_suite_docs: frozenset[str] = frozenset()
    """The documents of a WMT file that other files of the same test set may lack."""

    @property
    def columns(self) -> list[str]:
        return self.batches[0].columns

    def read_frame(self) -> pl.DataFrame:
        return pl.concat(self.batches)

    def count_rows(self) -> int:
        return sum(map(len, self.batches))

    def skip_rows(self, condition: pl.Expr, reason: str) -> TranslationTable:
        """Return the table without the rows that meet `condition`, and log those as skipped for `reason`."""
        lines = pl.concat(batch.filter(condition)[LINE] for batch in self.batches)
        self.log.skip_rows(reason, lines)
        if not len(lines):
            return self
        return replace(self, batches=Spool(batch.remove(condition) for batch in self.batches))

    def find_pairs(self) -> dict[str, int]:
        """Return the language pairs that the file states, each with its first line."""
        if "lp" not in self.columns:
            return {}
        pairs = pl.concat(batch.select("lp", LINE).unique("lp", keep="first") for batch in self.batches)
        return dict(pairs.drop_nulls().unique("lp", keep="first").sort(LINE, "lp").iter_rows())

    def check_pairs(self) -> None:
        for pair, line in self.find_pairs().items():
            if not is_language_code(pair):
                raise make_code_error(self.log.format_location(line), pair)

    def select_pairs(self, pairs: Sequence[str]) -> TranslationTable:
        return self.skip_rows(~pl.col("lp").is_in(pairs).fill_null(False), "another language pair")


def build_table(log: ReadLog, records: Sequence[Mapping[str, object]]) -> TranslationTable:
    """Return a table of `records`, whose keys are roles, and add their number to `log.row_count`."""
    if not records:
        raise make_empty_error(log.location)
    log.row_count += len(records)
    frame = pl.from_dicts(records, infer_schema_length=None)
    return TranslationTable(log, [frame.select(column for column in frame if column.dtype != pl.Null)])
