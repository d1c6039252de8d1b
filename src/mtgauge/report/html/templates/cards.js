// A card shows one row: its source, references and translations, with their marks, findings and scores.

// Adds one translation's marks to those of the source and references, and returns the hypothesis's. Only
// the focused system colours the shared texts; the others highlight their partners on hover.
function readMarks(row, byMetric, system, shared, isFocused) {
  const hypothesisMarks = [];
  for (const checkbox of document.querySelectorAll(".legend input:checked")) {
    const metric = data.metrics[checkbox.value];
    const [reference, ...marks] = byMetric[checkbox.value][system] ?? [];
    const sides = [hypothesisMarks, shared.references[reference] ?? [], shared.source];
    for (const [kind, start, end, value, partnerStart, partnerEnd] of marks) {
      const [side, label] = data.markKinds[kind];
      const note = `${metric.heading}: ${label}${value ? ` (${value})` : ""}`;
      const link = partnerEnd === undefined ? null : [];
      if (side === 0 || isFocused) sides[side].push({ start, end, label, note, link });
      if (link) sides[1].push({ start: partnerStart, end: partnerEnd, link, ...(isFocused && { label, note }) });
    }
  }
  const sides = { hypothesis: hypothesisMarks, ...(isFocused && { reference: shared.references[0], source: shared.source }) };
  for (const finding of getFindings(row, system)) {
    const { side, start, end, severity } = finding;
    if (start < end) sides[side]?.push({ start, end, label: `finding-${severity}`, note: formatFinding(finding) });
  }
  return hypothesisMarks;
}

function renderLine(name, content, score = createElement("div")) {
  return createElement("div", { className: "row" }, createElement("bdi", {}, name), createElement("div", {}, ...content), score);
}

function renderScore(row, system, activeMetric) {
  const formatScore = (metric) => getScore(row, metric, system)?.toFixed(data.metrics[metric].decimals) ?? "not scored";
  const title = data.metrics.map(({ heading }, metric) => `${heading}: ${formatScore(metric)}`).join("\n");
  return createElement("div", { className: "score", title }, formatScore(activeMetric));
}

function renderDifference(row, systems, metric) {
  const difference = computeDifference(row, metric, systems);
  if (!difference) return [];
  const { sign, decimals } = data.metrics[metric];
  const [selected, other] = [systems[0], difference.other].map((system) => createElement("bdi", {}, shortNames.get(row.pair.systems[system])));
  const note = createElement("small", {}, selected, " minus ", other, systems.length > 2 ? ", the best of the others" : "");
  const outcome = difference.value ? (sign * difference.value > 0 ? "better" : "worse") : "";
  const text = `${difference.value > 0 ? "+" : ""}${difference.value.toFixed(decimals)}`;
  return [renderLine("Difference", [note], createElement("div", { className: `difference ${outcome}` }, text))];
}

function renderCard({ row, systems }, view, focusedSystem = systems[0]) {
  const { pair, line } = row;
  const renderHits = (text) => renderMarkedText(text, findHits(text, view.query));
  const renderText = (text, marks, { lang, dir }) => createElement(
    "div", { className: "text", lang, dir: dir ?? detectDirection(text) },
    ...renderMarkedText(text, [...marks, ...findHits(text, view.query)]),
  );
  const shared = { source: [], references: getReferences(row).map(() => []) };
  const byMetric = JSON.parse(row.marks);
  const translations = systems.map((system) => {
    const marks = readMarks(row, byMetric, system, shared, system === focusedSystem);
    const name = createElement("button", {
      ariaCurrent: system === focusedSystem,
      title: `Mark the source and reference for ${pair.systems[system]}`,
      onclick: () => {
        const card = renderCard({ row, systems }, view, system);
        article.replaceWith(card);
        card.querySelector("[aria-current=true]").focus();
      },
    }, shortNames.get(pair.systems[system]));
    const findings = getFindings(row, system).map((finding) => (
      createElement("p", { className: `finding ${finding.severity}-severity` }, ...renderHits(formatFinding(finding)))
    ));
    const text = renderText(pair.hypotheses[line][system], marks, pair.target);
    return renderLine(name, [text, ...findings], renderScore(row, system, view.metric));
  });
  const details = [
    data.pairs.length > 1 && pair.lp,
    pair.keys[line],
    line in pair.pluralForms && `plural form ${pair.pluralForms[line]}`,
    ...pair.labels.map((values) => values[line]),
  ].filter(Boolean).flatMap((text) => [" · ", createElement("bdi", {}, ...renderHits(text))]);
  const article = createElement(
    "article", {},
    createElement("small", {}, `${pair.numberCaption} ${line + 1}`, ...details),
    ...(pair.sources[line] ? [renderLine("Source", [renderText(pair.sources[line], shared.source, pair.source)])] : []),
    ...getReferences(row).map((text, index) => renderLine("Reference", [renderText(text, shared.references[index], pair.target)])),
    ...translations,
    ...renderDifference(row, systems, view.metric),
  );
  return article;
}
