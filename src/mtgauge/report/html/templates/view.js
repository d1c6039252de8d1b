// The URL's fragment holds the user's choices. Everything on the page is derived from it, and a choice that
// does not apply at present, such as a sort order that needs two systems, stays in it until it does.
const MAX_LABEL_OPTIONS = 5000;
const FILTER_NAMES = ["search", "min", "max", "severity", "kind", ...data.labelNames.map((name) => `label.${name}`)];
const getElement = (id) => document.getElementById(id);
const listControls = () => [...document.querySelectorAll("nav [name], #segments [name]")];
const getControl = (name) => listControls().find((control) => control.name === name);
let choices, view, entries, controlsKey;

function setOptions(select, options) {
  select.replaceChildren(...options.map(([value, text]) => createElement("option", { value }, text)));
}

function buildPairControls(pairs) {
  const systems = [...new Set(pairs.flatMap((pair) => pair.systems))].map((name) => [name, shortNames.get(name)]);
  setOptions(getControl("system"), systems);
  setOptions(getControl("against"), [["", "nothing"], [EVERY_SYSTEM, "every system"], ...systems]);
  getElement("second-system").hidden = systems.length < 2;
  getElement("label-filters").replaceChildren(...data.labelNames.flatMap((name, index) => {
    if (!pairs.some((pair) => pair.labels[index].some(Boolean))) return [];
    const values = new Set(pairs.flatMap((pair) => pair.hypotheses.map((_, line) => pair.labels[index][line] || UNKNOWN_LABEL)));
    // A longer list would be slow to open and of no help in choosing.
    const control = createElement(values.size > MAX_LABEL_OPTIONS ? "input" : "select", { name: `label.${name}` });
    if (control.options) {
      const sortedValues = [...values].sort(new Intl.Collator("en", { numeric: true }).compare);
      setOptions(control, [["", "all"], ...sortedValues.map((value) => [value, value])]);
    }
    return createElement("label", {}, name === "doc" ? "Document " : `${name[0].toUpperCase()}${name.slice(1)} `, control);
  }));
}

// Sets the control `name` to the user's choice if it offers that, or else to a default, and returns its value.
function applyChoice(name, ...defaults) {
  const control = getControl(name);
  if (!control) return "";
  const offeredValues = control.options && [...control.options].filter((option) => !option.disabled).map((option) => option.value);
  const isValid = (value) => offeredValues?.includes(value) ?? (control.type !== "number" || Number.isFinite(Number(value)));
  const value = [choices.get(name), ...defaults, offeredValues?.[0] ?? ""].find((value) => typeof value === "string" && isValid(value));
  // Assigning an equal value would discard a number that is being typed, such as "0.".
  if (control.value !== value) control.value = value;
  return control.value;
}

function resolveView() {
  const lp = applyChoice("lp");
  const pairs = data.pairs.filter((pair) => !lp || pair.lp === lp);
  if (controlsKey !== lp) buildPairControls(pairs);
  controlsKey = lp;
  const [firstSystem, secondSystem] = (lp ? pairs[0] : data).initialSystems;
  const system = applyChoice("system", firstSystem);
  const against = applyChoice("against", system === secondSystem ? firstSystem : secondSystem, EVERY_SYSTEM);
  const isPaired = pairs.some((pair) => listVisibleSystems(pair, { system, against }).length > 1);
  for (const option of document.querySelectorAll("option.paired")) option.disabled = !isPaired;
  for (const checkbox of document.querySelectorAll(".legend input")) {
    checkbox.checked = choices.has(checkbox.name) ? choices.get(checkbox.name) === "true" : checkbox.defaultChecked;
  }
  return {
    lp, pairs, system, against,
    metric: Math.max(0, data.metrics.findIndex(({ heading }) => heading === choices.get("metric"))),
    query: foldText(applyChoice("search").trim()),
    labels: data.labelNames.map((name) => applyChoice(`label.${name}`)),
    ...Object.fromEntries(["sort", "min", "max", "severity", "kind", "size"].map((name) => [name, applyChoice(name)])),
  };
}

function describeView(range) {
  const describeControl = (control) => {
    const value = control.selectedOptions?.[0].text ?? control.value;
    const caption = { search: "search", min: "score from", max: "score up to" }[control.name];
    return `${caption ?? control.closest("label").firstChild.data.trim().toLowerCase()}: ${value}`;
  };
  const controls = [...(view.against ? ["system", "against"] : ["system"]), "sort", ...FILTER_NAMES].map(getControl);
  const settings = controls.filter((control) => control?.value && !control.closest("[hidden]")).map(describeControl);
  const excludedCount = view.pairs.reduce((count, pair) => count + pair.hypotheses.length, 0) - entries.length;
  const omissions = [[entries.length - range.length, "on other pages of this view"], [excludedCount, "that do not match"]]
    .filter(([count]) => count).map(([count, reason]) => `${count.toLocaleString("en")} ${reason}`);
  const omitted = omissions.length ? ` Segments left out of this print: ${omissions.join(", and ")}.` : "";
  return `${getElement("count").textContent} (${settings.join("; ")}).${omitted}`;
}

function renderPage() {
  const pageCount = Math.max(1, Math.ceil(entries.length / view.size));
  const page = Math.min(pageCount, Math.max(1, Number.parseInt(choices.get("page")) || 1));
  const start = (page - 1) * view.size;
  const range = entries.slice(start, page * view.size);
  const [from, to, total] = [start + 1, start + range.length, entries.length].map((count) => count.toLocaleString("en"));
  getElement("cards").replaceChildren(...range.map((entry) => renderCard(entry, view)));
  getElement("count").textContent = entries.length
    ? `${from}–${to} of ${total} segments, scored by ${data.metrics[view.metric].heading}`
    : "No segment matches";
  getElement("view-summary").textContent = describeView(range);
  for (const [id, target] of [["previous", page - 1], ["next", page + 1]]) {
    // A button with the `disabled` attribute would lose the keyboard's focus.
    const isDisabled = (getElement(id).ariaDisabled = target < 1 || target > pageCount);
    getElement(id).onclick = isDisabled ? null : () => {
      saveChoices({ page: target });
      renderPage();
      getElement("segments").scrollIntoView();
    };
  }
}

function renderView() {
  view = resolveView();
  entries = selectRows(view);
  showTab(view.metric);
  for (const panel of document.querySelectorAll("[data-pair]")) panel.hidden = panel.dataset.pair !== view.lp;
  for (const link of document.querySelectorAll("nav [data-section]")) link.hidden = !findSection(link);
  getElement("hit-legend").hidden = !view.query;
  getElement("swap").ariaDisabled = ["", EVERY_SYSTEM].includes(view.against);
  renderPage();
}

function findSection(link) {
  return [...document.querySelectorAll(`section.${link.dataset.section}`)].find((section) => !section.closest("[hidden]"));
}

// A value of null removes the choice.
function saveChoices(changes) {
  for (const [name, value] of Object.entries(changes)) value === null ? choices.delete(name) : choices.set(name, value);
  history.replaceState(null, "", `#${choices}`);
}

function changeView(changes) {
  saveChoices({ page: null, ...changes });
  renderView();
}

function swapSystems() {
  const hasTwoSystems = getElement("swap").ariaDisabled !== "true";
  changeView(hasTwoSystems ? { system: view.against, against: view.system } : { page: choices.get("page") });
}

function handleInput({ target: { name, value, type, checked } }) {
  if (type === "checkbox") changeView({ [name]: checked, page: choices.get("page") });
  else if ((name === "system" && value === view.against) || (name === "against" && value === view.system)) swapSystems();
  else changeView({ [name]: value || (name === "against" ? "" : null) });
}

function loadChoices() {
  choices = new URLSearchParams(location.hash.slice(1));
  renderView();
  if ([...choices.keys()].some((name) => name !== "lp" && name !== "metric")) getElement("segments").scrollIntoView();
}

for (const container of [document.querySelector("nav"), getElement("segments")]) container.oninput = handleInput;
// The bounds of a score filter are on one metric's scale.
tabButtons.forEach((button, index) => (button.onclick = () => changeView({ metric: data.metrics[index].heading, min: null, max: null })));
for (const link of document.querySelectorAll("a[data-section], a[data-lp]")) {
  link.onclick = (event) => {
    event.preventDefault();
    if (link.dataset.section) return findSection(link).scrollIntoView();
    changeView({ lp: link.dataset.lp });
    getControl("lp").focus();
    scrollTo(0, 0);
  };
}
getElement("swap").onclick = swapSystems;
getElement("clear").onclick = () => changeView(Object.fromEntries(FILTER_NAMES.map((name) => [name, null])));
for (const extension of ["csv", "jsonl"]) getElement(`export-${extension}`).onclick = () => exportRows(entries, view.metric, extension);
addEventListener("hashchange", loadChoices);
loadChoices();
