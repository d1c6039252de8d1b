"""Options that commands share. Cyclopts flattens each dataclass into its command's options."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from mtgauge.errors import InputError
from mtgauge.io.columns import format_names, get_standard_role
from mtgauge.io.options import Format, ReadOptions
from mtgauge.metrics.registry import DEFAULT_METRICS, METRICS

if TYPE_CHECKING:
    from mtgauge.data.test_set import TestSetStream
    from mtgauge.scoring import Executor

Hypotheses = Annotated[
    str,
    Parameter(help="A file or directory per system, - for standard input, or one that holds everything."),
]
Lang = Annotated[
    str | None,
    Parameter(name=["--lang", "-l"], help="Language pair or target language, such as en-hi, hi or hin_Deva."),
]
Metrics = Annotated[
    list[str] | None,
    Parameter(
        name=["--metrics", "-m"],
        help=f"Comma-separated, from {', '.join(METRICS)}. Options follow colons: METRIC:KEY=VALUE. "
        f"Default: {','.join(DEFAULT_METRICS)}, less those without inputs.",
    ),
]
Systems = Annotated[tuple[str, ...], Parameter(help="Only these systems: comma-separated names or patterns.")]
ResultFormat = Literal["table", "json", "tsv", "csv", "jsonl", "xlsx", "latex", "markdown"]
FORMAT_PARAMETER = Parameter(
    name=["--format", "-f"], help="How to write results. Default: by the extension of -o, or else table."
)
OutputFormat = Annotated[ResultFormat | None, FORMAT_PARAMETER]
Output = Annotated[Path | None, Parameter(name=["--output", "-o"], help="Write results here, not to stdout.")]
Html = Annotated[Path | None, Parameter(name="--html", help="Also write a self-contained report page.")]
Ray = Annotated[
    str | None, Parameter(name="--ray", help="Share the work over the Ray cluster at this address.")
]


@Parameter(name="*", group="Reading files")
@dataclass(frozen=True, kw_only=True)
class Reading:
    encoding: Annotated[
        tuple[str, ...],
        Parameter(help="ENCODING or FILE=ENCODING, for text with no byte-order mark. Default: utf-8."),
    ] = ()
    column: Annotated[
        tuple[str, ...],
        Parameter(help="ROLE=NAME, for a table's column with an unusual name, such as reference=Gold."),
    ] = ()
    sheet: Annotated[str | None, Parameter(help="The sheet to read from a workbook.")] = None
    input_format: Annotated[
        Format | None, Parameter(help="For pipes, and for files whose extension does not tell.")
    ] = None

    def build_read_options(self, lang: str | None = None) -> ReadOptions:
        return ReadOptions(self.encoding, self.input_format, self.column, self.sheet, lang)


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Inputs:
    references: Annotated[
        tuple[str, ...],
        Parameter(name=["--reference", "-r"], help="Reference translations. Repeat for several references."),
    ] = ()
    source: Annotated[str | None, Parameter(name=["--source", "-s"], help="The source text.")] = None
    lang: Lang = None
    test_set: Annotated[
        str | None,
        Parameter(help="Take sources, references and documents from this set of sacreBLEU's, such as wmt22."),
    ] = None
    docs: Annotated[
        str | None, Parameter(help="Each line's document, one name per line, optionally after a domain.")
    ] = None
    label: Annotated[
        tuple[str, ...],
        Parameter(help="A table's column to show in the report and break its scores down by."),
    ] = ()
    systems: Systems = ()
    reading: Reading = Reading()

    def list_paths(self, hypotheses: Sequence[str]) -> list[str]:
        return [path for path in (*hypotheses, *self.references, self.source, self.docs) if path]

    def open_test_sets(
        self, hypotheses: Sequence[str], by: str | None = None, score_columns: Sequence[str] = ()
    ) -> dict[str, TestSetStream]:
        """Return the test sets by language pair. `by` names a label to read besides those of --label."""
        from mtgauge.io.test_sets import open_test_sets

        labels = (
            (*self.label, by) if by and get_standard_role(by) not in ("doc", "domain", "lp") else self.label
        )
        options = replace(
            self.reading.build_read_options(self.lang),
            labels=labels,
            systems=self.systems,
            score_columns=score_columns,
        )
        return open_test_sets(hypotheses, self.references, self.source, self.docs, options, self.test_set)

    def open_test_set(self, hypotheses: Sequence[str]) -> TestSetStream:
        """For a command that takes one language pair."""
        test_sets = self.open_test_sets(hypotheses)
        if len(test_sets) > 1:
            raise InputError(
                f"the inputs hold the pairs {format_names(list(test_sets))}. Choose one of them with -l."
            )
        return next(iter(test_sets.values()))


DEFAULT_INPUTS = Inputs()
DEFAULT_READING = Reading()


@contextmanager
def open_executor(address: str | None) -> Iterator[Executor]:
    """Yield an executor on the Ray cluster at `address`, or in this process for None."""
    if address is None:
        from mtgauge.scoring import execute_locally

        yield execute_locally
    else:
        from mtgauge.cluster import open_ray_executor

        with open_ray_executor(address) as executor:
            yield executor
