// Upper case after lower case equates ß with ss and both forms of sigma. The dot is that of Turkish İ.
function foldText(text) {
  const visible = text.normalize("NFKC").replace(/\p{Default_Ignorable_Code_Point}/gu, "");
  return visible.toLowerCase().toUpperCase().replaceAll("I\u0307", "I").normalize("NFC");
}

// Returns marks for the clusters of `text` that hold the folded `query`.
function findHits(text, query) {
  if (!query || !foldText(text).includes(query)) return [];
  const spans = [];
  let folded = "";
  let start = 0;
  for (const cluster of splitClusters(text)) {
    const span = { start, end: (start += [...cluster].length) };
    for (folded += foldText(cluster); spans.length < folded.length; ) spans.push(span);
  }
  const hits = [];
  for (let index = folded.indexOf(query); index >= 0; index = folded.indexOf(query, index + query.length)) {
    hits.push({ start: spans[index].start, end: spans[index + query.length - 1].end, label: "hit" });
  }
  return hits;
}
