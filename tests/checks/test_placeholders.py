import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtgauge.checks.placeholders import check_placeholders
from mtgauge.data.findings import Translation
from mtgauge.data.units import PluralForm


@pytest.mark.parametrize(
    ("source", "hypothesis", "expected"),
    [
        ("Saved %1$s.", "% 1 $ s gespeichert.", [("placeholder", "%1$s")]),
        ("Hello {name}!", "Hallo {Name}!", [("placeholder", "{name}"), ("placeholder", "{Name}")]),
        ("%(count)d files", "Dateien", [("placeholder", "%(count)d")]),
        ("Hello {{ user }}", "Hallo", [("placeholder", "{{ user }}")]),
        ("Press <b>Start</b>.", "Drücken Sie <b>Start.", [("tag", "</b>")]),
        ("Could not open %s: %m", "Öffnen fehlgeschlagen: %m", [("placeholder", "%s")]),
        ("%d at https://example.org/%B0", "bei https://example.org/%B0", [("placeholder", "%d")]),
        ("%s of %d", "%2$d: %1$s", []),
        ("Hello {{ user }}", "Hallo {{user}}", []),
        ('See <a href="/en" title="Help">this</a>.', 'Siehe <a href="/de" title="Hilfe">dies</a>.', []),
        ("A 100% safe, 50% off offer", "Ein 100%ig sicheres Angebot mit 50 % Rabatt", []),
        ("If a < b and c > d", "Wenn a kleiner als b ist", []),
    ],
)
def test_placeholders_and_tags_must_be_preserved(list_findings, source, hypothesis, expected):
    assert list_findings(hypothesis, source=source) == expected


def test_a_placeholder_that_the_reference_drops_may_be_dropped(list_findings):
    assert list_findings("Eine Datei", "Eine einzige Datei", "%d file") == []


@pytest.mark.parametrize(
    ("source", "hypothesis", "expected"),
    [
        ("%s has %d", "%d hat %s", [("critical", "%d")]),
        ("%@ has %ld", "%2$ld hat %1$@", []),
        ("%1$s has %2$d", "%2$s hat %1$d", [("critical", text) for text in ("%1$s", "%2$d", "%2$s", "%1$d")]),
        ("%(a)s and %(a)s", "%(a)s", [("minor", "%(a)s")]),
        ("%.2f km", "%.1f km", [("minor", "%.1f")]),
        ("value %r", "Wert", [("critical", "%r")]),
        ("%dm ago", "vor %d Min.", []),
        ("%d%% done", "%d % fertig", [("critical", "%")]),
        ("%d%% done", "%%%d tamam", []),
        ("%b %d, %Y", "%d.%m.%Y", []),
        ("See https://example.org/a%20d", "Siehe https://example.org/%d0%b0", []),
        ("Copy %1 to %2", "Kopiere %1", [("critical", "%2")]),
        ("Hi %s", "Hallo %\u200fs", [("critical", "%s")]),
        ("Hi %1$s", "नमस्ते %१$s", [("critical", "%1$s")]),
        ("{} of {}", "{1}: {0}", []),
        ("Hi {name}", "Hallo {name}}", [("critical", "}")]),
        ("Hi {name}", "Hallo { name }", [("critical", "{name}"), ("critical", "{ name }")]),
        ("{{#new}}New{{/new}}", "{{#new}}Neu", [("critical", "{{/new}}")]),
        ("Hi {{{name}}}", "Hallo {{name}}", [("critical", "{{{name}}}"), ("critical", "{{name}}")]),
    ],
)
def test_severity_follows_from_whether_the_program_fails(check_pair, source, hypothesis, expected):
    assert check_pair("placeholder", source, hypothesis) == expected


DIRECTIVES = st.lists(st.sampled_from(["%s", "%d", "%%", "%", "und"]), max_size=4).map("\n".join)


@given(st.lists(st.sampled_from(["%s", "%d"]), min_size=1, max_size=3), DIRECTIVES)
def test_a_format_that_python_cannot_apply_is_critical(check_pair, directives, hypothesis):
    try:
        hypothesis % tuple("text" if directive == "%s" else 1 for directive in directives)
    except TypeError, ValueError:
        findings = check_pair("placeholder", " ".join(directives), f"Text {hypothesis}")
        assert "critical" in dict(findings)


@pytest.mark.parametrize(("is_single_count", "expected"), [(True, []), (False, ["%d is missing or damaged"])])
def test_a_plural_form_for_one_count_may_omit_it(is_single_count, expected):
    form = PluralForm("0", is_single_count, ("%s has %d file", "%s has %d files"))
    findings = check_placeholders(Translation("%s hat eine Datei", form.sources[0], plural_form=form))
    assert [finding.message for finding in findings] == expected


def test_a_plural_form_may_use_the_placeholder_of_another():
    form = PluralForm("0", False, ("One file", "%d files"))
    assert check_placeholders(Translation("%d файл", "One file", plural_form=form)) == []
