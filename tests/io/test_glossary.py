import pytest

from mtgauge.errors import InputError
from mtgauge.io.glossary import read_glossary

TBX_2 = """<martif type="TBX" xml:lang="en"><text><body><termEntry>
<langSet xml:lang="en-US"><tig><term>file</term></tig></langSet>
<langSet xml:lang="de-DE"><ntig><termGrp><term>Datei</term></termGrp></ntig>
<tig><term>Akte</term><termNote type="administrativeStatus">deprecatedTerm-admn-sts</termNote></tig></langSet>
<langSet xml:lang="fr"><tig><term>fichier</term></tig></langSet>
</termEntry></body></text></martif>"""
TBX_3 = """<tbx xmlns="urn:iso:std:iso:30042:ed-2" xml:lang="en"><text><body><conceptEntry>
<langSec xml:lang="de"><termSec><term>Datei</term></termSec></langSec>
<langSec xml:lang="en"><termSec><term>file</term></termSec></langSec>
</conceptEntry></body></text></tbx>"""


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("terms.csv", b"source,target\nfile,Datei\n"),
        (
            "terms.csv",
            b"Our terms\r\n\r\nTarget term;Note;Source term\r\nDatei;noun;file \r\n;;\r\n;;open\r\n",
        ),
        ("terms.txt", "source\ttarget\nfile\tDatei\n".encode("utf-16")),
        ("terms.tsv", b"fr\ten\tde-DE\nfichier\tfile\tDatei\n"),
        ("terms.csv", b"source,target,language\nfile,Datei,de\nfile,fichier,fr\n"),
        ("terms.tbx", TBX_2.encode()),
        ("TERMS.TBX", TBX_3.encode("utf-16")),
    ],
)
def test_each_form_gives_the_same_terms(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    assert read_glossary(str(tmp_path / name), None, "de") == [("file", "Datei")]


@pytest.mark.parametrize(
    ("name", "content", "target", "message"),
    [
        ("terms.csv", "file,Datei\n", "de", "no source and target columns"),
        ("terms.csv", "source,target\n", "de", "no term with a translation"),
        ("terms.csv", "source,target\nyes, please,ja\n", "de", "line 2: the row has more cells"),
        ("terms.csv", f"source,target\n{'a' * 1001},b\n", "de", "line 2: a term is longer"),
        ("terms.tbx", TBX_2, "es", "terms in de, en, fr, but .* is en-es"),
        ("terms.tbx", TBX_2, None, "Name the pair with -l"),
        ("terms.tbx", TBX_2[:-5], "de", "not well-formed"),
    ],
)
def test_a_bad_glossary_is_refused(tmp_path, name, content, target, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        read_glossary(str(tmp_path / name), None, target)
