"""`mtgauge check`."""

import gc
from dataclasses import replace
from typing import Annotated, Literal, get_args

from cyclopts import Parameter

from mtgauge.checks.api import build_glossary_loader
from mtgauge.checks.identification import start_loading_model
from mtgauge.checks.results import check_test_sets
from mtgauge.cli.options import DEFAULT_READING, FORMAT_PARAMETER, Lang, Output, Reading
from mtgauge.cli.output import check_outputs, choose_format, write_json, write_output, write_tables
from mtgauge.cli.terminal import print_message, print_notices
from mtgauge.io.inputs import read_targets
from mtgauge.io.names import get_system_names
from mtgauge.report.findings import (
    build_data_table,
    build_findings_document,
    build_terminal_table,
    format_summary,
)

FindingsFormat = Literal["table", "json", "tsv", "csv", "jsonl", "xlsx", "junit"]

_HYPOTHESES_HELP = "Translated files, such as PO, XLIFF, Android XML, JSON, subtitles, tables or plain text."
_SOURCE_HELP = "The source file, where the translated files do not hold the source."
_REFERENCE_HELP = "A reference translation. A difference from the source that it shares is accepted."
_GLOSSARY_HELP = "Required terms: a table with source and target columns, or TBX."
_FAIL_ON_HELP = "Exit with status 1 if a finding has this severity or a higher one."


def check(
    *hypotheses: Annotated[str, Parameter(help=_HYPOTHESES_HELP)],
    source: Annotated[str | None, Parameter(name=["--source", "-s"], help=_SOURCE_HELP)] = None,
    reference: Annotated[str | None, Parameter(name=["--reference", "-r"], help=_REFERENCE_HELP)] = None,
    lang: Lang = None,
    glossary: Annotated[str | None, Parameter(help=_GLOSSARY_HELP)] = None,
    fail_on: Annotated[
        Literal["minor", "major", "critical", "never"], Parameter(help=_FAIL_ON_HELP)
    ] = "major",
    format: Annotated[FindingsFormat | None, FORMAT_PARAMETER] = None,
    output: Output = None,
    reading: Reading = DEFAULT_READING,
) -> int:
    """Find mechanical faults, such as lost placeholders, with rules and no model.

    Example: mtgauge check es.po --glossary terms.csv -o findings.xlsx
    """
    result_format: FindingsFormat = choose_format(format, output, get_args(FindingsFormat))
    check_outputs([*hypotheses, *filter(None, (source, reference, glossary))], output)
    start_loading_model()
    gc.set_threshold(100_000)  # Units live until the end, so frequent collections only take time.
    # The readers refuse an encoding for a file that is not one of theirs.
    encodings = [entry for entry in reading.encoding if not entry.startswith(f"{glossary}=")]
    options = replace(reading.build_read_options(lang), encoding=encodings)
    test_sets = read_targets(hypotheses, [reference] if reference else [], source, None, options)
    load_glossary = None if glossary is None else build_glossary_loader(glossary, reading.encoding)
    result = check_test_sets(test_sets, lang, load_glossary)
    threshold = None if fail_on == "never" else fail_on
    print_notices(result.notices)
    if result_format == "json":
        write_json(build_findings_document(result), output)
    elif result_format == "junit":
        from mtgauge.report.junit import render_junit

        paths = dict(zip(get_system_names(hypotheses), hypotheses, strict=True))
        write_output(render_junit(result, threshold, paths), output)
    elif result_format != "table":
        write_tables([build_data_table(result)], result_format, output)
    elif result.findings:
        write_tables([build_terminal_table(result)], result_format, output)
    else:
        write_output(f"{format_summary(result)}\n", output)
    if output or result_format != "table":
        print_message(format_summary(result))
    return int(any(threshold and finding.reaches_severity(threshold) for finding in result.findings))
