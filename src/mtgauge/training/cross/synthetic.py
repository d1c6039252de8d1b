"""Groups of a correct translation and perturbed ones, each with a lower bound on its penalty."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from mtgauge.training.cross.corpora import MAJOR_PENALTY, CorrectTranslation
from mtgauge.training.cross.editor import UNSPACED_LANGUAGES, WORDS, Editor
from mtgauge.training.cross.examples import ErrorSpan, Example, Group, Spans, TargetKind

_FAILURE_PENALTY = 18.0
_SHORT_TEXT_CHARACTERS = 30
_PARAGRAPH_PROBABILITY = 0.1
_WRONG_LANGUAGE_PROBABILITY = 0.5


def build_synthetic_groups(
    translations: Sequence[CorrectTranslation], sample_size: int, generator: random.Random
) -> Iterator[Group]:
    """Perturb `sample_size` of `translations`, or all if there are fewer."""
    texts, by_direction, by_source = defaultdict(list), defaultdict(list), defaultdict(list)
    for translation in translations:
        texts[translation.source_language].append(translation.source)
        texts[translation.target_language].append(translation.reference or translation.hypothesis)
        by_direction[translation.source_language, translation.target_language].append(translation)
        by_source[translation.source].append(translation)
    editors = {language: Editor(language, lines, generator) for language, lines in texts.items()}
    for translation in generator.sample(translations, min(sample_size, len(translations))):
        yield _perturb_translation(translation, editors[translation.target_language], generator)
        if translation.source_language == "en" and translation.source:
            yield _perturb_source(translation, editors["en"])
        if generator.random() < _PARAGRAPH_PROBABILITY:
            pool = by_direction[translation.source_language, translation.target_language]
            sentences = generator.sample(pool, min(len(pool), generator.randint(2, 4)))
            yield from _perturb_paragraph(sentences, generator)
        group = _perturb_language(translation, generator.choice(by_source[translation.source]))
        if group and generator.random() < _WRONG_LANGUAGE_PROBABILITY:
            yield group


def _perturb_language(correct: CorrectTranslation, other: CorrectTranslation) -> Group | None:
    """`other` translates the same source. Only a reference reveals that its language is wrong."""
    is_other_language = other.target_language != correct.target_language
    if is_other_language and other.hypothesis != correct.hypothesis and correct.source and correct.reference:
        wrong = Example(other.hypothesis, correct.source, correct.reference, _FAILURE_PENALTY)
        return Group([_build_correct_example(correct), wrong], _get_kind(correct), needs_reference=True)
    return None


def _get_kind(translation: CorrectTranslation) -> TargetKind:
    return TargetKind.VERIFIED if translation.hypothesis == translation.reference else TargetKind.LOWER_BOUND


def _build_correct_example(translation: CorrectTranslation) -> Example:
    spans: Spans = {"source": (), "reference": ()}
    if _get_kind(translation) is TargetKind.VERIFIED:
        spans["hypothesis"] = ()
    return Example(translation.hypothesis, translation.source, translation.reference, 0.0, spans)


def _perturb_translation(translation: CorrectTranslation, editor: Editor, generator: random.Random) -> Group:
    """Rank perturbed copies of the reference below a correct paraphrase, against lexical-overlap bias."""
    source, reference = translation.source, translation.reference
    examples = [_build_correct_example(translation)]
    for text in dict.fromkeys(filter(None, (translation.hypothesis, reference))):
        for edit in editor.sample_edits(text, 1):
            spans: Spans = {}
            if text == reference and edit.replacement:
                spans["hypothesis"] = [ErrorSpan(edit.start, edit.start + len(edit.replacement))]
            elif text == reference:
                spans["reference"] = [ErrorSpan(edit.start, edit.end)]
            examples.append(Example(edit.apply_to_text(text), source, reference, MAJOR_PENALTY, spans))
    text = translation.hypothesis
    if generator.random() < (0.6 if len(text) < _SHORT_TEXT_CHARACTERS else 0.15):
        repetition = " ".join([text.split()[0][:12]] * generator.randint(4, 20))
        degenerate, unrelated = generator.choice(WORDS["degenerate"]), generator.choice(editor.texts)
        failure = generator.choice([source, degenerate, repetition, unrelated])
        if failure and failure not in (text, reference):
            examples.append(Example(failure, source, reference, _FAILURE_PENALTY))
    return Group(examples, _get_kind(translation))


def _perturb_source(translation: CorrectTranslation, editor: Editor) -> Group:
    """An edit to an English source gives a fluent, wrong hypothesis in any language."""
    correct = replace(_build_correct_example(translation), reference="")
    edits = editor.sample_edits(source := correct.source, 2, keeps_fluency=True)
    perturbed = [Example(correct.hypothesis, edit.apply_to_text(source), "", MAJOR_PENALTY) for edit in edits]
    return Group([correct, *perturbed], _get_kind(translation))


def _perturb_paragraph(sentences: Sequence[CorrectTranslation], generator: random.Random) -> Iterator[Group]:
    """Join sentences, then omit one of them or reverse their order."""
    hypotheses = [translation.hypothesis for translation in sentences]
    sources = [translation.source for translation in sentences]
    references = [translation.reference for translation in sentences]
    if len(set(hypotheses)) < max(2, len(sentences)) or not all(sources + references):
        return
    first, omitted_index = sentences[0], generator.randrange(len(sentences))
    source_space, space = (
        "" if code in UNSPACED_LANGUAGES else " " for code in (first.source_language, first.target_language)
    )
    source, reference = source_space.join(sources), space.join(references)
    paragraph = replace(first, hypothesis=space.join(hypotheses), source=source, reference=reference)

    def locate_omission(texts: Sequence[str], separator: str) -> list[ErrorSpan]:
        start = sum(len(text) + len(separator) for text in texts[:omitted_index])
        return [ErrorSpan(start, start + len(texts[omitted_index]))]

    correct = _build_correct_example(paragraph)
    omissions: Spans = {"source": locate_omission(sources, source_space)}
    omissions["reference"] = locate_omission(references, space)
    remaining = space.join(hypotheses[:omitted_index] + hypotheses[omitted_index + 1 :])
    shortened = replace(correct, hypothesis=remaining, target=MAJOR_PENALTY, spans=omissions)
    reordered = replace(correct, hypothesis=space.join(hypotheses[::-1]), target=MAJOR_PENALTY, spans={})
    yield Group([correct, shortened, reordered], _get_kind(paragraph))
