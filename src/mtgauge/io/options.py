"""The user's options for reading files."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

KeyedFormat = Literal["po", "xliff", "tmx", "android", "json", "arb", "properties", "strings", "srt", "vtt"]
Format = Literal["text", "csv", "tsv", "xlsx", "jsonl", "parquet", "xml", KeyedFormat]
KEYED_FORMATS = get_args(KeyedFormat)
Encodings = str | Sequence[str]


@dataclass(frozen=True, slots=True)
class ReadOptions:
    encoding: Encodings = ()
    """Entries of the form ENCODING or FILE=ENCODING, for files with no byte-order mark. Default: UTF-8."""
    format: Format | None = None
    """For pipes and for files with an unknown extension."""
    columns: Sequence[str] = ()
    """Entries of the form ROLE=NAME, such as `reference=Gold`."""
    sheet: str | None = None
    lang: str | None = None
    """Selects one language pair of a file that holds several."""
    labels: Sequence[str] = ()
    """Columns to keep for the report, in addition to the document and the domain."""
    systems: Sequence[str] = ()
    """Names or patterns of the only systems to read, in the order to report them."""
    score_columns: Sequence[str] = ()
    """Names or patterns of the columns to read as each translation's stored scores."""
