import polars as pl
import pytest

from mtgauge.errors import InputError
from mtgauge.training.data import prepare_data
from mtgauge.training.recipe import DatasetSettings, DataSettings


def concatenate_splits(split):
    return pl.concat([split.train, split.development])


@pytest.mark.parametrize(
    ("scores", "scale", "targets"),
    [
        ([-40, -25, -5, 0], (-25, 0), [0, 0, 0.8, 1]),  # MQM
        ([-400, -100, 50, 100], (-100, 100), [0, 0, 0.75, 1]),  # MQM per word
        ([0, 25, 90, 100], (0, 100), [0, 0.25, 0.9, 1]),  # ESA and SQM
        ([-1, 0, 1, 3], "min-max", [0, 0.25, 0.5, 1]),  # DA z-scores
        ([25, 10, 5, 0], (25, 0), [0, 0.6, 0.8, 1]),  # penalties
        ([1, 2, 3, 5], "auto", [0, 0.25, 0.5, 1]),
    ],
)
def test_scores_are_scaled(toy_judgements, scores, scale, targets):
    split = prepare_data(
        toy_judgements[0:16:4].with_columns(score=pl.Series(scores)),
        DataSettings(use=(DatasetSettings(scale=scale),)),
        0,
    )
    assert concatenate_splits(split).sort("score")["target"].to_list() == pytest.approx(targets)
    bounds = (scores[0], scores[-1]) if isinstance(scale, str) else scale
    assert split.scaling == {"toy-mqm.en-de": {"worst": bounds[0], "best": bounds[1]}}


def test_an_unknown_scale_ignores_an_outlier_and_is_found_for_each_pair(toy_judgements):
    second = toy_judgements.with_columns(lp=pl.lit("en-hi"), score=pl.col("score") + 100)
    toy_judgements = toy_judgements.with_columns(toy_judgements["score"].clone().scatter(0, -4000))
    assert prepare_data(pl.concat([toy_judgements, second]), DataSettings(), 0).scaling == {
        "toy-mqm.en-de": {"worst": -15, "best": 0},
        "toy-mqm.en-hi": {"worst": 85, "best": 100},
    }


def test_development_sources_are_held_out_of_all_datasets_ignoring_case_and_punctuation(toy_judgements):
    upper_case = toy_judgements.with_columns(
        dataset=pl.lit("other"), source=pl.col("source").str.to_uppercase() + " ."
    )
    split = prepare_data(pl.concat([toy_judgements, upper_case]), DataSettings(development=0.3), 0)
    train, development = (
        set(rows["source"].str.to_lowercase().str.strip_chars(" ."))
        for rows in (split.train, split.development)
    )
    assert not train & development
    assert len(train | development) == 48
    assert 8 <= len(development) <= 22


def test_the_split_depends_on_the_seed_but_not_on_the_order_of_rows(toy_judgements):
    first, reordered, second = (
        set(prepare_data(rows, DataSettings(development=0.3), seed).development["source"])
        for rows, seed in [(toy_judgements, 0), (toy_judgements.reverse(), 0), (toy_judgements, 1)]
    )
    assert first == reordered != second


def test_sources_of_a_held_out_pair_are_removed_from_other_pairs(toy_judgements):
    czech = toy_judgements.head(40).with_columns(lp=pl.lit("en-cs"))
    split = prepare_data(
        pl.concat([toy_judgements, czech]), DataSettings(hold_out=("*-cs",), development=0), 0
    )
    assert split.development["lp"].to_list() == ["en-cs"] * 40
    assert set(split.train["source"]) == set(toy_judgements["source"]) - set(czech["source"])


def test_sentences_of_an_excluded_document_are_removed_from_all_pairs(toy_judgements):
    talk = toy_judgements.with_columns(doc=pl.when(pl.col("segment") < 5).then(pl.lit("talk")))
    reverse_pair = toy_judgements.with_columns(
        doc=pl.lit(""), lp=pl.lit("de-en"), source="reference", reference="source"
    )
    rows = concatenate_splits(
        prepare_data(pl.concat([talk, reverse_pair]), DataSettings(exclude_documents=("talk",)), 0)
    )
    assert len(rows) == 2 * 43 * 4
    assert not {*rows["source"], *rows["reference"]} & set(toy_judgements["source"].head(20))


def test_samples_are_complete_segments_and_nested(toy_judgements):
    small, large = (
        prepare_data(toy_judgements, DataSettings(sample=sample_size), 0).train for sample_size in (18, 60)
    )
    assert small["group"].to_list() == [group for group in range(5) for _ in range(4)]
    assert small.equals(large.head(20))
    assert set(
        prepare_data(toy_judgements, DataSettings(per_source=2), 0).train["group"].unique_counts()
    ) == {2}


def test_the_first_matching_entry_applies(toy_judgements):
    rows = pl.concat(
        [toy_judgements.with_columns(dataset=pl.lit(name)) for name in ("qe-da", "news-da", "other")]
    )
    use = (
        DatasetSettings(datasets=("qe-*",), reference=False, weight=0.5),
        DatasetSettings(datasets=("*-da",)),
    )
    train = prepare_data(rows, DataSettings(use=use), 0).train
    assert set(train.select("dataset", "weight", pl.col("reference") == "").rows()) == {
        ("qe-da", 0.5, True),
        ("news-da", 1.0, False),
    }


def test_text_is_normalised_and_unusable_rows_are_reported(toy_judgements, caplog):
    rows = toy_judgements[0:20:4].with_columns(
        hypothesis=pl.Series(["\u095b ५", "ज\u093c 5", " ", "a", "b"]),
        score=pl.Series([1, 2, 3, None, float("nan")], dtype=float),
    )
    split = prepare_data(rows, DataSettings(), 0)
    assert concatenate_splits(split)["hypothesis"].to_list() == ["ज\u093c 5"] * 2
    assert caplog.messages == ["Skipped 3 rows that have no score or no translation."]


@pytest.mark.parametrize(
    ("changes", "settings", "message"),
    [
        ({"score": pl.lit(3.0)}, DataSettings(), "toy-mqm.en-de has the constant score 3"),
        ({"score": pl.lit(None, float)}, DataSettings(), "no row has both"),
        ({"source": pl.lit("same")}, DataSettings(), "at least two source sentences"),
        ({"source": pl.lit(""), "reference": None}, DataSettings(), "192 rows have neither a source nor"),
        ({}, DataSettings(use=(DatasetSettings(scale=(0, 100)),)), "outside the scale"),
        (
            {},
            DataSettings(use=(DatasetSettings(datasets=("wmt*",)),)),
            "selects none of the data, which is toy-mqm.en-de",
        ),
        ({}, DataSettings(hold_out=("en-xx",)), "nothing in the data is named 'en-xx'"),
        ({}, DataSettings(hold_out=("en-de",)), "no source sentence to train on"),
        ({}, DataSettings(development=0), "no development data"),
    ],
)
def test_unusable_data_is_rejected_with_the_cause(toy_judgements, changes, settings, message):
    with pytest.raises(InputError, match=message):
        prepare_data(toy_judgements.with_columns(**changes), settings, 0)
