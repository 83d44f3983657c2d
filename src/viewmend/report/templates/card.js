// The card under the map, which tells all about what is chosen, and the controls that choose.
const MATCHES = 20;

function issueLine(issue) {
  const where = issue.section === "cells" ? `${issue.view}, column ${issue.column}: ${issue.value}` : issue.view;
  return element("li", {}, element("b", {}, issue.issue), ` in ${where}`,
    issue.owner && [", belongs to ", sampleButton(issue.owner)],
    element("div.note", {}, issue.detail), issue.section === "cells" && againstColumn(issue));
}

function sampleCard(sample) {
  const cluster = clusterOf(sample), unlisted = sample.issueCount - sample.issues.length;
  const classes = Object.entries(data.classes).map(([name, { names, codes }]) => ` · ${name} ${names[codes[sample.index]] ?? "other or unknown"}`);
  const strays = rows.filter((row) => row.owner === sample).map((row) =>
    element("li", {}, `Its row of ${row.view} is filed under `, sampleButton(row.sample)));
  return [
    element("h3", {}, `Sample ${sample.id}`),
    element("p", {}, cluster < 0 ? "No view, and so no cluster and no place on the map" : ["Cluster ", clusterButton(cluster)],
      cluster >= 0 && state.level === data.chosen && ` · confidence ${decimal(sample.confidence)}`, classes),
    element("ul", {}, sample.issues.map(issueLine), strays),
    unlisted > 0 && element("p.note", {}, `${counted(unlisted, "more issue")} in issues.csv and cell_issues.csv.`),
    !sample.issueCount && element("p.note", {}, "No issue in any view."),
  ];
}

function clusterCard() {
  const found = level().clusters.find(({ cluster }) => cluster === state.cluster);
  return [
    element("h3", {}, symbol(state.cluster), `Cluster ${state.cluster}`, found && `: ${counted(found.size, "sample")}`),
    found?.markers.map((marker) => markerLine(marker, true)),
  ];
}

function searchCard() {
  const found = samples.filter((sample) => named(sample.id));
  if (!found.length) return element("p", {}, "No sample in this page has such an ID. ", byId("left-out") && "It may be among those left out.");
  return [
    element("h3", {}, `${counted(found.length, "sample")} found`),
    element("p.matches", {}, found.slice(0, MATCHES).map(sampleButton), found.length > MATCHES && "…"),
  ];
}

function showCard() {
  const content = state.sample ? sampleCard(state.sample) : state.query.trim() ? searchCard() : state.cluster !== null ? clusterCard()
    : element("p.note.screen", {}, "Choose a sample or a cluster, on the map or in a list, to see all about it here.");
  byId("card").replaceChildren(element("div", {}, content));
}

// What narrows the lists and the map, each with a way to drop it.
function showChoices() {
  const names = {
    cluster: `cluster ${state.cluster}`, query: `ID contains “${state.query}”`,
    view: `view ${state.view}`, issue: state.issue,
  };
  const chips = Object.keys(names).filter((key) => state[key] !== NOTHING_CHOSEN[key]).map((key) =>
    button(key, () => update({ [key]: NOTHING_CHOSEN[key] }), { className: "chip", ariaLabel: `Drop the filter: ${names[key]}` }, names[key]));
  byId("choices").replaceChildren(...(chips.length ? [element("span.note", {}, "Only"), ...chips] : []));
  for (const control of document.querySelectorAll("[data-state]")) control.value = state[control.dataset.state];
}

function search(query) {
  const wanted = query.trim(), found = wanted ? samples.filter((sample) => sample.id.toLowerCase().includes(wanted.toLowerCase())) : [];
  return { ...NOTHING_CHOSEN, query, sample: found.length === 1 ? found[0] : found.find(({ id }) => id === wanted) ?? null };
}

const CHANGES = {
  query: search,
  level: (value) => ({ level: Number(value), cluster: null }),
  colour: (colour) => ({ colour }),
  view: (view) => ({ view }),
  issue: (issue) => ({ issue }),
};
for (const control of document.querySelectorAll("[data-state]")) {
  control.oninput = () => update(CHANGES[control.dataset.state](control.value));
}
for (const control of document.querySelectorAll("[data-choose]")) {
  control.onclick = () => {
    const { section, ...choice } = JSON.parse(control.dataset.choose), target = byId(section ?? ("cluster" in choice ? "map" : "issues"));
    update({ ...NOTHING_CHOSEN, ...choice, ...("cluster" in choice && { level: data.chosen }) });
    target?.focus({ preventScroll: true });
    (target?.id === "map" ? byId("work") : target)?.scrollIntoView();
  };
}
addEventListener("keydown", (event) => event.key === "Escape" && update(NOTHING_CHOSEN));

listeners.push(showCard, showChoices, ({ sample }) => {
  // On a narrow screen the card is not beside the lists.
  if (sample && !document.activeElement.closest("#map") && getComputedStyle(byId("map")).position !== "sticky") byId("card").scrollIntoView({ block: "end" });
});
update();
