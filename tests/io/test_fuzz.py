"""Reading a randomly mutated file gives a consistent result or raises MtgaugeError."""

import random
import re
from contextlib import suppress

import pytest

from mtgauge import MtgaugeError
from mtgauge.io.inputs import open_inputs
from mtgauge.io.judgements import read_judgements

MUTATION_COUNT = 40
SEED_FILES = {
    "long.csv": "lp,doc,segment,system,rater,src,ref,mt,score\n"
    'en-de,d,1,A,x,s,r,"a, b",1\nen-de,d,1,B,x,s,r,c,2',
    "wide.tsv": "source\tref1\tref2\tA\tA score\tB\tB score\tyear\n"
    "s\tr\tq\ta\t1\tb\t2,5\t3\nt\tu\t\tc\t3\td\t\t4\n",
    "mqm.tsv": "system\tdoc\tseg_id\trater\tsource\ttarget\tcategory\tseverity\n"
    "A\td\t1\tx\ts\t<v>a</v>\tOther\tMajor\nref\td\t1\tx\ts\tr\tOther\tMinor\n",
    "a.jsonl": '{"src": "s", "mt": "a", "ref": ["r", "q"], "system": "A", "tense": 1, "lang": "de"}\n'
    '{"src": "s", "mt": "b", "ref": "r", "system": "B", "tense": 2.5, "more": {"k": null}}',
    "a.xml": '<dataset><doc id="d"><src lang="en"><seg id="1">s</seg></src><ref lang="de" translator="A">'
    '<seg id="1">r</seg></ref><hyp lang="de" system="A"><seg id="1">a</seg></hyp></doc></dataset>',
    "a.xlf": '<xliff><file source-language="en" target-language="de"><trans-unit><source>s<ph>x</ph></source>'
    "<target>t</target></trans-unit></file></xliff>",
    "a.tmx": '<tmx><header srclang="en"/><tu><tuv xml:lang="en"><seg>s</seg></tuv><tuv xml:lang="de">'
    "<seg>t</seg></tuv></tu></tmx>",
}
KEYED_FILES = {
    "ru.po": 'msgid ""\nmsgstr "Plural-Forms: nplurals=3; plural=n%3;\\n"\n#, fuzzy\nmsgctxt "c"\nmsgid "a"\n'
    'msgstr "b\\n"\nmsgid "d"\nmsgid_plural "e"\nmsgstr[0] "f"\nmsgstr[1] "g"\n',
    "a.xml": '<resources><string name="a">b<b>c</b></string><plurals name="d"><item quantity="one">e</item>'
    '<item quantity="other">f</item></plurals>'
    '<string-array name="g"><item>h</item></string-array></resources>',
    "ru.json": '{"a": {"message": "b"}, "c_one": "d", "c_other": "e", "f": ["g", 1]}',
    "a.properties": "a=b\\\n c\n# d\ne:\\u00e9",
    "a.strings": '/* a */\n"b" = "c\\n";\nd = "e";',
    "a.vtt": "WEBVTT\n\na\n00:01.000 --> 00:02.000\n<i>b</i>\n\n00:03.000 --> 00:04.000\nc",
}
MTME_FILES = {
    "sources/en-de.txt": "s\nt\n",
    "references/en-de.refA.txt": "r\nu\n",
    "documents/en-de.docs": "news\td\nnews\te\n",
    "system-outputs/en-de/A.txt": "a\nb\n",
    "human-scores/en-de.mqm.seg.score": "A\t-1\nA\tNone\n",
    "metric-scores/en-de/M-refA.seg.score": "A 1\nA 2\n",
}
TOKENS = [
    *['"', ",", "\t", "\n", "\r", " ", "", "\0", "é", "*", "^a$", "1e999", "9" * 30, "null", "[]", "{}"],
    *["score", "system", "segment", "reference2", "hypothesis", "target", "dataset", "lp", "kind", "__line"],
]


def mutate_text(text, generator):
    """Whole elements and attributes are tokens too, so that much of the XML stays well-formed."""
    pattern = generator.choice([r"\w+|\W", r'<(\w+)[^<>]*>[^<>]*</\1>| [\w:-]+="[^"]*"|\w+|\W'])
    tokens = [match[0] for match in re.finditer(pattern, text)]
    for _ in range(generator.randint(1, 3)):
        weights = [len(token) for token in tokens]
        (index,) = generator.choices(range(len(tokens)), [weight + 0.1 for weight in weights])
        tokens[index] = generator.choice(
            ["", tokens[index] * 2, generator.choice(tokens), generator.choice(TOKENS)]
        )
    return "".join(tokens)


def count_accepting_readers(path):
    """Return how many of `open_inputs` and `read_judgements` accept `path`."""
    count = 0
    with suppress(MtgaugeError):
        test_set = open_inputs([path]).read_all()
        columns = [*test_set.systems.values(), *filter(None, [test_set.references, test_set.sources])]
        assert {len(column) for column in [*columns, *test_set.labels.values()]} == {test_set.size} != {0}
        assert all(isinstance(text, str) for texts in test_set.systems.values() for text in texts)
        count += 1
    with suppress(MtgaugeError):
        assert not read_judgements([path])["segment"].has_nulls()
        count += 1
    return count


@pytest.mark.parametrize("name", SEED_FILES)
def test_damaged_files(write_file, name):
    generator = random.Random(name)
    assert count_accepting_readers(write_file(name, SEED_FILES[name]))
    assert sum(
        count_accepting_readers(write_file(name, mutate_text(SEED_FILES[name], generator)))
        for _ in range(MUTATION_COUNT)
    )


@pytest.mark.parametrize("name", KEYED_FILES)
def test_damaged_keyed_files(write_file, name):
    generator, intact = random.Random(name), write_file(f"intact/{name}", KEYED_FILES[name])
    accepted_count = 0
    for _ in range(MUTATION_COUNT):
        paths = [intact, intact, write_file(name, mutate_text(KEYED_FILES[name], generator))]
        hypothesis, reference, source = generator.sample(paths, 3)
        with suppress(MtgaugeError):
            test_set = open_inputs([hypothesis], [reference], generator.choice([source, None])).read_all()
            columns = [*test_set.systems.values(), *test_set.units.values(), test_set.references]
            assert set(map(len, columns)) == {test_set.size} != {0}
            accepted_count += 1
    assert accepted_count


def test_damaged_directories(tmp_path):
    generator = random.Random(0)
    accepted_count = 0
    for _ in range(MUTATION_COUNT):
        mutated_name = generator.choice(list(MTME_FILES))
        for name, content in MTME_FILES.items():
            (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes((mutate_text(content, generator) if name == mutated_name else content).encode())
            if name == mutated_name and generator.random() < 0.2:
                path.unlink()
        accepted_count += count_accepting_readers(str(tmp_path))
    assert accepted_count
