const tabButtons = [...document.querySelectorAll("nav button")];

function showTab(index) {
  tabButtons.forEach((button, other) => (button.ariaPressed = other === index));
  for (const panel of document.querySelectorAll("[data-tab]")) panel.hidden = Number(panel.dataset.tab) !== index;
}

tabButtons.forEach((button, index) => (button.onclick = () => showTab(index)));

// Parsing every long table eagerly would take a third of the page's load time.
for (const table of document.querySelectorAll("details > script")) {
  table.parentNode.addEventListener("toggle", () => (table.outerHTML = table.textContent), { once: true });
}
