// The map. It is drawn at one size and scaled by the browser, so it keeps its shape on any screen or paper.
const canvas = document.querySelector("#map canvas"), tooltip = byId("tooltip");
const WIDTH = 560, HEIGHT = 420, SHARPNESS = 2.5, MARGIN = 20, REACH = 14, MOST_ZOOM = 200, LEGEND = 30, INK = "#22272e";
const ARROWS = 300; // more would hide the map; the list still has them all
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };
const SECTIONS = { mixups: "mix-up", rows: "bad row", cells: "bad cell" };
const points = samples.filter((sample) => sample.x >= 0).sort((a, b) => a.issues.length - b.issues.length);
const paths = SHAPES.map((shape) => new Path2D(shape));
const [right, top_] = ["x", "y"].map((axis) => points.reduce((most, point) => Math.max(most, point[axis]), 0));
const scale = Math.min((WIDTH - 2 * MARGIN) / (right || 1), (HEIGHT - 2 * MARGIN) / (top_ || 1));
const WHOLE_MAP = { x: right / 2, y: top_ / 2, zoom: 1 }, camera = { ...WHOLE_MAP };
Object.assign(canvas, { width: WIDTH * SHARPNESS, height: HEIGHT * SHARPNESS });

const place = ({ x, y }) => [WIDTH / 2 + (x - camera.x) * scale * camera.zoom, HEIGHT / 2 - (y - camera.y) * scale * camera.zoom];
const visible = ([x, y]) => x >= 0 && x <= WIDTH && y >= 0 && y <= HEIGHT;

// Each way to colour the map: the names of its classes, and a sample's class (-1 for none).
const COLOURINGS = {
  cluster: { code: clusterOf },
  issue: {
    names: [...Object.values(SECTIONS), "missing row"],
    none: "no issue",
    code: ({ issues }) => {
      const worst = Object.keys(SECTIONS).findIndex((section) => issues.some((i) => i.section === section && isBad(i)));
      return worst < 0 && issues.length ? 3 : worst;
    },
  },
  ...Object.fromEntries(Object.entries(data.classes).map(([name, { names, codes }]) =>
    [`class ${name}`, { names, none: "other or unknown", code: (sample) => codes[sample.index] }])),
};

function draw() {
  const pen = canvas.getContext("2d"), { code } = COLOURINGS[state.colour];
  const radius = clamp(0.17 * Math.sqrt(WIDTH * HEIGHT * camera.zoom / points.length), 1.3, 5);
  pen.reset();
  // From the bottom up: what is faded, what is sound, and what is flagged, which gets an outline.
  const layers = [[], [], []];
  for (const point of points) layers[standsOut(point) ? 1 + point.issues.some(isBad) : 0].push(point);
  const few = layers[2].length < 200; // these have room to be larger
  layers.forEach((layer, height) => {
    const size = height === 2 && few ? Math.max(1.3 * radius, 3.5) : radius;
    Object.assign(pen, { globalAlpha: [0.13, 0.85, 1][height], strokeStyle: INK, lineWidth: 0.28 });
    for (const point of layer) {
      const [x, y] = place(point), { colour, shape } = styleOf(code(point));
      if (!visible([x, y])) continue;
      pen.setTransform(size * SHARPNESS, 0, 0, size * SHARPNESS, x * SHARPNESS, y * SHARPNESS);
      pen.fillStyle = colour;
      pen.fill(paths[shape]);
      if (height === 2) pen.stroke(paths[shape]);
    }
  });
  pen.setTransform(SHARPNESS, 0, 0, SHARPNESS, 0, 0);
  Object.assign(pen, { globalAlpha: 1, fillStyle: INK, strokeStyle: INK, lineWidth: 1.2 });
  const moves = rows.filter((row) => row.owner?.x >= 0 && (state.sample
    ? [row.sample, row.owner].includes(state.sample) : state.issue === "mix-up" && listed(row)));
  for (const move of moves.slice(0, ARROWS)) drawArrow(pen, place(move.sample), place(move.owner));
  if (state.colour === "cluster" && level().count > 1) nameClusters(pen);
  if (state.sample?.x >= 0) {
    pen.beginPath();
    pen.arc(...place(state.sample), 9, 0, 2 * Math.PI);
    for (const [strokeStyle, lineWidth] of [["white", 6], [INK, 2.5]]) Object.assign(pen, { strokeStyle, lineWidth }).stroke();
  }
}

function drawArrow(pen, [x0, y0], [x1, y1]) {
  const angle = Math.atan2(y1 - y0, x1 - x0);
  const back = (length, turn) => [x1 - length * Math.cos(angle + turn), y1 - length * Math.sin(angle + turn)];
  pen.stroke(new Path2D(`M${x0},${y0}L${back(6, 0)}`));
  pen.fill(new Path2D(`M${back(4, 0)}L${back(14, 0.3)}L${back(14, -0.3)}Z`));
}

// Each cluster's number at its middle, unless another's is there.
function nameClusters(pen) {
  const size = level().count > 30 ? 10 : 15, taken = [];
  Object.assign(pen, {
    font: `600 ${size}px system-ui, sans-serif`,
    textAlign: "center", textBaseline: "middle", lineJoin: "round", lineWidth: size / 3, strokeStyle: "white",
  });
  level().middles ??= level().clusters.map(({ cluster }) => {
    const own = points.filter((point) => clusterOf(point) === cluster);
    const median = (axis) => own.map((point) => point[axis]).sort((a, b) => a - b)[own.length >> 1];
    return { cluster, x: median("x"), y: median("y") };
  });
  for (const middle of level().middles) {
    const [x, y] = place(middle);
    if (taken.some(([a, b]) => Math.abs(a - x) < 1.4 * size && Math.abs(b - y) < size)) continue;
    taken.push([x, y]);
    pen.strokeText(middle.cluster, x, y);
    pen.fillText(middle.cluster, x, y);
  }
}

function showLegend() {
  const { names, none, code } = COLOURINGS[state.colour], used = new Set(points.map(code));
  const keys = names
    ? [...names.entries(), [-1, none]].filter(([i]) => used.has(i)).map(([i, name]) => element("span", {}, symbol(i), name))
    : level().clusters.map(({ cluster }) => clusterButton(cluster));
  byId("legend").replaceChildren(...keys.slice(0, LEGEND), keys.length > LEGEND ? `and ${keys.length - LEGEND} more` : "");
}

function look(change) {
  Object.assign(camera, change);
  Object.assign(camera, { x: clamp(camera.x, 0, right), y: clamp(camera.y, 0, top_) });
  tooltip.hidden = true;
  canvas.style.touchAction = camera.zoom > 1 ? "none" : "pan-y";
  draw();
}

// Zoom so that what lies at a place on the canvas stays there; by default, the chosen sample.
function zoomBy(factor, [x, y] = state.sample?.x >= 0 ? place(state.sample) : [WIDTH / 2, HEIGHT / 2]) {
  const zoom = clamp(camera.zoom * factor, 1, MOST_ZOOM), shift = (1 / camera.zoom - 1 / zoom) / scale;
  look(zoom === 1 ? WHOLE_MAP : { zoom, x: camera.x + (x - WIDTH / 2) * shift, y: camera.y - (y - HEIGHT / 2) * shift });
}

const pointer = (event) => [event.offsetX, event.offsetY].map((offset) => offset * WIDTH / canvas.clientWidth);

// The point of the lowest cost under `limit`.
function cheapest(among, cost, limit = Infinity) {
  let best = null;
  for (const point of among) if (cost(point) < limit) [best, limit] = [point, cost(point)];
  return best;
}

function under(event) {
  const [x, y] = pointer(event), distance = (point) => Math.hypot(place(point)[0] - x, place(point)[1] - y);
  return cheapest(points.filter(standsOut), distance, REACH) ?? cheapest(points, distance, REACH);
}

// The nearest sample in a direction, among those that stand out.
function step([dx, dy]) {
  const from = state.sample?.x >= 0 ? state.sample : camera;
  const next = cheapest(points.filter(standsOut), ({ x, y }) => {
    const along = (x - from.x) * dx + (y - from.y) * dy, across = (x - from.x) * dy - (y - from.y) * dx;
    return along > 0 || from === camera ? Math.abs(along) + 2 * Math.abs(across) : Infinity;
  });
  if (next) update({ sample: next });
}

function showTooltip(event) {
  const sample = under(event);
  tooltip.hidden = !sample;
  if (!sample) return;
  const kinds = [...new Set(sample.issues.map((issue) => `${issue.issue} in ${issue.view}`))];
  const lines = [sample.id, `Cluster ${clusterOf(sample)}`, ...kinds.slice(0, 4), !sample.issueCount && "No issue"];
  tooltip.replaceChildren(...lines.filter(Boolean).map((line) => element("div", {}, line)));
  const above = event.offsetY - tooltip.offsetHeight - 12;
  tooltip.style.left = `${clamp(event.offsetX - tooltip.offsetWidth / 2, 0, canvas.clientWidth - tooltip.offsetWidth)}px`;
  tooltip.style.top = `${above < 0 ? event.offsetY + 16 : above}px`;
}

let grip = null;
canvas.onpointerdown = (event) => {
  grip = { at: pointer(event), ...camera, dragged: false };
  canvas.setPointerCapture(event.pointerId);
};
canvas.onpointermove = (event) => {
  if (!grip) return showTooltip(event);
  const [dx, dy] = pointer(event).map((now, axis) => now - grip.at[axis]), unit = scale * camera.zoom;
  grip.dragged ||= Math.hypot(dx, dy) > 4;
  if (grip.dragged) look({ x: grip.x - dx / unit, y: grip.y + dy / unit });
};
canvas.onpointerup = (event) => {
  if (grip && !grip.dragged) update({ sample: under(event) });
  grip = null;
};
canvas.onpointercancel = () => (grip = null);
canvas.onpointerleave = () => (tooltip.hidden = true);
canvas.ondblclick = (event) => zoomBy(2, pointer(event));
canvas.onwheel = (event) => {
  if (!event.ctrlKey && document.activeElement !== canvas) return; // the wheel scrolls the page
  event.preventDefault();
  zoomBy(1.25 ** -Math.sign(event.deltaY), pointer(event));
};
canvas.onkeydown = (event) => {
  const factor = { "+": 2, "=": 2, "-": 0.5, 0: 0 }[event.key], direction = DIRECTIONS[event.key];
  if (event.ctrlKey || event.metaKey || event.altKey || (factor ?? direction) === undefined) return;
  event.preventDefault();
  direction ? step(direction) : zoomBy(factor);
};
for (const control of document.querySelectorAll("[data-zoom]")) control.onclick = () => zoomBy(Number(control.dataset.zoom));

listeners.push(({ sample }) => {
  look(sample?.x >= 0 && !visible(place(sample)) ? { x: sample.x, y: sample.y } : {});
  showLegend();
});
