import itertools
import math

import numpy as np
import polars as pl
import pytest
import sacrebleu
import scipy.stats

import mtgauge
from mtgauge.errors import InputError, OptionError
from mtgauge.io.judgements import read_judgements
from mtgauge.meta import measure
from mtgauge.report.agreement import iterate_level_scores
from mtgauge.stats.resampling import Resampling

pytestmark = pytest.mark.filterwarnings("error")

# Computed by Google's mt-metrics-eval.
GOLDEN_STATISTICS = ("kendall", "pearson", "acc_eq", "system_pearson", "system_accuracy", "spa")
GOLDEN = {
    "wmt23-mqm.en-de": {
        "peer:chrF": (0.1860, 0.2320, 0.5192, 0.8636, 0.8182, 0.837),
        "peer:mre-score-labse-regular": (0.0836, 0.1109, 0.5302, 0.9448, 0.8788, 0.894),
        "peer:COMET": (0.4184, 0.4324, 0.5740, 0.9881, 0.9697, 0.960),
        "peer:MetricX-23": (0.5063, 0.5855, 0.6026, 0.9677, 0.9242, 0.928),
    },
    "wmt22-mqm.zh-en": {
        "peer:BLEURT-20": (0.3524, 0.4232, 0.4895, 0.9093, 0.8667, 0.871),
        "peer:COMET-22": (0.4196, 0.5793, 0.5356, 0.9466, 0.8857, 0.893),
    },
}


def build_judgements(segments=24, systems=4, seed=0, dataset="toy"):
    """The human score is minus the omitted word count. `good` and `poor` add Gaussian noise to it."""
    generator = np.random.default_rng(seed)
    rows = []
    for segment in range(segments):
        words = [f"w{number}" for number in generator.integers(100, size=12)]
        for system in range(systems):
            omitted_count = int(generator.integers(3 + system))
            rows.append(
                {
                    "segment": segment,
                    "doc": f"d{segment // 3}",
                    "domain": ("news", "chat")[segment % 2],
                    "system": f"s{system}",
                    "reference": " ".join(words),
                    "hypothesis": " ".join(words[omitted_count:]),
                    "score": -float(omitted_count),
                    "good": generator.normal(-omitted_count, 0.5),
                    "poor": generator.normal(-omitted_count, 4),
                }
            )
    return pl.DataFrame(rows).with_columns(
        dataset=pl.lit(dataset), lp=pl.lit("de-en"), source=pl.lit(None, pl.String)
    )


def set_null_where(frame, column, rows):
    return frame.with_columns(pl.when(~rows).then(pl.col(column)).alias(column))


def measure_statistics(frame, metric, **options):
    return measure(frame, metric, **options).groups[0].agreements[0].values


def approx_kendall(frame, column):
    return pytest.approx(scipy.stats.kendalltau(frame["score"], frame[column]).statistic)


def approx_pearson(frame, column):
    return pytest.approx(scipy.stats.pearsonr(frame["score"], frame[column]).statistic)


@pytest.mark.parametrize("name", GOLDEN)
def test_golden_values(data, name):
    result = measure(read_judgements([data / "test" / f"{name}.parquet"]), list(GOLDEN[name]))
    for agreement, expected in zip(result.groups[0].agreements, GOLDEN[name].values(), strict=True):
        for statistic, value in zip(GOLDEN_STATISTICS, expected, strict=True):
            assert agreement.values[statistic] == pytest.approx(
                value, abs=0.01 if statistic == "spa" else 5e-5
            )


def test_a_metric_and_a_column_of_its_scores_agree_in_any_row_order():
    frame = build_judgements().with_columns(
        other_references=pl.when(pl.col("segment") < 9).then(pl.lit(["w1 w2 w3"]))
    )
    texts = frame.select("hypothesis", "reference", "other_references").rows()
    column = [sacrebleu.sentence_chrf(text, [first, *(others or ())]).score for text, first, others in texts]
    shuffled = frame.sample(fraction=1, shuffle=True, seed=1)
    assert measure_statistics(shuffled, "chrf", aggregate="mean") == pytest.approx(
        measure_statistics(frame.with_columns(x=pl.Series(column)), "x")
    )


def test_lower_is_better_is_negated():
    frame = build_judgements()
    assert measure_statistics(frame, "wer")["kendall"] == pytest.approx(1)
    negated = frame.with_columns(-pl.col("good", "score"))
    assert measure_statistics(negated, "good", lower_is_better=["good", "score"]) == measure_statistics(
        frame, "good"
    )


def test_documents_and_systems_are_means_of_their_segments():
    frame = build_judgements()
    actual = measure_statistics(frame, "poor")
    documents = frame.group_by("system", "doc").agg(pl.col("score", "poor").mean())
    assert actual["document_pearson"] == approx_pearson(documents, "poor")
    assert actual["document_kendall"] == approx_kendall(documents, "poor")
    systems = frame.group_by("system").agg(pl.col("score", "poor").mean()).sort("system")
    assert actual["system_pearson"] == approx_pearson(systems, "poor")
    level_scores = [means for _, means in iterate_level_scores(measure(frame, "poor").groups[0], "system")]
    assert np.allclose(level_scores, systems.select("score", "poor"))


def test_ragged_systems_are_compared_on_the_segments_that_all_share():
    frame = build_judgements().filter((pl.col("segment") >= 10) | (pl.col("system") != "s1"))
    result, shared = measure(frame, "poor"), measure_statistics(frame.filter(pl.col("segment") >= 10), "poor")
    actual = result.groups[0].agreements[0].values
    assert all(
        actual[name] == pytest.approx(shared[name]) for name in ("system_pearson", "system_accuracy", "spa")
    )
    assert actual["kendall"] == approx_kendall(frame, "poor")
    assert "14 of 24" in result.notices[0].message


def test_undefined_statistics_are_nan():
    disjoint = build_judgements().filter(pl.col("system") == pl.format("s{}", pl.col("segment") % 4))
    actual = measure_statistics(
        disjoint.with_columns(doc=pl.lit("")), "good", resampling=Resampling(resamples=20)
    )
    assert [name for name, value in actual.items() if not math.isnan(value)] == [
        "kendall",
        "pearson",
        "spearman",
    ]
    assert all(
        map(
            math.isnan,
            measure_statistics(build_judgements().head(1), "good", resampling=Resampling()).values(),
        )
    )


def test_repeated_judgements_count_once_in_a_system_score():
    frame = build_judgements()
    repeated = pl.concat([frame, frame.head(7)])
    assert measure_statistics(repeated, "poor")["system_pearson"] == pytest.approx(
        measure_statistics(frame, "poor")["system_pearson"]
    )


@pytest.mark.parametrize(("column", "metric"), [("score", "good"), ("good", "good"), ("reference", "chrf")])
def test_rows_with_a_blank_are_left_out_and_counted(column, metric):
    frame, is_missing = build_judgements(), pl.col("segment") < 5
    result = measure(set_null_where(frame, column, is_missing), metric)
    assert result.groups[0].agreements[0].values == pytest.approx(
        measure_statistics(frame.filter(~is_missing), metric)
    )
    assert "20 rows" in result.notices[0].message


def test_mre_scores_each_row_with_the_inputs_that_it_has(examples):
    frame = read_judgements([examples / "judgements.csv"]).head(6)
    hypotheses, references, sources = (
        frame[name].to_list() for name in ("hypothesis", "reference", "source")
    )
    mre = mtgauge.load("mre")
    with_reference, reference_free = (
        mre(hypotheses, references, sources).segments,
        mre(hypotheses, None, sources).segments,
    )
    assert measure(frame, "mre", without=["reference"]).groups[0].columns[0].values.tolist() == reference_free
    result = measure(set_null_where(frame, "reference", pl.int_range(6) < 2), "mre")
    assert result.groups[0].columns[0].values.tolist() == reference_free[:2] + with_reference[2:]
    assert "mixed-inputs" in [notice.kind for notice in result.notices]


def test_missing_scores_in_one_column_do_not_affect_another():
    frame = set_null_where(build_judgements(), "poor", pl.col("segment") < 5)
    assert measure_statistics(frame, "good,poor") == measure_statistics(frame, "good")


def test_several_files_get_a_mean():
    first, second = build_judgements(), build_judgements(9, seed=1, dataset="other")
    result = measure(pl.concat([first, second]), "good")
    expected = (
        measure_statistics(first, "good")["kendall"] + measure_statistics(second, "good")["kendall"]
    ) / 2
    assert result.means[0].agreements[0].values["kendall"] == pytest.approx(expected)
    assert not measure(first, "good").means


def test_an_unscored_dataset_makes_the_mean_undefined():
    other = build_judgements(dataset="other").with_columns(reference=pl.lit(None, pl.String))
    result = measure(pl.concat([build_judgements(), other]), "chrf")
    undefined = [math.isnan(group.agreements[0].values["kendall"]) for group in result.groups + result.means]
    assert undefined == [False, True, True]


def test_breakdown_by_a_label():
    frame = build_judgements()
    groups = measure(frame, "good", by="Domain").groups
    assert [group.label for group in groups] == [None, "news", "chat"]
    assert groups[2].agreements[0].values == measure_statistics(frame.filter(domain="chat"), "good")


def test_a_column_named_like_a_metric():
    frame = build_judgements().with_columns(chrf="poor", BLEU="poor")
    scorers = measure(frame, "chrf,column:chrf,BLEU,*oo*").scorers
    assert [scorer.source for scorer in scorers[1:]] == ["chrf", "BLEU", "good", "poor"]
    assert scorers[0].source.name == "chrf"


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"metrics": "goood"}, OptionError, "no column 'goood'.*good"),
        ({"metrics": "domain"}, InputError, "'news', which is not a number"),
        ({"metrics": "good", "by": "genre"}, OptionError, "no column 'genre'"),
        ({"metrics": "good", "statistics": "tau"}, OptionError, "no statistic is called 'tau'"),
        ({"metrics": "chrf", "without": ["reference"]}, InputError, "chrf needs references"),
    ],
)
def test_bad_requests_name_the_cause(options, error, message):
    with pytest.raises(error, match=message):
        measure(build_judgements(), **options)


def test_a_segment_column_that_pairs_everything_is_refused():
    frame = pl.concat([build_judgements().with_columns(segment=0)] * 100)
    with pytest.raises(InputError, match="limit"):
        measure(frame, "good")


def test_intervals_match_a_plain_bootstrap_of_documents():
    frame = build_judgements(150)
    documents = [part.select("score", "poor").to_numpy() for part in frame.partition_by("doc")]
    generator = np.random.default_rng(5)
    samples = (np.concatenate([documents[i] for i in generator.integers(50, size=50)]) for _ in range(1000))
    expected = np.quantile(
        [scipy.stats.kendalltau(*sample.T).statistic for sample in samples], [0.025, 0.975]
    )
    result = measure(frame, "poor", statistics="kendall", resampling=Resampling())
    assert result.groups[0].agreements[0].intervals["kendall"] == pytest.approx(expected, abs=0.012)


def test_a_better_metric_is_significant_and_a_copy_is_not():
    frame = build_judgements(60).with_columns(copy="good")
    group = measure(frame, "poor,good,copy", resampling=Resampling(resamples=200)).groups[0]
    tests = {(entry.statistic, entry.baseline, entry.metric): entry for entry in group.differences}
    low, high = tests["kendall", "poor", "good"].interval
    assert 0 < low < tests["kendall", "poor", "good"].delta < high
    assert tests["kendall", "good", "copy"].interval == (0, 0)
    assert tests["kendall", "poor", "good"].p_value < 0.01
    assert {entry.p_value for entry in group.differences if entry.baseline == "good"} == {1}
    assert [agreement.ranks["pair_accuracy"] for agreement in group.agreements] == [2, 1, 1]


def test_metrics_are_tested_on_the_rows_that_both_scored():
    frame = set_null_where(build_judgements().with_columns(copy="poor"), "copy", pl.col("segment") < 12)
    group = measure(frame, "poor,copy", statistics="kendall", resampling=Resampling(resamples=50)).groups[0]
    assert group.agreements[0].values != group.agreements[1].values
    assert (group.differences[0].delta, group.differences[0].p_value) == (0, 1)


def test_equally_good_metrics_are_rejected_at_about_alpha():
    frame, generator, resampling = (
        build_judgements(60),
        np.random.default_rng(2),
        Resampling(resamples=99, alpha=0.1),
    )
    rejection_count = 0
    for _ in range(150):
        first, second = frame["score"].to_numpy() + generator.normal(size=(2, len(frame)))
        result = measure(
            frame.with_columns(a=first, b=second), "a,b", statistics="pearson", resampling=resampling
        )
        rejection_count += result.groups[0].differences[0].p_value <= resampling.alpha
    assert 5 <= rejection_count <= 25


def score_corpus_bleu(frame, keys):
    """Return the human mean and sacreBLEU's corpus score for each group of `keys`."""
    return pl.DataFrame(
        {
            "score": part["score"].mean(),
            "bleu": sacrebleu.corpus_bleu(part["hypothesis"].to_list(), [part["reference"].to_list()]).score,
        }
        for part in frame.sort(keys).partition_by(keys)
    )


def add_word_errors(frame):
    """Truncation alone would leave corpus BLEU close to linear in the human score."""
    return frame.with_columns(
        pl.col("hypothesis").str.replace_all(r"w[1-3]\d", "x").str.replace(r"^w[4-7].*", "x y")
    )


def test_documents_and_systems_get_corpus_bleu():
    frame = add_word_errors(build_judgements())
    documents, systems = score_corpus_bleu(frame, ["system", "doc"]), score_corpus_bleu(frame, ["system"])
    overall, *by_system = measure(frame, "bleu", by="system").groups
    assert overall.agreements[0].values["document_pearson"] == approx_pearson(documents, "bleu")
    assert overall.agreements[0].values["system_pearson"] == approx_pearson(systems, "bleu")
    assert np.allclose([scores for _, scores in iterate_level_scores(overall, "system")], systems)
    assert [group.agreements[0].metric_score for group in by_system] == pytest.approx(
        systems["bleu"].to_list()
    )


def test_the_mean_of_sentence_bleu_is_an_option():
    frame = add_word_errors(build_judgements())
    scores = [
        sacrebleu.sentence_bleu(text, [other]).score
        for text, other in frame["hypothesis", "reference"].rows()
    ]
    expected = measure_statistics(frame.with_columns(sentence=pl.Series(scores)), "sentence")
    assert measure_statistics(frame, "bleu", aggregate="mean") == pytest.approx(expected)
    assert measure_statistics(frame, "bleu")["system_pearson"] != pytest.approx(expected["system_pearson"])


@pytest.mark.parametrize("has_rows", [False, True])
def test_a_breakdown_by_system_uses_the_shared_segments(has_rows):
    frame, is_missing = build_judgements(), (pl.col("segment") < 10) & (pl.col("system") == "s1")
    groups = measure(
        set_null_where(frame, "poor", is_missing) if has_rows else frame.filter(~is_missing),
        "poor",
        by="system",
    ).groups
    expected = (
        frame.filter(pl.col("segment") >= 10).group_by("system").agg(pl.col("score", "poor").mean(), pl.len())
    )
    assert {
        group.label: (entry.human_score, entry.metric_score, entry.rows)
        for group in groups[1:]
        for entry in group.agreements
    } == {system: pytest.approx(numbers) for system, *numbers in expected.rows()}


def test_a_breakdown_by_rater_averages_the_raters_overall():
    frame = build_judgements()
    raters = [frame.with_columns(rater=pl.lit(name), score=name) for name in ("score", "good")]
    overall, _, second = measure(pl.concat(raters), "poor", by="rater").groups
    averaged = frame.with_columns(score=pl.mean_horizontal("score", "good"))
    assert overall.agreements[0].values == pytest.approx(measure_statistics(averaged, "poor"))
    assert second.agreements[0].values == pytest.approx(measure_statistics(raters[1], "poor"))


def test_spearman_at_each_level():
    frame = build_judgements(systems=7)
    actual = measure_statistics(frame, "poor", statistics="*spearman")
    levels = {
        "spearman": ["system", "segment"],
        "document_spearman": ["system", "doc"],
        "system_spearman": ["system"],
    }
    for name, keys in levels.items():
        means = frame.group_by(keys).agg(pl.col("score", "poor").mean().round(9))
        assert actual[name] == pytest.approx(scipy.stats.spearmanr(means["score"], means["poor"]).statistic)


@pytest.mark.parametrize("by", ["system,Domain", ["system", "domain"]])
def test_several_columns_break_down_by_their_combinations(by):
    frame = build_judgements(systems=2)
    groups = measure(frame, "poor", by=by, statistics="pearson").groups
    assert [group.label for group in groups] == [None, "s0 / news", "s0 / chat", "s1 / news", "s1 / chat"]
    assert groups[3].agreements[0].values["pearson"] == approx_pearson(
        frame.filter(system="s1", domain="news"), "poor"
    )


@pytest.mark.parametrize(
    ("options", "condition"),
    [
        ({"systems": "s0, S3"}, pl.col("system").is_in(["s0", "s3"])),
        ({"systems": ["s[01]", "s2"]}, pl.col("system") != "s3"),
        ({"where": "doc=d1,d2"}, pl.col("doc").is_in(["d1", "d2"])),
        ({"where": ["Domain != n*", "segment=1*"]}, pl.col("segment").is_in([1, 11, 13, 15, 17, 19])),
    ],
)
def test_selected_rows(options, condition):
    frame = build_judgements()
    actual = measure_statistics(frame, "poor", statistics="kendall", **options)
    assert actual["kendall"] == approx_kendall(frame.filter(condition), "poor")


def test_a_fraction_keeps_whole_sources_in_any_order_and_nests():
    frame = build_judgements(200)

    def list_segments(frame, fraction):
        judged = measure(frame, "poor", statistics="kendall", fraction=fraction).groups[0].judged
        return sorted(judged.frame["segment"])

    small, large = list_segments(frame, 0.2), list_segments(frame, 0.5)
    assert small == list_segments(frame.reverse(), 0.2) == sorted([*set(small)] * 4)
    assert set(small) < set(large)
    assert 80 < len(set(large)) < 120


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"systems": "s0,s9"}, "no system is called 's9'. Choose from 's0', 's1'"),
        ({"where": "domain"}, "write COLUMN=VALUES"),
        ({"where": "genre=news"}, "no column 'genre'"),
        ({"where": "domain!=*"}, "no row is left"),
        ({"fraction": 10}, "fraction cannot be 10"),
        ({"ranking": "wmt22"}, "Choose from wmt24, wmt23"),
    ],
)
def test_bad_selections_name_the_cause(options, message):
    with pytest.raises((InputError, OptionError), match=message):
        measure(build_judgements(), "good", **options)


def build_two_test_sets():
    frames = build_judgements(60, 3), build_judgements(45, 6, seed=1, dataset="other")
    return pl.concat(frames).with_columns(copy="good")


def test_wmt24_is_the_mean_of_spa_and_acc_eq_and_equal_metrics_share_a_rank():
    result = measure(
        build_two_test_sets(), "poor,good,copy", ranking="wmt24", resampling=Resampling(resamples=200)
    )
    for index, overall in enumerate(result.overall.agreements):
        tasks = [
            group.agreements[index].values[name] for group in result.groups for name in ("spa", "acc_eq")
        ]
        low, high = overall.intervals["wmt24"]
        assert low < overall.values["wmt24"] == pytest.approx(np.mean(tasks))
        assert overall.values["wmt24"] < high
    assert [overall.ranks["wmt24"] for overall in result.overall.agreements] == [2, 1, 1]


def test_wmt23_pools_system_pairs_and_rescales_correlations():
    frame = build_two_test_sets()
    result = measure(frame, "poor", ranking="wmt23", resampling=Resampling(resamples=20))
    tasks, are_concordant = [], []
    for rows, group in zip(frame.partition_by("dataset"), result.groups, strict=True):
        systems = rows.group_by("system").agg(pl.col("score", "poor").mean())
        tasks += [
            (scipy.stats.pearsonr(part["score"], part["poor"]).statistic + 1) / 2 for part in (rows, systems)
        ]
        tasks.append(group.agreements[0].values["acc_eq"])
        pairs = itertools.combinations(systems.select("score", "poor").to_numpy(), 2)
        are_concordant += [np.prod(first - second) > 0 for first, second in pairs]
    expected = np.average([np.mean(are_concordant), *tasks], weights=[2] + [1] * 6)
    assert result.overall.agreements[0].values["wmt23"] == pytest.approx(expected)


def test_a_metric_that_lacks_a_test_set_is_unranked():
    frame = set_null_where(build_two_test_sets(), "copy", pl.col("dataset") == "other")
    result = measure(frame, "copy,poor", ranking="wmt24", resampling=Resampling(resamples=20))
    assert [overall.ranks for overall in result.overall.agreements] == [{}, {"wmt24": 1}]
    assert "copy has no overall rank" in result.notices[-1].message
