"""The reversible escaping of a text as a cell of CSV or TSV, for the writers and for reading their files."""

import re
from dataclasses import dataclass

# The report page applies these patterns too, so they use only syntax that JavaScript shares.
CONTROL_CHARACTER = r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
"""Control characters, line separators, lone surrogates, and the bidirectional overrides."""
FORMULA = r"\s*[-=+@]"
_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sept?|oct(?:ober)?"
    "|(?:sept|nov|dec)ember|nov|dec)"
)
_NUMERIC = r"[-+0-9 .,:/%$€£¥₹()]"
CONVERTIBLE = re.compile(
    # Leading apostrophes are part of the match, so that adding one more can be undone.
    rf"'*(?:{FORMULA}|\s*(?:true|false|#[a-z/0]+[!?]?)\s*$"
    # An integer that fits a double is displayed as it was written.
    rf"|(?!(?:0|[1-9][0-9]{{0,10}})$)(?=[^0-9]{{0,20}}[0-9])"
    rf"{_NUMERIC}{{0,400}}(?:(?:{_MONTH}|[ap]m|[et]){_NUMERIC}{{0,40}})?$)",
    re.IGNORECASE,
)
"""Matches a text that a spreadsheet would convert to a formula, number, date, time, Boolean or error."""
CSV_NEEDS_QUOTES = re.compile(r'[",;\t\n]|^ ')
"""A spreadsheet in another locale splits CSV at semicolons, and readers skip spaces after a separator."""
_HEXADECIMAL_ESCAPE = r"x[0189][0-9a-f]|x7f|u202[89a-e]|u206[6-9]|ud[89a-f][0-9a-f]{2}"


@dataclass(frozen=True, slots=True)
class CellCodec:
    """Spells out control characters, and doubles only the backslashes that would be read as doing so."""

    escaped_pattern: re.Pattern[str]
    """Its groups are the preceding backslashes, then a control character or what looks like its escape."""
    short_escapes: dict[str, str]

    def encode_text(self, text: str) -> str:
        def escape_match(match: re.Match[str]) -> str:
            backslashes, character, lookalike = match.groups()
            if lookalike:
                return 2 * backslashes + lookalike
            code = ord(character)
            escape = self.short_escapes.get(character) or (f"x{code:02x}" if code < 256 else f"u{code:04x}")
            return f"{2 * backslashes}\\{escape}"

        if "\\" in text or not text.isprintable():
            text = self.escaped_pattern.sub(escape_match, text)
        return "'" + text if CONVERTIBLE.match(text) else text

    def decode_text(self, cell: str) -> str:
        def unescape_match(match: re.Match[str]) -> str:
            backslashes, _, escape = match.groups()
            if not escape:
                return match[0]
            pair_count, is_escape = divmod(len(backslashes), 2)
            return "\\" * pair_count + (
                f"\\{escape}".encode().decode("unicode_escape") if is_escape else escape
            )

        if cell.startswith("'") and CONVERTIBLE.match(cell):
            cell = cell[1:]
        return self.escaped_pattern.sub(unescape_match, cell) if "\\" in cell else cell


def _compile_pattern(character: str, escape: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\\)(\\*)(?:({character})|(?<=\\)({escape}))")


TSV_CODEC = CellCodec(
    _compile_pattern(CONTROL_CHARACTER, f"[tnr]|{_HEXADECIMAL_ESCAPE}"), {"\t": "t", "\n": "n", "\r": "r"}
)
"""Keeps a row on one line."""
CSV_CODEC = CellCodec(_compile_pattern(rf"(?![\t\n]){CONTROL_CHARACTER}", _HEXADECIMAL_ESCAPE), {})
"""Leaves tabs and line feeds to CSV's quoting."""
