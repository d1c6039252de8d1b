import gzip
from importlib import import_module

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtgauge import InputError, OptionError
from mtgauge.data.test_set import MAX_SEGMENT_CHARACTERS
from mtgauge.io import aligned, text
from mtgauge.io.inputs import open_inputs
from mtgauge.io.names import COMPRESSIONS
from mtgauge.io.text import read_lines

LINES = ["Grüße", "", "NA", '"a', "किताब"]
TEXT = "\n".join(LINES) + "\n"


@pytest.mark.parametrize(
    "content",
    [
        TEXT.encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        b"\xfe\xff" + TEXT.encode("utf-16-be"),
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.replace("\n", "\r").encode(),
        TEXT[:-1].encode(),
        gzip.compress(TEXT.encode("utf-16"), mtime=0),
    ],
    ids=["plain", "mark", "utf-16", "utf-16-be", "crlf", "cr", "no-final-newline", "gzip"],
)
def test_encoding_marks_line_ends_and_gzip_give_the_same_lines(write_file, content):
    assert list(read_lines(write_file("a.txt", content))) == LINES


@given(
    st.lists(st.text("aक \t\x0b\x85\u2028"), min_size=1), st.integers(1, 7), st.sampled_from(["\n", "\r\n"])
)
def test_lines_do_not_depend_on_where_chunks_end(tmp_path_factory, lines, chunk, end):
    path = tmp_path_factory.getbasetemp() / "chunks.txt"
    path.write_bytes("".join(line + end for line in lines).encode("utf-8-sig"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(text, "_CHUNK_BYTES", chunk)
        assert list(read_lines(path)) == lines


def test_another_encoding_must_be_named(write_file):
    path = write_file("a.txt", "one\nGrüße\n".encode("cp1252"))
    with pytest.raises(InputError, match=r"a\.txt, line 2: .*--encoding"):
        list(read_lines(path))
    assert list(read_lines(path, "cp1252")) == ["one", "Grüße"]
    with pytest.raises(OptionError, match="unknown encoding"):
        list(read_lines(path, "hex"))


def test_utf16_without_a_mark_is_not_taken_for_utf8(write_file):
    with pytest.raises(InputError, match=r"--encoding .*a\.txt=utf-16-le"):
        list(read_lines(write_file("a.txt", "one\n".encode("utf-16-le"))))


def test_a_truncated_gzip_file_is_refused(write_file):
    with pytest.raises(InputError, match="damaged gzip"):
        list(read_lines(write_file("a.gz", gzip.compress(TEXT.encode() * 50)[:-12])))


def test_the_segment_limit(write_file):
    longest = "a" * MAX_SEGMENT_CHARACTERS
    assert list(read_lines(write_file("a.txt", f"b\r\n{longest}\r\n"))) == ["b", longest]
    with pytest.raises(InputError, match=r"line 2: .*100,000 characters"):
        list(read_lines(write_file("a.txt", f"b\n{longest}a\nc\n")))


def test_the_file_limit_counts_decompressed_bytes(write_file, monkeypatch):
    monkeypatch.setattr(text, "MAX_FILE_BYTES", 1000)
    with pytest.raises(InputError, match="larger than the limit"):
        text.read_bytes(write_file("a.csv.gz", gzip.compress(b"a\n" * 1000)))


def test_unequal_files_are_refused_before_any_scoring(write_file):
    with pytest.raises(InputError, match=r"r\.txt has 2 lines but .*h\.txt has 3"):
        open_inputs([write_file("h.txt", "a\n\nb\n")], [write_file("r.txt", "a\nb\n")])


def test_blank_lines_are_segments_unless_past_the_end_of_another_file(write_file):
    test_set = open_inputs([write_file("h.txt", "a\n\n \n\n")], [write_file("r.txt", "a\nb\n")]).read_all()
    assert test_set.systems == {"h.txt": ["a", ""]}


@pytest.mark.parametrize("size", [1, 100, 200, 201, 650])
def test_chunks_are_bounded_and_cover_all_lines(write_file, monkeypatch, size):
    monkeypatch.setattr(aligned, "CHUNK_ROWS", 200)
    lines = list(map(str, range(size)))
    path = write_file("h.txt", "\n".join(lines))
    chunks = list(open_inputs([path], [path]).iterate_chunks())
    assert [line for chunk in chunks for line in chunk.systems["h.txt"]] == lines
    assert all(0 < chunk.size <= 200 for chunk in chunks)


def test_system_names_are_unique(write_file):
    first, second, third = (
        write_file("x/out.txt", "a"),
        write_file("y/out.txt", "b"),
        write_file("c.txt", "c"),
    )
    test_set = open_inputs([first, second, third, third], [third]).read_all()
    assert test_set.systems == {first: ["a"], second: ["b"], "c.txt": ["c"], "c.txt (2)": ["c"]}


def test_documents_and_domains(write_file):
    path = write_file("h.txt", "a\nb\n")
    test_set = open_inputs([path], [path], docs=write_file("docs", "news\tday one\nchat\ttwo\n")).read_all()
    assert test_set.labels == {"doc": ["day one", "two"], "domain": ["news", "chat"]}


def test_an_encoding_for_one_file_leaves_the_others_utf8(faults, read_test_set):
    hypotheses, reference = (
        faults / "encoding-applies-to-all" / name for name in ("mt.txt", "reference.txt")
    )
    for encoding in ([f"{hypotheses}=cp1252"], ["cp1252", f"{reference}=utf-8"]):
        test_set = read_test_set(hypotheses, reference, encoding=encoding)
        assert test_set.references == list(zip(test_set.systems["mt.txt"]))
    with pytest.raises(InputError, match=r"reference\.txt is valid UTF-8.*--encoding FILE=cp1252"):
        read_test_set(hypotheses, reference, encoding="cp1252")
    with pytest.raises(OptionError, match=r"typo\.txt is not an input"):
        read_test_set(hypotheses, reference, encoding="typo.txt=cp1252")


@pytest.mark.parametrize("encoding", ["latin-1", "cp1251", "gb18030"])
def test_a_default_encoding_is_refused_for_a_utf8_table(write_file, read_test_set, encoding):
    with pytest.raises(InputError, match=r"a\.csv.*UTF-8"):
        read_test_set(write_file("a.csv", "ref,mt\nGrüße,Grüße\n"), encoding=encoding)


@pytest.mark.parametrize("content", [b"abc", "Grüße".encode("utf-8-sig"), "Grüße".encode("utf-16")])
def test_a_default_encoding_is_accepted_for_ascii_and_marked_files(write_file, content):
    assert list(read_lines(write_file("a.txt", content), "cp1252")) in (["abc"], ["Grüße"])


def test_a_blank_file_among_references_is_refused(write_file, read_test_set):
    path = write_file("a.txt", "a\nb\n")
    with pytest.raises(InputError, match=r"blank\.txt has only blank lines"):
        read_test_set(path, path, write_file("blank.txt", "\n\n"))


def test_more_files_than_file_descriptors(write_file):
    resource = pytest.importorskip("resource")
    paths = [write_file(f"{index}.txt", f"{index}\n" * 150) for index in range(1300)]
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, limits[1]))
    try:
        test_set = open_inputs(paths[:300], paths[300:]).read_all()
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert [texts[-1] for texts in test_set.systems.values()] == list(map(str, range(300)))
    assert test_set.references[-1] == tuple(map(str, range(300, 1300)))


@pytest.mark.parametrize(("suffix", "module_name"), COMPRESSIONS.items())
def test_a_compressed_file_is_read_and_a_damaged_one_is_named(write_file, read_test_set, suffix, module_name):
    content = import_module(f"compression.{module_name}").compress(b"ref\tmt\n" + b"a,b\tc\n" * 50)
    assert read_test_set(write_file(f"a.tsv{suffix}", content)).references == [("a,b",)] * 50
    for damaged in content[:-12], content[:14] + b"\xff" * 40:
        with pytest.raises(InputError, match=f"is a damaged {module_name} file"):
            read_test_set(write_file(f"a.tsv{suffix}", damaged))
