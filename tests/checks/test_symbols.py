def test_a_replaced_emoji_is_found_and_a_skin_tone_is_not(list_findings):
    assert list_findings("Gut 👎", "Gut 👍") == [("symbol", "👎")]
    assert list_findings("Gut 👍🏽", "Gut 👍") == []


def test_output_with_no_words_is_junk_unless_the_reference_has_none(list_findings):
    assert list_findings("...", "Yes") + list_findings("x", "Yes") == [("junk", "..."), ("junk", "x")]
    assert list_findings("…", "...") + list_findings("y", source="and") + list_findings("是", "是的") == []
