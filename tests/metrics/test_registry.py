import pickle
import pkgutil

import pytest

import mtgauge
from mtgauge.data.segments import ScoringConfig
from mtgauge.errors import OptionError
from mtgauge.metrics.base import ExplainingMetric
from mtgauge.metrics.registry import EXPLAINING_METRICS, METRICS, load_metric, load_metrics


@pytest.mark.parametrize("name", [name for name in METRICS if name not in ("comet", "metricx", "judge")])
def test_a_signature_reproduces_itself(name):
    config = ScoringConfig(target="hi", script="Deva", has_sources=True)
    signature = load_metric(name).build_signature(config)
    assert load_metric(signature).build_signature(config) == signature


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "bleu:smooth=add-k",
            "bleu:tokenize=13a:lowercase=no:smooth=add-k:smooth_value=1:order=4:effective_order=segments:nrefs=1",
        ),
        (
            "chrf++",
            "chrf++:char_order=6:word_order=2:beta=2:lowercase=no:whitespace=no:eps_smoothing=no:nrefs=1",
        ),
        ("ter", "ter:tokenize=tercom:case_sensitive=no:normalized=no:no_punct=no:asian_support=no:nrefs=1"),
        ("wer", "wer:tokenize=none:lowercase=no:nrefs=1"),
        (
            "rekha:vectors=none:order=2:cache=yes",
            "rekha:order=2:weights=0.5/0.5:threshold=0.7:stemmer=none:vectors=none:lang=und-Zyyy",
        ),
        (
            "rekha+:vectors=none:length=0",
            "rekha+:alpha=0.8:word_order=0.25:length=0.0:paraphrase=0.8:threshold=0.6:stemmer=none:vectors=none"
            ":lang=und-Zyyy",
        ),
    ],
)
def test_signatures_keep_their_released_form(text, expected):
    assert load_metric(text).build_signature(ScoringConfig()).partition(":rules=")[0] == expected


@pytest.mark.parametrize("text", ["bleu:order=2", "rekha:weights=3/1", "rekha+", "mre"])
def test_a_loaded_metric_pickles_as_its_options(text):
    texts = ["The automobile stopped."], ["The car stopped."]
    metric = mtgauge.load(text)
    expected = metric.score(*texts)
    content = pickle.dumps(metric)
    assert len(content) < 1000
    actual = pickle.loads(content).score(*texts)
    assert (actual.score, actual.signature) == (expected.score, expected.signature)


def test_only_metrics_that_run_an_encoder_say_so():
    texts = ["mre", "comet", "rekha", "rekha+:vectors=LaBSE", "rekha:vectors=none", "chrf"]
    assert [load_metric(text).metric.uses_encoder for text in texts] == [True] * 4 + [False] * 2


def test_the_registry_lists_the_metrics_that_explain():
    expected = [name for name in METRICS if issubclass(pkgutil.resolve_name(METRICS[name]), ExplainingMetric)]
    assert list(EXPLAINING_METRICS) == expected


def test_a_signature_mismatch_names_the_field():
    signature = load_metric("bleu").build_signature(ScoringConfig(references=2))
    with pytest.raises(OptionError, match="nrefs is 1 here, not 2"):
        load_metric(signature).build_signature(ScoringConfig(references=1))


def test_results_are_keyed_by_what_was_typed():
    assert [metric_spec.key for metric_spec in load_metrics(["BLEU, chrf++", "chrf++"])] == ["BLEU", "chrf++"]


def test_a_windows_path_is_one_value():
    assert load_metric(r"mre:model=C:\models\mine:device=cpu").metric.options.model == r"C:\models\mine"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("blue", "unknown metric 'blue'. Choose from mre"),
        ("bleu:intl", "key=value"),
        ("bleu:colour=red", "no option 'colour'"),
        ("mre:precision=int4", "Choose from int8, fp32, bf16"),
        ("rekha:threshold=nan", "Give a number"),
        (" , ", "no metric was named"),
    ],
)
def test_invalid_specifications_raise_with_a_remedy(text, message):
    with pytest.raises(OptionError, match=message):
        load_metrics(text)
