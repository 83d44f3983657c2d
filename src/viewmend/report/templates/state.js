// The page's data, and the one state that the map, the card and the lists all show.
// Users' text reaches the page only as text nodes, attributes and fillText.
"use strict";
const data = JSON.parse(document.getElementById("data").textContent);

// A table travels as a list for each column, or as codes into a list of names.
function records(table) {
  const columns = Object.entries(table).map(([name, c]) => [name, c.codes?.map((code) => c.names[code]) ?? c]);
  return columns[0][1].map((_, index) => Object.fromEntries([["index", index], ...columns.map(([name, c]) => [name, c[index]])]));
}

const samples = records(data.samples).map((sample) => ({ ...sample, issues: [] }));
const [rows, cells] = [data.rows, data.cells].map((table) => records(table).map((issue) => {
  Object.assign(issue, { sample: samples[issue.sample], owner: samples[issue.owner] });
  issue.section = table === data.cells ? "cells" : issue.issue === "mix-up" ? "mixups" : "rows";
  issue.sample.issues.push(issue);
  return issue;
}));
// The two sides of a swap stand together, and a shifted run stands in its order.
const first = (row) => (row.owner ? Math.min(row.sample.index, row.owner.index) : -1);
const issues = [...rows.sort((a, b) => first(a) - first(b)), ...cells];
const levels = data.levels.map((level) => {
  const markers = records(level.markers);
  const clusters = records(level.clusters).map((c) => ({ ...c, markers: markers.filter((m) => m.cluster === c.cluster) }));
  return { ...level, clusters };
});

// `view` and `issue` narrow the issues; an empty one lets all through.
const NOTHING_CHOSEN = { sample: null, cluster: null, query: "", view: "", issue: "" };
const state = { ...NOTHING_CHOSEN, level: data.chosen, colour: "cluster" };
const listeners = [];

// Each listener gets the change. Focus stays on the control that had it, even if that was drawn anew.
function update(change = {}) {
  Object.assign(state, change);
  keepingFocus(() => listeners.forEach((listener) => listener(change)));
}

function keepingFocus(redraw) {
  const focused = document.activeElement, part = focused?.closest("[id]"), key = focused?.dataset.key;
  redraw();
  if (!key || focused.isConnected) return;
  const again = [...part.querySelectorAll("[data-key]")].find((control) => control.dataset.key === key && !control.disabled);
  (again ?? part).focus({ preventScroll: true });
}

const level = () => levels[state.level];
const clusterOf = (sample) => level().labels[sample.index];
const narrowed = () => Boolean(state.view || state.issue);
const named = (id) => id.toLowerCase().includes(state.query.trim().toLowerCase());
const inCluster = (sample) => state.cluster === null || clusterOf(sample) === state.cluster;
const fits = (issue) => ["view", "issue"].every((key) => !state[key] || issue[key] === state[key]);
const listed = (issue) => fits(issue) && inCluster(issue.sample) && (named(issue.sample.id) || (issue.owner && named(issue.owner.id)));
const standsOut = (sample) => inCluster(sample) && named(sample.id) && (!narrowed() || sample.issues.some(fits));
const isBad = (issue) => issue.issue !== "missing";

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const whole = (n) => n.toLocaleString("en");
const counted = (n, noun) => `${whole(n)} ${noun}${n === 1 ? "" : "s"}`;
const decimal = (value) => value?.toFixed(2) ?? "–";
const byId = (id) => document.getElementById(id);

// As in element("td.number", {colSpan: 2}, "text", child). False and null children are left out.
function element(name, properties, ...children) {
  const [tag, ...classes] = name.split(".");
  const node = Object.assign(document.createElement(tag), properties);
  node.classList.add(...classes);
  node.append(...children.flat(Infinity).filter((child) => child !== false && child != null));
  return node;
}

function button(key, onclick, properties, ...children) {
  const node = element("button", { type: "button", onclick, ...properties }, children);
  node.dataset.key = key;
  return node;
}

// A class is a colour and a shape, so that no two differ by colour alone until the shapes run out.
const SHAPES = [
  "M-1 0A1 1 0 1 0 1 0A1 1 0 1 0-1 0Z", "M0-1.3L1.25 .95H-1.25Z", "M-.9-.9H.9V.9H-.9Z", "M0-1.3L1.3 0L0 1.3L-1.3 0Z",
  "M0 1.3L1.25-.95H-1.25Z", "M-.4-1.2H.4V-.4H1.2V.4H.4V1.2H-.4V.4H-1.2V-.4H-.4Z", "M-1.2-1.1L1.2 1.1V-1.1L-1.2 1.1Z",
];
const styleOf = (code) => (code < 0 ? { colour: data.grey, shape: 0 } : { colour: data.colours[code], shape: code % SHAPES.length });

function symbol(code) {
  const { colour, shape } = styleOf(code), svg = byId("symbol").content.firstElementChild.cloneNode(true);
  svg.firstElementChild.setAttribute("d", SHAPES[shape]);
  svg.style.fill = colour;
  return svg;
}

const sampleButton = (sample) =>
  button(`sample ${sample.index}`, () => update({ sample }), { className: "link" }, sample.id);

function clusterButton(cluster) {
  if (cluster < 0) return "none";
  const on = state.cluster === cluster, choose = () => update({ cluster: on ? null : cluster, sample: null });
  const properties = { className: "tag", ariaPressed: String(on), ariaLabel: `Cluster ${cluster}` };
  return button(`cluster ${cluster}`, choose, properties, symbol(cluster), String(cluster));
}
