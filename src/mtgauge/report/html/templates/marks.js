const GRAPHEMES = new Intl.Segmenter();
// Unicode's clusters keep conjuncts whole in some Indic scripts only.
const VIRAMA = /[\u094d\u09cd\u0a4d\u0acd\u0b4d\u0bcd\u0c4d\u0ccd\u0d4d\u0dca]\u200d?$/;
const RIGHT_TO_LEFT = /[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Adlam}]/u;

// Users' text enters the page only through this function, as text nodes.
function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  for (const child of children) element.append(child);
  return element;
}

// For a text of unknown language. dir="auto" would be wrong for Urdu that starts with a Latin name.
function detectDirection(text) {
  const words = text.match(/\p{L}[\p{L}\p{M}]*/gu) ?? [];
  return 3 * words.filter((word) => RIGHT_TO_LEFT.test(word)).length > words.length ? "rtl" : "ltr";
}

function splitClusters(text) {
  const clusters = [];
  for (const { segment } of GRAPHEMES.segment(text)) {
    if (VIRAMA.test(clusters.at(-1) ?? "") && /^\p{L}/u.test(segment)) clusters[clusters.length - 1] += segment;
    else clusters.push(segment);
  }
  return clusters;
}

// Marks count code points, as Python does. A cluster gets every mark that overlaps it.
function renderMarkedText(text, marks) {
  const runs = [];
  const pendingMarks = marks.toSorted((a, b) => b.start - a.start);
  let activeMarks = [];
  let start = 0;
  for (const cluster of marks.length ? splitClusters(text) : [text]) {
    const end = start + [...cluster].length;
    while (pendingMarks.at(-1)?.start < end) activeMarks = [...activeMarks, pendingMarks.pop()];
    activeMarks = activeMarks.filter((mark) => start < mark.end);
    const last = runs.at(-1);
    const hasSameCount = last?.activeMarks.length === activeMarks.length;
    if (hasSameCount && activeMarks.every((mark, i) => mark === last.activeMarks[i])) last.text += cluster;
    else runs.push({ text: cluster, activeMarks });
    start = end;
  }
  return runs.map(({ text, activeMarks }) => {
    if (!activeMarks.length) return text;
    const span = createElement(activeMarks.some((mark) => mark.label === "hit") ? "mark" : "span", {
      className: activeMarks.map((mark) => mark.label).join(" "),
      title: activeMarks.map((mark) => mark.note).filter(Boolean).join("\n"),
    }, text);
    const links = activeMarks.map((mark) => mark.link).filter(Boolean);
    for (const link of links) link.push(span);
    span.onmouseenter = span.onmouseleave = ({ type }) => {
      for (const other of links.flat()) other.classList.toggle("highlighted", type === "mouseenter");
    };
    return span;
  });
}
