// A model's report. Its text and tables come with the page; this adds the charts and the buttons.
"use strict";

const BARS = 8;
const LONGEST_LABEL = 28;
// A backend that is slower than this multiple of the longest bar is off the chart.
const REACH = 1.5;
const LABEL_FONT = { size: 11, lineHeight: 1.05 };

const cut = (text) =>
  text.length > LONGEST_LABEL ? `${text.slice(0, LONGEST_LABEL - 1)}…` : text;

// A case has its operator on one line, and its shapes on the next.
function labelOf(part) {
  const [op, ...shapes] = (part.call ?? part.op.replace(/^aten\./, "")).split(" ");
  return [op, shapes.join(" ")].filter(Boolean).map(cut);
}

// Each other backend gets a lane of its own within a bar, so that equal times stay apart.
function otherBackends(model, parts) {
  const isBaseline = (label) => model.baselines.length === 1 && model.baselines[0] === label;
  const labels = model.backends.map((each) => each.backend).filter((each) => !isBaseline(each));
  return labels.flatMap((label, lane) => {
    const shift = (0.56 * (lane + 0.5)) / labels.length - 0.28;
    const points = parts.flatMap((part, row) => {
      const { verified } = part.backends.find((each) => each.backend === label) ?? {};
      if (!verified?.saved_ns || verified.time_ns > REACH * parts[0].baseline_ns) return [];
      const ends = [verified.saved_high_ns, verified.saved_low_ns].filter(Number.isFinite);
      const range = ends.map((saved) => part.baseline_ns - saved);
      const within = range.length ? ` [${range.map((ns) => time(Math.max(ns, 0))).join(", ")}]` : "";
      const tell = () => `${label}: ${time(verified.time_ns)}${within}`;
      return [{ x: verified.time_ns, y: row + shift, range, tell, group: part.group }];
    });
    const colour = resolved(colourOf(label));
    return points.length ? [series(label, points, { backgroundColor: colour, order: -1 })] : [];
  });
}

const whiskers = {
  id: "whiskers",
  afterDatasetsDraw(chart) {
    const { ctx, scales, chartArea } = chart;
    const within = (x) => Math.min(Math.max(x, chartArea.left), chartArea.right);
    ctx.lineWidth = 1.5;
    chart.data.datasets.forEach(({ data: points, borderColor }, index) => {
      if (!chart.isDatasetVisible(index)) return;
      ctx.strokeStyle = borderColor;
      ctx.beginPath();
      for (const { range = [], y } of points)
        range.forEach((x, end) =>
          ctx[end ? "lineTo" : "moveTo"](
            within(scales.x.getPixelForValue(x)),
            scales.y.getPixelForValue(y),
          ),
        );
      ctx.stroke();
    });
  },
};

// One stretch of each bar. `rangeOf` gives where it starts and ends.
function stretch(label, colour, parts, rangeOf) {
  const data = parts.map((part, y) => {
    const [from, to] = rangeOf(part);
    const tell = () => [`${label}: ${time(to - from)}`, part.case ?? part.op];
    return { x: [from, to], y, tell, group: part.group };
  });
  const backgroundColor = resolved(colour);
  const style = { backgroundColor, pointStyle: "rect", barThickness: 20, grouped: false };
  return data.some(({ x }) => x[1] > 1.001 * x[0])
    ? [{ type: "bar", indexAxis: "y", label, data, ...style }]
    : [];
}

function plotModel(canvas, model, by, onOpen) {
  const parts = model[by].filter((part) => part.baseline_ns > 0).slice(0, BARS);
  const isOwn = (group) => ["run", "threads", "device", "cold"].every((k) => group[k] === model[k]);
  for (const part of parts) part.group = groupsByCase.get(part.case)?.find(isOwn);
  const needed = (part) => part.baseline_ns - (part.above_limit_ns ?? 0);
  const floor = (part) => Math.min(part.limit_ns ?? 0, needed(part));
  const lanes = { min: -0.5, max: parts.length - 0.5, afterBuildTicks: ticksAt([...parts.keys()]) };
  const subject = by === "operators" ? "operator" : "shape";
  plot(canvas.id, {
    datasets: [
      ...stretch("at the limit", "var(--needed)", parts, (part) => [0, floor(part)]),
      ...stretch("limit unknown", "var(--line)", parts, (part) => [floor(part), needed(part)]),
      ...stretch("above the limit", "var(--excess)", parts, (p) => [needed(p), p.baseline_ns]),
      ...otherBackends(model, parts),
    ],
    x: axis(
      `time by ${subject}, on ${model.baselines.join(" or ") || "the model's own clock"}`,
      (ns) => (ns ? time(ns, brief) : "0"),
      { type: "linear", min: 0, offset: false, grid: { offset: false } },
    ),
    y: axis("", null, {
      ...lanes,
      ticks: { callback: (lane) => labelOf(parts[lane]), autoSkip: false, font: LABEL_FONT },
      type: "linear",
      reverse: true,
      offset: false,
      grid: { display: false, offset: false },
    }),
    shows: `The model's time by ${subject}, the part above the limit, and other backends' times`,
    plugins: [whiskers],
    onOpen,
  });
}

function plotModels(onOpen) {
  document.querySelectorAll("[data-chart]").forEach((place, number) => {
    const [index, by] = place.dataset.chart.split(" ");
    const canvas = element("canvas", { id: `model-chart-${number}`, role: "img" });
    if (!byId(canvas.id)) place.append(element("div", { className: "plot" }, canvas));
    plotModel(byId(canvas.id), data.models[index], by, onOpen);
  });
}

function adornSheets() {
  for (const cell of document.querySelectorAll("#sheets td:not(.r)")) {
    cell.title = cell.textContent; // which the style may cut
    if (backends.includes(cell.title)) cell.replaceChildren(backendName(cell.title));
  }
  for (const line of document.querySelectorAll("#sheets .command")) {
    const command = line.textContent;
    line.append(button("copy", "Copy", () => copyCommand(command)));
  }
}
