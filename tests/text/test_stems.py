import importlib.util
import unicodedata
from pathlib import Path

import pytest
import Stemmer

from mtgauge.text.language_data import DATA_DIRECTORY, read_language_data
from mtgauge.text.normalise import normalise_text
from mtgauge.text.stems import get_stemmer

# Each group is one word's forms, and shares a stem with no other group.
PARADIGMS = {
    "hi": "लड़का लड़के लड़कों | किताब किताबें किताबों | गया गए गये गई जाता | खिलाया खिलाए खिलायी | न | ने | को | का की",
    "mr": "घर घरात घराला घरांमध्ये घराचे | शाळा शाळेत शाळेसाठी | बसतो बसला बसून बसणार | केले करतो",
    "gu": "છોકરો છોકરા છોકરાઓ છોકરાને | ઘર ઘરમાં ઘરથી ઘરનું | લખે લખ્યું લખશે લખીને લખવાનું",
    "or": "ପିଲା ପିଲାମାନେ ପିଲାମାନଙ୍କୁ ପିଲାଟି | ଘର ଘରେ ଘରକୁ ଘରର | କରିବା କରୁଛି କରିଥିଲେ କରନ୍ତି କଲା | ଖାଇବା ଖାଉଛି ଖାଇଲା",
    "ur": "لڑکا لڑکے لڑکوں | کتاب کتابیں کتابوں | لکھنا لکھتا لکھی | لیے لئے لیا | کمرہ کمرے کمروں",
    "as": "মানুহ মানুহৰ মানুহজন মানুহবোৰক | কিতাপ কিতাপখন কিতাপত | কৰে কৰিছে কৰিলোঁ কৰিব",
    "bn": "বই বইটা বইগুলো বইটির | মানুষ মানুষের মানুষকে | লেখা লিখি লিখছে লিখেছিলাম | রাখা রেখেছি রাখবে",
    "kn": "ಮನೆ ಮನೆಯಲ್ಲಿ ಮನೆಗೆ ಮನೆಗಳು | ಪುಸ್ತಕ ಪುಸ್ತಕವನ್ನು ಪುಸ್ತಕದಲ್ಲಿ | ಮಾಡು ಮಾಡುತ್ತಾನೆ ಮಾಡಿದರು ಮಾಡಲು",
    "ml": "പുസ്തകം പുസ്തകങ്ങൾ പുസ്തകത്തിൽ പുസ്തകത്തിന്റെ | കുട്ടി കുട്ടികൾ കുട്ടിയുടെ | പഠിക്കുന്നു പഠിച്ചു പഠിക്കാൻ",
    "ne": "किताब किताबहरू किताबहरु किताबमा किताबलाई | नेपाल नेपालको नेपालमा",
    "pa": "ਮੁੰਡਾ ਮੁੰਡੇ ਮੁੰਡਿਆਂ | ਕਿਤਾਬ ਕਿਤਾਬਾਂ | ਲਿਖਦਾ ਲਿਖਿਆ ਲਿਖਣਾ ਲਿਖੇਗਾ | ਗਿਆ ਜਾਂਦਾ",
    "ta": "மரம் மரங்கள் மரத்தில் | பள்ளி பள்ளியில் பள்ளிக்குச் | படித்தான் படிக்கிறான்",
    "te": "పుస్తకం పుస్తకాలు పుస్తకంలో పుస్తకాన్ని పుస్తకానికి | నది నదిలో నదులు | చదువుతాడు చదువుతున్నాడు చదువు",
    "de": "haus häuser hauses | kind kinder",
}


@pytest.mark.parametrize("language", PARADIGMS)
def test_forms_of_one_word_share_a_unique_stem(language):
    groups = [normalise_text(group).split() for group in PARADIGMS[language].split("|")]
    stems = [set(get_stemmer(language).stem(forms)) for forms in groups]
    assert [len(group) for group in stems] == [1] * len(groups), stems
    assert len(set.union(*stems)) == len(groups)


def test_every_language_of_snowball_is_reachable():
    variants, custom_tables = {"porter", "dutch_porter", "earlymodernenglish"}, {"hindi", "nepali", "tamil"}
    assert set(Stemmer.algorithms()) - variants - custom_tables <= set(
        read_language_data("suffixes/snowball").values()
    )
    assert [get_stemmer(language) for language in ("zh", "sat", None)] == [None] * 3


@pytest.mark.parametrize("path", sorted(DATA_DIRECTORY.rglob("*.toml")), ids=lambda path: path.stem)
def test_data_files_are_in_nfc(path):
    assert unicodedata.is_normalized("NFC", path.read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("name", "minimum"),
    [
        ("ud.hi", 0.62),
        ("ud.mr", 0.55),
        ("ud.ur", 0.55),
        ("ud.ta", 0),
        ("unimorph.bn", 0),
        ("unimorph.gu", 0),
        ("unimorph.kn", 0),
    ],
)
def test_stemmers_beat_the_prefix_baseline_on_lemma_lists(data, name, minimum):
    spec = importlib.util.spec_from_file_location(
        "stemmers", Path(__file__).parents[2] / "benchmarks/stemmers.py"
    )
    spec.loader.exec_module(benchmark := importlib.util.module_from_spec(spec))
    _, (_, _, f1, prefix_f1, *_) = benchmark.evaluate_stemmer(data / "lemmas" / f"{name}.tsv", "test")
    assert f1 >= minimum
    assert f1 > prefix_f1
