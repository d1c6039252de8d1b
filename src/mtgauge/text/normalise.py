"""Maps all encodings of the same written text to one string. Case and punctuation are preserved."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Literal, Self

from mtgauge.text.acronyms import build_acronym_pattern
from mtgauge.text.language_data import read_language_data

Span = tuple[int, int]
Fold = Literal["acronyms", "lakh_grouping", "glued_digits"]
"""Optional rewrites of notations that readers can distinguish but that mean the same."""


@dataclass(frozen=True, slots=True)
class Rewrite:
    """A regex substitution. With `repeat`, it is applied until no match remains."""

    pattern: re.Pattern[str]
    replace: Callable[[str], str]
    repeat: bool = False

    @classmethod
    def from_table(cls, table: Mapping[str, str]) -> Rewrite:
        longest_first = sorted(table, key=len, reverse=True)
        return cls(re.compile("|".join(map(re.escape, longest_first))), table.__getitem__, repeat=True)

    @classmethod
    def from_constant(cls, replacement: str, pattern: str) -> Rewrite:
        return cls(re.compile(pattern), lambda _: replacement)

    def __call__(self, text: str) -> str:
        while self.pattern.search(text):
            text = self.pattern.sub(lambda match: self.replace(match[0]), text)
            if not self.repeat:
                break
        return text


_compose_nfc = partial(unicodedata.normalize, "NFC")

_INVISIBLE = "\u00ad\u034f\u061c\u0640\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff"
_LIGATURES = "\ufb00-\ufb06\ufb50-\ufdff\ufe70-\ufefc"
# Text with none of these characters needs only NFC and whitespace normalisation.
_NEEDS_REWRITE = re.compile(f"[{_INVISIBLE}{_LIGATURES}\u0600-\u0d7f\u1c50-\u1c7f\uabc0-\uabff\\d](?<![0-9])")
_RARE_CHARACTER = re.compile(f"[{_INVISIBLE}{_LIGATURES}\\d](?<![0-9])")
_INDIC = re.compile("[\u0900-\u0d7f\u1c50-\u1c7f\uabc0-\uabff]")
_ARABIC_SCRIPT = re.compile("[\u0600-\u06ff]")
_ARABIC_LETTERS = re.compile("[ةأإ]|(?<!\\w)ال")
_PERSIAN_LETTERS = re.compile("[پچژگکیٹڈڑںےہۂۓھ]")
_URDU_LETTERS = re.compile("[ٹڈڑںےہۂۓھ]")
# Letters of Sindhi, Pashto, Kashmiri, Kurdish and Uyghur, which distinguish what Urdu's rewrites merge.
_OTHER_LETTERS = re.compile("[ٻڀٺٽٿڃڄڇڊڌڍڏڙڦڪڱڳڻټځڅډړږښګڼېۍٲٳۄؠێۆۇۈۋڭڕڵ]")


@cache
def _build_rewrites() -> dict[str, Rewrite]:
    spellings, ligature = read_language_data("spellings"), re.compile(f"[{_LIGATURES}]")
    return {
        "ligatures": Rewrite(ligature, lambda form: unicodedata.normalize("NFKC", form).strip()),
        "joined": Rewrite.from_table(spellings["joined"]),
        "invisible": Rewrite.from_constant("", f"[{_INVISIBLE}]+"),
        "alike": Rewrite.from_table(spellings["alike"]),
        "digits": Rewrite(re.compile(r"[^\D0-9]"), lambda digit: str(int(digit))),
        "separators": Rewrite(re.compile("[٫٬]"), {"٫": ".", "٬": ","}.__getitem__),
        "harakat": Rewrite.from_constant("", "[\u064b-\u0652\u0656-\u0658\u0670]+"),
        "persian": Rewrite.from_table(spellings["persian"]),
        "urdu": Rewrite.from_table(spellings["urdu"]),
        "spaces": Rewrite.from_constant(" ", r"\s+"),
        "ends": Rewrite.from_constant("", r"\A | \Z"),
        "bars": Rewrite.from_constant("।", "[|\u09f7\u0a64\u0b64]"),
        "stops": Rewrite.from_constant("", " (?=[।॥۔᱾꯫])"),
        "double": Rewrite.from_constant("॥", "।।"),
    }


@cache
def _build_fold(name: Fold) -> Rewrite:
    match name:
        case "acronyms":
            return Rewrite(build_acronym_pattern(), partial(re.sub, "[.॰ ]", ""))
        case "lakh_grouping":
            pattern = r"(?<![0-9,.])[1-9][0-9]?(?:,[0-9]{2}){1,8},[0-9]{3}(?!,?[0-9])"
            return Rewrite(re.compile(pattern), lambda number: f"{int(number.replace(',', '')):,}")
        case "glued_digits":
            # Fewer than four Latin or Cyrillic letters are a unit or an ordinal suffix.
            pattern = "[0-9](?=[\u0620-\u064a\u0671-\u06d3\u0904-\u0939\u0980-\u0d7f]|[a-zа-я]{4,}(?![\\w/]))"
            return Rewrite(re.compile(pattern), lambda digit: f"{digit} ")


class _Text:
    """A string during normalisation."""

    def __init__(self, text: str) -> None:
        self.text = text

    def compose_nfc(self) -> None:
        self.text = _compose_nfc(self.text)

    def collapse_spaces(self) -> None:
        self.text = " ".join(self.text.split())

    def apply_rewrite(self, rewrite: Rewrite) -> None:
        self.text = rewrite(self.text)

    def apply_named_rewrites(self, *names: str) -> None:
        rewrites = _build_rewrites()
        for name in names:
            self.apply_rewrite(rewrites[name])

    def apply_normalisation(self, folds: Sequence[Fold]) -> Self:
        self._normalise_encoding()
        for name in folds:
            # The acronym pattern takes milliseconds to compile, so it is skipped for non-Indic text.
            if name != "acronyms" or (not self.text.isascii() and _INDIC.search(self.text)):
                self.apply_rewrite(_build_fold(name))
        return self

    def _normalise_encoding(self) -> None:
        if self.text.isascii() or not _NEEDS_REWRITE.search(self.text):
            self.compose_nfc()
            self.collapse_spaces()
            return
        has_rare_characters = _RARE_CHARACTER.search(self.text)
        if has_rare_characters:
            self.apply_named_rewrites("ligatures", "joined", "invisible")
        self.compose_nfc()
        if has_rare_characters:
            self.apply_named_rewrites("digits")
        if _ARABIC_SCRIPT.search(self.text):
            self.apply_named_rewrites("separators", *_select_arabic_rewrites(self.text))
        self.collapse_spaces()
        if _INDIC.search(self.text):
            self.apply_named_rewrites("alike", "bars", "stops", "double")
        else:
            self.apply_named_rewrites("stops")
        self.compose_nfc()


def _select_arabic_rewrites(text: str) -> tuple[str, ...]:
    """Infer the language from its letters, since a variant spelling in one is standard in another."""
    is_mostly_persian = len(_PERSIAN_LETTERS.findall(text)) > len(_ARABIC_LETTERS.findall(text))
    if _OTHER_LETTERS.search(text) or not is_mostly_persian:
        return ()
    return ("harakat", "persian", "urdu") if _URDU_LETTERS.search(text) else ("harakat", "persian")


class TracedText(_Text):
    """A string during normalisation, with the source span of each character in `origins`."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.origins = [(offset, offset + 1) for offset in range(len(text))]

    def compose_nfc(self) -> None:
        if not unicodedata.is_normalized("NFC", self.text):
            graphemes = _find_graphemes(self.text)
            self.apply_edits((span, _compose_nfc(self.text[slice(*span)])) for span in graphemes)

    def collapse_spaces(self) -> None:
        self.apply_named_rewrites("spaces", "ends")

    def apply_rewrite(self, rewrite: Rewrite) -> None:
        while matches := list(rewrite.pattern.finditer(self.text)):
            self.apply_edits((match.span(), rewrite.replace(match[0])) for match in matches)
            if not rewrite.repeat:
                break

    def apply_edits(self, edits: Iterable[tuple[Span, str]]) -> None:
        """Replace spans, which are in order, not empty and not overlapping."""
        pieces, origins, position = [], [], 0
        for (start, end), replacement in edits:
            pieces += [self.text[position:start], replacement]
            origins += self.origins[position:start]
            origins += [(self.origins[start][0], self.origins[end - 1][1])] * len(replacement)
            position = end
        self.text = "".join(pieces) + self.text[position:]
        self.origins = origins + self.origins[position:]


def _find_graphemes(text: str) -> Iterator[Span]:
    import regex

    return (match.span() for match in regex.finditer(r"\X", text))


def normalise_text(text: str, folds: Sequence[Fold] = ()) -> str:
    """Unify visually identical text: letter encodings, invisible marks, digits and whitespace."""
    if not folds and text.isascii():
        return " ".join(text.split())
    return _Text(text).apply_normalisation(folds).text


def map_to_original_spans(text: str, spans: Iterable[Span], folds: Sequence[Fold] = ()) -> list[Span]:
    """Map spans of `normalise_text(text, folds)` back to `text`, widened to grapheme clusters."""
    state = TracedText(text).apply_normalisation(folds)
    cluster_at = [cluster for cluster in _find_graphemes(text) for _ in range(*cluster)]
    starts = [cluster_at[start][0] for start, _ in state.origins] + [len(text)]
    return [
        (starts[start], cluster_at[state.origins[end - 1][1] - 1][1] if end > start else starts[start])
        for start, end in spans
    ]
