"""The matching of keyed files, which gives each of them the same rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from mtgauge.data.notices import Notice
from mtgauge.io.keyed import json_strings
from mtgauge.io.keyed.catalog import Catalog, Entry, Message, make_empty_error
from mtgauge.io.keyed.languages import get_target_code, resolve_pair, select_entries
from mtgauge.io.keyed.pairing import Pairing
from mtgauge.io.keyed.rows import Row, iterate_rows


@dataclass(slots=True, eq=False)
class MatchedFile:
    catalog: Catalog
    messages: list[Message]
    duplicates: list[tuple[Entry, Entry]]
    column: list[Message | None] = field(default_factory=list)
    """The file's message for each unit of the template."""
    extra_entries: list[Entry] = field(default_factory=list)
    notices: list[Notice] = field(default_factory=list)


@dataclass(slots=True)
class Matching:
    hypotheses: Sequence[MatchedFile]
    references: Sequence[MatchedFile]
    source: MatchedFile | None
    template: MatchedFile
    """The source, or else the first reference, or else the first hypothesis. It orders the rows."""
    rows: list[Row]
    pair: str | None
    """The language pair or target language that the files state."""
    target_code: str | None


def match_catalogs(
    hypotheses: Sequence[Catalog], references: Sequence[Catalog], source: Catalog | None, lang: str | None
) -> Matching:
    catalogs = [*hypotheses, *references, *filter(None, [source])]
    files = _group_messages([select_entries(catalog, lang) for catalog in catalogs])
    targets, source_file = (files[:-1], files[-1]) if source else (files, None)
    hypothesis_files, reference_files = targets[: len(hypotheses)], targets[len(hypotheses) :]
    template_files = [source_file] if source_file else reference_files or hypothesis_files
    pair = resolve_pair(
        [file.catalog for file in targets], source_file.catalog if source_file else None, lang
    )
    target_code, is_source = get_target_code(lang or pair), bool(source and not source.is_bilingual)
    rows = [
        row
        for message, *translations in zip(
            _pair_files(files, template_files), *(file.column for file in targets), strict=True
        )
        for row in iterate_rows(message, translations, target_code, is_source=is_source)
        if row.template.is_translatable
    ]
    log = template_files[0].catalog.log
    if is_source:
        log.skip_rows("no source text", {row.template.line for row in rows if not row.template.text.strip()})
        rows = [row for row in rows if row.template.text.strip()]
    if not rows:
        raise make_empty_error(log.location)
    return Matching(
        hypothesis_files, reference_files, source_file, template_files[0], rows, pair, target_code
    )


def _group_messages(catalogs: Sequence[Catalog]) -> list[MatchedFile]:
    """Group each file's plural forms. Of two entries with one key, the later replaces the earlier."""
    objects = [catalog for catalog in catalogs if catalog.format == "json"]
    prefixes = set[str]().union(*map(json_strings.find_plural_prefixes, objects))
    files = []
    for catalog in catalogs:
        entries, duplicates = catalog.entries, list(catalog.duplicates)
        if catalog.format in ("xliff", "tmx", "srt", "vtt"):
            files.append(MatchedFile(catalog, [{"": entry} for entry in entries], duplicates))
            continue
        messages: dict[object, Message] = {}
        for entry in (
            json_strings.mark_plural_forms(entries, prefixes) if catalog.format == "json" else entries
        ):
            message = messages.setdefault(entry.identifier or entry.key, {})
            if entry.form in message and entry.line:
                duplicates.append((message[entry.form], entry))
            message[entry.form] = entry
        files.append(MatchedFile(catalog, list(messages.values()), duplicates))
    return files


def _pair_files(files: Sequence[MatchedFile], template_files: Sequence[MatchedFile]) -> list[Message]:
    """Fill each file's `column`, and return the template: every unit that one of `template_files` has."""
    if not (first := next((file for file in template_files if file.messages), None)):
        return []
    first.column = list(template := list(first.messages))
    for file in sorted(files, key=lambda file: file not in template_files):
        if file is first:
            continue
        entries = list(map(_get_first_entry, file.messages))
        pairing = Pairing(list(map(_get_first_entry, template)), entries)
        if {file.catalog.format, first.catalog.format} <= {"srt", "vtt"}:
            file.notices += pairing.pair_cues(first.catalog, file.catalog)
        else:
            pairing.pair_units(first.catalog, file.catalog)
        file.column = [None if index is None else file.messages[index] for index in pairing.indices]
        if file in template_files:
            template += (added := [file.messages[index] for index in pairing.unpaired])
            file.column += added
        else:
            file.extra_entries = [
                entries[index] for index in pairing.unpaired if entries[index].is_translatable
            ]
    for file in files:
        file.column += [None] * (len(template) - len(file.column))
    return template


def _get_first_entry(message: Message) -> Entry:
    return next(iter(message.values()))
