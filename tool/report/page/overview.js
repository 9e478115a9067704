// The summary tables: who wins where, and the heat map.
"use strict";

function headline(entries) {
  const tallies = [...collect(entries, (entry) => entry.backend)].map(([backend, own]) => ({
    backend,
    wins: sum(own.map((entry) => entry.fastest)),
  }));
  const winners = tallies.filter(({ wins }) => wins > 0).sort((a, b) => b.wins - a.wins);
  const total = counted(sum(winners.map(({ wins }) => wins)), "case");
  const right = sum(entries.map((entry) => entry.ok));
  if (right === 0) return [entries.length ? "No result is ok." : "No case has finished."];
  if (backends.length === 1)
    return [`${backends[0]} ran alone, and got ${counted(right, "case")} right.`];
  if (winners.length === 0) return ["No backend got all its cases of an operator right."];
  const [first, ...others] = winners;
  return [
    element("strong", {}, first.backend),
    ` is the fastest in ${first.wins.toLocaleString("en")} of ${total}`,
    ...others.map(({ backend, wins }) => `, ${backend} in ${wins.toLocaleString("en")}`),
    ".",
  ];
}

// The winner has the most wins, not the best mean: the means may be over different sets of cases.
function winnerOf(entries) {
  const ranked = entries.filter((entry) => entry.fastest > 0);
  return ranked.sort((a, b) => b.fastest - a.fastest || a.ratio - b.ratio)[0];
}

function standing(entry, winner) {
  if (!entry) return heatCell(NaN, "c");
  const more = [];
  if (entry.speedup > 0) more.push(element("small", {}, ` speed-up ${times(entry.speedup)}`));
  if (entry.failures) {
    const failed = entry.not_ok.wrong || entry.not_ok.crashed || entry.not_ok.timeout;
    more.push(element("small", { className: failed ? "failed" : "" }, ` ${entry.failures}`));
  }
  const cell = heatCell(entry.ratio, "c", ...more);
  cell.classList.toggle("best", entry === winner);
  return cell;
}

function winnersRow(entries, onChoose) {
  const { op, setting } = entries[0];
  const winner = winnerOf(entries);
  const wins = winner && element("small", {}, ` in ${winner.fastest} of ${winner.cases}`);
  const name = data.groups.length ? button("plain link", op, () => onChoose(op, setting)) : op;
  return [
    element("th", { scope: "row" }, name),
    element("td", { className: "name" }, setting),
    element("td", {}, ...(winner ? [backendName(winner.backend), wins] : ["–"])),
    element("td", { className: "r" }, ifKnown(winner?.limit_share, percent)),
    ...backends.map((backend) => standing(entries.find((e) => e.backend === backend), winner)),
  ];
}

function showWinners(onChoose) {
  const entries = data.summary.filter((entry) => entry.op !== "all");
  const lines = collect(entries, (entry) => `${entry.op} ${entry.setting}`);
  byId("headline").append(...headline(entries));
  fillTable(
    byId("winners"),
    [
      ...["Operator", "Setting", "Fastest"].map((text) => heading("", text)),
      heading("r", "Of the limit"),
      ...backends.map((backend) => heading("c", backendName(backend))),
    ],
    [...lines.values()].map((line) => winnersRow(line, onChoose)),
  );
  byId("summary-note").textContent =
    "Under each backend is its time divided by that of the fastest, as the geometric mean of the " +
    "cases that it got right. A backend that failed on any case of an operator wins none of " +
    "them. A case counts once per setting" +
    (data.started.length > 1 ? ", from the latest run that has it." : ".");
}

const HEAT_ROWS = 200;

// The ways to classify groups into the heat map's rows, and to label and order those rows.
const HEAT_CLASSES = {
  size: {
    keyOf: (group) => Math.floor(Math.log10(group.bytes || 1)),
    label: (power) => `${size(10 ** power)} to ${size(10 ** (power + 1))}`,
    order: (a, b) => a - b,
  },
  dtype: { keyOf: (group) => group.dtype },
  operator: { keyOf: (group) => group.op },
  case: { keyOf: (group) => group.case },
};

function heatRow(label, groups) {
  const rows = collect(okRows(groups), (row) => row.backend);
  const cells = backends.map((backend) => {
    const ratios = (rows.get(backend) ?? []).map((row) => row.ratio);
    const partial = ratios.length > 0 && ratios.length < groups.length;
    const more = partial ? [element("small", {}, ` in ${ratios.length}`)] : [];
    return heatCell(geometricMean(ratios), "c", ...more);
  });
  const count = element("td", { className: "r" }, groups.length);
  return [element("th", { scope: "row" }, label), count, ...cells];
}

function showHeat(groups, by, onOpen) {
  const { keyOf, label = String, order = () => 0 } = HEAT_CLASSES[by];
  const classes = collect(groups.filter((group) => !group.degenerate), keyOf);
  const keys = [...classes.keys()].sort(order).slice(0, HEAT_ROWS);
  const link = (key) => button("plain link id", key, () => onOpen(classes.get(key)[0]));
  fillTable(
    byId("heat"),
    [heading("", by), heading("r", "cases"), ...backends.map((b) => heading("c", backendName(b)))],
    keys.map((key) => heatRow(by === "case" ? link(key) : label(key), classes.get(key))),
  );
  byId("heat-note").textContent =
    "Geometric means, without degenerate cases. The stronger the colour, the slower." +
    (classes.size > HEAT_ROWS ? ` These are the first ${HEAT_ROWS} of ${classes.size}.` : "");
}
