// Tables, charts and their controls. Text from the data enters the page only as text nodes.
const report = JSON.parse(document.getElementById("data").textContent);
const ABSENT = /^(no set|not analysed|not listed|not converged|no PIP|PIPs only|locus-wide set)$/;
const PNG_SCALE = 300 / 72;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function button(text, className, action) {
  const made = element("button", className, text);
  made.type = "button";
  made.addEventListener("click", action);
  return made;
}

const counted = (count) => count.toLocaleString("en");

function codesOf(column) {
  if (column.ends) {
    const codes = new Array(column.ends.at(-1));
    column.ends.forEach((end, run) => codes.fill(column.codes[run], column.ends[run - 1] ?? 0, end));
    Object.assign(column, { codes, ends: null });
  }
  return column.codes;
}

// A packed table's rows at one locus, each as an array of cells.
function rowsAt(table, locus) {
  const [start, end] = table.starts.slice(locus, locus + 2);
  const columns = table.columns.map(
    (column) =>
      column.values?.slice(start, end) ??
      codesOf(column).slice(start, end).map((code) => report.texts[code]),
  );
  return Array.from({ length: end - start }, (_, row) => columns.map((values) => values[row]));
}

function chips(labels, locus) {
  const { labels: legend, colours } = report.loci[locus];
  return labels.split(" / ").flatMap((label) => {
    const chip = element("span", "chip", label);
    const index = legend.findIndex((own) => own === `Signal ${label}` || own === `${label} set`);
    chip.style.setProperty("--colour", colours.at(index));
    return [chip, " "];
  });
}

function cell(text, kind, locus) {
  if (kind === "signal" && text) return element("td", kind, ...chips(text, locus).slice(0, -1));
  if (kind === "size" && /^[\d,]+ \([^;]*\)$/.test(text)) {
    const [size, coverage] = text.split(" ");
    return element("td", kind, element("b", "", size), " ", element("span", "", coverage));
  }
  if (kind === "size" && /^unreached|;/.test(text)) return element("td", "size words", text);
  const [value, labels] = kind === "member" ? text.split("\t") : [text];
  const classes = kind !== "name" && ABSENT.test(value) ? `${kind} absent` : kind;
  if (!labels) return element("td", classes, value);
  return element("td", `${classes} in-set`, ...chips(labels, locus), element("span", "", value));
}

function framed(title, headers, body) {
  for (const header of headers) header.scope = "col";
  const head = element("thead", "", element("tr", "", ...headers));
  const frame = element("div", "scroll", element("table", "", head, body));
  Object.assign(frame, { tabIndex: 0, role: "group", ariaLabel: title });
  // The second column may stay in view too, and must know where the first ends.
  frame.addEventListener("scroll", () =>
    frame.style.setProperty("--first-column", `${headers[0].offsetWidth}px`),
  );
  return frame;
}

function save(name, suffix, address) {
  const download = `${name.replace(/[^\p{L}\p{N}.+-]+/gu, "_").replace(/^[._]+/, "")}.${suffix}`;
  Object.assign(element("a", ""), { href: address, download }).click();
}

function csvField(text) {
  // A spreadsheet would run other text that starts so as a formula.
  const formula = /^[=+\-@\t\r]/.test(text) && !/^[+-][\d.,]+(e[+-]?\d+)?$/.test(text);
  const safe = (formula ? "'" : "") + text.replace("\t", " in ");
  return /[",\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

// `rows` gives the header and the rows, as arrays of text.
function saveTableButton(name, rows) {
  return button("Save as CSV", "save", () => {
    const lines = rows().map((row) => `${row.map(csvField).join(",")}\r\n`);
    save(name, "csv", URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" })));
  });
}

async function draw(target, name, spec, patch) {
  const options = { actions: false, renderer: "svg", config: report.config, patch };
  const { view } = await vegaEmbed(target, spec, options);
  const saving = ["svg", "png"].map((format) =>
    button(`Save as ${format.toUpperCase()}`, "save", async () =>
      save(name, format, await view.toImageURL(format, format === "png" ? PNG_SCALE : 1)),
    ),
  );
  target.append(element("p", "controls tools", ...saving));
  target.classList.add("drawn");
  return view;
}
