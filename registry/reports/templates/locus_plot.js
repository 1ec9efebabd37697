// Zooming, panning and picking in the figure of PIPs. All its panels share one window.
const ZOOM_STEP = 2;
const DRAG_PIXELS = 4;
const NARROWEST = 1e-5; // ten bases, on an axis in Mb

// Puts the scales of a compiled chart under the control of two signals.
function withWindow(spec) {
  spec.signals = [...(spec.signals ?? []), { name: "xWindow" }, { name: "yWindow" }];
  for (const scale of spec.scales.filter(({ name }) => name === "x" || name === "y")) {
    scale.domainRaw = { signal: `${scale.name}Window` };
  }
  return spec;
}

function makeExplorable(figure, view, rows) {
  const chart = figure.querySelector(".chart");
  const points = rows.filter(({ mark }) => mark === "point");
  const members = points.filter(({ sets }) => sets !== "none").sort((a, b) => a.x - b.x);
  const stops = [...new Map((members.length ? members : points).map((p) => [siteOf(p), p])).values()];
  const whole = view.scale("x").domain();
  const fit = Object.assign(element("input", ""), { type: "checkbox" });
  let [low, high] = whole;
  let picked = null;

  // Analyses may spell one variant differently, and two variants may share a position.
  function siteOf({ x, variant }) {
    const [name] = variant.split(" ");
    const alleles = /^[^:]+:\d+:(\w+):(\w+)$/.exec(name)?.slice(1);
    return `${x} ${alleles?.every(({ length }) => length === 1) ? alleles.sort() : name}`;
  }

  const marks = () => [...chart.querySelectorAll(".mark-symbol.role-mark path")];

  function outlinePicked() {
    for (const mark of marks()) {
      const { datum } = mark.__data__;
      mark.toggleAttribute("data-picked", picked !== null && siteOf(datum) === siteOf(picked));
    }
  }

  async function show(centre, width) {
    const span = Math.min(Math.max(width, NARROWEST), whole[1] - whole[0]);
    low = Math.min(Math.max(centre - span / 2, whole[0]), whole[1] - span);
    high = low + span;
    const inView = points.filter(({ x }) => x >= low && x <= high);
    const top = (fit.checked && inView.reduce((most, { pip }) => Math.max(most, pip), 0)) || 1;
    await view.signal("xWindow", [low, high]).signal("yWindow", [-0.06 * top, 1.2 * top]).runAsync();
    outlinePicked();
  }

  function zoom(factor, around = picked?.x ?? (low + high) / 2) {
    return show(around + ((low + high) / 2 - around) / factor, (high - low) / factor);
  }

  function zoomTo(signal) {
    const places = rows.filter((row) => row.signal === signal).map(({ x }) => x);
    const [from, to] = [Math.min, Math.max].map((end) => places.reduce((a, b) => end(a, b)));
    return show((from + to) / 2, Math.max(1.3 * (to - from), (whole[1] - whole[0]) / 200));
  }

  function pick(point) {
    picked = point;
    const same = points.filter((other) => siteOf(other) === siteOf(point));
    const values = same.map(({ analysis, pip, sets }) => {
      return `${pip} in ${analysis}${sets === "none" ? "" : `, set ${sets}`}`;
    });
    figure.querySelector(".picked").textContent = `${point.variant}: PIP ${values.join("; ")}`;
    if (point.x < low || point.x > high) show(point.x, high - low);
    else outlinePicked();
  }

  function pickNearest({ clientX, clientY }) {
    let [nearest, least] = [null, Infinity];
    for (const mark of marks()) {
      const { datum } = mark.__data__;
      const { x, y, width, height } = mark.getBoundingClientRect();
      const distance = Math.hypot(x + width / 2 - clientX, y + height / 2 - clientY);
      // Of points that coincide, the last drawn is on top.
      if (datum.x >= low && datum.x <= high && distance <= least) [nearest, least] = [datum, distance];
    }
    if (nearest) pick(nearest);
  }

  function positionAt(clientX) {
    const { left, width } = chart.querySelector(".role-scope .background").getBoundingClientRect();
    return low + ((clientX - left) / width) * (high - low);
  }

  let drag = null;
  const drawing = chart.querySelector("svg");
  drawing.addEventListener("pointerdown", ({ clientX }) => (drag = { clientX, moved: false }));
  drawing.addEventListener("pointermove", ({ clientX, buttons }) => {
    if (!drag || !buttons || (!drag.moved && Math.abs(clientX - drag.clientX) < DRAG_PIXELS)) return;
    show((low + high) / 2 + positionAt(drag.clientX) - positionAt(clientX), high - low);
    drag = { clientX, moved: true };
  });
  drawing.addEventListener("pointerup", (event) => {
    if (drag && !drag.moved) pickNearest(event);
    drag = null;
  });
  // A pinch on a touchpad arrives as a wheel with Ctrl.
  drawing.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(Math.exp(-event.deltaY / 200), positionAt(event.clientX));
  });
  chart.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const factor = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP }[event.key];
    if ((!step && !factor) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    if (factor) return zoom(factor);
    const at = stops.findIndex((stop) => picked && siteOf(stop) === siteOf(picked));
    pick(stops.at(at < 0 ? Math.min(step, 0) : (at + step) % stops.length));
  });

  fit.addEventListener("change", () => zoom(1));
  const signals = [...new Set(members.map(({ signal }) => signal))].sort();
  figure.querySelector(".zoom").append(
    button("Zoom in", "", () => zoom(ZOOM_STEP)),
    button("Zoom out", "", () => zoom(1 / ZOOM_STEP)),
    ...signals.map((signal) => button(signal, "", () => zoomTo(signal))),
    button("Whole locus", "", () => show(low, Infinity)),
    element("label", "", fit, " Fit the PIP axis to what is in view"),
  );
}
