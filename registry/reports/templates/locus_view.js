// The view of one locus: its tables and figures.
const FIRST_ROWS = 12;

function locusTable(table, locus) {
  const rows = rowsAt(table, locus);
  if (!rows.length) return "";
  const said = ({ kind }, index) => kind !== "hidden" && rows.some((row) => row[index]);
  const columns = table.columns.flatMap((column, at) => (said(column, at) ? { ...column, at } : []));
  // A long table starts with each signal's top members.
  const further = table.columns.findIndex(({ name }) => name === "Further");
  const isFurther = (row) => rows.length > FIRST_ROWS && further >= 0 && row[further];
  const lines = rows.map((row) => {
    const cells = columns.map(({ kind, at }) => cell(row[at], kind, locus));
    return element("tr", isFurther(row) ? "further" : "", ...cells);
  });
  const headers = columns.map(({ name, kind }) => element("th", kind, name));
  const frame = framed(table.title, headers, element("tbody", "", ...lines));
  const block = element("div", rows.length > FIRST_ROWS ? "" : "block", frame);
  block.dataset.title = table.title;
  const saved = () => [
    columns.map(({ name }) => name),
    ...rows.map((row) => columns.map(({ at }) => row[at])),
  ];
  const name = `${report.loci[locus].name}.${table.title}`;
  const tools = element("p", "controls tools", saveTableButton(name, saved));
  if (rows.some(isFurther)) {
    const cut = element("p", "caption on-paper", `Each signal's top members, of ${rows.length} variants.`);
    block.append(cut);
    const showAll = ({ target }) => {
      lines.forEach((line) => line.classList.remove("further"));
      target.remove();
      cut.remove();
    };
    tools.prepend(button(`Show all ${counted(rows.length)} variants`, "more", showAll));
  }
  block.append(tools);
  if (table.caption) {
    block.prepend(element("h4", "", table.title));
    block.append(element("p", "caption", table.caption));
  }
  return block;
}

async function locusChart(figure, locus, room) {
  const name = figure.dataset.chart;
  const table = report.charts[name];
  const rows = (table ? rowsAt(table, locus) : []).map((row) =>
    Object.fromEntries(table.columns.map((column, index) => [column.name, row[index]])),
  );
  if (!rows.length) return figure.remove();
  const slot = /^\$(axis|extent|labels|colours|shapes)$/;
  const spec = JSON.parse(JSON.stringify(report.specs[name]), (key, value) => {
    const own = name === "pips" && ["title", "domain", "range"].includes(key) && slot.exec(value);
    return own ? report.loci[locus][own[1]] : value;
  });
  spec.datasets = { [name]: rows };
  const drawing = [figure.querySelector(".chart"), `${report.loci[locus].name}.${name}`, spec];
  if (name === "pips") {
    spec.spec.width = room - 64;
    makeExplorable(figure, await draw(...drawing, withWindow), rows);
  } else {
    spec.columns = Math.max(1, Math.floor(room / 330));
    await draw(...drawing);
  }
}

// Resolves once the figures are drawn.
function showLocus(container, locus) {
  const { name, region } = report.loci[locus];
  container.append(document.getElementById("locus").content.cloneNode(true));
  container.querySelector(".running").append(element("h3", "", `${name} ${region}`));
  for (const part of container.querySelectorAll("[data-tables]")) {
    part.append(...report.tables[part.dataset.tables].map((table) => locusTable(table, locus)));
  }
  container.querySelector(".unplaced").hidden = !report.unplaced.includes(locus);
  const figures = [...container.querySelectorAll("[data-chart]")];
  return Promise.all(figures.map((figure) => locusChart(figure, locus, container.clientWidth)));
}
