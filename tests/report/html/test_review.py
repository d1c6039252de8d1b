"""The report page as a reviewer uses it: filters, links, search, export, the keyboard and print."""

import csv
import io
import json
import re
import unicodedata

import pypdf
import pytest

from mtgauge.data.test_set import TestSet
from mtgauge.report.html.pages import render_multi_report_page, render_report_page
from mtgauge.report.html.system_names import abbreviate_names
from mtgauge.report.segment_export import ExportPart, build_export_table
from mtgauge.scoring import MultiEvaluation, score_test_set
from mtgauge.significance.multi_comparison import compare_evaluations
from mtgauge.significance.paired_tests import compare_evaluation
from mtgauge.stats.resampling import Resampling

LINE_COUNT = 45
LONG_NAME = "runs/transformer-big-finetuned-with-backtranslation-seed{}-filtered/checkpoint_best.detok.txt"


def render_page(test_set, metrics="chrf", lang="en-es"):
    evaluation = score_test_set(test_set, metrics, lang=lang, explain=True)
    baseline = next(iter(evaluation)) if len(evaluation) > 1 else None
    return render_report_page(evaluation, compare_evaluation(evaluation, Resampling(), baseline))


@pytest.fixture(scope="module")
def evaluation():
    """System `old` lacks the placeholder in lines 3 and 30, and `new` has a wrong number in line 5."""
    numbers = range(101, 101 + LINE_COUNT)
    references = [f"Borrar {number} archivos de %s" for number in numbers]
    old = [text + " ya" * (index % 5) for index, text in enumerate(references)]
    new = [text + " hoy" * (index % 3) for index, text in enumerate(references)]
    old[2], old[29], new[4] = "Borrar 103", "Borrar 130 archivos", "Borrar 999 archivos de %s"
    test_set = TestSet(
        {"old": old, "new": new},
        [(text,) for text in references],
        [f"Delete {number} files from %s" for number in numbers],
        {
            "doc": [f"screen {index // 3}" for index in range(LINE_COUNT)],
            "domain": ["menu"] * 10 + ["help"] * 34 + [""],
        },
        keys=[f"delete_{number}" for number in numbers],
    )
    return score_test_set(test_set, "chrf,ter,rekha:vectors=none", lang="en-es", explain=True)


@pytest.fixture(scope="module")
def html(evaluation):
    return render_report_page(evaluation, compare_evaluation(evaluation, Resampling(), "old"))


def get_texts(page, selector):
    return page.locator(selector).all_text_contents()


def list_lines(page):
    return [int(text.split()[1]) for text in get_texts(page, "article > small")]


def download_export(page, extension):
    with page.expect_download() as download:
        page.click(f"#export-{extension}")
    return download.value.path().read_bytes().decode()


def print_page(page):
    """Return the words of the page as printed on A4, having checked that it fits the paper at full size."""
    placements = []

    def record_placement(text, matrix, text_matrix, _, font_size):
        scale, *_, left, _ = pypdf.mult(text_matrix, matrix)
        if text.strip():
            placements.append((left, scale * font_size))

    # Playwright gives Firefox a size in inches, which it reads as centimetres.
    unit = "cm" if page.context.browser.browser_type.name == "chromium" else "in"
    sheets = pypdf.PdfReader(io.BytesIO(page.pdf(width=f"21{unit}", height=f"29.7{unit}"))).pages
    text = " ".join(sheet.extract_text(visitor_text=record_placement) for sheet in sheets)
    lefts, font_sizes = zip(*placements, strict=True)
    assert max(lefts) < sheets[0].mediabox.width - 34
    # A browser shrinks a page that overflows before it cuts it. The title is 22 px, or 16.5 pt.
    assert max(font_sizes) == pytest.approx(16.5, abs=0.1)
    return " ".join(unicodedata.normalize("NFKC", text).split())


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"label.doc": "screen 1"}, [4, 5, 6]),
        ({"label.domain": "(unknown)"}, [45]),
        ({"severity": "major"}, [3, 5, 30]),
        ({"severity": "critical"}, [3, 30]),
        ({"kind": "number"}, [5]),
        ({"kind": "placeholder", "label.domain": "help"}, [30]),
        ({"kind": "number", "severity": "critical"}, []),
        ({"severity": "none", "against": "", "label.doc": "screen 1"}, [4, 6]),
    ],
)
def test_filters_select_rows(open_page, html, filters, expected):
    page = open_page(html=html)
    for name, value in filters.items():
        page.select_option(f"[name='{name}']", value)
    assert sorted(list_lines(page)) == expected


def test_the_score_filter_applies_to_one_metric(open_page, html, evaluation):
    page = open_page(html=html, fragment="against=&sort=line")
    page.locator("[name=min]").press_sequentially("90.5")
    page.fill("[name=max]", "99")
    scores = evaluation["new"]["chrf"].segments
    assert list_lines(page) == [line for line, score in enumerate(scores, 1) if 90.5 <= score <= 99][:20]
    page.click("nav button:text('ter')")
    assert list_lines(page) == list(range(1, 21))


def test_a_link_shows_the_same_rows(open_page, html):
    page = open_page(html=html)
    page.click("nav button:text('ter')")
    page.click("#swap")
    page.select_option("[name=sort]", "best")
    page.select_option("[name='label.domain']", "help")
    page.fill("[name=search]", "de %s")
    page.uncheck(".legend input")
    page.click("#next")
    page.click("nav a:text('Ranking')")
    expected = page.inner_html("#cards"), page.inner_text("#count")
    assert expected[1] == "21–34 of 34 segments, scored by ter"
    page = open_page(fragment=page.url.partition("#")[2])
    assert (page.inner_html("#cards"), page.inner_text("#count")) == expected
    assert page.input_value("[name=search]") == "de %s"
    page.click("#clear")
    assert page.inner_text("#count") == "1–20 of 45 segments, scored by ter"


def test_a_link_with_unknown_values_shows_the_defaults(open_page, html):
    page = open_page(html=html, fragment="system=<b>&metric=x&sort=y&min=z&page=99&size=0&kind=%")
    assert page.inner_text("#count") == "41–45 of 45 segments, scored by chrf"


def test_a_card_shows_its_key_findings_and_difference(open_page, html, evaluation):
    page = open_page(html=html, fragment="search=DELETE_103")
    assert get_texts(page, "article > small") == ["Line 3 · delete_103 · screen 0 · menu"]
    assert get_texts(page, "article .finding")[0].startswith("critical placeholder: ")
    page.click("article button:text('old')")
    assert "".join(get_texts(page, "article .finding-critical")) == "%s"
    assert page.evaluate("document.activeElement.textContent") == "old"
    for heading in ("chrf", "ter"):
        page.click(f"nav button:text('{heading}')")
        new, old = (round(evaluation[name][heading].segments[2], 2) for name in ("new", "old"))
        assert get_texts(page, ".difference") == [f"{new - old:+.2f}"]
    assert get_texts(page, "section.findings tbody tr:has-text('old') td")[:3] == ["2", "0", "0"]


def test_the_sort_order_survives_swapping_systems(open_page, html):
    page = open_page(html=html)
    page.select_option("[name=sort]", "losses")
    losses = list_lines(page)
    page.select_option("[name=sort]", "wins")
    page.select_option("[name=system]", "old")
    assert [page.input_value(f"[name={name}]") for name in ("against", "sort")] == ["new", "wins"]
    assert list_lines(page) == losses
    page.select_option("[name=against]", "")
    page.select_option("[name=against]", "new")
    assert list_lines(page) == losses


def test_keyboard_focus_survives_paging(open_page, html):
    page = open_page(html=html, fragment="sort=line")
    for button, first_lines in (("next", [21, 41, 41]), ("previous", [21, 1, 1])):
        page.focus(f"#{button}")
        for first_line in first_lines:
            page.keyboard.press("Enter")
            assert list_lines(page)[0] == first_line
            assert page.evaluate("document.activeElement.id") == button
            assert page.evaluate("document.activeElement.getBoundingClientRect().bottom <= innerHeight")


def test_search_ignores_case_and_unicode_form_and_highlights_its_hits(open_page):
    cases = [
        ("😀 CAFE\u0301S y cafés", "café", ["CAFE\u0301", "café"]),
        ("Die Straße", "STRASSE", ["Straße"]),
        ("ΟΔΟΣ", "οδοσ", ["ΟΔΟΣ"]),
        ("İstanbul", "istanbul", ["İstanbul"]),
        ("यह \u095bरा", "\u091c\u093cरा", ["\u095bरा"]),
        ("ＰＤＦ ﬁle", "pdf file", ["ＰＤＦ ﬁle"]),
        ("a (.*) b", "(.*)", ["(.*)"]),
    ]
    page = open_page(html=render_page(TestSet({"a": [text for text, *_ in cases]}, [("-",)] * len(cases))))
    for line, (_, query, hits) in enumerate(cases, 1):
        page.fill("[name=search]", query)
        assert (list_lines(page), get_texts(page, ".text mark")) == ([line], hits)


def test_an_export_holds_every_page_of_the_view(open_page, html):
    page = open_page(html=html, fragment="label.domain=help&sort=line")
    rows = list(map(json.loads, download_export(page, "jsonl").splitlines()))
    assert [(row["line"], row["system"]) for row in rows] == [
        (line, system) for line in range(11, 45) for system in ("new", "old")
    ]
    assert rows[0]["chrf difference"] == pytest.approx(rows[0]["chrf"] - rows[1]["chrf"])
    assert [(row["key"], row["findings"][0]["kind"]) for row in rows if row["findings"]] == [
        ("delete_130", "placeholder")
    ]


def test_an_export_equals_that_of_the_command_line(open_page):
    texts = ["=1+1", "007", "'-", 'a,"b"\nc', "\\\x1b[0m \\x1b \u202e 😀", " 1 May", "Hola %s", ""]
    labels = {"doc": texts, "line": texts}
    test_set = TestSet({"a": texts}, [(text, "b") for text in texts], texts[::-1], labels, keys=texts)
    evaluation = score_test_set(test_set, "wer", lang="en-es")
    table = build_export_table([ExportPart(evaluation, test_set, "en-es")])
    page = open_page(html=render_report_page(evaluation), fragment="sort=line")
    content = download_export(page, "csv")
    assert content[0] == "\ufeff"
    actual, expected = (
        [row | {"wer": round(float(row["wer"]), 2)} for row in csv.DictReader(io.StringIO(text))]
        for text in (content[1:], "".join(table.render_lines("csv")))
    )
    assert actual == expected


@pytest.mark.parametrize(
    ("lang", "source", "hypothesis", "expected"),
    [
        ("en-ur", "سلام is a word", "Microsoft Windows Server Datacenter ہے", ["ltr", "rtl"]),
        ("he-en", "Microsoft Windows Server Datacenter חדש", "שלום עולם", ["rtl", "ltr"]),
        ("ks_Deva-pa_Arab", "यि छु", "Google Play Store تے", ["ltr", "rtl"]),
    ],
)
def test_direction_follows_the_known_language(open_page, lang, source, hypothesis, expected):
    page = open_page(html=render_page(TestSet({"a": [hypothesis]}, [(hypothesis,)], [source]), lang=lang))
    directions = page.locator(".text").evaluate_all(
        "all => all.map(text => getComputedStyle(text).direction)"
    )
    assert directions == [*expected, expected[1]]


def test_the_ranking_prints_intervals_on_a_round_scale_and_explains_each_metric(open_page, html, evaluation):
    page = open_page(html=html)
    comparison = compare_evaluation(evaluation, Resampling(), "old")
    expected = ["[{:.2f}, {:.2f}]".format(*row.interval) for row in comparison.standings["chrf"]]
    assert get_texts(page, "td.interval:visible") == expected
    assert get_texts(page, "small.interval:visible") == [
        "[{:+.2f}, {:+.2f}]".format(*comparison.comparisons[0].interval)
    ]
    assert all(re.fullmatch(r"\d+", tick) for tick in get_texts(page, ".axis:visible text"))
    assert get_texts(page, "dd") == [metric_spec.metric.description for metric_spec in evaluation.metrics]
    assert all(get_texts(page, "dd"))


def test_abbreviations_keep_what_distinguishes_names():
    names = [LONG_NAME.format(1), LONG_NAME.format(2), "baseline"]
    assert list(abbreviate_names(names).values()) == ["runs/…seed1-…", "runs/…seed2-…", "baseline"]
    assert abbreviate_names(names[1:]) == {name: name for name in names[1:]}


def test_long_names_are_not_clipped_on_screen_and_no_column_is_in_print(open_page):
    references = [" ".join(f"w{word}" for word in range(30 + line)) for line in range(4)]
    systems = {
        LONG_NAME.format(seed): [" ".join(text.split()[seed:]) for text in references] for seed in range(24)
    }
    test_set = TestSet(systems, [(text,) for text in references], labels={"domain": ["a", "a", "b", "b"]})
    page = open_page(html=render_page(test_set, "chrf,bleu,chrf++,wer,bleu:tokenize=char,chrf:beta=1"))
    names = page.locator(".name:visible, .system:visible, .row button")
    assert names.evaluate_all("all => all.every(name => name.scrollWidth <= name.clientWidth)")
    assert len(set(get_texts(page, "[name=system] option"))) == len(systems)
    cells = page.locator("td:visible").all_inner_texts()
    printed = print_page(page)
    assert [
        number for cell in cells for number in re.findall(r"\d+\.\d+", cell) if number not in printed
    ] == []


def test_print_keeps_the_key_to_the_marks_and_says_what_it_leaves_out(open_page, html):
    page = open_page(html=html, fragment="label.domain=help")
    printed = print_page(page).replace(" ", "")
    for expected in (
        "rekha:vectors=none: exact",
        "findings: critical major minor",
        "leaves out the details for ter, rekha:vectors=none",
        "chrf by document (collapsed, so left out of this print)",
        "domain: help",
        "left out of this print: 14 on other pages of this view, and 11 that do not match",
    ):
        assert expected.replace(" ", "") in printed
    assert printed.count("Difference") == 20


def test_many_pairs_have_an_overview_and_a_pair_filter(open_page):
    test_sets = {
        "en-es": TestSet(
            {"a": ["uno %s", "dos"], "b": ["un", "dos"]}, [("uno %s",), ("dos",)], ["one %s", "two"]
        ),
        "en-he": TestSet({"a": ["אחד"], "b": ["אח"]}, [("אחד",)], ["one"]),
        "en-de": TestSet({"b": ["eins"]}, [("ein",)], ["one"]),
    }
    evaluations = MultiEvaluation(
        {lp: score_test_set(texts, "chrf", lang=lp) for lp, texts in test_sets.items()}
    )
    page = open_page(html=render_multi_report_page(compare_evaluations(evaluations, Resampling())))
    spanish, hebrew, german = (evaluation["b"]["chrf"].score for evaluation in evaluations.values())
    assert [row.split() for row in page.locator(".overview .heatmap tbody tr").all_inner_texts()] == [
        ["en-es", "2", "100.00", f"{spanish:.2f}"],
        ["en-he", "1", "100.00", f"{hebrew:.2f}"],
        ["en-de", "1", "–", f"{german:.2f}"],
        ["Average", "of", "en-es,", "en-he", "3", "100.00", f"{(spanish + hebrew) / 2:.2f}"],
    ]
    assert page.locator("article").count() == 4
    page.click(".overview a:text('en-he')")
    page = open_page(fragment=page.url.partition("#")[2])
    assert get_texts(page, "table.ranking b:visible") == ["100.00", f"{hebrew:.2f}"]
    assert get_texts(page, "article > small") == ["Line 1 · en-he"]
    assert page.locator(".text[dir=rtl]").count() == 3
    page.select_option("[name=lp]", "en-de")
    assert json.loads(download_export(page, "jsonl"))["lp"] == "en-de"
