// Exports have the columns and the escaping of `--segments`, and then the difference that the page shows.
const ESCAPED = new RegExp(data.export.escaped, "gu");
const CONVERTIBLE = new RegExp(`^${data.export.convertible}`, "i");
const NEEDS_QUOTES = new RegExp(data.export.needsQuotes);

function* iterateRecords(entries, metric) {
  const { header, referenceCount } = data.export;
  const hasDifferences = entries.some(({ systems }) => systems.length > 1);
  const differenceHeadings = hasDifferences ? [`${data.metrics[metric].heading} difference`] : [];
  yield ["system", "line", ...data.metrics.map(({ heading }) => heading), ...header, ...differenceHeadings];
  for (const { row, systems } of entries) {
    const { pair, line } = row;
    for (const system of systems) {
      const findings = getFindings(row, system);
      const others = systems.filter((other) => other !== system);
      yield [
        pair.systems[system],
        line + 1,
        ...data.metrics.map((_, index) => getScore(row, index, system)),
        ...(pair.lp ? [pair.lp] : []),
        pair.keys[line] || null,
        ...pair.labels.map((values) => values[line] || null),
        pair.sources[line] ?? null,
        ...Array.from({ length: referenceCount }, (_, index) => getReferences(row)[index] ?? null),
        pair.hypotheses[line][system],
        data.severities.findLast((severity) => findings.some((finding) => finding.severity === severity)) ?? null,
        findings,
        ...differenceHeadings.map(() => computeDifference(row, metric, [system, ...others])?.value ?? null),
      ];
    }
  }
}

function formatCsvCell(value) {
  if (value === null || typeof value === "number") return value ?? "";
  const text = Array.isArray(value) ? value.map(formatFinding).join("; ") : value;
  const escaped = text.replace(ESCAPED, (_, backslashes, character, lookalike) => {
    const code = character?.charCodeAt(0).toString(16).padStart(2, "0");
    return backslashes.repeat(2) + (lookalike ?? `\\${code.length > 2 ? "u" : "x"}${code}`);
  });
  const cell = CONVERTIBLE.test(escaped) ? `'${escaped}` : escaped;
  return NEEDS_QUOTES.test(cell) ? `"${cell.replaceAll('"', '""')}"` : cell;
}

function exportRows(entries, metric, extension) {
  const [header, ...records] = iterateRecords(entries, metric);
  const lines = extension === "csv"
    ? [header, ...records].map((record) => record.map(formatCsvCell).join(","))
    : records.map((record) => JSON.stringify(Object.fromEntries(header.map((name, index) => [name, record[index]]))));
  // Without a byte-order mark, Excel decodes CSV with the system's legacy code page.
  const content = new Blob([extension === "csv" ? "\ufeff" : "", lines.map((line) => `${line}\n`).join("")]);
  const link = createElement("a", { href: URL.createObjectURL(content), download: `segments.${extension}` });
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
