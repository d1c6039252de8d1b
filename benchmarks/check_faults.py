"""Plants faults in software strings, and counts those that `mtgauge check` and pofilter find.

The strings are split by language and by source text. The rules were developed on the `development` part.
"""

import argparse
import json
import random
import re
import subprocess
import tempfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from mtgauge.checks.results import LocatedFinding, check_test_sets
from mtgauge.data.findings import Term
from mtgauge.data.test_set import TestSet
from mtgauge.data.units import LengthLimit, Unit

PARTS = {"development": ("ar de es hi ru zh", 0), "held-out": ("bn fr ja mr ta te", 1)}
"""Each part's target languages, and the parity of its sources' checksums."""
RELATED_LANGUAGES = [{"de", "es", "fr"}, {"hi", "mr"}, {"ja", "zh"}]
POFILTER_TESTS = {
    "placeholder": ["printf", "pythonbraceformat", "variables"],
    "tag": ["xmltags"],
    "number": ["numbers"],
    "url": ["urls", "emails"],
    "untranslated": ["unchanged"],
}

# These patterns are independent of the rules', so that a gap in the rules shows as a miss.
PLACEHOLDER = re.compile(r"%(?:\d\$|\(\w+\))?[.\d]*[sdifr]|\$?\{\w*\}", re.ASCII)
TAG = re.compile(r"</\w+>|<(?:\w+ [^<>]*=[^<>]*|b|i|p|h1|em|br ?/?|li|code|strong)>")
ADDRESS = re.compile(r"https?://[\w./#:?=&-]*\w|[\w.]+@[\w.]+\w", re.ASCII)
CODE = re.compile(f"{TAG.pattern}|{PLACEHOLDER.pattern}|{ADDRESS.pattern}|&#\\w+;", re.ASCII)


class Case(NamedTuple):
    source: str
    target: str
    length_limit: int | None = None


def splice_text(text: str, match: re.Match[str], replacement: str) -> str:
    return text[: match.start()] + replacement + text[match.end() :]


def choose_shared(pattern: re.Pattern[str], case: Case, generator: random.Random) -> re.Match[str] | None:
    matches = [match for match in pattern.finditer(case.target) if match[0] in case.source]
    return generator.choice(matches) if matches else None


def plant_placeholder(case: Case, generator: random.Random) -> str | None:
    if match := choose_shared(PLACEHOLDER, case, generator):
        text = match[0]
        renamed = re.sub(r"(?=[)}])", "x", text) if re.search(r"[)}]", text) else None
        retyped = text[:-1] + ("d" if text[-1] in "sr" else "s")
        damaged = text[:-1] if text.endswith("}") else f"% {text[1:]}"
        return splice_text(
            case.target, match, generator.choice(["", renamed or retyped, damaged, f"{text} %d"])
        )
    return None


def plant_tag(case: Case, generator: random.Random) -> str | None:
    if match := choose_shared(TAG, case, generator):
        swapped = re.sub(r"(<(\w+)[^<>]*>)([^<>]*)(</\2>)", r"\4\3\1", case.target, count=1)
        edits = [splice_text(case.target, match, text) for text in ("", match[0] * 2, match[0][:-1] + " ")]
        return generator.choice(edits + [swapped] * (swapped != case.target))
    return None


def plant_number(case: Case, generator: random.Random) -> str | None:
    source, target = (CODE.sub(lambda match: " " * len(match[0]), text) for text in case[:2])
    if match := choose_shared(re.compile("[0-9]+(?:[.,][0-9]+)*"), Case(source, target), generator):
        changed = match[0][:-1] + str((int(match[0][-1]) + generator.randint(1, 9)) % 10)
        return splice_text(case.target, match, generator.choice([changed, f"7{match[0]}", ""]))
    return None


def plant_url(case: Case, generator: random.Random) -> str | None:
    if match := choose_shared(ADDRESS, case, generator):
        edits = ["", match[0][:-1], match[0] + "s", re.sub(r"(?<=[.#])", " ", match[0], count=1)]
        return splice_text(case.target, match, generator.choice(edits))
    return None


def plant_copy(case: Case, generator: random.Random) -> str | None:
    source_words, target_words = (
        re.findall(r"[^\W\d]{2,}", CODE.sub(" ", text).lower()) for text in case[:2]
    )
    return case.source if source_words and source_words != target_words else None


PLANTERS: dict[str, Callable[[Case, random.Random], str | None]] = {
    "placeholder": plant_placeholder,
    "tag": plant_tag,
    "number": plant_number,
    "url": plant_url,
    "untranslated": plant_copy,
}


def run_check(cases: Sequence[Case], language: str, terms: Sequence[Term] = ()) -> list[list[LocatedFinding]]:
    units = [Unit(1, LengthLimit(case.length_limit) if case.length_limit else None) for case in cases]
    systems, sources = {"": [case.target for case in cases]}, [case.source for case in cases]
    test_set = TestSet(systems, sources=sources, units={"": units})
    findings: list[list[LocatedFinding]] = [[] for _ in cases]
    for finding in check_test_sets([test_set], language, lambda *_: terms).findings:
        findings[finding.segment - 1].append(finding)
    return findings


def format_po(cases: Sequence[Case], language: str) -> str:
    def quote_text(text: str) -> str:
        return json.dumps(text, ensure_ascii=False)

    header = quote_text(f"Language: {language}\nContent-Type: text/plain; charset=UTF-8\n")
    return f'msgid ""\nmsgstr {header}\n' + "".join(
        f'\nmsgctxt "{index}"\nmsgid {quote_text(case.source)}\nmsgstr {quote_text(case.target)}\n'
        for index, case in enumerate(cases)
    )


def run_pofilter(program: Path, cases: Sequence[Case], language: str, tests: Sequence[str]) -> set[int]:
    """Return the indices of the cases that fail one of `tests`, or any default test if there are none."""
    with tempfile.TemporaryDirectory() as directory:
        input_path, output_path = Path(directory, "input.po"), Path(directory, "output.po")
        input_path.write_text(format_po(cases, language), encoding="utf-8")
        options = ["--progress=none", f"--language={language}", *(f"--test={test}" for test in tests)]
        subprocess.run([program, *options, input_path, output_path], check=True)
        output = output_path.read_text(encoding="utf-8") if output_path.exists() else ""
    return set(map(int, re.findall(r'^msgctxt "(\d+)"', output, re.MULTILINE)))


def plant_faults(
    cases: Sequence[Case], language: str, translations: dict[str, dict[str, str]]
) -> Iterator[tuple[str, list[tuple[int, Case]], list[Term]]]:
    """Yield each row of the results: its name, its faulty cases with their indices, and a glossary."""
    generator = random.Random(0)
    for kind, plant_fault in PLANTERS.items():
        targets = ((index, case, plant_fault(case, generator)) for index, case in enumerate(cases))
        yield kind, [(index, Case(case.source, text)) for index, case, text in targets if text], []
    related = next((group for group in RELATED_LANGUAGES if language in group), set())
    for name, donors in ("language", None), ("language, same script", related):
        planted = []
        for index, case in enumerate(cases):
            texts = [
                text
                for donor, text in sorted(translations[case.source].items())
                if donor != language
                and donor in (donors if donors is not None else [donor])
                and text not in case
            ]
            if texts and len(re.findall(r"[A-Za-z']+", CODE.sub(" ", case.source))) >= 5:
                planted.append((index, Case(case.source, generator.choice(texts))))
        yield name, planted, []
    distinct = list({case.source: (index, case) for index, case in enumerate(cases)}.values())
    shortened = [(index, case._replace(target=case.target.strip()[:-1])) for index, case in distinct]
    yield (
        "inconsistent",
        [item for item in distinct + shortened if len(cases[item[0]].target.strip()) > 2],
        [],
    )
    yield (
        "length",
        [
            (index, case._replace(length_limit=len(case.target) - 1))
            for index, case in distinct
            if case.target[1:]
        ],
        [],
    )
    terms = [
        Term(*case[:2]) for _, case in distinct if re.fullmatch(r"[A-Z][a-z]{3,}( [a-z]{4,})?", case.source)
    ]
    yield "term", list(plant_terms(cases, terms, generator)), terms


def plant_terms(
    cases: Sequence[Case], terms: Sequence[Term], generator: random.Random
) -> Iterator[tuple[int, Case]]:
    """Replace a term's translation, wherever it occurs in the text, with another term's."""
    for index, case in enumerate(cases):
        source_words = f" {' '.join(re.findall(r'\w+', CODE.sub(' ', case.source).lower()))} "
        for term in sorted(terms, key=lambda term: -len(term.source)):
            pattern = re.compile(re.escape(term.target), re.IGNORECASE)
            if f" {term.source.lower()} " in source_words and pattern.search(case.target):
                other = generator.choice([item.target for item in terms if not pattern.search(item.target)])
                yield index, Case(case.source, pattern.sub(other, case.target))
                break


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the directory that holds parallel/strings.parquet")
    parser.add_argument("--part", choices=PARTS, default="held-out")
    parser.add_argument("--pofilter", type=Path, help="the pofilter program of translate-toolkit")
    parser.add_argument(
        "--list", action="store_true", help="print the misses, and untouched strings' findings"
    )
    options = parser.parse_args()
    languages, parity = PARTS[options.part]
    translations: dict[str, dict[str, str]] = defaultdict(dict)
    cases_by_language = defaultdict(list)
    table = pl.read_parquet(options.data / "parallel" / "strings.parquet")
    for pair, source, target in table.select("lp", "source", "target").iter_rows():
        translations[source][language := pair.removeprefix("en-")] = target
        if language in languages.split() and zlib.crc32(source.encode()) % 2 == parity:
            cases_by_language[language].append(Case(source, target))

    rows: dict[str, list[tuple[bool, bool, bool | None]]] = defaultdict(list)
    for language, cases in cases_by_language.items():
        untouched = run_check(cases, language)
        tests = [test for names in POFILTER_TESTS.values() for test in names]
        for name, names in ("untouched", tests), ("untouched, all of pofilter's tests", []):
            flagged = options.pofilter and run_pofilter(options.pofilter, cases, language, names)
            for index, findings in enumerate(untouched):
                is_major = any(finding.reaches_severity("major") for finding in findings)
                rows[name].append((bool(findings), is_major, options.pofilter and index in flagged))
                if is_major and options.list and names:
                    print("untouched", language, cases[index][:2], [finding.message for finding in findings])
        for name, planted, terms in plant_faults(cases, language, translations):
            kind = name.partition(",")[0]
            # A string that had this kind of finding before would count as found whatever is planted.
            planted = [
                item for item in planted if all(finding.kind != kind for finding in untouched[item[0]])
            ]
            if not (faulty := [case for _, case in planted]):
                continue
            has_peer = options.pofilter and kind in POFILTER_TESTS
            flagged = has_peer and run_pofilter(options.pofilter, faulty, language, POFILTER_TESTS[kind])
            for index, findings in enumerate(run_check(faulty, language, terms)):
                findings = [finding for finding in findings if finding.kind == kind]
                is_major = any(finding.reaches_severity("major") for finding in findings)
                rows[name].append((bool(findings), is_major, index in flagged if has_peer else None))
                if options.list and not findings:
                    print("missed", name, language, faulty[index][:2])

    print("| Strings | Count | Any finding | Major or critical | pofilter |\n|---|--:|--:|--:|--:|")
    for name, results in rows.items():
        shares = [
            "" if None in column else f"{sum(column) / len(column):.1%}"
            for column in zip(*results, strict=True)
        ]
        print(f"| {name} | {len(results):,} | {' | '.join(shares)} |")


if __name__ == "__main__":
    main()
