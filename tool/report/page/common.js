// The data, and helpers for all parts of the page. A group is one case in one setting and run, with
// one row per backend. Users' text only ever becomes text nodes, never markup.
"use strict";

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);

for (const group of data.groups) {
  group.dtype ??= "";
  // Where the peak was not measured, the limit is the copy or fill.
  group.memory_ns ??= group.limit_ns;
  for (const row of group.rows) row.group = group;
}

const groupsByCase = collect(data.groups, (group) => group.case);
const distinct = (values) => [...new Set(values)];
const backends = distinct(
  [...data.groups.flatMap((group) => group.rows), ...data.summary].map((each) => each.backend),
);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const button = (className, text, onclick) =>
  element("button", { type: "button", className, onclick }, text);
const tableRow = (cells) => element("tr", {}, ...cells);
const heading = (className, ...content) => element("th", { scope: "col", className }, ...content);
const listItems = (lines) => lines.map((line) => element("li", {}, line));

function fillTable(table, headings, rows) {
  table.replaceChildren(
    element("thead", {}, tableRow(headings)),
    element("tbody", {}, ...rows.map(tableRow)),
  );
  return table;
}

function collect(items, keyOf) {
  const lists = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!lists.has(key)) lists.set(key, []);
    lists.get(key).push(item);
  }
  return lists;
}

const sum = (values) => values.reduce((total, value) => total + value, 0);
const greatest = (values) => values.reduce((high, value) => Math.max(high, value), 0);
const least = (values) => values.reduce((low, value) => Math.min(low, value), Infinity);
const geometricMean = (values) => Math.exp(sum(values.map(Math.log)) / values.length);
const median = (values) => [...values].sort((a, b) => a - b)[values.length >> 1];
const okRows = (groups) => groups.flatMap((group) => group.rows.filter((row) => row.ok));

const figure = (value) => value.toFixed(value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2);
const brief = (value) => String(Number(value.toPrecision(3)));
const times = (ratio) => `${figure(ratio)}×`;
const percent = (share) => `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`;
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const ifKnown = (value, format) => (Number.isFinite(value) ? format(value) : "");

function scaled(value, units, format) {
  let step = 0;
  for (; value >= 999.5 && step < units.length - 1; step++) value /= 1000;
  return `${format(value)} ${units[step]}`;
}

const time = (ns, format = figure) => scaled(ns, ["ns", "µs", "ms", "s"], format);
const size = (bytes) => scaled(bytes, ["B", "kB", "MB", "GB", "TB"], brief);
const runName = (run) =>
  `Run ${run + 1} ${data.started[run].slice(0, 16).replace("T", " ")}`.trim();

// The numbers of colours and shapes are coprime, so 42 backends get different combinations.
const COLOURS = 7;
const SHAPES = [
  { glyph: "●", pointStyle: "circle" },
  { glyph: "▲", pointStyle: "triangle" },
  { glyph: "■", pointStyle: "rect" },
  { glyph: "◆", pointStyle: "rectRot" },
  { glyph: "✕", pointStyle: "crossRot" },
  { glyph: "✚", pointStyle: "cross" },
];
const colourOf = (backend) => `var(--series-${backends.indexOf(backend) % COLOURS})`;
const shapeOf = (backend) => SHAPES[backends.indexOf(backend) % SHAPES.length];

function backendName(backend) {
  const swatch = element("span", { className: "swatch", ariaHidden: true }, shapeOf(backend).glyph);
  swatch.style.setProperty("--colour", colourOf(backend));
  return element("span", { className: "name" }, swatch, backend);
}

const HOTTEST_RATIO = 32;

function heatCell(ratio, align, ...more) {
  if (!(ratio > 0)) return element("td", { className: align }, ...(more.length ? more : ["–"]));
  const cell = element("td", { className: `heat ${align}` }, times(ratio), ...more);
  const level = Math.log(ratio) / Math.log(HOTTEST_RATIO);
  cell.style.setProperty("--level", Math.min(1, Math.max(0, level)));
  return cell;
}

// The groups of the same case and setting, oldest first.
function historyOf({ case: id, setting }) {
  const started = (group) => data.started[group.run];
  const alike = groupsByCase.get(id).filter((group) => group.setting === setting);
  return alike.sort((a, b) => started(a).localeCompare(started(b)) || a.run - b.run);
}
