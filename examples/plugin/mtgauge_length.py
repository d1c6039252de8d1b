from mtgauge import Segment


def score_lengths(segments: list[Segment]) -> list[float]:
    """How close the translation's length is to the reference's, or else the source's; 1 is equal."""
    scores = []
    for segment in segments:
        anchor = segment.references[0] if segment.references else segment.source
        shorter, longer = sorted((len(segment.hypothesis), len(anchor)))
        scores.append(shorter / longer if longer else 1.0)
    return scores
