"""Tables and directories with several language pairs give each pair the texts of its own run."""

from pathlib import Path

import pytest

from mtgauge import InputError, OptionError
from mtgauge.scoring.api import read_sets

TABLE = "lp,src,ref,mt\nen-de,s1,rd1,hd1\nen-hi,s1,rh1,hh1\nen-de,s2,rd2,hd2\n"
METADATA = "URL\tdomain\ttopic\thas_image\nhttp://a\twikinews\tsport\tno\n"


@pytest.fixture(autouse=True)
def change_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_files(*paths, **contents):
    """Each of `paths` holds its own path, so that a test set shows which file had which role."""
    for path, content in ({path: f"{path}\n" for path in paths} | contents).items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(content, encoding="utf-8")


def describe_files(*arguments, **options):
    """Return, by pair, the first line's source, references and hypotheses."""
    return {
        lp: (
            test_set.sources and test_set.sources[0],
            test_set.references and list(test_set.references[0]),
            {name: texts[0] for name, texts in test_set.systems.items()},
        )
        for lp, test_set in read_sets(*arguments, **options).items()
    }


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        TABLE.replace("en-de,s2", "EN_DE,s2"),
        TABLE.replace("en-de,s2", "eng_Latn-deu_Latn,s2"),
        TABLE.replace("lp,", "src_lang,tgt_lang,").replace("en-", "en,"),
        "Results\n\n" + TABLE.replace(",", ";"),
    ],
)
def test_a_table_is_split_by_pair(content):
    write_files(**{"a.csv": content})
    german, hindi = (test_sets := read_sets("a.csv")).values()
    assert list(test_sets) == [german.lang, hindi.lang] == ["en-de", "en-hi"]
    assert (german.systems, german.references) == ({"a.csv": ["hd1", "hd2"]}, [("rd1",), ("rd2",)])
    assert (hindi.systems, hindi.sources) == ({"a.csv": ["hh1"]}, ["s1"])
    assert read_sets("a.csv", lang="en-de")["en-de"].systems == german.systems


def test_a_large_table_is_split_in_batches(monkeypatch):
    monkeypatch.setattr("mtgauge.io.layout.rows.BATCH_BYTES", 100)
    monkeypatch.setattr("mtgauge.io.table_pairs._MAX_MEMORY_BYTES", 200)
    rows = [(lp, name, line) for name in "AB" for line in range(20) for lp in ("de", "fr")[: 1 + line % 2]]
    write_files(**{"a.csv": "lp,system,src,mt\n" + "".join(f"{a},{b},s{c},{a}{b}{c}\n" for a, b, c in rows)})
    assert read_sets("a.csv")["fr"].systems == {
        name: [f"fr{name}{line}" for line in range(1, 20, 2)] for name in "AB"
    }


def test_regional_varieties_are_separate_pairs():
    write_files(**{"a.csv": "lang,ref,mt\npt-BR,r,h\npt-PT,q,g\nzh-Hans,p,f\nzh-Hant,o,e\n"})
    assert list(read_sets("a.csv")) == ["pt-BR", "pt-PT", "zh-Hans", "zh-Hant"]
    assert list(read_sets("a.csv", lang="pt, zh-Hant")) == ["pt-BR", "pt-PT", "zh-Hant"]


def test_each_pair_has_its_own_systems():
    write_files(**{"a.csv": "lp,system,src,mt\nen-de,A,s,a\nen-fr,A,s,c\nen-de,B,s,b\n"})
    assert describe_files("a.csv") == {
        "en-de": ("s", None, {"A": "a", "B": "b"}),
        "en-fr": ("s", None, {"A": "c"}),
    }


def test_tables_are_matched_by_pair_and_text_by_position():
    references = "lp,ref\nen-de,rd1\nen-hi,rh1\nen-de,rd2\n"
    write_files(**{"ref.csv": references, "a.csv": "lp,mt\nen-hi,h\n", "b.txt": "1\n2\n3\n\n"})
    write_files(**{"c.csv": "lp,mt\nen-hi,x\nen-de,y\nen-de,z\n"})
    hindi, german = read_sets(["a.csv", "c.csv"], "ref.csv").values()
    assert (german.systems, german.references) == ({"c.csv": ["y", "z"]}, [("rd1",), ("rd2",)])
    assert hindi.systems == {"a.csv": ["h"], "c.csv": ["x"]}
    systems = [test_set.systems for test_set in read_sets("b.txt", "ref.csv").values()]
    assert systems == [{"b.txt": ["1", "3"]}, {"b.txt": ["2"]}]
    with pytest.raises(InputError, match="differ in the order of their language pairs"):
        read_sets(["b.txt", "c.csv"], "ref.csv")


def test_a_named_label_is_not_a_system():
    write_files(**{"a.csv": "src,ref,A,B,Register\ns,r,a,b,formal\n"})
    [test_set] = read_sets("a.csv", labels=["register"]).values()
    assert (list(test_set.systems), test_set.labels) == (["A", "B"], {"Register": ["formal"]})


def test_a_directory_of_keyed_files():
    write_files(**{f"locale/{code}.json": f'{{"save": "{code} text"}}' for code in ("en", "de", "fr")})
    assert describe_files("locale", source="locale/en.json") == {
        f"en-{code}": ("en text", None, {"locale": f"{code} text"}) for code in ("de", "fr")
    }


def test_a_table_per_pair_is_one_system():
    write_files(**{"a.csv": "lp,ref,mt\nen-de,r,h\n", "b.csv": "lp,ref,mt\nen-fr,q,g\n"})
    write_files(**{"mine.en-de.csv": "ref,mt\nr,h\n", "mine.en-fr.csv": "ref,mt\nq,g\n"})
    for paths, name in [(["a.csv", "b.csv"], "hypotheses"), (["mine.en-de.csv", "mine.en-fr.csv"], "mine")]:
        assert describe_files(paths) == {
            "en-de": (None, ["r"], {name: "h"}),
            "en-fr": (None, ["q"], {name: "g"}),
        }


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (["blank.csv"], {}, "line 5: the language pair is blank"),
        (["name.csv"], {}, "line 5: 'German' is not a language code"),
        (["a.csv"], {"lang": "en-de,en-fr"}, "has no en-fr, only 'en-de', 'en-hi'"),
        (["a.csv", "one.txt"], {}, "one.txt cannot be the reference of 'en-de', 'en-hi'"),
        (["one.txt", "a.csv"], {}, "one.txt states no language pair"),
        (["a.csv", "german.csv"], {}, "german.csv has no rows for en-hi"),
    ],
)
def test_errors_in_tables(arguments, options, message):
    tables = {"a.csv": TABLE, "blank.csv": TABLE + ",s,r,h\n", "name.csv": TABLE + "German,s,r,h\n"}
    write_files("one.txt", **tables, **{"german.csv": "lp,ref\nen-de,r\nen-de,q\n"})
    with pytest.raises(InputError, match=message):
        read_sets(*arguments, **options)


def test_in22_as_indictrans2_evaluates_it():
    english, hindi = (f"gen/eng_Latn-hin_Deva/test.{language}" for language in ("eng_Latn", "hin_Deva"))
    ignored = [
        f"{hindi}.tok",
        f"{hindi}.pred.itv2.tok",
        "gen/eng_Latn-hin_Deva/comet/eng_Latn_hin_Deva_itv2_comet.txt",
    ]
    write_files(
        english, hindi, f"{hindi}.pred.itv2", f"{hindi}.pred.m2m-1.2B", f"{english}.pred.itv2", *ignored
    )
    assert describe_files("gen") == {
        "hin_Deva-eng_Latn": (hindi, [english], {"itv2": f"{english}.pred.itv2"}),
        "eng_Latn-hin_Deva": (
            english,
            [hindi],
            {"itv2": f"{hindi}.pred.itv2", "m2m-1.2B": f"{hindi}.pred.m2m-1.2B"},
        ),
    }
    assert list(read_sets("gen", lang="hi-en")) == ["hin_Deva-eng_Latn"]
    assert describe_files("gen/eng_Latn-hin_Deva") == describe_files("gen")
    assert sorted(read_sets("gen")["eng_Latn-hin_Deva"].notices[0].details["ignored_files"]) == sorted(
        ignored
    )


@pytest.mark.parametrize("reference", ["{}.devtest", "devtest.{}", "test.{}", "newstest2019-ref.{}.txt"])
@pytest.mark.parametrize(
    "output",
    ["{0}-{1}.txt", "flores200-{0}-{1}-devtest.hyp", "{0}-{1}/output.txt", "{2}-{3}.txt", "{2}_{3}.{3}"],
)
def test_outputs_against_a_multilingual_directory(reference, output):
    codes = {"eng_Latn": "en", "hin_Deva": "hi", "tam_Taml": "ta"}
    texts = {language: f"flores/{reference.format(language)}" for language in codes}
    write_files("flores/README", *texts.values())
    expected = []
    for source, target in [("eng_Latn", "hin_Deva"), ("tam_Taml", "eng_Latn")]:
        paths = {
            name: f"{name}/{output.format(source, target, codes[source], codes[target])}" for name in "AB"
        }
        write_files(*paths.values())
        expected.append((texts[source], [texts[target]], paths))
    assert list(describe_files(["A", "B"], "flores").values()) == expected


def test_flores_with_outputs_named_by_target_and_its_metadata():
    texts = [f"flores/devtest/{language}.devtest" for language in ("eng_Latn", "kas_Arab", "kas_Deva")]
    write_files(
        *texts,
        "flores/dev/kas_Deva.dev",
        "mine/kas_Deva.devtest",
        **{"flores/metadata_devtest.tsv": METADATA},
    )
    systems = {"mine": "mine/kas_Deva.devtest"}
    assert describe_files("mine", "flores") == {"kas_Deva": (None, [texts[2]], systems)}
    assert describe_files("mine", "flores", texts[0]) == {
        "eng_Latn-kas_Deva": (texts[0], [texts[2]], systems)
    }
    [test_set] = read_sets("mine", "flores/devtest", lang="en-ks", labels=["Topic"]).values()
    assert (test_set.sources, test_set.labels) == (
        [texts[0]],
        {"doc": ["http://a"], "domain": ["wikinews"], "topic": ["sport"]},
    )


def test_flores_plus():
    record = '{{"id": 0, "iso_639_3": "{0}", "text": "{0} text", "domain": "wikinews"}}\n'
    texts = {f"devtest/{tag}.jsonl": record.format(tag[:3]) * 2 for tag in ("eng_Latn", "cmn_Hans")}
    write_files(**texts, **{"mine/en-zh.txt": "a\nb\n"})
    assert describe_files("mine", "devtest") == {"en-zh": ("eng text", ["cmn text"], {"mine": "a"})}


@pytest.mark.parametrize("name", ["mine.txt", "it.txt", "my-mt.txt"])
def test_a_file_takes_its_pair_from_lang(name):
    write_files("flores/eng.devtest", "flores/hin.devtest", name)
    expected = {"en-hi": ("flores/eng.devtest", ["flores/hin.devtest"], {name: name})}
    assert describe_files(name, "flores", lang="en-hi") == expected


def test_wmt_text_files():
    source, output = (
        "txt/sources/generaltest2022.cs-en.src.cs",
        "txt/system-outputs/generaltest2022.cs-en.hyp.{}.en",
    )
    references = [f"txt/references/generaltest2022.cs-en.ref.{name}.en" for name in "AB"]
    systems = {name: output.format(name) for name in ("Online-A", "ref-C")}
    write_files(source, source.replace("general", "biomedical"), *references, *systems.values())
    assert describe_files("txt") == {"cs-en": (source, references, systems)}
    assert describe_files("txt", columns=["reference=B"])["cs-en"][1] == references[1:]


def test_mt_metrics_eval_directories():
    expected = {}
    for lp in ("en-de", "en-zh_CN"):
        paths = [f"wmt/sources/{lp}.txt", f"wmt/references/{lp}.refA.txt", f"wmt/system-outputs/{lp}/A.txt"]
        write_files(*paths, f"wmt/system-outputs/{lp}/refA.txt", f"mine/{lp}.txt")
        write_files(**{f"wmt/documents/{lp}.docs": "news\td1\n"})
        expected[lp] = (paths[0], [paths[1]], {"A": paths[2]})
    assert describe_files("wmt") == expected
    assert read_sets("wmt", lang="en-zh-Hans").popitem()[1].lang == "en-zh-Hans"
    assert describe_files("mine", "wmt")["en-de"] == (*expected["en-de"][:2], {"mine": "mine/en-de.txt"})
    assert read_sets(["wmt", "mine"])["en-de"].labels == {"doc": ["d1"], "domain": ["news"]}


def test_a_directory_per_pair(examples):
    test_sets = read_sets(examples)
    assert list(test_sets) == ["en-de", "en-hi"]
    for lp, test_set in test_sets.items():
        lines = {path.stem: path.read_text("utf-8").splitlines() for path in (examples / lp).glob("*.txt")}
        assert test_set.systems == {name: lines[name] for name in ("system-a", "system-b")}
        assert (test_set.sources, test_set.references) == (lines["source"], list(zip(lines["reference"])))


def test_wmt_xml_files_in_a_directory(data):
    paths = sorted((data / "formats").glob("*.xml"))
    Path("xml").mkdir()
    for path in paths:
        Path("xml", path.name).symlink_to(path)
        Path("xml", path.name.replace(".all.", ".src.")).touch()
    test_sets = read_sets("xml")
    assert [test_set.systems for test_set in test_sets.values()] == [
        read_sets(path).popitem()[1].systems for path in paths
    ]


def test_an_encoding_for_one_pair_s_file():
    write_files("set/en-de/ref.txt", "set/en-fr/ref.txt", "set/en-fr/A.txt")
    Path("set/en-de/A.txt").write_text("Grüße\n", encoding="cp1252")
    assert describe_files("set", encoding="set/en-de/A.txt=cp1252")["en-de"][2] == {"A": "Grüße"}
    with pytest.raises(OptionError, match="not an input"):
        read_sets("set", encoding="other.txt=cp1252")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["flores/dev"], "no system's translations were found"),
        (["mine"], "no reference or source was found for en-hi"),
        (["mine", "flores"], "reference of en-hi could be flores/dev/hin_Deva.dev or flores/devtest"),
        (["mine", "flores/dev"], "flores/dev has no reference for en-ta"),
        (["mine", "flores/dev/hin_Deva.dev"], "cannot be the reference of 'en-hi', 'en-ta'"),
        (["a.txt", "flores/dev"], "a.txt does not name a language pair"),
    ],
)
def test_errors_in_directories(arguments, message):
    write_files(
        "flores/dev/hin_Deva.dev",
        "flores/devtest/hin_Deva.devtest",
        "mine/en-hi.txt",
        "mine/en-ta.txt",
        "a.txt",
    )
    with pytest.raises(InputError, match=message):
        read_sets(*arguments)
