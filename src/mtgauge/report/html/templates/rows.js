// The page's data, and the selection and order of its rows. A row is one line of one language pair.
const UNKNOWN_LABEL = "(unknown)";
const EVERY_SYSTEM = "*";
const [data, markLines] = await Promise.all([decodePayload("data").json(), decodePayload("marks").text()]);
const shortNames = new Map(data.shortNames);
const allRows = data.pairs.flatMap((pair) => pair.hypotheses.map((_, line) => ({ pair, line, marks: "", folded: null })));
markLines.split("\n").forEach((marks, index) => (allRows[index].marks = marks));

function decodePayload(id) {
  const binary = atob(document.getElementById(id).textContent);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip")));
}

const getScore = ({ pair, line }, metric, system) => pair.scores[metric]?.[system][line] ?? null;
const getFindings = ({ pair, line }, system) => pair.findings[system][line] ?? [];
const getLabel = ({ pair, line }, index) => pair.labels[index][line] ?? "";
const getReferences = ({ pair, line }) => pair.references[line] ?? [];
const getSeverityRank = (finding) => data.severities.indexOf(finding.severity);
const formatFinding = ({ severity, kind, message }) => `${severity} ${kind}: ${message}`;

// Returns the indices of the systems that `view` shows for `pair`, the selected one first.
function listVisibleSystems(pair, view) {
  const names = new Set([view.system, ...(view.against === EVERY_SYSTEM ? pair.systems : [view.against])]);
  return [...names].map((name) => pair.systems.indexOf(name)).filter((system) => system >= 0);
}

// Returns the first system's score minus the best other's, and that other system, or null.
function computeDifference(row, metric, [selected, ...others]) {
  const score = getScore(row, metric, selected);
  if (score === null || !others.length) return null;
  const { sign, decimals } = data.metrics[metric];
  const other = others.reduce((a, b) => (sign * getScore(row, metric, b) > sign * getScore(row, metric, a) ? b : a));
  return { value: Math.round((score - getScore(row, metric, other)) * 10 ** decimals) / 10 ** decimals, other };
}

// Lower keys come first. A row without a key, such as an unscored one, comes last.
function computeSortKey(row, systems, { sort, metric }) {
  if (sort === "line") return 0;
  if (sort === "findings") {
    const findings = systems.flatMap((system) => getFindings(row, system));
    return -findings.reduce((sum, finding) => sum + 1e4 ** getSeverityRank(finding), 0);
  }
  const { sign } = data.metrics[metric];
  const score = getScore(row, metric, systems[0]);
  if (score === null) return Number.MAX_VALUE;
  if (sort === "worst" || sort === "best") return sort === "worst" ? sign * score : -sign * score;
  if (systems.length < 2) return Number.MAX_VALUE;
  if (sort !== "difference") return (sort === "wins" ? -sign : sign) * computeDifference(row, metric, systems).value;
  const scores = systems.map((system) => getScore(row, metric, system));
  return Math.min(...scores) - Math.max(...scores);
}

function matchesFilters(row, system, { metric, min, max, severity, kind }) {
  const score = getScore(row, metric, system);
  if ((min !== "" && (score === null || score < Number(min))) || (max !== "" && (score === null || score > Number(max)))) return false;
  if (!severity && !kind) return true;
  const findings = getFindings(row, system).filter((finding) => !kind || finding.kind === kind);
  if (severity === "none") return !findings.length;
  return findings.some((finding) => getSeverityRank(finding) >= data.severities.indexOf(severity));
}

function matchesSearch(row, systems, query) {
  const { pair, line } = row;
  const fold = (texts) => foldText(texts.join("\n"));
  // Folding takes most of a search's time, so each row's texts are folded once.
  row.folded ??= {
    shared: fold([pair.keys[line], pair.sources[line], ...getReferences(row), ...pair.labels.map((values) => values[line])]),
    systems: pair.hypotheses[line].map((text, system) => fold([text, ...getFindings(row, system).map(formatFinding)])),
  };
  return row.folded.shared.includes(query) || systems.some((system) => row.folded.systems[system].includes(query));
}

// Returns the rows of `view` in order, each with the systems to show.
function selectRows(view) {
  const systemsByPair = new Map(view.pairs.map((pair) => [pair, listVisibleSystems(pair, view)]));
  const entries = [];
  for (const row of allRows) {
    const systems = systemsByPair.get(row.pair) ?? [];
    if (
      view.labels.every((value, index) => !value || value === (getLabel(row, index) || UNKNOWN_LABEL)) &&
      systems.some((system) => matchesFilters(row, system, view)) &&
      (!view.query || matchesSearch(row, systems, view.query))
    ) {
      entries.push({ row, systems, key: computeSortKey(row, systems, view) });
    }
  }
  return entries.sort((a, b) => a.key - b.key);
}
