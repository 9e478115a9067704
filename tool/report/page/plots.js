// The charts. Each has a text that says what it shows, or why it is empty.
"use strict";

// A canvas cannot use CSS variables, so a temporary element resolves them for the current theme.
function resolved(colour) {
  const probe = document.body.appendChild(element("span", {}));
  probe.style.color = colour;
  const value = getComputedStyle(probe).color;
  probe.remove();
  return value;
}

function series(backend, points, more) {
  const colour = resolved(colourOf(backend));
  const { pointStyle } = shapeOf(backend);
  return {
    label: backend,
    data: points,
    pointStyle,
    borderColor: colour,
    backgroundColor: colour.replace("rgb(", "rgba(").replace(")", ", 0.6)"),
    borderWidth: 2,
    pointBorderWidth: pointStyle.startsWith("cross") ? 1.5 : 0.5,
    pointRadius: points.length > CROWD ? 2 : points.length > 100 ? 3 : 4.5,
    ...more,
  };
}

function guide(label, points) {
  const colour = resolved("var(--ink)");
  const style = { borderColor: colour, borderDash: [6, 4], borderWidth: 1.5, pointRadius: 0 };
  return { label, data: points, showLine: true, pointStyle: "line", order: -1, ...style };
}

// One series for each backend that has points.
function seriesOf(rows, pointsOf, more) {
  return [...collect(rows, (row) => row.backend)]
    .map(([backend, own]) => series(backend, pointsOf(own), more))
    .filter((each) => each.data.length > 0);
}

const axis = (text, format, more) => ({
  title: { display: Boolean(text), text },
  ticks: { callback: format, maxRotation: 0, autoSkipPadding: 12 },
  ...more,
});

// Puts ticks at round values. The wider the range, the fewer ticks per decade.
function roundTicks(scale) {
  const decades = Math.log10(scale.max / scale.min);
  const leads = decades > 2.5 ? [1] : decades > 1 ? [1, 2, 5] : [1, 1.5, 2, 3, 5, 7];
  const values = [];
  for (let power = Math.floor(Math.log10(scale.min)); 10 ** power <= scale.max * 1.001; power++)
    values.push(...leads.map((lead) => lead * 10 ** power));
  const shown = values.filter((value) => value >= scale.min * 0.999 && value <= scale.max * 1.001);
  if (shown.length > 1) scale.ticks = shown.map((value) => ({ value }));
}

// Widens the range so that no point lies on the frame.
function addMargins(scale) {
  const margin = Math.max((scale.max / scale.min) ** 0.03, 1.05);
  scale.min /= margin;
  scale.max *= margin;
}

function logAxis(text, format, more) {
  const hooks = { afterDataLimits: addMargins, afterBuildTicks: roundTicks };
  return axis(text, format, { type: "logarithmic", bounds: "data", ...hooks, ...more });
}

// Chart.js leaves the dashes of a line out of its legend.
const generateLabels = (chart) =>
  Chart.defaults.plugins.legend.labels
    .generateLabels(chart)
    .map((item) => ({ ...item, lineDash: chart.data.datasets[item.datasetIndex].borderDash }));

const ticksAt = (values) => (scale) => {
  scale.ticks = values.map((value) => ({ value }));
};

function plot(id, { datasets, x, y, shows, empty, legend = true, plugins = [], onOpen }) {
  const canvas = byId(id);
  Chart.getChart(canvas)?.destroy();
  canvas.parentNode.nextElementSibling?.closest(".empty")?.remove();
  canvas.parentNode.hidden = datasets.length === 0;
  if (datasets.length === 0) {
    canvas.parentNode.after(element("p", { className: "empty" }, empty));
    return;
  }
  canvas.ariaLabel = `${shows}. The tables on this page have the figures.`;
  Chart.defaults.color = resolved("var(--muted)");
  Chart.defaults.borderColor = resolved("var(--line)");
  Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
  const label = ({ raw, dataset }) => raw.tell?.() ?? dataset.label;
  const onClick = (_, [hit]) => {
    const group = hit && datasets[hit.datasetIndex].data[hit.index].group;
    if (group) onOpen(group);
  };
  new Chart(canvas, {
    type: "scatter",
    data: { datasets },
    plugins,
    options: {
      animation: false,
      maintainAspectRatio: false,
      interaction: { mode: "nearest", intersect: true },
      onClick,
      scales: { x, y },
      plugins: {
        legend: { display: legend, labels: { usePointStyle: true, boxHeight: 8, generateLabels } },
        tooltip: { usePointStyle: true, filter: (_, index) => index < 3, callbacks: { label } },
      },
    },
  });
}

const rowPoint = (row, x, y) => ({
  x,
  y,
  group: row.group,
  tell: () => [`${row.backend}: ${time(row.time_ns)}, ${row.group.setting}`, row.group.case],
});

const CROWD = 1000;
const STEPS_PER_DECADE = 40;

// Among many points, those that would overlap are drawn as one. Outliers are always kept.
function thinned(points) {
  if (points.length <= CROWD) return points;
  const step = (value) => Math.round(STEPS_PER_DECADE * Math.log10(value));
  return [...collect(points, ({ x, y }) => `${step(x)} ${step(y)}`).values()].map(([one]) => one);
}

// The memory limit: one line per setting, through the medians of sizes within a factor of two.
function limitLines(groups) {
  const bounded = groups.filter((group) => group.memory_ns > 0 && group.bytes > 0);
  const settings = [...collect(bounded, (group) => group.setting)];
  return settings.map(([setting, own], index) => {
    const bins = [...collect(own, (group) => Math.round(Math.log2(group.bytes))).values()];
    const points = bins.map((bin) => ({
      x: median(bin.map((group) => group.bytes)),
      y: median(bin.map((group) => group.bytes / group.memory_ns)),
    }));
    const name = settings.length > 1 ? `limit, ${setting}` : "limit";
    const line = guide(name, points.sort((a, b) => a.x - b.x));
    return { ...line, borderDash: [index % 2 ? 2 : 6, 4], pointRadius: bins.length > 1 ? 0 : 12 };
  });
}

function plotThroughput(groups, onOpen) {
  const rows = okRows(groups).filter((row) => row.gb_per_s > 0);
  const points = (own) => thinned(own.map((row) => rowPoint(row, row.group.bytes, row.gb_per_s)));
  plot("throughput", {
    datasets: [...seriesOf(rows, points), ...limitLines(groups)],
    x: logAxis("bytes read and written", size),
    y: logAxis("GB/s", brief),
    shows: `Throughput against size, for ${counted(rows.length, "result")}`,
    empty: "None of these results is ok.",
    onOpen,
  });
}

function plotAccuracy(groups, onOpen) {
  const rows = okRows(groups).filter((row) => row.error >= 0 && row.ratio > 0);
  const smallest = least(rows.map((row) => row.error || Infinity));
  // A logarithmic axis has no zero, so exact results sit a decade under the smallest error.
  const floor = 10 ** (Math.floor(Math.log10(smallest)) - 1);
  const points = (own) => thinned(own.map((row) => rowPoint(row, row.ratio, row.error || floor)));
  const hasExact = rows.some((row) => row.error === 0);
  const format = (error) =>
    hasExact && error < 1.01 * floor ? "exact" : Number(brief(error)).toExponential();
  plot("accuracy", {
    datasets: smallest < Infinity ? seriesOf(rows, points) : [],
    x: logAxis("time relative to the fastest", (ratio) => `${brief(ratio)}×`, { suggestedMax: 2 }),
    y: logAxis("error", format),
    shows: `Error against speed, for ${counted(rows.length, "result")}`,
    empty: rows.length ? "All the results that are ok are exact." : "No result here has an error.",
    onOpen,
  });
}

function speedUps(rows) {
  const fewest = least(rows.map((row) => row.group.threads));
  const cell = ({ group }) => `${group.machine} ${group.device} ${group.cold} ${group.case}`;
  const bases = collect(rows.filter((row) => row.group.threads === fewest), cell);
  const paired = rows.filter((row) => bases.has(cell(row)));
  const points = [...collect(paired, (row) => row.group.threads)].map(([x, own]) => {
    const y = geometricMean(own.map((row) => bases.get(cell(row))[0].time_ns / row.time_ns));
    return { x, y, tell: () => `${own[0].backend}: ${times(y)} in ${counted(own.length, "case")}` };
  });
  return points.length > 1 ? points.sort((a, b) => a.x - b.x) : [];
}

function plotScaling(id, groups) {
  const lines = seriesOf(okRows(groups), speedUps, { showLine: true });
  const counts = distinct(lines.flatMap((line) => line.data.map(({ x }) => x)));
  counts.sort((a, b) => a - b);
  const ideal = guide("ideal", counts.map((x) => ({ x, y: x / counts[0] })));
  plot(id, {
    datasets: lines.length ? [...lines, ideal] : [],
    x: axis("threads", String, { afterBuildTicks: ticksAt(counts), offset: true }),
    y: axis("speed-up", (ratio) => `${brief(ratio)}×`),
    shows: `Speed-up on ${counts.join(", ")} threads`,
    empty: "Only one thread count was measured.",
  });
}

function plotRounds(group) {
  const rows = okRows([group]).filter((row) => row.samples_ns?.length);
  const strips = rows.map((row, lane) => {
    const points = row.samples_ns.map((x, round, all) => ({
      x,
      y: lane + 0.6 * ((round + 0.5) / all.length - 0.5),
      tell: () => `${row.backend}, round ${round + 1}: ${time(x)}`,
    }));
    return series(row.backend, points, { pointRadius: 3 });
  });
  const medians = rows.map((row, lane) => ({
    ...guide("median", [-0.4, 0.4].map((offset) => ({ x: row.median_ns, y: lane + offset }))),
    borderDash: [],
  }));
  const lanes = { min: -0.5, max: rows.length - 0.5, afterBuildTicks: ticksAt([...rows.keys()]) };
  plot("rounds", {
    datasets: [...strips, ...medians],
    x: logAxis("time of one call; the bar is the median", (ns) => time(ns, brief)),
    y: axis("", (lane) => rows[lane].backend, { ...lanes, reverse: true }),
    shows: "The time of each backend in each round",
    empty: "No backend has timed rounds for this case.",
    legend: false,
  });
}

function plotHistory(ordered) {
  const points = (own) =>
    own.map((row) => ({
      x: ordered.indexOf(row.group),
      y: row.time_ns,
      tell: () => [`${row.backend}: ${time(row.time_ns)}`, runName(row.group.run)],
    }));
  // No line joins times from different machines.
  const joins = ({ p0, p1 }) => ordered[p0.parsed.x].machine === ordered[p1.parsed.x].machine;
  const segment = { borderColor: (ends) => (joins(ends) ? undefined : "transparent") };
  const label = (k) => [`Run ${ordered[k].run + 1}`, data.started[ordered[k].run].slice(0, 10)];
  const lines = seriesOf(okRows(ordered), points, { showLine: true, segment });
  plot("history", {
    datasets: ordered.length > 1 ? lines : [],
    x: axis("", label, { afterBuildTicks: ticksAt([...ordered.keys()]), offset: true }),
    y: logAxis("time of one call", (ns) => time(ns, brief)),
    shows: `The time of each backend in ${counted(ordered.length, "run")}`,
    empty: "No other run has a time for this case. Give opmark report several results files.",
  });
  const mixed = distinct(ordered.map((group) => group.machine)).length > 1;
  byId("history-note").textContent = mixed ? "These runs come from different machines." : "";
}
