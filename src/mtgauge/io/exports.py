"""Reading of the CSV and TSV files that `--segments` writes, whose texts are escaped."""

from collections.abc import Iterator
from dataclasses import replace

from mtgauge.io.columns import normalise_column_name
from mtgauge.io.raw import Grid, Row
from mtgauge.text.cell_escapes import CSV_CODEC, TSV_CODEC

_EXPORT_COLUMNS = frozenset({"system", "line", "key", "document", "hypothesis", "severity", "findings"})
_MAX_DELETED_COLUMNS = 2


def _is_export_header(row: Row) -> bool:
    """A reviewer may have deleted columns. `findings` is the name that other tables rarely have."""
    absent_names = _EXPORT_COLUMNS.difference(map(normalise_column_name, row.cells))
    return len(absent_names) <= (1 if "findings" in absent_names else _MAX_DELETED_COLUMNS)


def decode_export(grid: Grid) -> Grid:
    """Return `grid` with its cells unescaped if it has an export's header, and else unchanged."""
    if not any(map(_is_export_header, grid.top_rows)):
        return grid
    codec = TSV_CODEC if grid.separator == "\t" else CSV_CODEC

    def read_rows() -> Iterator[Row]:
        return (row._replace(cells=list(map(codec.decode_text, row.cells))) for row in grid.read_rows())

    return replace(grid, read_rows=read_rows)
