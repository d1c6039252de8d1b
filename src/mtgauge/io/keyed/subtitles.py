"""The parser of SRT and WebVTT files.

pysubs2 drops cue identifiers, and appends WebVTT's notes to the previous cue's text.
"""

import html
import re
from collections.abc import Iterator

from mtgauge.io.keyed.catalog import Catalog, Entry, Timing, number_matches
from mtgauge.io.keyed.codes import Code
from mtgauge.io.keyed.locales import parse_locale

_TIMESTAMP = r"(?:(\d{1,4}):)?(\d\d?):(\d\d?)(?:[,.:](\d{1,3}))?"
_TIMING = re.compile(rf"{_TIMESTAMP}\s*-->\s*{_TIMESTAMP}(?:\s.*)?")
_DAMAGED_TIMING = re.compile(r"\d++: ?\d[\d:,. ]*+[-–—]*+ ?[>→] ?\d++:|\d++:\d\d:\d\d[,.]\d{3}\W++\d++:\d")
_BLOCK = re.compile(r"^(?:[^\S\n]*+\S.*\n?)++", re.MULTILINE)
_METADATA_BLOCK = re.compile(r"(WEBVTT|NOTE|STYLE|REGION)(\s|$)")
_LANGUAGE_HEADER = re.compile(r"^Language: *(\S+)", re.MULTILINE)
_STYLE_TAG = re.compile(r"<(/?)(b|i|u|s|c|font|ruby|rt|lang)(?:[.\s][^<>]*+)?>", re.IGNORECASE)
# A voice span needs no closing tag, and positions and karaoke timestamps are not styling.
_OTHER_MARKUP = re.compile(r"</?v(?:[.\s][^<>]*+)?>|<[\d:]++\.\d{3}>|\{\\[^{}]*+\}")
_REFERENCE = re.compile(r"&#?\w{1,32};")
_RUBY_TEXT = re.compile(r"(?<=<rt>)[^<]*+")


def parse_subtitles(catalog: Catalog, text: str) -> None:
    for number, (key, timing, line, lines) in enumerate(_iterate_cues(catalog, text), 1):
        markup = _RUBY_TEXT.sub("", " ".join(lines))
        codes = tuple(
            Code(f"<{slash}{name.lower()}>", name.lower(), bool(slash))
            for slash, name in _STYLE_TAG.findall(markup)
        )
        words = _STYLE_TAG.sub("", _OTHER_MARKUP.sub("", markup)).strip()
        if catalog.format == "vtt":
            words = _REFERENCE.sub(lambda match: html.unescape(match[0]), words)
        catalog.add_entry(Entry(key or str(number), words, line, timing, codes=codes, timing=timing))


def _iterate_cues(catalog: Catalog, text: str) -> Iterator[tuple[str, Timing, int, list[str]]]:
    """Yield each cue's identifier, timing, first line of text, and lines."""
    cue: tuple[str, Timing, int, list[str]] | None = None
    for first_line, block in number_matches(_BLOCK, text):
        lines = [line.strip() for line in block[0].removesuffix("\n").split("\n")]
        timings = {index: match for index, line in enumerate(lines) if (match := _TIMING.fullmatch(line))}
        if catalog.format == "vtt" and _METADATA_BLOCK.match(lines[0]):
            if lines[0].startswith("WEBVTT") and (header := _LANGUAGE_HEADER.search(block[0])):
                catalog.language = parse_locale(header[1]) or catalog.language
            start = min(timings, default=len(lines))
        else:
            start = 0
        key = ""
        for index, line in enumerate(lines[start:], start):
            if match := timings.get(index):
                if cue:
                    yield cue
                values = match.groups("0")
                timing = _convert_timestamp(*values[:4]), _convert_timestamp(*values[4:])
                cue, key = (key, timing, first_line + min(index + 1, len(lines) - 1), []), ""
            elif index + 1 in timings and (line.isdecimal() or (index == 0 and catalog.format == "vtt")):
                key = line
            elif cue and not _is_cue_start(catalog, lines, index):
                cue[3].append(line)
            else:
                raise catalog.make_error(
                    first_line + index,
                    f"no valid timing at {line[:40]!r}. Start each cue with its number and a line such as "
                    "00:01:02,500 --> 00:01:04,000.",
                )
    if cue:
        yield cue


def _is_cue_start(catalog: Catalog, lines: list[str], index: int) -> bool:
    """Return whether the line starts a cue with a damaged timing. Only SRT's texts may have blank lines."""
    is_identifier = index == 0 and (catalog.format == "vtt" or lines[0].isdecimal())
    return is_identifier or bool(_DAMAGED_TIMING.match(lines[index]))


def _convert_timestamp(hours: str, minutes: str, seconds: str, fraction: str) -> int:
    return ((int(hours) * 60 + int(minutes)) * 60 + int(seconds)) * 1000 + int(fraction.ljust(3, "0"))
