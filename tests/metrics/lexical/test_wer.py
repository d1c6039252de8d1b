import pytest


def compute_distance(first, second):
    row = list(range(len(second) + 1))
    for i, word in enumerate(first, 1):
        above, row = row, [i]
        for j, other in enumerate(second, 1):
            row.append(min(above[j] + 1, row[-1] + 1, above[j - 1] + (word != other)))
    return row[-1]


def test_equals_the_textbook_distance_on_random_text(random_rows, compute_scores):
    edits = length = 0
    for hypothesis, references in zip(*random_rows, strict=True):
        edits += min(compute_distance(hypothesis.split(), reference.split()) for reference in references)
        length += sum(len(reference.split()) for reference in references) / len(references)
    assert compute_scores("wer", *random_rows)[0] == pytest.approx(100 * edits / length)


@pytest.mark.parametrize(
    ("name", "script", "hypothesis", "reference", "expected"),
    [
        ("wer", "Latn", "The cat sat.", "the cat sat down.", 75),
        ("wer:lowercase=yes:tokenize=13a", "Latn", "The cat sat.", "the cat sat down.", 20),
        ("wer:tokenize=char", "Latn", "a cat", "a cut", 25),
        ("wer", "Hans", "我今天去 Paris", "我明天去 Paris", 20),
        ("wer", "Latn", "", "a b", 100),
        ("wer", "Latn", "a b c", "", 100),
        ("wer", "Latn", "", "", 0),
    ],
)
def test_worked_examples(name, script, hypothesis, reference, expected, compute_scores):
    assert compute_scores(name, [hypothesis], [reference], script) == (
        pytest.approx(expected),
        pytest.approx([expected]),
    )
