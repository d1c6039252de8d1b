"""The entry point for every keyed file."""

import codecs
from collections.abc import Callable

from mtgauge.errors import InputError, OptionError
from mtgauge.io.keyed import apple, json_strings, po, subtitles
from mtgauge.io.keyed.catalog import Catalog
from mtgauge.io.keyed.locales import parse_path_language
from mtgauge.io.options import Format, ReadOptions
from mtgauge.io.read_log import ReadLog
from mtgauge.io.text import (
    can_reread,
    decode_chunks,
    format_path,
    has_encoding,
    is_utf8,
    iterate_bytes,
    read_bytes,
    resolve_encoding,
)

MAX_TEXT_FILE_BYTES = 100 * 2**20
"""After decompression. A PO file of 20,000 units has about 4 MB."""

_FORMATS_BY_ROOT: dict[str, Format] = {"resources": "android", "xliff": "xliff", "tmx": "tmx"}
_BYTE_ORDER_MARKS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def resolve_format(path: str, format: Format, options: ReadOptions) -> Format:
    """Return the format of a .json or .xml file, which only its content tells. `path` is read."""
    if format == "xml":
        from mtgauge.io.xml_tree import find_root_tag

        return _FORMATS_BY_ROOT.get(find_root_tag(iterate_bytes(path)), format)
    is_strings = not options.columns and json_strings.is_string_object(path, options.encoding)
    return "json" if is_strings else "jsonl"


def read_catalog(path: str, format: Format, options: ReadOptions) -> Catalog:
    catalog = Catalog(ReadLog(format_path(path)), format)
    catalog.language = parse_path_language(path) if can_reread(path) else None
    if format in _FORMATS_BY_ROOT.values():
        from mtgauge.io.keyed.xml_formats import parse_tree
        from mtgauge.io.xml_tree import parse_xml

        root = parse_xml(catalog.log.location, read_bytes(path), keep_comments=format == "android")
        parse_tree(catalog, root, options.lang)
    elif format == "po":
        po.parse_po(catalog, *_read_text(path, options, po.find_charset))
    elif format == "properties":
        from mtgauge.io.keyed import properties

        properties.parse_properties(catalog, _read_text(path, options, properties.find_charset)[0])
    elif format == "strings":
        apple.parse_strings(catalog, _read_text(path, options)[0])
    elif format in ("srt", "vtt"):
        subtitles.parse_subtitles(catalog, _read_text(path, options)[0])
    else:
        json_strings.parse_json(catalog, _read_text(path, options)[0])
    return catalog


def _read_text(
    path: str, options: ReadOptions, find_charset: Callable[[bytes], str] | None = None
) -> tuple[str, str]:
    """Return the text, with LF line ends, and its encoding. `find_charset` applies if the user names none."""
    content, encodings = read_bytes(path, MAX_TEXT_FILE_BYTES), options.encoding
    if find_charset and not has_encoding(path, encodings) and not content.startswith(_BYTE_ORDER_MARKS):
        encodings = f"{path}={_check_charset(path, find_charset(content), content)}"
    text = "".join(decode_chunks(path, iter([content]), encodings))
    # A CRLF that was written in text mode on Windows has a second CR.
    for line_end in "\r\r\n", "\r\n", "\r":
        text = text.replace(line_end, "\n")
    return text, resolve_encoding(path, encodings).name


def _check_charset(path: str, charset: str, content: bytes) -> str:
    remedy = f"Correct the header, or name the encoding, as in --encoding {path}=utf-8."
    try:
        codec = resolve_encoding(path, charset)
    except OptionError:
        raise InputError(f"{format_path(path)} declares the unknown charset {charset}. {remedy}") from None
    if codec.name != "utf-8" and not content.isascii() and is_utf8(content):
        raise InputError(f"{format_path(path)} declares the charset {charset}, but is UTF-8. {remedy}")
    return charset
