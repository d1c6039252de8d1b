"""One source that a system translates in two ways."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from mtgauge.data.findings import Finding
from mtgauge.data.units import Unit
from mtgauge.text.normalise import normalise_text

_MAX_QUOTED_CHARACTERS = 80


def find_inconsistencies(
    sources: Sequence[str], hypotheses: Sequence[str], units: Sequence[Unit] | None
) -> Iterator[tuple[int, Finding]]:
    """Yield the index and finding of each translation that is not the single commonest of its source."""
    indices_by_source = defaultdict(list)
    for index, source in enumerate(sources):
        if source and hypotheses[index].strip():
            # The plural forms of a unit may share a source, and must differ.
            plural_form = units[index].plural_form if units else None
            indices_by_source[source, plural_form and plural_form.name].append(index)
    for indices in indices_by_source.values():
        if len(indices) == 1 or len({hypotheses[index] for index in indices}) == 1:
            continue
        texts = [normalise_text(hypotheses[index]) for index in indices]
        commonest = Counter(texts).most_common(2)
        for index, text in zip(indices, texts, strict=True):
            others = [other for other, count in commonest if other != text and count == commonest[0][1]]
            if others:
                quoted = others[0][:_MAX_QUOTED_CHARACTERS] + "…" * (len(others[0]) > _MAX_QUOTED_CHARACTERS)
                message = f'the same source is also translated as "{quoted}"'
                # Context may call for two translations, as of "Open" on a button and as a state.
                yield (
                    index,
                    Finding("inconsistent", "minor", "hypothesis", 0, len(hypotheses[index]), message),
                )
