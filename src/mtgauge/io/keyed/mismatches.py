"""The report of a file's missing, extra and duplicate keys."""

from collections.abc import Iterator, Sequence

from mtgauge.data.notices import Notice
from mtgauge.data.units import KeyMismatch
from mtgauge.io.keyed.matching import MatchedFile, Matching

_MESSAGE_KEY_COUNT = 5
_DETAILS_KEY_COUNT = 1000


def find_mismatches(matching: Matching, file: MatchedFile, system: str) -> Iterator[KeyMismatch]:
    if file in matching.hypotheses:
        column = matching.hypotheses.index(file)
        for key, template, translations, plural_form in matching.rows:
            if not (entry := translations[column]) or not entry.line:
                form = f"the plural form {plural_form.name} of " if plural_form else ""
                yield KeyMismatch("missing", system, key, 0, f"{form}{template.format_name()} is missing")
    for entry in file.extra_entries:
        message = f"{entry.format_name()} is not in {matching.template.catalog.log.location}"
        yield KeyMismatch("extra", system, entry.key, entry.line, message)
    for previous, entry in file.duplicates:
        message = f"{entry.format_name()} repeats the key of line {previous.line}"
        yield KeyMismatch("duplicate", system, entry.key, entry.line, message)


def summarise_mismatches(
    matching: Matching, file: MatchedFile, mismatches: Sequence[KeyMismatch]
) -> Iterator[Notice]:
    outcomes = {
        "missing": "counted as empty",
        "extra": f"not in {matching.template.catalog.log.location} and left out",
        "duplicate": "all used" if file.catalog.format == "xliff" else "of which the last text is used",
    }
    for kind, outcome in outcomes.items():
        members = (mismatch for mismatch in mismatches if mismatch.kind == kind)
        if keys := [mismatch.key or mismatch.message for mismatch in members]:
            yield build_key_notice(f"{kind}-keys", file, f"{kind} key", keys, outcome)


def build_key_notice(kind: str, file: MatchedFile, noun: str, keys: Sequence[str], outcome: str) -> Notice:
    location, keys = file.catalog.log.location, list(dict.fromkeys(keys))
    names = [repr(key[:40]) for key in keys[:_MESSAGE_KEY_COUNT]] + ["..."] * (len(keys) > _MESSAGE_KEY_COUNT)
    message = f"{location}: {len(keys):,} {noun}{'s' * (len(keys) > 1)} ({', '.join(names)}), {outcome}"
    details = {"file": location, "count": len(keys), "keys": keys[:_DETAILS_KEY_COUNT]}
    return Notice(kind, message, details=details)
