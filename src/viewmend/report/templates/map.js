// The map of the samples. Users' text reaches the page only through textContent and fillText.
"use strict";
const data = JSON.parse(document.getElementById("map-data").textContent);
const canvas = document.querySelector("#map canvas");
const tooltip = document.getElementById("tooltip");
const legend = document.getElementById("legend");
const MARGIN = 18, HOVER_REACH = 14, MAX_LEGEND = 40;
const points = data.x.map((_, i) => i);
const [left, right, low, high] = [data.x, data.y].flatMap((v) => [Math.min(...v), Math.max(...v)]);
let place, hovered = -1;

const mode = () => document.querySelector("input[name=colour]:checked").value;
const category = (name, i) => data[name].key[data[name].codes[i]];
const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

function element(tag, text = "", className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function colourOf(i, name) {
  if (name === "reliability") return data.ramp[Math.round(data.reliability[i] * (data.ramp.length - 1))];
  return category(name, i)?.colour ?? data.unknown;
}

// From map coordinates to pixels, at one scale for both axes.
function fitTo(width, height) {
  const scale = Math.min((width - 2 * MARGIN) / (right - left || 1), (height - 2 * MARGIN) / (high - low || 1));
  return (x, y) => [width / 2 + (x - (left + right) / 2) * scale, height / 2 - (y - (low + high) / 2) * scale];
}

function draw() {
  const { clientWidth: width, clientHeight: height } = canvas;
  const sharpness = Math.max(devicePixelRatio, 2), name = mode();
  canvas.width = width * sharpness;
  canvas.height = height * sharpness;
  const pen = canvas.getContext("2d");
  pen.scale(sharpness, sharpness);
  place = fitTo(width, height);
  const radius = clamp(0.17 * Math.sqrt(width * height / points.length), 1.4, 5);
  const circle = (i, r) => {
    pen.beginPath();
    pen.arc(...place(data.x[i], data.y[i]), r, 0, 2 * Math.PI);
  };
  pen.globalAlpha = 0.85;
  for (const i of points) {
    pen.fillStyle = colourOf(i, name);
    circle(i, radius);
    pen.fill();
  }
  pen.globalAlpha = 1;
  pen.fillStyle = pen.strokeStyle = "#22272e";
  if (hovered >= 0) {
    pen.lineWidth = 1.5;
    circle(hovered, radius + 3);
    pen.stroke();
  }
  if (name === "cluster" && data.cluster.key.length > 1) nameClusters(pen, width);
}

// Each cluster's number, on it when clusters are few and above it when they are small; never on another's.
function nameClusters(pen, width) {
  const many = data.cluster.key.length > 30, size = clamp(width / (many ? 60 : 32), 8, many ? 11 : 15);
  Object.assign(pen, {
    font: `600 ${size}px system-ui, sans-serif`,
    textAlign: "center", textBaseline: "middle", lineJoin: "round", lineWidth: size / 3, strokeStyle: "white",
  });
  const taken = [];
  for (const cluster of data.cluster.key) {
    const [x, centre] = place(cluster.x, cluster.y), y = many ? centre - size : centre;
    if (taken.some(([a, b]) => Math.abs(a - x) < 1.4 * size && Math.abs(b - y) < size)) continue;
    taken.push([x, y]);
    pen.strokeText(cluster.name, x, y);
    pen.fillText(cluster.name, x, y);
  }
}

function showLegend() {
  const name = mode();
  if (name === "reliability") {
    const ramp = element("span", "", "ramp");
    ramp.style.background = `linear-gradient(to right, ${data.ramp})`;
    legend.replaceChildren("0: has a bad row", ramp, "1: all sound");
    return;
  }
  const key = data[name].key;
  legend.replaceChildren(...(key.length > MAX_LEGEND ? [] : key).map((entry) => {
    const tag = element("span", entry.name, "tag"), dot = element("i");
    dot.style.background = entry.colour;
    tag.prepend(dot);
    return tag;
  }));
}

function describe(i) {
  const lines = [
    `Sample ${data.sample[i]}`,
    `Cluster ${category("cluster", i).name}, confidence ${data.confidence[i].toFixed(2)}`,
    `Reliability ${data.reliability[i].toFixed(2)}` +
      (data.reliability[i] < 0.995 ? ` (${data.viewNames[data.view[i]]})` : ""),
  ];
  if (data.label) lines.push(`Label ${category("label", i)?.name ?? "unknown"}`);
  return lines.map((line) => element("div", line));
}

function hover(nearest) {
  if (nearest === hovered) return;
  hovered = nearest;
  tooltip.hidden = hovered < 0;
  draw();
  if (hovered < 0) return;
  tooltip.replaceChildren(...describe(hovered));
  const [x, y] = place(data.x[hovered], data.y[hovered]);
  const above = y - tooltip.offsetHeight - 12;
  tooltip.style.left = `${clamp(x - tooltip.offsetWidth / 2, 0, canvas.clientWidth - tooltip.offsetWidth)}px`;
  tooltip.style.top = `${above < 0 ? y + 12 : above}px`;
}

function pointAt(event) {
  let nearest = -1, reach = HOVER_REACH;
  for (const i of points) {
    const [x, y] = place(data.x[i], data.y[i]);
    const distance = Math.hypot(x - event.offsetX, y - event.offsetY);
    if (distance < reach) [nearest, reach] = [i, distance];
  }
  hover(nearest);
}

canvas.addEventListener("mousemove", pointAt); // a tap sends one too
canvas.addEventListener("mouseleave", () => hover(-1));
document.getElementById("map").addEventListener("change", () => {
  showLegend();
  draw();
});
addEventListener("resize", draw);
canvas.style.aspectRatio = clamp((right - left) / (high - low) || 1, 1, 2.5);
showLegend();
draw();
