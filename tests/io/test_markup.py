from xml.sax.saxutils import escape

import pytest

from mtgauge import InputError
from mtgauge.io.inputs import open_inputs
from mtgauge.io.options import ReadOptions

XLIFF_1 = """<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file original="menu" source-language="en-US" target-language="de-DE"><body>
<trans-unit id="1"><source>Click <bpt id="1">&lt;b></bpt>Save<ept id="1">&lt;/b></ept></source>
  <target>Klicke <g id="1">Speichern</g></target><alt-trans><target>Nein</target></alt-trans></trans-unit>
<group translate="no"><trans-unit id="2"><source>ID_42</source></trans-unit></group>
<trans-unit id="3"><source>Go. Stop.</source>
  <seg-source><mrk mtype="seg" mid="1">Go.</mrk> <mrk mtype="seg" mid="2">Stop.</mrk></seg-source>
  <target><mrk mtype="seg" mid="1">Los.</mrk></target></trans-unit>
</body></file></xliff>"""
XLIFF_2 = """<xliff version="2.0" xmlns="urn:oasis:names:tc:xliff:document:2.0"
srcLang="en-US" trgLang="de-DE">
<file id="f" original="menu"><unit id="1"><segment><source>Click <pc id="1">Save</pc></source>
  <target>Klicke <ph id="2"/>Speichern</target></segment></unit>
<unit id="2"><segment><source>Go.</source><target>Los.</target></segment>
  <ignorable><source> </source></ignorable>
  <segment><source>Stop.</source></segment></unit></file></xliff>"""
TMX = """<tmx version="1.4"><header srclang="EN"/><body>
<tu><tuv xml:lang="de"><seg>Ja<ph>&lt;br/></ph></seg></tuv><tuv xml:lang="en"><seg>Yes</seg></tuv>
  <tuv xml:lang="hi"><seg>हाँ</seg></tuv></tu></body></tmx>"""
WMT = """<dataset><doc id="a" domain="news">
<src lang="en"><p><seg id="1">s1</seg><seg id="2">s2</seg></p></src>
<ref lang="de" translator="A"><p><seg id="1">a1</seg><seg id="2">a2</seg></p></ref>
<ref lang="de" translator="B"><p><seg id="2">b2</seg><seg id="1">b1</seg></p></ref>
<hyp lang="de" system="X"><p><seg id="1">x1</seg><seg id="2"/></p></hyp></doc>
<doc id="suite" testsuite="t"><src lang="en"><p><seg id="1">s3</seg></p></src></doc></dataset>"""


@pytest.mark.parametrize(
    "content", [XLIFF_1, XLIFF_2, XLIFF_1.encode("utf-16")], ids=["1.2", "2.0", "utf-16"]
)
def test_xliff(write_file, content):
    test_set = open_inputs([write_file("a.xlf", content)]).read_all()
    assert test_set.sources == ["Click Save", "Go.", "Stop."]
    assert test_set.systems == {"a.xlf": ["Klicke Speichern", "Los.", ""]}
    assert (test_set.lang, test_set.labels["doc"][0]) == ("en-US-de-DE", "menu")


def test_a_translation_memory_as_reference(write_file):
    paths = [write_file("h.txt", "जी")], [write_file("a.tmx", TMX)]
    test_set = open_inputs(*paths, options=ReadOptions(lang="hi")).read_all()
    assert (test_set.sources, test_set.references) == (["Yes"], [("हाँ",)])
    assert open_inputs(*paths, options=ReadOptions(lang="de-en")).read_all().sources == ["Ja"]
    with pytest.raises(InputError, match="Choose one of them with -l"):
        open_inputs(*paths)


def test_a_wmt_test_set(write_file):
    test_set = open_inputs([path := write_file("a.xml", WMT)]).read_all()
    assert (test_set.systems, test_set.references) == ({"X": ["x1", ""]}, [("a1", "b1"), ("a2", "b2")])
    assert (test_set.lang, test_set.labels) == ("en-de", {"doc": ["a", "a"], "domain": ["news", "news"]})
    only_b = open_inputs([path], options=ReadOptions(columns=["reference=B"])).read_all()
    assert only_b.references == [("b1",), ("b2",)]


def test_an_external_entity_is_not_read(write_file):
    doctype = f'<!DOCTYPE tmx [<!ENTITY other SYSTEM "{write_file("other.txt", "private")}">]>'
    with pytest.raises(InputError, match="not well-formed"):
        open_inputs(
            [write_file("a.tmx", doctype + TMX.replace("Yes", "&other;"))], options=ReadOptions(lang="hi")
        )


def test_an_external_dtd_is_not_needed(write_file):
    path = write_file("a.tmx", '<!DOCTYPE tmx SYSTEM "tmx14.dtd">' + TMX)
    assert open_inputs([path], options=ReadOptions(lang="de")).read_all().systems == {"a.tmx": ["Ja"]}


@pytest.mark.parametrize(
    ("name", "lang", "segment_count", "system_count"),
    [("wmttest2022.liv-en.all.xml", "liv-en", 420, 5), ("florestest2021.bn-hi.all.xml", "bn-hi", 503, 9)],
)
def test_published_test_sets(data, name, lang, segment_count, system_count):
    test_set = open_inputs([str(data / "formats" / name)]).read_all()
    assert (test_set.lang, test_set.size, len(test_set.systems)) == (lang, segment_count, system_count)


@pytest.mark.parametrize("kind", ["po-header-in-xliff", "line-break-code", "memoq-deletion"])
def test_headers_codes_and_deletions_are_not_text(faults, kind):
    [path] = (faults / kind).glob("mt.*xl*f")
    plain = faults / kind / ("mt.txt" if kind == "po-header-in-xliff" else "reference.txt")
    [hypotheses] = open_inputs([str(path)]).read_all().systems.values()
    assert hypotheses == plain.read_text(encoding="utf-8").splitlines()


def format_wmt(**documents):
    """Return a test set. Each document has the source `name`, and those named suite* are test suites."""
    elements = (
        f"""<doc id="{name}"{' testsuite="t"' * name.startswith("suite")}>
        <src lang="en"><p><seg id="1">{name}</seg></p></src>{content}</doc>"""
        for name, content in documents.items()
    )
    return f"<dataset>{''.join(elements)}</dataset>"


HYPOTHESIS = '<hyp lang="de" system="X"><p><seg id="1">x</seg></p></hyp>'
REFERENCE = '<ref lang="de" translator="A"><p><seg id="1">r</seg></p></ref>'


@pytest.mark.parametrize(
    ("name", "content", "line_count"),
    [
        ("r.xml", format_wmt(a=REFERENCE, suite="", b=REFERENCE), 2),
        ("r.xml", format_wmt(a=REFERENCE, b=REFERENCE), 2),
        ("r.xml", format_wmt(a=REFERENCE, suite=REFERENCE, b=REFERENCE), 3),
        ("r.txt", "r\nr\n", 2),
        ("r.txt", "r\nr\nr\n", 3),
    ],
    ids=["suite-without-reference", "no-suite", "suite-with-reference", "text", "text-with-suite"],
)
def test_a_submission_with_test_suites(write_file, read_test_set, name, content, line_count):
    submission = write_file("h.xml", format_wmt(a=HYPOTHESIS, suite=HYPOTHESIS, b=HYPOTHESIS))
    test_set = read_test_set(submission, write_file(name, content))
    assert (test_set.sources[-1], test_set.systems) == ("b", {"X": ["x"] * line_count})
    counts = [(notice.details["rows_read"], notice.details["rows_used"]) for notice in test_set.notices[:1]]
    assert counts == ([(3, 2)] if line_count == 2 else [])


@pytest.mark.parametrize(
    ("name", "content", "row_count", "reasons"),
    [
        ("a.xlf", XLIFF_1, 4, ['translate="no"']),
        (
            "a.tmx",
            TMX.replace("</body>", '<tu><tuv xml:lang="en"><seg>No</seg></tuv></tu></body>'),
            3,
            ["no translation", "another language pair"],
        ),
        ("a.xml", WMT, 3, ["in a document with no reference"]),
        ("a.xml", format_wmt(a=REFERENCE + HYPOTHESIS, b=REFERENCE), 2, ["no translation"]),
    ],
    ids=["xliff", "tmx", "wmt-no-reference", "wmt-no-hypothesis"],
)
def test_units_read_are_scored_or_reported(write_file, read_test_set, name, content, row_count, reasons):
    test_set = read_test_set(write_file(name, content), lang="de")
    [details] = (notice.details for notice in test_set.notices)
    assert [entry["reason"] for entry in details["skipped_rows"]] == reasons
    assert (
        details["rows_read"]
        == row_count
        == test_set.size + sum(entry["count"] for entry in details["skipped_rows"])
    )


def test_a_source_language_with_a_private_use_tag(write_file, read_test_set):
    assert read_test_set(write_file("a.xlf", XLIFF_1.replace("en-US", "en-US-x-shop"))).lang == "en-US-de-DE"


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        *(
            (markup, "a b")
            for markup in (r"\r\n", "<br/><br/>", "&lt;br/&gt;", "<text:line-break/>", r"{\line }")
        ),
        ('<mq:rxt displaytext="&lt;br&gt;" val="&lt;br&gt;" />', "a b"),
        *((markup, "ab") for markup in ("<b>", "<table>", "<br-x>", r"\textbf", '<img alt="a b"/>')),
    ],
)
def test_the_markup_of_a_code_decides_whether_it_is_a_break(write_file, read_test_set, markup, expected):
    content = XLIFF_1.replace("Los.", f'a<ph id="7">{escape(markup)}</ph>b')
    assert read_test_set(write_file("a.xlf", content)).systems["a.xlf"][1] == expected


@pytest.mark.parametrize(
    "content",
    [
        XLIFF_2.replace("Los.", 'a<ph id="7" dataRef="d"/>b').replace(
            '<unit id="2">', '<unit id="2"><originalData><data id="d">&lt;br/></data></originalData>'
        ),
        XLIFF_1.replace("Los.", 'a<x id="7"/>b').replace(
            "<body>", '<header><tag-defs><tag id="7"><ph>&lt;br/></ph></tag></tag-defs></header><body>'
        ),
    ],
    ids=["2.0", "sdlxliff"],
)
def test_a_break_whose_markup_is_stored_elsewhere(write_file, read_test_set, content):
    assert read_test_set(write_file("a.xlf", content)).systems["a.xlf"][1] == "a b"
