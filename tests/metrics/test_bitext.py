import pytest

import mtgauge


def compute_scores(sources, targets, lang):
    return list(mtgauge.score(targets, sources=sources, lang=lang, metrics="bitext")["bitext"].segments)


def read_pairs(examples, lang):
    return [
        (examples / lang / name).read_text("utf-8").splitlines() for name in ("source.txt", "reference.txt")
    ]


@pytest.mark.parametrize("lang", ["en-de", "en-hi"])
def test_translations_pass_and_noise_does_not(examples, lang):
    sources, targets = read_pairs(examples, lang)
    assert min(compute_scores(sources, targets, lang)) > 0.5
    truncated = [" ".join(words[: len(words) // 2]) for words in map(str.split, targets)]
    for noise in [*targets[1:], targets[0]], truncated, sources, [""] * len(sources):
        assert sum(score > 0.5 for score in compute_scores(sources, noise, lang)) <= 1


def test_a_score_depends_on_no_other_row(examples):
    sources, targets = read_pairs(examples, "en-hi")
    expected = compute_scores(sources, targets, "en-hi")
    assert compute_scores(sources[::-1], targets[::-1], "en-hi") == expected[::-1]
    assert compute_scores(sources[3:4], targets[3:4], "en-hi") == expected[3:4]


def test_scores_are_those_of_the_bundled_weights(examples):
    sources, targets = read_pairs(examples, "en-de")
    assert compute_scores(sources[:2], targets[:1] * 2, "en-de") == pytest.approx([0.903, 0.006], abs=1e-3)


def test_all_of_a_long_pair_is_scored(examples):
    sources, targets = (" ".join(texts) * 12 for texts in read_pairs(examples, "en-de"))
    unrelated = targets[: len(targets) // 3] + " Der Zug hält nicht an diesem Bahnhof." * 110
    whole, partial = compute_scores([sources] * 2, [targets, unrelated], "en-de")
    assert whole > 0.9 > 0.5 > partial


def test_thai_needs_neither_spaces_nor_a_full_stop():
    source = "The government said today that it will build new schools and hospitals in the north next year."
    target = "รัฐบาลประกาศในวันนี้ว่าจะสร้างโรงเรียนและโรงพยาบาลแห่งใหม่ในพื้นที่ภาคเหนือของประเทศภายในปีหน้าที่จะถึงนี้"
    assert compute_scores([source], [target], "en-th")[0] > 0.5


@pytest.mark.parametrize(
    ("lang", "target"),
    [
        ("en-hi_Latn", "Raat bhar baarish hui aur nadi ka paani do meter badh gaya."),
        ("en-bho", "रात भर बरखा भइल आ नदी के पानी दू मीटर बढ़ गइल।"),
        ("en-sat", "ᱜᱚᱴᱟ ᱧᱤᱫᱟᱹ ᱫᱟᱜ ᱠᱮᱫᱟᱭ ᱟᱨ ᱜᱟᱰᱟ ᱵᱟᱨ ᱢᱤᱴᱟᱨ ᱨᱟᱠᱟᱵ ᱮᱱᱟ᱾"),
    ],
)
def test_a_language_that_the_encoder_lacks_is_not_rejected(lang, target):
    source, russian = (
        "It rained all night and the river rose by two metres.",
        "Всю ночь шёл дождь, и река поднялась на два метра.",
    )
    results = mtgauge.filter([(source, target), (source, russian)], lang=lang, min_score=0.5)
    assert [result.is_kept for result in results] == [True, False]
