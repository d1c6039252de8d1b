"""Named test sets, on a sacreBLEU cache that each test fills. No test can reach the network."""

import json
import socket
from pathlib import Path
from urllib.error import URLError

import pytest
import sacrebleu
from sacrebleu.dataset import DATASETS

import mtgauge
from mtgauge.cli import main

DOCUMENT = """<doc id="{0}" origlang="en" domain="{1}"><src lang="en"><seg id="1">source {0}</seg></src>
<ref lang="de" translator="A"><seg id="1">Das ist der Text {0} .</seg></ref>
<ref lang="de" translator="B"><seg id="1">Das ist der Satz {0} .</seg></ref></doc>"""
XML = f"<dataset>{DOCUMENT.format('d1', 'news')}{DOCUMENT.format('d2', 'social')}</dataset>"


@pytest.fixture(autouse=True)
def fill_cache(tmp_path, monkeypatch):
    """Return a function that stores a pair's raw file where sacreBLEU would have extracted it."""

    def refuse_download(url):
        raise URLError(socket.gaierror(-3, "Temporary failure in name resolution"))

    def fill_cache(name, lp, content):
        dataset = DATASETS[name]
        path = Path(dataset._get_langpair_path(lp))
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content, encoding="utf-8")
        Path(dataset._rawdir, dataset._get_tarball_filename(dataset.data[0])).write_text("extracted")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("urllib.request.urlopen", refuse_download)
    monkeypatch.setattr("sacrebleu.utils.SACREBLEU_DIR", str(tmp_path / "cache"))
    for name, dataset in DATASETS.items():
        monkeypatch.setattr(dataset, "_outdir", str(tmp_path / "cache" / name))
        monkeypatch.setattr(dataset, "_rawdir", str(tmp_path / "cache" / name / "raw"))
    Path("mine.txt").write_text("Das ist der Satz d1 .\nDas ist der Text d2 .\n")
    return fill_cache


def test_sources_documents_and_the_default_reference(fill_cache):
    fill_cache("wmt22", "en-de", XML)
    test_set = mtgauge.read_sets("mine.txt", test_set="WMT22", lang="eng_Latn-deu_Latn")["en-de"]
    assert test_set.sources == ["source d1", "source d2"]
    assert test_set.references == [("Das ist der Text d1 .",), ("Das ist der Text d2 .",)]
    assert test_set.labels == {"doc": ["d1", "d2"], "domain": ["news", "social"], "origlang": ["en", "en"]}


def test_each_pair_of_a_directory_or_table_has_its_own_default_reference(fill_cache):
    Path("mine").mkdir()
    for lp in ("en-de", "en-cs"):
        fill_cache("wmt22", lp, XML)
        Path("mine", f"{lp}.txt").write_text("a\nb\n")
    Path("mine.csv").write_text("lp,mt\nen-cs,a\nen-de,\nen-cs,b\nen-de,b\n")
    for path in ("mine", "mine.csv"):
        references = {
            lp: texts.references[0] for lp, texts in mtgauge.read_sets(path, test_set="wmt22").items()
        }
        assert references == {"en-cs": ("Das ist der Satz d1 .",), "en-de": ("Das ist der Text d1 .",)}


@pytest.mark.parametrize(
    ("name", "lp", "file_name"),
    [
        ("wmt22", "liv-en", "wmttest2022.liv-en.all.xml"),
        ("wmt21/systems", "bn-hi", "florestest2021.bn-hi.all.xml"),
    ],
)
def test_real_test_sets_score_as_in_sacrebleu(fill_cache, data, capsys, name, lp, file_name):
    fill_cache(name, lp, (data / "formats" / file_name).read_text("utf-8"))
    system = next(path for path in DATASETS[name].get_files(lp) if path.endswith("HuaweiTSC"))
    assert (
        main(["score", system, "--test-set", name, "-l", lp, "-m", "bleu", "--by", "document", "-f", "json"])
        == 0
    )
    document = json.loads(capsys.readouterr().out)
    hypotheses, reference = (
        Path(path).read_text("utf-8").splitlines()
        for path in (system, *sacrebleu.get_reference_files(name, lp))
    )
    expected = sacrebleu.corpus_bleu(hypotheses, [reference]).score
    assert document["systems"][0]["metrics"]["bleu"]["score"] == pytest.approx(expected)
    assert len(document["groups"]) == {"liv-en": 420, "bn-hi": 145}[lp]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("wmt23 -l en-de", "wmt23 is not in sacreBLEU's cache, {cache}/wmt23, and cannot be downloaded"),
        ("wmt23 -l en-de", "Temporary failure in name resolution"),
        ("wmt22 -l en-cs", "If its cache is incomplete, delete {cache}/wmt22"),
        ("wmt22 -l en-hi", "wmt22 has no en-hi, only 'cs-en'"),
        ("wmt22 -l de", "de could be en-de or fr-de"),
        ("wmt22", "mine.txt does not name a language pair. Give its pair with -l"),
        ("wmt99 -l en-de", "no such test set. Choose from wmt"),
        ("wmt22 -l en-de -r mine.txt", "Omit -r"),
    ],
)
def test_errors_name_the_cause(fill_cache, tmp_path, capsys, options, message):
    fill_cache("wmt22", "en-de", XML)
    assert main(["score", "mine.txt", "-m", "bleu", "--test-set", *options.split()]) == 2
    assert message.format(cache=tmp_path / "cache") in capsys.readouterr().err
