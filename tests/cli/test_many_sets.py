"""`score` and `compare` on several language pairs, `--by`, and `--fail-if-worse`."""

import csv
import io
import json
import random
import shlex
from pathlib import Path
from statistics import fmean

import pytest
import sacrebleu

import mtgauge
from mtgauge.cli import main

ALPHABETS = {"en-de": "abcdefghij", "en-hi": "कखगघचछजझ", "en-zh": "的一是不了人我在有他"}
ERROR_RATES = {"old": 0.3, "new": 0.1}


def build_rows():
    """`new` is much better than `old`, except in en-hi, where it is much worse."""
    generator, rows = random.Random(0), []
    for lp, alphabet in ALPHABETS.items():
        for line in range(24):
            words = ["".join(generator.choices(alphabet, k=3)) for _ in range(12)]
            for system, rate in ERROR_RATES.items():
                rate = 0.7 if (lp, system) == ("en-hi", "new") else rate
                output = " ".join(word[::-1] if generator.random() < rate else word for word in words)
                texts = {"source": f"sentence {line}", "reference": " ".join(words), "mt": output}
                labels = {"doc": f"d{line // 2}", "Register": ("formal", "casual")[line % 3 > 0]}
                rows.append({"lp": lp, "system": system, **texts, **labels})
    return rows


ROWS = build_rows()


def write_table(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))


@pytest.fixture
def run_command(tmp_path, monkeypatch, capsys):
    def run_command(command, expected_status=0):
        status = main(shlex.split(command))
        output = capsys.readouterr()
        assert status == expected_status, output.err
        return json.loads(output.out) if command.endswith("-f json") else output

    monkeypatch.chdir(tmp_path)
    write_table("all.jsonl", ROWS)
    write_table("partial.jsonl", [row for row in ROWS if (row["lp"], row["system"]) != ("en-hi", "new")])
    return run_command


@pytest.mark.parametrize("command", ["score", "compare"])
def test_each_pair_equals_its_own_run(run_command, command):
    options = "all.jsonl -m bleu,ter,rekha:vectors=none --segments"
    document = run_command(f"{command} {options} -f json")
    for lp in ALPHABETS:
        alone = run_command(f"{command} {options} -l {lp} -f json")
        assert "averages" not in alone
        for field in {"systems", "comparisons"} & set(alone):
            expected = [{"lp": lp} | entry for entry in alone[field]]
            assert [entry for entry in document[field] if entry["lp"] == lp] == expected
    assert len({system["metrics"]["bleu"]["signature"] for system in document["systems"]}) == 2


def test_mre_loads_once_and_equals_its_own_run(examples, monkeypatch):
    from mtgauge.metrics import mre

    calls, open_runtime = [], mre.open_runtime
    monkeypatch.setattr(mre, "open_runtime", lambda *arguments: calls.append(1) or open_runtime(*arguments))
    test_sets = {lp: texts.slice_lines(slice(2)) for lp, texts in mtgauge.read_sets(examples).items()}
    results = mtgauge.score_sets(test_sets, metrics="mre:model=fast")
    assert len(calls) == 1
    texts, [metric] = test_sets["en-hi"], results.metrics
    alone = mtgauge.score(texts.systems, texts.references, texts.sources, lang="en-hi", metrics=[metric])
    for name in alone:
        expected, actual = alone[name][metric.key], results["en-hi"][name][metric.key]
        assert (actual.segments, actual.signature) == (expected.segments, expected.signature)


@pytest.mark.parametrize(("path", "lps"), [("all", list(ALPHABETS)), ("partial", ["en-de", "en-zh"])])
def test_the_average_is_over_the_pairs_that_all_systems_share(run_command, path, lps):
    document = run_command(f"score {path}.jsonl -m chrf -f json")
    scores = {
        (system["lp"], system["name"]): system["metrics"]["chrf"]["score"] for system in document["systems"]
    }
    assert document["averages"] == [
        {"name": name, "metrics": {"chrf": {"score": fmean(scores[lp, name] for lp in lps), "lps": lps}}}
        for name in ERROR_RATES
    ]
    assert ("leaves out en-hi" in run_command(f"score {path}.jsonl -m chrf").out) == (path == "partial")


def test_systems_that_share_no_two_pairs_are_not_averaged_together():
    def score_systems(*name_lists):
        test_sets = {
            lp: {"hypotheses": {name: ["a b"] for name in names}, "references": ["a c"]}
            for lp, names in zip(ALPHABETS, name_lists, strict=True)
        }
        return mtgauge.score_sets(test_sets, metrics="chrf")

    results = score_systems("AB", "AC", "A")
    assert list(results.averages) == ["A"]
    assert results.notices[-1].message.endswith("have no average: B, C")
    assert score_systems("AB", "B", "A").averages == {}


def test_a_metric_s_average_leaves_out_the_pairs_that_it_cannot_score():
    texts = {"hypotheses": ["a b"], "references": ["a c"]}
    test_sets = {"en-de": texts, "en-fr": texts, "en-it": {"hypotheses": ["a"], "sources": ["s"]}}
    results = mtgauge.score_sets(test_sets, metrics="chrf")
    assert results.averages["hypotheses"]["chrf"].lps == ("en-de", "en-fr")
    assert "chrf leaves out en-it" in results.notices[-1].message


@pytest.mark.parametrize("command", ["score", "compare", "compare --all-pairs"])
@pytest.mark.parametrize("output_format", ["table", "tsv", "csv", "jsonl", "latex", "markdown"])
def test_every_format_has_each_pair_and_the_average(run_command, command, output_format):
    text = run_command(f"{command} partial.jsonl -m chrf -f {output_format}").out
    assert all(name in text for name in ("en-de", "en-zh", "average", "chrf:char_order"))


def test_segments_pages_and_score_files(run_command):
    output = run_command("score all.jsonl -m chrf --segments -f tsv --html page.html --mtme wmt")
    rows = list(csv.DictReader(io.StringIO(output.out), delimiter="\t"))
    assert sorted((row["lp"], row["hypothesis"]) for row in rows) == sorted(
        (row["lp"], row["mt"]) for row in ROWS
    )
    assert all(lp in Path("page.html").read_text("utf-8") for lp in ALPHABETS)
    assert sorted(path.parent.name for path in Path("wmt").rglob("*.sys.score")) == list(ALPHABETS)


def test_notices_and_thresholds_name_the_pair(run_command):
    write_table("empty.jsonl", [row | {"mt": ""} if index == 49 else row for index, row in enumerate(ROWS)])
    messages = run_command("score empty.jsonl -m chrf --fail-under chrf=45", 1).err.splitlines()
    assert "mtgauge: notice: en-hi, new, line 1: empty hypothesis, counted in the score" in messages
    assert sum("empty.jsonl: " in message for message in messages) == 1
    [failure] = [message for message in messages if "failed" in message]
    assert "new has chrf" in failure
    assert "in en-hi, worse than 45" in failure


@pytest.mark.parametrize(("by", "column"), [("document", "doc"), ("register", "Register")])
def test_a_group_s_score_is_that_of_its_lines_alone(run_command, by, column):
    groups = run_command(f"score all.jsonl -m chrf --by {by} -f json")["groups"]
    assert len(groups) == 4 * 2 * len({row[column] for row in ROWS})
    for group in groups[:: len(groups) // 12] + groups[-1:]:
        scores, line_count = [], 0
        for lp in [group["lp"]] if group["lp"] else ALPHABETS:
            rows = [
                row
                for row in ROWS
                if (row["lp"], row["system"], row[column]) == (lp, group["name"], group["label"])
            ]
            hypotheses, references = ([row[side] for row in rows] for side in ("mt", "reference"))
            scores.append(sacrebleu.corpus_chrf(hypotheses, [references]).score)
            line_count += len(rows)
        assert (group["metrics"]["chrf"]["score"], group["line_count"]) == (
            pytest.approx(fmean(scores)),
            line_count,
        )


def test_the_breakdown_of_one_pair(run_command):
    lines = run_command("score all.jsonl -l en-de -m chrf --by Register -f tsv").out.splitlines()
    assert [line.split("\t")[:3] for line in lines[:2]] == [
        ["Register", "system", "lines"],
        ["formal", "old", "8"],
    ]
    assert "no input gives it" in run_command("score all.jsonl -m chrf --by domain", 2).err
    assert "--by" in run_command("score all.jsonl -m chrf --by tone", 2).err
    assert "one table" in run_command("score all.jsonl -m chrf --by doc --segments -f csv", 2).err


@pytest.mark.parametrize("metric", ["chrf", "ter"])
def test_the_gate_says_where(run_command, metric):
    command = f"compare all.jsonl -m {metric} --fail-if-worse"
    failures = [line for line in run_command(command, 1).err.splitlines() if "failed" in line]
    assert [line.split(": ")[2] for line in failures] == [f"new is worse than old in en-hi on {metric}"]
    assert "passed" in run_command(f"{command} -l en-de,en-zh").err
    assert f"failed: new is worse than old on {metric}" in run_command(f"{command} -l en-hi", 1).err
    gate = run_command(f"{command} --baseline new -f json", 1)["gate"]
    assert [entry["lp"] for entry in gate["regressions"] if entry["lp"]] == ["en-de", "en-zh"]


def test_the_gate_fails_a_system_that_lacks_a_pair(run_command):
    command = "compare partial.jsonl -m chrf --fail-if-worse"
    assert "failed: new has no translations for en-hi" in run_command(command, 1).err
    document = run_command(f"{command} --baseline new -f json", 1)
    assert document["gate"]["missing_pairs"] == {}
    assert ("no-baseline", "en-hi") in [(notice["kind"], notice.get("lp")) for notice in document["notices"]]
    assert "Omit --all-pairs" in run_command(f"{command} --all-pairs", 2).err


def test_the_gate_does_not_pass_a_loss_that_it_cannot_test(run_command):
    write_table("few.jsonl", [row | {"doc": row["Register"]} for row in ROWS])
    command = "compare few.jsonl -m chrf --fail-if-worse"
    assert "worse than old in en-hi, but there are too few documents" in run_command(command, 2).err
    assert "failed: new is worse than old in en-hi" in run_command(f"{command} --unit block", 1).err
    assert "passed" in run_command(f"{command} -l en-de").err


def test_an_error_names_its_pair(run_command):
    write_table("blank.jsonl", [row | {"reference": ""} if row["lp"] == "en-zh" else row for row in ROWS])
    assert "every reference of en-zh is empty" in run_command("score blank.jsonl -m chrf", 2).err


def test_explain_takes_one_pair(run_command):
    assert "Choose one of them with -l" in run_command("explain all.jsonl -m rekha:vectors=none", 2).err
