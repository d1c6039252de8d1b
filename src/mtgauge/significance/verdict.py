"""The outcome of the tests in plain sentences."""

from collections.abc import Mapping, Sequence

from mtgauge.significance.results import Difference, Outcome, Standing


def describe_outcomes(
    standings: Mapping[str, Sequence[Standing]], differences: Sequence[Difference], baseline: str | None
) -> list[str]:
    if differences and baseline is None and len(next(iter(standings.values()))) > 2:
        return _describe_all_pairs(standings, differences)
    return _describe_against_baseline(differences)


def describe_language_pairs(differences_by_pair: Mapping[str, Sequence[Difference]]) -> list[str]:
    """Return a sentence per system, on the language pairs in which it differs from the baseline."""
    outcomes: dict[tuple[str, str], dict[str, set[Outcome]]] = {}
    for lp, differences in differences_by_pair.items():
        for entry in differences:
            outcomes.setdefault((entry.system, entry.baseline), {}).setdefault(lp, set()).add(entry.outcome)
    sentences = []
    for (system, baseline), outcomes_by_pair in outcomes.items():
        better_count = sum("better" in values for values in outcomes_by_pair.values())
        worse_lps = [lp for lp, values in outcomes_by_pair.items() if "worse" in values]
        sentences.append(
            f"Pair by pair, on at least one metric, {system} is better than {baseline} in {better_count} of "
            f"{len(outcomes_by_pair)}, and worse in {_format_list(worse_lps or ['none'])}."
        )
    return sentences


def _describe_against_baseline(differences: Sequence[Difference]) -> list[str]:
    """Return a sentence for each set of systems that have the same outcomes."""
    outcomes: dict[str, dict[str, list[str]]] = {}
    for difference in differences:
        metrics = outcomes.setdefault(difference.system, {"better": [], "worse": [], "unclear": []})
        metrics[difference.outcome].append(difference.metric)
    groups: dict[tuple[tuple[str, ...], ...], list[str]] = {}
    for system, metrics in outcomes.items():
        groups.setdefault(tuple(map(tuple, metrics.values())), []).append(system)
    sorted_groups = sorted(groups.items(), key=lambda item: len(item[0][1]) - len(item[0][0]))
    return [_format_sentence(systems, differences[0].baseline, *key) for key, systems in sorted_groups]


def _format_sentence(
    systems: list[str], baseline: str, better: Sequence[str], worse: Sequence[str], unclear: Sequence[str]
) -> str:
    subject = _format_list(systems)
    if not better and not worse:
        return f"{subject} cannot be told apart from {baseline}: any difference could be chance."
    subject += " is" if len(systems) == 1 else " are"
    claim = f"{subject} {'better' if better else 'worse'} than {baseline} on {_format_list(better or worse)}"
    if better and worse:
        claim = f"The metrics disagree: {claim}, but worse on {_format_list(worse)}"
    return claim + (f"; on {_format_list(unclear)} the difference could be chance." if unclear else ".")


def _describe_all_pairs(
    standings: Mapping[str, Sequence[Standing]], differences: Sequence[Difference]
) -> list[str]:
    """Return a sentence for each set of metrics that have the same best and tied systems."""
    outcomes = {(test.metric, frozenset((test.baseline, test.system))): test.outcome for test in differences}
    groups: dict[tuple[str, ...], list[str]] = {}
    for metric, ranking in standings.items():
        best, *others = (standing.system for standing in ranking)
        tied_systems = [name for name in others if outcomes[metric, frozenset((best, name))] == "unclear"]
        groups.setdefault((best, *sorted(tied_systems)), []).append(metric)
    return [
        f"{best} leads on {_format_list(metrics)}, "
        f"but its lead over {_format_list(tied_systems)} could be chance."
        if tied_systems
        else f"{best} is better than every other system on {_format_list(metrics)}."
        for (best, *tied_systems), metrics in groups.items()
    ]


def _format_list(names: Sequence[str]) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} and {names[-1]}"
