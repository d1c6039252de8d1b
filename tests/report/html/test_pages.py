"""The pages, in a headless browser."""

import json

import pytest

from mtgauge.data.marks import Explanation, Mark
from mtgauge.data.test_set import TestSet
from mtgauge.errors import InputError
from mtgauge.metrics.base import ExplainingMetric, MeanMetric
from mtgauge.metrics.registry import MetricSpec, load_metric
from mtgauge.report.html.pages import check_report_size, render_report_page
from mtgauge.scoring import score_test_set

MARKUP_TEXT = (
    "</script><script>window.ran=1</script><img src=x onerror=window.ran=1><!-- \"'&amp; {{ 1+1 }} \x1b[31m"
)


class FixedMarksMetric(MeanMetric, ExplainingMetric):
    """Returns its options as the marks of every segment."""

    def build_signature(self, config):
        return {}

    def compute_scores(self, segments):
        raise AssertionError("the report must take its scores from the pass that explains")

    def explain_segments(self, segments):
        return [Explanation(0.5, 0, self.options)] * len(segments)


def get_texts(page, selector):
    return page.locator(selector).all_text_contents()


def render_marked_page(text, *marks):
    metric = MetricSpec("marking", "marking", FixedMarksMetric(marks), {})
    return render_report_page(score_test_set(TestSet({"a": [text]}, [(text,)]), [metric], explain=True))


def test_the_ranking_and_the_browser_show_the_commands_results(open_page, examples, capsys):
    directory = examples / "en-hi"
    files = [directory / "system-a.txt", directory / "system-b.txt", "-r", directory / "reference.txt"]
    page = open_page(
        "compare", *files, "-l", "hi", "-m", "rekha:vectors=none,ter", "--segments", "-f", "json"
    )
    result = json.loads(capsys.readouterr().out)
    assert get_texts(page, ".verdict p") == [result["verdict"]]

    page.click("nav button:text('ter')")
    first, second = (system["metrics"]["ter"] for system in result["systems"])
    assert get_texts(page, "table.ranking b:visible") == [
        f"{score:.2f}" for score in sorted([first["score"], second["score"]])
    ]
    gains = [a - b for a, b in zip(first["segments"], second["segments"], strict=True)]
    for order, key in (("difference", lambda line: abs(gains[line])), ("wins", gains.__getitem__)):
        page.select_option("[name=sort]", order)
        assert get_texts(page, "article > small")[0] == f"Line {max(range(len(gains)), key=key) + 1}"

    page.fill("[name=search]", "लाइब्रेरी")
    assert get_texts(page, "article > small") == ["Line 1"]
    assert get_texts(page, "article .stem") == ["खुलता", "खुलती"]
    page.locator("article .stem").last.hover()
    assert get_texts(page, ".highlighted") == ["खुलता", "खुलती"]
    page.click("article button:text('system-a')")
    assert get_texts(page, "article .stem") == ["खुलती"]
    page.uncheck(".legend input")
    assert not get_texts(page, "article span")


def test_breakdowns_are_the_scores_of_their_segments_and_cards_are_paginated(open_page):
    hypotheses = [f"a b c {line} " + "x " * (line % 3) for line in range(30)]
    references = [(f"a b c {line}",) for line in range(30)]
    labels = {
        "domain": ["news"] * 7 + ["chat"] * 23,
        "doc": [f"{MARKUP_TEXT}{line // 2}" for line in range(30)],
    }
    page = open_page(
        html=render_report_page(score_test_set(TestSet({"a": hypotheses}, references, labels=labels), "bleu"))
    )
    news = score_test_set(TestSet({"a": hypotheses[:7]}, references[:7]), "bleu")["a"]["bleu"].score
    assert get_texts(page, ".heatmap tr:has-text('news') td") == ["7", f"{news:.2f}"]
    page.click("summary:text('by document')")
    page.wait_for_selector("details:last-child table")
    assert [name[:50] for name in get_texts(page, "details:last-child tbody .name")] == [
        MARKUP_TEXT[:50]
    ] * 15
    page.click("#next")
    assert page.locator("article").count() == 10


def test_unscored_lines_are_shown_as_such_and_left_out_of_breakdowns(open_page):
    systems = {"a": ["a b", "x", "c d", "e"], "b": ["a x", "y", "c x", "e"]}
    labels = {"domain": ["news", "chat", "news", "news"]}
    test_set = TestSet(systems, [("a b",), ("?",), ("c d",), ("?",)], labels=labels)
    metric_spec = load_metric("rekha:vectors=none")
    metric_spec.metric.find_unscorable_rows = lambda segments: {
        row: "it is a question" for row, texts in enumerate(segments.references) if texts == ("?",)
    }
    evaluation = score_test_set(test_set, [metric_spec], lang="en", explain=True)
    page = open_page(html=render_report_page(evaluation))
    assert "Scored on 2 of 4 segments" in get_texts(page, "section.ranking")[0]
    expected = [f"{evaluation[name][metric_spec.key].score:.4f}" for name in systems]
    assert get_texts(page, ".heatmap tr:has-text('news') td") == ["2", *expected]
    assert get_texts(page, ".heatmap tr:has-text('chat') td") == ["0", "–", "–"]
    for order in ("worst", "best", "difference"):
        page.select_option("[name=sort]", order)
        assert get_texts(page, "article > small")[2:] == ["Line 2 · chat", "Line 4 · news"]
    assert get_texts(page, "article:last-child .score") == ["not scored"] * 2


def test_users_text_stays_text(open_page):
    test_set = TestSet(
        {MARKUP_TEXT: [MARKUP_TEXT, "a"], "b": ["", "b"]},
        [(MARKUP_TEXT,), ("a",)],
        [MARKUP_TEXT, "a"],
        {MARKUP_TEXT: [MARKUP_TEXT, ""]},
    )
    page = open_page(
        html=render_report_page(score_test_set(test_set, "rekha:vectors=none", lang="en", explain=True))
    )
    assert get_texts(page, ".text").count(MARKUP_TEXT) == 3
    assert MARKUP_TEXT[:50] in get_texts(page, ".ranking td + .name")[0]
    assert page.evaluate("[window.ran, document.images.length, document.scripts.length]") == [None, 0, 3]


@pytest.mark.parametrize(
    ("text", "direction"),
    [("Google نے نئی کتاب شائع کی", "rtl"), ("הספר על השולחן", "rtl"), ("שלום is a word for peace", "ltr")],
)
def test_direction_follows_the_text_not_its_first_letter(open_page, text, direction):
    page = open_page(html=render_marked_page(text))
    assert page.locator(".text").last.evaluate("text => getComputedStyle(text).direction") == direction


def test_a_mark_never_splits_a_cluster(open_page):
    text = "😀 क्षिति ಲಕ್ಷ್ಮಿ end"
    spans = [(2, 3), (text.index("ಷ"), text.index("ಷ") + 1), (len(text) - 3, len(text))]
    page = open_page(html=render_marked_page(text, *(Mark("hypothesis", *span, "major") for span in spans)))
    assert get_texts(page, "article .major") == ["क्षि", "ಕ್ಷ್ಮಿ", "end"]


def test_the_agreement_page_plots_each_level(open_page, examples, tmp_path, capsys):
    sheet = tmp_path / "sheet.csv"
    sheet.write_text(
        (examples / "judgements.csv").read_text("utf-8").replace("system-a", "<img src=x>"), "utf-8"
    )
    page = open_page(
        "meta", sheet, "-m", "chrf,ter", "--by", "doc", "--intervals", "--resamples", "20", "-f", "json"
    )
    result = json.loads(capsys.readouterr().out)["results"][0]
    assert f"{result['kendall']:.3f}" in get_texts(page, "td:visible")[1]
    assert get_texts(page, "nav button") == ["sheet en-hi", "sheet en-de", "mean"]
    assert page.locator("figure:visible").count() == 6
    assert "<img src=x>" in get_texts(page, "figure:visible title")


def test_a_page_too_large_to_open_is_refused():
    with pytest.raises(InputError, match="at most 300,000"):
        check_report_size(TestSet({"a": [""] * 300_001}))
