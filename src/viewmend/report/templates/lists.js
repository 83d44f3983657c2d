// The lists of clusters, mix-ups, bad cells and bad rows: sorted by any column, a page at a time.
const PAGE = 10, MARKERS_LISTED = 3, FULL_BAR = 4; // an effect of this many standard deviations fills its bar
const order = new Intl.Collator("en", { numeric: true });
const compare = (a, b) => (typeof a === "number" && typeof b === "number" ? a - b : order.compare(a, b));

// A column has a `name`, a `value` to sort by, and may have something else to `show` and a `style`.
function list(id, title, columns, lines, isChosen, noun) {
  const holder = byId(`${id}-list`);
  if (!holder) return;
  const link = element("a", { href: `#${id}` });
  document.querySelector("nav")?.append(link);
  let sorting = null, sign = 1, page = 0;
  const act = (change) => () => { change(); keepingFocus(show); };
  const heading = (column) => element(
    `th.${column.style ?? "plain"}`,
    { scope: "col", ariaSort: column === sorting ? (sign > 0 ? "ascending" : "descending") : null },
    column.value
      ? button(column.name, act(() => ([sign, sorting, page] = [column === sorting ? -sign : 1, column, 0])), {}, column.name)
      : column.name,
  );

  function show(follow = false) {
    const all = [...lines()], pages = Math.ceil(all.length / PAGE), shown = columns.filter((column) => column.when?.() ?? true);
    link.textContent = `${title} ${whole(all.length)}`;
    if (sorting) all.sort((a, b) => sign * compare(sorting.value(a), sorting.value(b)));
    const onPage = () => all.slice(page * PAGE, (page + 1) * PAGE);
    if (follow && all.some(isChosen) && !onPage().some(isChosen)) page = Math.floor(all.findIndex(isChosen) / PAGE);
    const body = onPage().map((line) => element(isChosen(line) ? "tr.chosen" : "tr", {}, shown.map((column) =>
      element(`td.${column.style ?? "plain"}`, {}, (column.show ?? column.value)(line)))));
    const turn = (name, to) => button(name, act(() => (page = to)), { disabled: to === page || to < 0 || to >= pages }, name);
    const range = pages > 1 ? `${whole(page * PAGE + 1)}–${whole(page * PAGE + body.length)} of ` : "";
    holder.replaceChildren(
      all.length ? element("div.scroll", {}, element("table", {},
        element("thead", {}, element("tr", {}, shown.map(heading))), element("tbody", {}, body))) : "",
      element("p.pager", {},
        element("span.note", {}, all.length ? range + noun(all.length) : "Nothing here matches what is chosen."),
        pages > 1 && [turn("First", 0), turn("Previous", page - 1), turn("Next", page + 1), turn("Last", pages - 1)]),
    );
  }

  listeners.push((change) => {
    if (Object.keys(change).some((key) => !["sample", "colour"].includes(key))) page = 0;
    show(true);
  });
}

function bar(share, style) {
  const filled = element(`i.${style}`);
  filled.style.width = `${100 * clamp(share, 0, 1)}%`;
  return element("span.bar", { ariaHidden: "true" }, filled);
}

function markerLine({ feature, view, effect, here, elsewhere }, withMeans) {
  return element("div.marker", {},
    bar(Math.abs(effect) / FULL_BAR, effect > 0 ? "up" : "down"),
    element("span.number", {}, `${effect > 0 ? "+" : "−"}${Math.abs(effect).toFixed(1)}`),
    element("span", {}, feature, " ", element("span.note", {}, view, withMeans && `; mean ${here}, elsewhere ${elsewhere}`)));
}

// A cell against its column's sound values. Beyond them it stands at the edge, behind a break in the axis.
function againstColumn({ view, column, value, expected }) {
  const [, , low, high, counts] = data.histograms.find((bars) => bars[0] === view && bars[1] === column) ?? [];
  if (!counts || typeof value !== "number") return null;
  const figure = byId("histogram").content.firstElementChild.cloneNode(true), part = (name) => figure.querySelector(`.${name}`);
  const x = (v) => (v < low ? 5 : v > high ? 135 : 20 + 100 * (v - low) / (high - low || 1));
  const [width, tallest] = [100 / counts.length, Math.max(...counts)], brief = (v) => String(Number(v.toPrecision(3)));
  part("bars").setAttribute("d", counts.map((n, i) => `M${20 + i * width} 20v${n && -1 - 17 * n / tallest}h${width}V20Z`).join(""));
  part("value").setAttribute("transform", `translate(${x(value)} 15)`);
  typeof expected === "number" ? part("expected").setAttribute("cx", x(expected)) : part("expected").remove();
  [part("low").textContent, part("high").textContent] = [low, high].map(brief);
  figure.ariaLabel = `${value}, where sound values run from ${brief(low)} to ${brief(high)}`;
  return figure;
}

const noted = (text, note) => [text, element("div.note", {}, note)];
const written = (value) => (typeof value === "number" ? String(Number(value.toPrecision(4))) : value ?? "–");
const SAMPLE = { name: "Sample", style: "text", value: (line) => line.sample.id, show: (line) => sampleButton(line.sample) };
const VIEW = { name: "View", style: "text", value: (line) => line.view };
const CLEAN = { name: "Clean", style: "number", value: (line) => line.clean, show: (line) => (isBad(line) ? decimal(line.clean) : "–") };
const CLUSTER = { name: "Cluster", value: (line) => clusterOf(line.sample), show: (line) => clusterButton(clusterOf(line.sample)) };
const score = (name, key) => ({
  name, style: "number", value: (line) => line[key], show: (line) => decimal(line[key]),
  when: () => level().clusters.some((line) => line[key] !== null),
});

// A mix-up that concerns several views, or that cannot be pinned on one of them, takes one line.
function once(found) {
  const lines = new Map();
  for (const issue of found) {
    const key = issue.section === "mixups" ? `${issue.sample.index} ${issue.detail}` : issue, earlier = lines.get(key);
    lines.set(key, earlier ? { ...earlier, view: [earlier.view, issue.view].sort().join(", ") } : issue);
  }
  return lines.values();
}

const issueList = (section, title, columns, noun) => list(
  section, title, columns, () => once(issues.filter((issue) => issue.section === section && listed(issue))),
  (issue) => issue.sample === state.sample, (n) => counted(n, noun),
);

issueList("mixups", "Mix-ups", [
  VIEW,
  { ...SAMPLE, name: "Row filed under" },
  { name: "Belongs to", style: "text", value: (line) => line.belongsTo, show: (line) => element("span.to", {}, line.owner ? sampleButton(line.owner) : line.belongsTo) },
  CLEAN,
  { name: "Evidence", style: "wide", value: (line) => line.detail, show: (line) => element("span.note", {}, line.detail) },
], "mix-up");

issueList("cells", "Cells", [
  SAMPLE,
  { name: "Column", style: "text", value: (line) => `${line.view} ${line.column}`, show: (line) => noted(line.column, line.view) },
  { name: "Issue", value: (line) => line.issue },
  { name: "Value", style: "number", value: (line) => line.value, show: (line) => element("b", {}, String(line.value)) },
  { name: "Expected", style: "number", value: (line) => line.expected, show: (line) => written(line.expected) },
  { name: "In its column", show: againstColumn },
  CLEAN,
], "bad cell");

issueList("rows", "Rows", [
  SAMPLE, VIEW, { name: "Issue", value: (line) => line.issue }, CLEAN, CLUSTER,
  { name: "Evidence", style: "wide", show: (line) => element("span.note", {}, line.detail) },
], "row");

list("clusters", "Clusters", [
  { name: "Cluster", value: (line) => line.cluster, show: (line) => clusterButton(line.cluster) },
  { name: "Samples", style: "number", value: (line) => line.size, show: (line) => noted(whole(line.size), `${(100 * line.share).toFixed(1)}%`) },
  score("Confidence", "confidence"),
  score("Stability", "stability"),
  { name: "Strongest markers", style: "wide", show: ({ markers }) => (markers.length
    ? markers.slice(0, MARKERS_LISTED).map((marker) => markerLine(marker, false)) : element("span.note", {}, "No feature stands out.")) },
], () => level().clusters, (line) => line.cluster === (state.sample ? clusterOf(state.sample) : state.cluster),
(n) => (n < level().count ? `the ${n} largest of ${counted(level().count, "cluster")}` : counted(n, "cluster")));
