// The page: the table of signals, the list of loci, addresses and printing.
const FIRST_SIGNALS = 50;
const HAS_SET = "has a set";
const byId = (id) => document.getElementById(id);

const addressOf = (locus) => `#locus=${encodeURIComponent(report.loci[locus].name)}`;
const drawn = new Map();

const sections = report.loci.map(({ name, region }, locus) => {
  const summary = element("summary", "", element("h3", "", name), element("span", "", region));
  const section = element("details", "locus", summary);
  section.dataset.locus = name;
  section.addEventListener("toggle", () => section.open && openLocus(locus));
  summary.addEventListener("click", () => {
    if (!section.open) history.replaceState(null, "", addressOf(locus));
    else if (location.hash === addressOf(locus)) history.replaceState(null, "", "#loci");
  });
  byId("locus-list").append(section);
  return section;
});

function openLocus(locus) {
  Object.assign(sections[locus], { hidden: false, open: true });
  if (!drawn.has(locus)) drawn.set(locus, showLocus(sections[locus], locus));
  return drawn.get(locus);
}

async function followAddress() {
  const name = new URLSearchParams(location.hash.slice(1)).get("locus");
  const locus = report.loci.findIndex((own) => own.name === name);
  if (locus < 0) return;
  const shown = openLocus(locus);
  sections[locus].scrollIntoView();
  await shown;
  sections[locus].scrollIntoView();
}

const columns = report.signals.columns
  .map((column, at) => ({ ...column, at }))
  .filter(({ kind }) => kind !== "hidden");
const membersAt = report.signals.columns.findIndex(({ kind }) => kind === "hidden");
const signals = {
  rows: report.loci.flatMap(({ name }, id) =>
    rowsAt(report.signals, id).map((cells) => {
      const searched = columns.filter(({ kind }) => kind !== "size").map(({ at }) => cells[at]);
      const members = (cells[membersAt] ?? "").toLowerCase().split("\n");
      return { id, cells, members, locus: name.toLowerCase(), text: searched.join("\n").toLowerCase() };
    }),
  ),
  found: [],
  body: element("tbody", ""),
  limit: FIRST_SIGNALS,
};

const statusOf = (text) => (/^\d/.test(text) ? HAS_SET : text.split(":")[0]);
const statusFilters = columns
  .filter(({ kind }) => kind === "size")
  .map(({ name, at }) => {
    const statuses = new Set(signals.rows.map(({ cells }) => statusOf(cells[at])).filter(Boolean));
    const options = [...statuses].sort().map((status) => new Option(status));
    const select = element("select", "", new Option("any", ""), ...options);
    select.addEventListener("change", listSignals);
    byId("statuses").append(element("label", "", `${name} `, select));
    return { name, at, select };
  });

function signalLine({ id, cells }) {
  const made = columns.map(({ kind, at }) => cell(cells[at], kind, id));
  const link = element("a", "", cells[0]);
  link.href = addressOf(id);
  made[0].replaceChildren(link);
  const line = element("tr", "", ...made);
  line.addEventListener("click", (event) => {
    if (String(getSelection()) || event.ctrlKey || event.metaKey) return;
    location.hash = link.hash;
    followAddress();
  });
  return line;
}

function listSignals() {
  const query = byId("search").value.trim();
  const words = query.toLowerCase().split(/\s+/).filter(Boolean).map(parseWord);
  const chosen = statusFilters.filter(({ select }) => select.value);
  const found = (signals.found = signals.rows.filter(
    (row) =>
      words.every(({ test }) => test(row)) &&
      chosen.every(({ at, select }) => statusOf(row.cells[at]) === select.value),
  ));
  const listed = found.slice(0, signals.limit);
  signals.body.replaceChildren();
  for (const row of listed) signals.body.append(signalLine(row));
  signals.more.hidden = listed.length === found.length;

  const filters = chosen.map(({ name, select }) => `${name}: ${select.value}`);
  if (query) filters.unshift(`“${query}”`);
  const matching = ` that match ${filters.join(" and ")} (${counted(signals.rows.length)} in all)`;
  const hint = " Only members of credible sets are searched. Try the position alone, or a region.";
  byId("found").textContent =
    `Showing ${counted(listed.length)} of ${counted(found.length)} rows` +
    `${filters.length ? matching : ""}.` +
    (!found.length && words.some(({ isVariant }) => isVariant) ? hint : "");
  signals.filtered = filters.length > 0;

  const loci = new Set(found.map(({ id }) => id));
  sections.forEach((section, id) => (section.hidden = !section.open && !loci.has(id)));
  byId("loci-found").textContent = signals.filtered
    ? `${counted(loci.size)} of ${counted(sections.length)} loci match the search above.`
    : "";
}

function sortSignals(header, { kind, at }) {
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  for (const other of header.parentNode.children) other.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  const numeric = kind === "size";
  const { compare } = new Intl.Collator("en", { numeric: true });
  const key = ({ cells }) => (numeric ? parseFloat(cells[at].replaceAll(",", "")) : cells[at] || NaN);
  signals.rows.sort((first, second) => {
    const [a, b] = [key(first), key(second)];
    // Rows with no value come last in either direction.
    if (Number.isNaN(a) || Number.isNaN(b)) return Number.isNaN(a) - Number.isNaN(b);
    return sign * (numeric ? a - b : compare(a, b));
  });
  listSignals();
}

function listEverySignal() {
  signals.limit = Infinity;
  listSignals();
}

let opening = false;

function setOpening(value) {
  opening = value;
  byId("open-all").textContent = value ? "Stop opening" : "Open all listed loci";
}

async function openAll() {
  setOpening(!opening);
  for (const [locus, section] of sections.entries()) {
    if (!opening) return;
    if (section.hidden || section.open) continue;
    await openLocus(locus);
    await new Promise((resume) => setTimeout(resume));
  }
  setOpening(false);
}

function closeAll() {
  setOpening(false);
  for (const section of sections) section.open = false;
  listSignals();
}

function printOnly(part) {
  document.body.dataset.printing = part;
  print();
}

const headers = columns.map((column) => {
  const header = element("th", column.kind, button(column.name, "", () => sortSignals(header, column)));
  return header;
});
const foundRows = () => [
  columns.map(({ name }) => name),
  ...signals.found.map(({ cells }) => columns.map(({ at }) => cells[at])),
];
signals.more = button("Show all", "more", listEverySignal);
byId("signal-table").append(
  framed("Signals", headers, signals.body),
  element(
    "p",
    "controls tools",
    signals.more,
    saveTableButton("signals", foundRows),
    button("Print this table", "save", () => printOnly("signals")),
  ),
);
for (const id of ["analyses", "summary", "sources"]) {
  const { rows } = byId(id).querySelector("table");
  const texts = () => [...rows].map(({ cells }) => [...cells].map((own) => own.textContent));
  byId(id).querySelector(".scroll").after(element("p", "controls tools", saveTableButton(id, texts)));
}
byId("search").addEventListener("input", listSignals);
byId("open-all").addEventListener("click", openAll);
byId("close-all").addEventListener("click", closeAll);
byId("print-loci").addEventListener("click", () => printOnly("loci"));
addEventListener("hashchange", followAddress);
addEventListener("beforeprint", () => {
  if (signals.filtered || document.body.dataset.printing === "signals") listEverySignal();
});
addEventListener("afterprint", () => delete document.body.dataset.printing);

listSignals();
if (!location.hash.startsWith("#locus=")) openLocus(0);
const panels = [...document.querySelectorAll("#overview .chart")].map((panel, index) => {
  const number = [...panel.parentNode.children].indexOf(panel) + 1;
  return draw(panel, `${panel.closest("figure").id}.${number}`, report.overview[index]);
});
Promise.all(panels).then(followAddress);
