"""The language that a locale name, or a localisation file's path, states."""

import re
from pathlib import Path

from mtgauge.errors import OptionError
from mtgauge.io.names import strip_compression_suffix
from mtgauge.text.languages import parse_languages, strip_extensions

_ANDROID_DIRECTORY = re.compile(
    r"values(?:-m[cn]c\d+)*-(?:b\+(?P<tag>[\w+]+)|(?!car\b)(?P<code>[a-z]{2,3})(?:-r(?P<region>[A-Z]{2}))?)(-.*)?"
)
# Most three-letter words are ISO 639-3 codes, among them ref, src, new and app.
_LOCALE_SUFFIX = re.compile(
    r"(?<![^._-])(?=((?:[a-z]{2}|ast|ckb|fil|kab|kok|mai|yue)"
    r"(?:[-_](?:[A-Z][a-z]{3}|han[st]|latn|cyrl))?(?:[-_](?:[A-Za-z]{2}|\d{3}))?(?:@[a-z]+)?)\Z)"
)
_ABBREVIATIONS = ("mt", "nn", "ts")
"""In a name these more often mean machine translation, neural network and TypeScript than a language."""
_MODIFIER_SCRIPTS = {"latin": "Latn", "cyrillic": "Cyrl", "devanagari": "Deva"}


def parse_locale(name: str) -> str | None:
    """Return the BCP 47 tag for a name such as pt_BR, zh-hans or sr@latin, or None if it is no language."""
    name, _, modifier = name.strip().partition("@")
    language, *subtags = re.split("[-_]", strip_extensions(name.partition(".")[0]))
    scripts = [_MODIFIER_SCRIPTS[modifier]] if modifier in _MODIFIER_SCRIPTS else []
    subtags = [subtag.upper() if len(subtag) == 2 else subtag for subtag in subtags]
    tag = "-".join([language.lower(), *scripts, *subtags])
    try:
        return None if parse_languages(tag)[0] else tag
    except OptionError:
        return None


def parse_path_language(path: str) -> str | None:
    """Return the language of values-de/strings.xml, de.lproj/a.strings, app_de.arb, de/a.json and so on."""
    file = Path(strip_compression_suffix(path)).absolute()
    directory = file.parent.name
    if directory == "values" or directory.startswith("values-"):
        match = _ANDROID_DIRECTORY.fullmatch(directory)
        parts = filter(None, match.group("tag", "code", "region")) if match else ()
        return parse_locale("-".join(parts).replace("+", "-"))
    if directory.endswith(".lproj"):
        return parse_locale(directory.removesuffix(".lproj"))
    if directory == "LC_MESSAGES":
        return parse_locale(file.parent.parent.name)
    suffixes = [match[1] for match in _LOCALE_SUFFIX.finditer(file.stem)]
    # In en-de and ui_de the language is de, whereas de-de and pt-br are locales.
    if len(suffixes) > 1 and suffixes[0].islower() and _is_pair(suffixes[0]):
        del suffixes[0]
    suffixes += [match[1]] if (match := _LOCALE_SUFFIX.match(directory)) else []
    return next(filter(None, (parse_locale(name) for name in suffixes if name not in _ABBREVIATIONS)), None)


def _is_pair(name: str) -> bool:
    try:
        source, target = parse_languages(name.replace("_", "-"))
    except OptionError:
        return False
    return source is not None and source != target


def format_pair(source: str | None, target: str | None) -> str | None:
    return f"{strip_extensions(source)}-{target}" if source and target else target
