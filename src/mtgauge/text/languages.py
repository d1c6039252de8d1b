"""Resolves a run's languages and script from a language code, or else from the text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

from mtgauge.data.segments import ScoringConfig
from mtgauge.errors import OptionError
from mtgauge.text.language_data import read_language_data
from mtgauge.text.scripts import detect_dominant_script, get_default_script

_EXTENSIONS = re.compile(r"[-_][a-zA-Z](?:[-_][0-9a-zA-Z]+)+\Z")
# The .NET names of Simplified and Traditional Chinese, which localisation tools still write.
_LEGACY_CHINESE = re.compile(r"(?<![a-z])zh[-_]ch([st])(?![a-z])", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Language:
    code: str
    script: str | None = None


def resolve_config(
    lang: str | None, sample: Iterable[str], *, references: int, has_sources: bool
) -> ScoringConfig:
    """Return the config for `lang`. The target texts in `sample` determine what `lang` does not specify."""
    if lang is None or (isinstance(lang, str) and not lang.strip()):
        script = detect_dominant_script(sample)
        language = read_language_data("scripts")["language"].get(script)
        return ScoringConfig(language, script, None, references, has_sources)
    source, target = parse_languages(lang)
    script = target.script or get_default_script(target.code) or detect_dominant_script(sample)
    source_code = source.code if source else None
    return ScoringConfig(target.code, script, source_code, references, has_sources, is_target_stated=True)


def parse_languages(text: str) -> tuple[Language | None, Language]:
    """Return the source (or None) and the target of `hi`, `en-hi`, `pt-BR` or `eng_Latn-hin_Deva`."""
    if not isinstance(text, str):
        raise OptionError(
            f"lang must be one string, not {text!r}. Write lang='en-hi' for a pair, or lang='hi' for the "
            "target language alone."
        )
    tags = strip_extensions(text.strip())
    subtags = re.split("[-_]", _LEGACY_CHINESE.sub(r"zh-Han\1", tags))
    if tags in read_language_data("scripts")["ambiguous"]:
        first, second = subtags
        raise OptionError(
            f"the language {text!r} could be a pair or a regional variety. "
            f"Write {first}-{second.upper()} for the variety, or {second} alone for that target language."
        )
    languages: list[Language] = []
    while subtags and len(languages) < 2 and (code := _normalise_code(subtags[0])):
        # In pt-BRA or en-USA the last subtag is a country, although ISO 639-3 assigns it to a language.
        if languages and len(code) == 3 and subtags[0].isupper() and not tags.isupper():
            break
        language_subtag = subtags.pop(0)
        script = subtags.pop(0).title() if subtags and subtags[0].title() in _get_codes("scripts") else None
        if subtags and _is_region(subtags, language_subtag, could_be_target=not languages):
            subtags.pop(0)
        while subtags and _is_variant(subtags[0]):
            subtags.pop(0)
        languages.append(Language(code, script))
    if subtags:
        raise OptionError(
            f"invalid language code {text!r}: cannot read {subtags[0]!r}. Give a pair or the target alone, "
            "as ISO 639, BCP 47 or FLORES codes, such as en-hi, hi, pt-BR or eng_Latn-hin_Deva."
        )
    extension_subtags = re.split("[-_]", text.strip().removeprefix(tags))
    # The first subtag after the singleton belongs to the extension. A later one may be a pair's target.
    codes = filter(None, map(_normalise_code, extension_subtags[3:]))
    if len(languages) == 1 and any(len(code) == 2 for code in codes):
        raise OptionError(
            f"the language {text!r} could be a pair or one tag with an extension. "
            f"Remove the extension that starts at -{extension_subtags[1]}-, as in en-US-de-DE or de-DE."
        )
    return (languages[0] if len(languages) == 2 else None), languages[-1]


def strip_extensions(tag: str) -> str:
    """Return a BCP 47 tag without extension and private-use subtags, as in `-u-nu-latn` or `-x-formal`."""
    return _EXTENSIONS.sub("", tag)


def _is_variant(subtag: str) -> bool:
    if not re.fullmatch(r"[0-9a-zA-Z]{5,8}", subtag):
        return bool(re.fullmatch(r"[0-9][0-9a-z]{3}", subtag))
    from babel import Locale

    # Only registered variants are accepted, or en-hindi would be read as English.
    return subtag.upper() in Locale("en").variants


def _is_region(subtags: list[str], language: str, *, could_be_target: bool) -> bool:
    """Return whether `subtags[0]` is a region of `language`. Many region codes are also language codes."""
    subtag = subtags[0]
    if re.fullmatch("[0-9]{3}", subtag):
        return True
    if subtag.upper() not in _get_codes("regions"):
        return False
    return (
        not could_be_target
        or _normalise_code(subtag) is None
        or (subtag.isupper() and not language.isupper())
        or f"{language}-{subtag}".lower() in read_language_data("scripts")["locales"]
        # Only a source's region leaves this many subtags, as in de-de-en-us.
        or sum(len(rest) == 2 for rest in subtags) > 2
    )


def _normalise_code(subtag: str) -> str | None:
    code = subtag.lower()
    is_canonical = code in _get_aliases().values() or code in _get_codes("long")
    return _get_aliases().get(code, code if is_canonical else None)


@cache
def _get_aliases() -> dict[str, str]:
    return dict(entry.split(":") for entry in _get_codes("short") | _get_codes("members"))


@cache
def _get_codes(kind: str) -> frozenset[str]:
    return frozenset(read_language_data("codes")[kind].split())
