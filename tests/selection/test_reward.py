import json
import pickle
import re
from pathlib import Path

import pytest
import sacrebleu

import mtgauge

SOURCE, REFERENCE = "The museum opens at nine on Monday.", "Das Museum öffnet am Montag um neun."
GOOD, WORSE = "Am Montag öffnet das Museum um neun.", "Der Bahnhof schließt."
OL_CHIKI = "ᱤᱧ ᱚᱲᱟᱜ ᱛᱮᱧ ᱪᱟᱞᱟᱜ ᱠᱟᱱᱟ"
DEFECTIVE = ["", OL_CHIKI * 20, SOURCE, "\ufffd", "Das \ud83d", "a " * 60_000]


@pytest.fixture(scope="module")
def fast():
    return mtgauge.load("mre:model=fast")


def call_as_trl(reward, completions, **columns):
    """Pass the arguments that GRPOTrainer of TRL 1.21 does."""
    return reward(
        prompts=[f"Translate: {SOURCE}"] * len(completions),
        completions=completions,
        completion_ids=[[1, 2]] * len(completions),
        trainer_state=object(),
        log_extra=print,
        log_metric=print,
        **{
            name: value if isinstance(value, list) else [value] * len(completions)
            for name, value in columns.items()
        },
    )


@pytest.mark.parametrize("lang", ["en-de", None])
def test_defective_completions_get_the_worst_reward_and_change_no_other(fast, lang):
    expected = fast([GOOD, WORSE], sources=[SOURCE] * 2, lang=lang).segments
    rewards = call_as_trl(mtgauge.Reward(fast, lang=lang), [GOOD, WORSE, *DEFECTIVE], source=SOURCE)
    assert rewards == [*expected, *[0.0] * len(DEFECTIVE)]
    assert rewards[0] > rewards[1] > 0


def test_score_gives_an_unreadable_or_empty_hypothesis_zero():
    result = mtgauge.score([GOOD, OL_CHIKI, ""], sources=[SOURCE] * 3, lang="en-de", metrics="mre")["mre"]
    assert result.segments[1:] == [0, 0]


def test_conversational_completions_are_scored_by_the_last_reply():
    completions = [
        [{"role": "assistant", "content": GOOD, "reasoning_content": WORSE}],
        [
            {"role": "assistant", "content": WORSE},
            {"role": "assistant", "content": GOOD},
            {"role": "tool", "content": "1"},
        ],
        [{"role": "assistant", "content": [{"type": "text", "text": GOOD}, {"type": "image"}]}],
        [{"role": "assistant", "content": None}],
        [{"role": "assistant", "tool_calls": []}],
        [],
        None,
    ]
    expected = sacrebleu.sentence_chrf(GOOD, [REFERENCE]).score / 100
    rewards = call_as_trl(mtgauge.Reward("chrf"), completions, reference=REFERENCE)
    assert rewards == pytest.approx([expected] * 3 + [0] * 4)


def test_lower_is_better_metrics_are_reversed():
    completions = ["a b c d", "a b c x", "x " * 8, ""]
    assert call_as_trl(mtgauge.Reward("ter"), completions, reference="a b c d") == [1, 0.75, -1, -1]


def test_a_copy_is_sound_if_a_reference_is_that_copy():
    references = [["Berlin Stadt", "Berlin"], "Berlino"]
    assert call_as_trl(mtgauge.Reward("chrf"), ["Berlin"] * 2, source="Berlin", reference=references) == [
        1,
        0,
    ]


def test_rows_that_cannot_be_scored_get_none(fast):
    rewards = call_as_trl(
        mtgauge.Reward(fast), [GOOD, "", GOOD, GOOD], source=[OL_CHIKI, OL_CHIKI, None, SOURCE]
    )
    assert rewards[:3] == [None] * 3
    assert rewards[3] > 0.5


def test_each_row_has_its_own_language_pair(fast):
    reward = mtgauge.Reward(fast, source_column="en", lang_column="pair")
    german, hindi = call_as_trl(reward, [GOOD, GOOD], en=SOURCE, pair=["en-de", "en-hi"])
    assert german > 0.5 > hindi


def test_a_reward_has_a_name_and_can_be_pickled():
    reward = pickle.loads(pickle.dumps(mtgauge.Reward("chrf:beta=1")))
    assert (reward.__name__, reward([GOOD], reference=[GOOD]), reward([])) == ("chrf", [1], [])


def test_a_wrong_setup_is_an_error(fast):
    with pytest.raises(mtgauge.InputError, match="Add a column 'source' or 'reference'"):
        call_as_trl(mtgauge.Reward(fast), [GOOD], text=SOURCE)
    with pytest.raises(mtgauge.InputError, match="source has 2 entries but completions has 1"):
        call_as_trl(mtgauge.Reward(fast), [GOOD], source=[SOURCE] * 2)
    with pytest.raises(mtgauge.UnsupportedTextError, match="cannot read the target language"):
        call_as_trl(mtgauge.Reward(fast, lang="en-sat"), [OL_CHIKI], source=SOURCE)


def test_the_documented_examples_run(capsys):
    page = (Path(__file__).parents[2] / "docs" / "rerank.md").read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE)), {})
    selection, rewards = capsys.readouterr().out.splitlines()
    assert selection.startswith("['Es regnet.'] [0]")
    assert json.loads(rewards) == [pytest.approx(0.75, abs=0.25), 0, 0]
