// One case in detail, and the table of all results. The document holds only one page of the table.
"use strict";

const PAGE_ROWS = 30;
const TOAST_MS = 4000;
let toastTimer;

// If the browser denies access to the clipboard, the command is shown selected instead.
async function copyCommand(command) {
  const code = element("code", {}, command);
  clearTimeout(toastTimer);
  try {
    await navigator.clipboard.writeText(command);
    byId("toast").replaceChildren("Copied: ", code);
    toastTimer = setTimeout(() => byId("toast").replaceChildren(), TOAST_MS);
  } catch {
    byId("toast").replaceChildren("Press Ctrl+C to copy: ", code);
    getSelection().selectAllChildren(code);
  }
}

function copyCell(row) {
  if (!row.command) return element("td", {});
  const copy = button("copy", "Copy", () => copyCommand(row.command));
  copy.title = row.command;
  copy.ariaLabel = `Copy the command for ${row.backend} on ${row.group.case}`;
  return element("td", { className: "r" }, copy);
}

const figureCell = (text) => element("td", { className: "r" }, text);
const outcomeCell = (row) =>
  element("td", { className: row.failed ? "outcome failed" : "outcome" }, row.outcome);

function ratioCell(row) {
  if (row.fastest) return element("td", { className: "r best" }, "fastest");
  if (!(row.ratio_low > 0)) return heatCell(row.ratio, "r");
  const interval = ` [${figure(row.ratio_low)}, ${figure(row.ratio_high)}]`;
  return heatCell(row.ratio, "r", element("small", {}, interval));
}

function showDetail(group) {
  const sameCase = groupsByCase.get(group.case);
  byId("detail-case").textContent = group.case;
  byId("detail-about").textContent = [group.name, group.about].filter(Boolean).join(", ");
  plotRounds(group);
  const alike = sameCase.filter((each) => each.device === group.device && each.cold === group.cold);
  const peers = alike.filter((each) => (group.latest ? each.latest : each.run === group.run));
  plotScaling("case-scaling", peers);
  plotHistory(historyOf(group));
  fillTable(
    byId("commands"),
    [
      heading("", "Backend"),
      ...["Time", "vs fastest"].map((text) => heading("r", text)),
      ...["Result", "To measure it again"].map((text) => heading("", text)),
      element("td", {}),
    ],
    group.rows.map((row) => [
      element("th", { scope: "row" }, backendName(row.backend)),
      figureCell(ifKnown(row.time_ns, time)),
      ratioCell(row),
      outcomeCell(row),
      element("td", {}, element("code", {}, row.command)),
      copyCell(row),
    ]),
  );
}

function figureColumn(title, valueOf, format) {
  return { title, align: "r", valueOf, cell: (row) => figureCell(ifKnown(valueOf(row), format)) };
}

function caseCell({ group }, onOpen) {
  return element("td", {}, button("plain link id", group.case, () => onOpen(group)));
}

// The row's time divided by its time in the previous run on the same machine.
function changeOf({ group, backend, time_ns }) {
  const history = historyOf(group).filter((each) => each.machine === group.machine);
  const before = history[history.indexOf(group) - 1]?.rows.find((row) => row.backend === backend);
  return time_ns / before?.time_ns;
}

const allRows = data.groups.flatMap((group) => group.rows);
const spreadOf = (row) => row.iqr_ns / row.median_ns / 2;
const limitOf = (row) => (row.limit_share > 0 ? row.group.limit : undefined);
const isKnown = (value) => typeof value === "string" || Number.isFinite(value);

// A column is left out if no result has a value for it.
const COLUMNS = [
  { title: "Case", valueOf: (row) => row.group.case, cell: caseCell },
  {
    title: "Setting",
    valueOf: (row) => row.group.setting,
    cell: (row) => element("td", { className: "name" }, row.group.setting),
  },
  {
    title: "Backend",
    valueOf: (row) => row.backend,
    cell: (row) => element("td", {}, backendName(row.backend)),
  },
  figureColumn("Calls", (row) => row.group.count, String),
  figureColumn("Size", (row) => row.group.bytes, size),
  figureColumn("Time", (row) => row.time_ns, time),
  figureColumn("Spread", spreadOf, (share) => `±${percent(share)}`),
  { title: "vs fastest", align: "r", valueOf: (row) => row.ratio, cell: ratioCell },
  figureColumn("Speed-up", (row) => row.speedup, times),
  figureColumn("vs last run", (row) => (row.change ??= changeOf(row)), times),
  figureColumn("GB/s", (row) => row.gb_per_s, figure),
  figureColumn("GF", (row) => row.gflop_per_s, figure),
  figureColumn("Of limit", (row) => row.limit_share, percent),
  {
    title: "Limit",
    valueOf: limitOf,
    cell: (row) => element("td", {}, limitOf(row) ?? ""),
  },
  { title: "Result", valueOf: (row) => row.outcome, cell: outcomeCell },
].filter(({ valueOf }) => allRows.some((row) => isKnown(valueOf(row))));

const STATUS_FILTERS = {
  "all results": () => true,
  fastest: (row) => row.fastest,
  "not fastest": (row) => row.ok && !row.fastest,
  failed: (row) => row.failed,
  "not ok": (row) => !row.ok,
};

// A row without a value goes last, in either direction.
function sortedBy(rows, { valueOf }, direction) {
  const { compare } = new Intl.Collator("en", { numeric: true });
  const known = rows.filter((row) => isKnown(valueOf(row)));
  const order = (a, b) => (a === b ? 0 : typeof a === "string" ? compare(a, b) : a - b);
  known.sort((a, b) => direction * order(valueOf(a), valueOf(b)));
  return known.concat(rows.filter((row) => !isKnown(valueOf(row))));
}

function matches(row, words) {
  const { group } = row;
  const texts = [group.case, group.name, group.tags, row.backend, row.outcome];
  row.words ??= texts.join(" ").toLowerCase();
  return words.every((word) => row.words.includes(word));
}

class ResultsTable {
  candidates = [];
  rows = [];
  first = 0;
  sorting = null;
  direction = 1;

  constructor(onOpen) {
    this.onOpen = onOpen;
    this.headings = COLUMNS.map((column) =>
      heading(column.align ?? "", button("plain", column.title, () => this.sortBy(column))),
    );
    byId("rows").tHead.append(tableRow([...this.headings, heading("r", "Command")]));
    for (const id of ["search", "backend", "status"]) byId(id).oninput = () => this.narrow();
    byId("previous").onclick = () => this.turnTo(this.first - PAGE_ROWS);
    byId("next").onclick = () => this.turnTo(this.first + PAGE_ROWS);
  }

  show(groups) {
    this.inOrder = groups.flatMap((group) => group.rows.filter((row) => !row.lacks_operator));
    this.sort();
  }

  sortBy(column) {
    this.direction = column === this.sorting ? -this.direction : 1;
    this.sorting = column;
    const order = this.direction > 0 ? "ascending" : "descending";
    this.headings.forEach((cell, k) => (cell.ariaSort = COLUMNS[k] === column ? order : null));
    this.sort();
  }

  sort() {
    const { inOrder, sorting, direction } = this;
    this.candidates = sorting ? sortedBy(inOrder, sorting, direction) : inOrder;
    this.narrow();
  }

  narrow() {
    const words = byId("search").value.toLowerCase().split(/\s+/);
    const backend = backends[byId("backend").selectedIndex - 1];
    const hasStatus = STATUS_FILTERS[byId("status").value];
    this.rows = this.candidates.filter(
      (row) => (backend ?? row.backend) === row.backend && hasStatus(row) && matches(row, words),
    );
    this.turnTo(0);
  }

  turnTo(first) {
    if (first < 0 || (first > 0 && first >= this.rows.length)) return;
    this.first = first;
    const page = this.rows.slice(first, first + PAGE_ROWS);
    const cellsOf = (row) => [...COLUMNS.map(({ cell }) => cell(row, this.onOpen)), copyCell(row)];
    byId("rows").tBodies[0].replaceChildren(...page.map(cellsOf).map(tableRow));
    byId("position").value = page.length
      ? `${first + 1} to ${first + page.length} of ${counted(this.rows.length, "result")}`
      : "No result matches.";
    // Setting `disabled` would make the button lose the keyboard's focus.
    byId("previous").ariaDisabled = first === 0;
    byId("next").ariaDisabled = first + PAGE_ROWS >= this.rows.length;
  }
}
