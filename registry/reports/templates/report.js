"use strict";
// Text from the data enters the page only as text nodes.
const report = JSON.parse(document.getElementById("data").textContent);
const FIRST_SIGNALS = 50;
const FIRST_ROWS = 12;
const ABSENT = /^(no set|not analysed|not listed|not converged|no PIP|PIPs only)$/;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function valuesOf(column, start, end) {
  if (!column.codes) return column.values.slice(start, end);
  return column.codes.slice(start, end).map((code) => report.texts[code]);
}

function rowsAt(table, locus) {
  const [start, end] = table.starts.slice(locus, locus + 2);
  const columns = table.columns.map((column) => valuesOf(column, start, end));
  return Array.from({ length: end - start }, (_, row) => columns.map((values) => values[row]));
}

function chip(label, locus) {
  const { labels, colours } = report.loci[locus];
  const made = element("span", "chip", label);
  const index = labels.findIndex((own) => own === `Signal ${label}` || own === `${label} set`);
  made.style.setProperty("--colour", colours.at(index));
  return made;
}

function cell(text, kind, locus) {
  if (kind === "signal" && text) {
    const chips = text.split(" / ").flatMap((label) => [" ", chip(label, locus)]);
    return element("td", kind, ...chips.slice(1));
  }
  if (kind === "size" && /^[\d,]+ \([^;]*\)$/.test(text)) {
    const [size, coverage] = text.split(" ");
    return element("td", kind, element("b", "", size), " ", element("span", "", coverage));
  }
  const [value, label] = kind === "member" ? text.split("\t") : [text];
  const absent = kind !== "name" && ABSENT.test(value) ? " absent" : "";
  if (!label) return element("td", kind + absent, value);
  return element("td", `${kind} in-set${absent}`, chip(label, locus), " ", element("span", "", value));
}

function button(text, className, action) {
  const made = element("button", className, text);
  made.type = "button";
  made.addEventListener("click", action);
  return made;
}

function framed(headers, body) {
  const head = element("thead", "", element("tr", "", ...headers));
  return element("div", "scroll", element("table", "", head, body));
}

function locusTable(table, locus) {
  const rows = rowsAt(table, locus);
  if (!rows.length) return "";
  const filled = (_, index) => rows.some((row) => row[index]);
  const shown = table.columns.map(filled);
  const kept = (_, index) => shown[index];
  const cut = table.columns.some(({ kind }) => kind === "member") && rows.length > FIRST_ROWS + 4;
  const lines = rows.map((row, index) => {
    const cells = row.map((text, column) => cell(text, table.columns[column].kind, locus));
    return element("tr", cut && index >= FIRST_ROWS ? "further" : "", ...cells.filter(kept));
  });
  const headers = table.columns.filter(kept).map(({ name, kind }) => element("th", kind, name));
  const block = element("div", cut ? "" : "block", framed(headers, element("tbody", "", ...lines)));
  block.dataset.title = table.title;
  if (table.caption) block.prepend(element("h4", "", table.title));
  if (cut) {
    block.append(
      button(`Show all ${rows.length} variants`, "more", ({ target }) => {
        lines.forEach((line) => line.classList.remove("further"));
        target.remove();
      }),
    );
  }
  if (table.caption) block.append(element("p", "caption", table.caption));
  return block;
}

function draw(target, spec) {
  const options = { actions: false, renderer: "svg", config: report.config };
  return vegaEmbed(target, spec, options).then(() => target.classList.add("drawn"));
}

function locusChart(name, locus, room) {
  const table = report.charts[name];
  const rows = rowsAt(table, locus).map((row) =>
    Object.fromEntries(table.columns.map((column, index) => [column.name, row[index]])),
  );
  const slot = /^\$(axis|labels|colours|shapes)$/;
  const spec = JSON.parse(JSON.stringify(report.specs[name]), (key, value) => {
    const own = name === "pips" && ["title", "domain", "range"].includes(key) && slot.exec(value);
    return own ? report.loci[locus][own[1]] : value;
  });
  if (name === "pips") spec.spec.width = room - 64;
  else spec.columns = Math.max(1, Math.floor(room / 330));
  return { ...spec, datasets: { [name]: rows } };
}

function fill(section, locus) {
  if (section.childElementCount > 1) return;
  section.append(document.getElementById("locus").content.cloneNode(true));
  for (const part of section.querySelectorAll("[data-tables]")) {
    part.append(...report.tables[part.dataset.tables].map((table) => locusTable(table, locus)));
  }
  section.querySelector(".unplaced").hidden = !report.unplaced.includes(locus);
  for (const figure of section.querySelectorAll("[data-chart]")) {
    const name = figure.dataset.chart;
    const starts = report.charts[name]?.starts;
    if (!starts || starts[locus] === starts[locus + 1]) figure.remove();
    else draw(figure.querySelector(".chart"), locusChart(name, locus, section.clientWidth));
  }
}

const sections = report.loci.map(({ name, region }, locus) => {
  const summary = element("summary", "", element("h3", "", name), element("span", "", region));
  const section = element("details", "locus", summary);
  section.id = `locus-${locus + 1}`;
  section.addEventListener("toggle", () => section.open && fill(section, locus));
  document.getElementById("locus-list").append(section);
  return section;
});

function openLocus(locus) {
  Object.assign(sections[locus], { hidden: false, open: true });
  fill(sections[locus], locus);
}

function followAddress() {
  const locus = sections.findIndex((section) => `#${section.id}` === location.hash);
  if (locus < 0) return;
  openLocus(locus);
  sections[locus].scrollIntoView();
}

const signals = {
  rows: report.loci.flatMap((_, locus) =>
    rowsAt(report.signals, locus).map((cells) => ({ locus, cells })),
  ),
  body: element("tbody", ""),
  search: document.getElementById("search"),
  limit: FIRST_SIGNALS,
};

// A row is also found by the other members of its sets.
function searchText({ locus, cells }) {
  const label = cells[report.signals.columns.findIndex(({ kind }) => kind === "signal")];
  const members = rowsAt(report.tables.members[0], locus)
    .filter((row) => row.some((text) => text.endsWith(`\t${label}`)))
    .flatMap((row) => row.filter((_, at) => report.tables.members[0].columns[at].kind === "text"));
  return [...cells, ...members].join("\n").toLowerCase();
}

function listSignals() {
  const words = signals.search.value.toLowerCase().split(/\s+/).filter(Boolean);
  const found = signals.rows.filter((row) =>
    words.every((word) => (row.text ??= searchText(row)).includes(word)),
  );
  const listed = found.slice(0, signals.limit);
  signals.body.replaceChildren();
  for (const { locus, cells } of listed) {
    const made = cells.map((text, at) => cell(text, report.signals.columns[at].kind, locus));
    const link = element("a", "", cells[0]);
    link.href = `#${sections[locus].id}`;
    made[0].replaceChildren(link);
    const line = element("tr", "", ...made);
    line.addEventListener("click", () => {
      if (String(getSelection())) return;
      location.hash = link.hash;
      followAddress();
    });
    signals.body.append(line);
  }
  const counts = [listed.length, signals.rows.length].map((count) => count.toLocaleString("en"));
  document.getElementById("found").textContent = `Showing ${counts.join(" of ")}`;
  signals.more.hidden = listed.length === found.length;
  const loci = new Set(listed.map(({ locus }) => locus));
  sections.forEach((section, locus) => (section.hidden = !section.open && !loci.has(locus)));
}

function sortSignals(header, index) {
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  for (const other of header.parentNode.children) other.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  const numeric = report.signals.columns[index].kind === "size";
  const { compare } = new Intl.Collator("en", { numeric: true });
  const key = ({ cells }) =>
    numeric ? parseFloat(cells[index].replaceAll(",", "")) : cells[index] || NaN;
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

const headers = report.signals.columns.map(({ name, kind }, index) => {
  const header = element("th", kind, button(name, "", () => sortSignals(header, index)));
  return header;
});
signals.more = button("Show all", "more", listEverySignal);
document.getElementById("signal-table").append(framed(headers, signals.body), signals.more);
signals.search.addEventListener("input", listSignals);
document.getElementById("open-all").addEventListener("click", async () => {
  for (const [locus, section] of sections.entries()) {
    if (section.hidden) continue;
    openLocus(locus);
    await new Promise((resume) => setTimeout(resume));
  }
});
addEventListener("hashchange", followAddress);
addEventListener("beforeprint", () => {
  document.getElementById("sources").open = true;
  listEverySignal();
});

listSignals();
openLocus(0);
const panels = [...document.querySelectorAll("#overview .chart")];
Promise.all(panels.map((panel, index) => draw(panel, report.overview[index]))).then(followAddress);
