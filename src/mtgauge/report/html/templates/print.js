// Paper cannot scroll, so a wide table is printed in parts, each of which repeats the rows' names.
const MAX_PRINTED_COLUMNS = 9;

function splitWideTable(table) {
  const headings = [...table.rows[0].cells];
  const nameCount = headings.findLastIndex((cell) => cell.matches(".name")) + 1;
  const partCount = Math.ceil((headings.length - nameCount) / MAX_PRINTED_COLUMNS);
  if (partCount < 2) return;
  const columnCount = Math.ceil((headings.length - nameCount) / partCount);
  const parts = Array.from({ length: partCount }, (_, index) => {
    const part = table.cloneNode(true);
    part.classList.add("print-part");
    for (const row of part.rows) {
      [...row.cells].slice(nameCount).forEach((cell, column) => Math.floor(column / columnCount) === index || cell.remove());
    }
    return part;
  });
  table.classList.add("screen-only");
  table.after(...parts);
}

function removePrintParts() {
  for (const part of document.querySelectorAll(".print-part")) part.remove();
  for (const table of document.querySelectorAll("table.screen-only")) table.classList.remove("screen-only");
}

addEventListener("beforeprint", () => {
  removePrintParts();
  for (const table of document.querySelectorAll(".scroll > table")) if (!table.closest("[hidden]")) splitWideTable(table);
});
addEventListener("afterprint", removePrintParts);
