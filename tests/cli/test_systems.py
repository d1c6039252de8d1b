import json

import pytest
import sacrebleu

from mtgauge.cli import main

LONG_TABLE = """\
lp,segment,system,reference,hypothesis
de-en,1,old,a red car,a blue car
de-en,1,new,a red car,a red car
de-en,1,partial,a red car,a car
de-en,2,old,the old dog,the dog
de-en,2,new,the old dog,an old dog
fr-en,1,old,one two,one
it-en,1,partial,three,three
"""


@pytest.fixture
def run_json(capsys):
    def run_json(*arguments):
        assert main([*map(str, arguments), "-m", "chrf", "-f", "json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run_json


def test_an_unselected_system_costs_the_others_no_segment(tmp_path, run_json):
    (path := tmp_path / "table.csv").write_text(LONG_TABLE)
    systems = run_json("score", path, "--systems", "new,old")["systems"]
    assert [(system["lp"], system["name"]) for system in systems] == [
        ("de-en", "new"),
        ("de-en", "old"),
        ("fr-en", "old"),
    ]
    expected = sacrebleu.corpus_chrf(["a red car", "an old dog"], [["a red car", "the old dog"]]).score
    assert systems[0]["metrics"]["chrf"]["score"] == pytest.approx(expected)


def test_the_first_selected_column_is_the_baseline(tmp_path, run_json):
    (path := tmp_path / "table.csv").write_text("reference,alpha,beta,gamma\na b,a,b,a b\nc d,c,d,c d\n")
    (comparison,) = run_json("compare", path, "--systems", "GAMMA,a*")["comparisons"]
    assert (comparison["baseline"], comparison["system"]) == ("gamma", "alpha")


def test_files_are_selected_by_pattern_and_an_unknown_name_lists_the_systems(examples, run_json, capsys):
    arguments = ["score", *sorted(examples.glob("en-de/system-*")), "-r", examples / "en-de/reference.txt"]
    assert [system["name"] for system in run_json(*arguments, "--systems", "*-b*")["systems"]] == [
        "system-b.txt"
    ]
    assert main([*map(str, arguments), "-m", "chrf", "--systems", "c"]) == 2
    assert "no system is called 'c'. Choose from 'system-a.txt', 'system-b.txt'" in capsys.readouterr().err
