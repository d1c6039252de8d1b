import pytest

SENTENCES = [
    "The ferry leaves at noon.",
    "Tickets are sold on board.",
    "Dogs must stay outside.",
    "Children travel for free.",
]
REFERENCE = " ".join(SENTENCES)


@pytest.mark.parametrize(
    ("order", "displaced"),
    [([0, 1, 2, 3], []), ([1, 0, 2, 3], []), ([0, 3], []), ([3, 2, 1, 0], [1, 2, 3]), ([2, 3, 0, 1], [2, 3])],
)
def test_sentences_are_out_of_order_if_at_least_two_have_moved(list_findings, order, displaced):
    findings = list_findings(" ".join(SENTENCES[index] for index in order), REFERENCE)
    assert set(findings) == {("order", SENTENCES[index]) for index in displaced}


def test_unspaced_sentences_are_matched(list_findings):
    sentences = ["渡轮中午准时出发。", "船上可以购买车票。", "宠物必须留在外面。"]
    assert [kind for kind, _ in list_findings("".join(sentences[::-1]), "".join(sentences))] == ["order"] * 2
