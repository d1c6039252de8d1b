import polars as pl
import pytest

from mtgauge import InputError
from mtgauge.io.judgements import read_judgements
from mtgauge.io.options import ReadOptions

RATINGS = """system\tdoc\tseg_id\trater\tsource\ttarget\tcategory\tseverity
A\td\t1\tr1\ts\t<v>a</v> "b\tAccuracy/Mistranslation\tMajor
A\td\t1\tr1\ts\ta <v>"</v>b\tFluency/Punctuation\tMinor
A\td\t1\tr2\t<v>s</v>\ta "b\tAccuracy/Omission\tMinor
B\td\t1\tr1\ts\t<v>c</v>\tNon-translation!\tMajor
C\td\t1\tr1\ts\td\tNo-error\tNo-error
refA\td\t1\tr1\ts\t<v>r</v>\tStyle/Awkward\tMinor
"""


def test_comet_column_names_and_decimal_commas(write_file):
    frame = read_judgements(
        [write_file("mine.en-de.csv", "src;mt;ref;Score;BLEURT\ns;a;r;0,5;1,25\ns;b;r;−2;\nt;c;;NA;3")]
    )
    assert frame.select("dataset", "lp", "system").unique().rows() == [("mine", "en-de", "mine")]
    assert frame.select("segment", "reference", "score", "BLEURT").rows() == [
        (1, "r", 0.5, 1.25),
        (1, "r", -2.0, None),
        (2, None, None, 3.0),
    ]


def test_labels_stay_text(write_file):
    frame = read_judgements([write_file("a.csv", "system,mt,score,batch\nNA,null,1,007\n007,NA,2,7\n")])
    assert frame.select("system", "hypothesis", "batch").rows() == [("NA", "null", "007"), ("007", "NA", "7")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("mt,score\na,1\nb,good\n", "line 3: 'good' in column 'score'"),
        ('mt,score\na,1.5\nb,"1,234"\n', "line 3: '1,234'"),
        ("src,mt,quality\ns,a,1\n", "no human scores.*--column score=NAME"),
        ("mt,mqm,da\na,1,2\n", "score could be any of 'mqm', 'da'"),
        ("src,A,B,score\ns,a,b,1\n", "no human scores for 'A'"),
        (RATINGS.replace("Major", "Awful", 1), "line 2: the severity 'Awful'"),
    ],
)
def test_unusable_scores_are_refused(write_file, content, message):
    with pytest.raises(InputError, match=message):
        read_judgements([write_file("a.csv", content)])


def test_a_score_column_per_system(write_file):
    frame = read_judgements([write_file("a.csv", "src,A,A score,B,score_B\ns,a,1,b,2\nt,c,3,d,4\n")])
    assert frame.select("system", "hypothesis", "score").rows() == [
        ("A", "a", 1),
        ("A", "c", 3),
        ("B", "b", 2),
        ("B", "d", 4),
    ]
    assert frame["segment"][0] == frame["segment"][2] != frame["segment"][1]


def test_filled_criteria_are_averaged(examples):
    frame = read_judgements([examples / "criteria.csv"])
    assert frame.filter(construct="Infinitive")["score"].to_list() == [4, (4 * 6 + 1 + 1) / 8]


def test_raters_are_averaged(write_file):
    frame = read_judgements(
        [write_file("a.csv", "system,annotator,src,mt,score\nA,x,s,a,1\nA,y,s,a,4\nB,x,s,b,3\n")]
    )
    assert frame.select("system", "segment", "score").rows() == [("A", 1, 2.5), ("B", 1, 3)]


def test_segment_numbers_may_restart_in_each_document(write_file):
    frame = read_judgements([write_file("a.csv", "doc,seg_id,system,score\nd,1,A,1\ne,1,A,2\nd,1,B,3\n")])
    assert frame["segment"].to_list() == [1, 2, 1]


def test_files_with_one_name_are_separate_datasets(write_file):
    paths = [write_file(f"{directory}/ratings.csv", "src,mt,score\ns,a,1\n") for directory in "xy"]
    assert read_judgements(paths)["dataset"].to_list() == ["ratings", "ratings (2)"]


def test_a_language_selects_rows(examples):
    path = examples / "judgements.csv"
    assert read_judgements([path], ReadOptions(lang="de"))["lp"].unique().to_list() == ["en-de"]
    with pytest.raises(InputError, match="no judgements are for the language fr"):
        read_judgements([path], ReadOptions(lang="fr"))


def test_mqm_weights(write_file):
    frame = read_judgements([write_file("a.tsv", RATINGS)])
    assert frame.select("system", "source", "hypothesis", "reference", "score").rows() == [
        ("A", "s", 'a "b', "r", -(5.1 + 1) / 2),
        ("B", "s", "c", "r", -25),
        ("C", "s", "d", "r", 0),
    ]


@pytest.mark.parametrize("reference", ["ref", "Nemo"])
def test_ted_ratings_give_the_published_averages(data, reference):
    lines = (data / "formats/mqm_ted_ende.avg_seg_scores.tsv").read_text().splitlines()[1:]
    rows = (line.replace("ref-A", "ref").split() for line in lines)
    published = {
        (s, int(name)): float(score) for s, score, name in rows if score != "None" and s != reference
    }
    options = ReadOptions(columns=[f"reference={reference}"])
    frame = read_judgements([data / "formats/mqm_ted_ende.tsv"], options)
    actual = {
        (system, name): score for system, name, score in frame.select("system", "segment", "score").rows()
    }
    assert len(actual) == 13 * 529
    assert actual == pytest.approx(published, abs=1e-6)


def test_an_mt_metrics_eval_directory_has_the_same_rows_as_its_table(data):
    columns = ["system", "segment", "doc", "domain", "hypothesis", "reference", "score", "peer:COMET"]
    directory = read_judgements([data / "formats/mt-metrics-eval/wmt23"]).drop_nulls("score")
    table = pl.read_parquet(data / "test/wmt23-mqm.en-de.parquet")
    assert sorted(directory.select(columns).rows()) == sorted(table.select(columns).rows())


def test_a_system_whose_name_only_starts_with_ref_is_no_reference(faults):
    judgements = read_judgements([faults / "system-named-ref"])
    assert "refined-nmt" in judgements["system"]
    assert judgements["reference"].is_null().all()


@pytest.mark.parametrize(
    ("category", "severity", "weight"),
    [
        ("Source issue", "Major", 0),
        ("Source error", "Minor", 0),
        ("Accuracy/Creative Reinterpretation", "Minor", 0),
        ("Accuracy/Mistranslation", "Critical", 5),
        ("Fluency/Punctuation", "Major", 5),
        ("Punctuation", "minor", 0.1),
        ("Style", "Trivial", 0.1),
        ("Non-translation!", "Critical", 25),
        ("Found", "HOTW-test", 0),
    ],
)
def test_mqm_weights_are_marots(write_file, category, severity, weight):
    content = f"{RATINGS.splitlines()[0]}\nA\td\t1\tr1\ts\ta\t{category}\t{severity}\n"
    assert read_judgements([write_file("a.tsv", content)])["score"].to_list() == [-weight]


@pytest.mark.parametrize("names", ["docSegId,globalSegId", "doc_id,seg_id"])
def test_a_constant_global_segment_id_is_ignored(write_file, names):
    content = f"system,doc,{names},rater,source,target,category,severity\n"
    content += "A,d,1,0,r,s,a,Other,Major\nA,d,2,0,r,t,b,Other,Minor\nA,e,1,0,r,u,c,No-error,No-error\n"
    frame = read_judgements([write_file("a.csv", content)])
    assert frame.select("segment", "hypothesis", "score").rows() == [(1, "a", -5), (2, "b", -1), (3, "c", 0)]


def test_mqm_ratings_by_rater(write_file):
    frame = read_judgements([write_file("a.tsv", RATINGS)], by_rater=True)
    expected = [("A", "r1", -5.1), ("A", "r2", -1), ("B", "r1", -25), ("C", "r1", 0)]
    assert frame.select("system", "rater", "score").rows() == expected


def test_mqm_rows_are_scored_or_reported(write_file, read_test_set):
    test_set = read_test_set(write_file("a.tsv", RATINGS))
    [details] = (notice.details for notice in test_set.notices)
    assert (details["rows_read"], details["rows_used"], details["reference_systems"]) == (6, 3, ["refA"])
    assert [entry["lines"] for entry in details["skipped_rows"]] == [[7], [3, 4]]
    assert test_set.systems == {"A": ['a "b'], "B": ["c"], "C": ["d"]}


@pytest.mark.parametrize("name", ["space", "edit"])
@pytest.mark.parametrize("dropped_columns", [[], ["seg_id"], ["seg_id", "system"]], ids=str)
def test_raters_differing_copies_are_one_translation(
    faults, write_file, read_test_set, name, dropped_columns
):
    clean_path, path = (
        write_file(
            f"{stem}/a.csv",
            pl.read_csv(faults / "rater-copy-differs" / f"{stem}.tsv", separator="\t")
            .drop(dropped_columns)
            .write_csv(),
        )
        for stem in ("clean", name)
    )
    frame = read_judgements([path], notices=(notices := []))
    assert frame.equals(read_judgements([clean_path]))
    assert frame["score"].to_list()[:3] == [-3, -2.5, -0.5]
    assert (len(frame), notices[-1].kind, notices[-1].details["lines"]) == (6, "rater-copies", [5])
    if "system" not in dropped_columns:
        assert read_test_set(path).systems == read_test_set(clean_path).systems


def test_the_most_frequent_copy_is_scored(write_file, read_test_set):
    path = write_file(
        "a.csv", "system,segment,rater,ref,mt,score\nA,1,x,r ,tpyo,1\nA,1,y,r,typo,2\nA,1,z,r,typo,6"
    )
    assert read_judgements([path]).select("hypothesis", "score").rows() == [("typo", 3)]
    assert read_test_set(path).systems == {"A": ["typo"]}


@pytest.mark.parametrize(
    "content",
    [
        "rater,src,mt,score\nx,s,a,1\nx,s,a.,2\n",
        "system,rater,src,mt,score\nA,x,s,a,1\nA,y,s,b,2\n",
        "system,segment,rater,src,mt,score\nA,1,x,s,a,1\nA,1,y,t,b,2\n",
    ],
    ids=["one-rater", "no-identifiers", "other-source"],
)
def test_distinct_translations_are_not_merged(write_file, content):
    assert read_judgements([write_file("a.csv", content)])["score"].to_list() == [1, 2]


def test_several_references(write_file):
    frame = read_judgements([write_file("a.csv", "mt,ref1,ref2,score\na,r,q,1\nb,,q,2\nc,,,3\n")])
    expected = [("r", ["q"]), ("q", [""]), (None, None)]
    assert frame.select("reference", "other_references").rows() == expected


def test_a_row_of_units_and_a_decomposed_name_change_nothing(write_file):
    content = "system,src,mt,score\n,,,(points)\nBär,s,a,1\nBa\u0308r,t,b,２\n"
    assert read_judgements([write_file("a.csv", content)]).select("system", "score").rows() == [
        ("Bär", 1),
        ("Bär", 2),
    ]


@pytest.mark.parametrize("copy", ["Schön!", "schön", "Scho\u0308n", "Schön\u200b"])
def test_a_systems_copies_need_no_segment_column(write_file, copy):
    path = write_file("a.csv", f"system,src,mt,rater,score\nA,s,Schön,x,1\nA,s,{copy},y,3\n")
    assert read_judgements([path]).select("hypothesis", "score").rows() == [("Schön", 2)]


@pytest.mark.parametrize("name", ["ref-human", "reference_translation", "refA.en-de", "ref-A.0"])
def test_other_names_of_the_reference_system(write_file, name):
    rows = f"system,seg_id,rater,target,category,severity\nA,1,x,h,Style,Minor\n{name},1,x,r,,No-error\n"
    assert read_judgements([write_file("a.csv", rows)]).select("system", "reference").rows() == [("A", "r")]
