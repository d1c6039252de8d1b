"""Reads the TOML files of language-specific data."""

import re
import tomllib
import zlib
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

DATA_DIRECTORY = Path(__file__).parent


@cache
def read_language_data(name: str) -> dict[str, Any]:
    return tomllib.loads((DATA_DIRECTORY / f"{name}.toml").read_text(encoding="utf-8"))


def expand_forms(forms: str) -> list[str]:
    """Return the space-separated `forms` with shell brace expansion: `a{b,}c` gives `abc` and `ac`."""
    return [
        "".join(parts)
        for form in forms.split()
        for parts in product(*(piece.split(",") for piece in re.split("[{}]", form)))
    ]


def compute_language_data_digest(*tables: Any) -> str:
    """Return a checksum of `tables`, for signatures."""
    return f"{zlib.crc32(repr(tables).encode()):08x}"
