// The page's menus, and what is redrawn when the reader changes them.
"use strict";

let openGroup;

// If `any` is given, it labels a first option that selects everything.
function menu(id, values, any, label = String) {
  const select = byId(id);
  const options = values.map((value) => new Option(label(value)));
  select.append(...(any ? [new Option(any)] : []), ...options);
  select.parentNode.hidden = values.length < 2;
  return {
    get value() {
      return values[select.selectedIndex - (any ? 1 : 0)];
    },
    set value(value) {
      select.selectedIndex = values.indexOf(value) + (any ? 1 : 0);
    },
  };
}

const valuesOf = (key) => distinct(data.groups.map((group) => group[key]));
const scope = {
  op: menu("op", valuesOf("op"), "all"),
  dtype: menu("dtype", valuesOf("dtype"), "all"),
  setting: menu("setting", valuesOf("setting"), "all"),
  run: menu("run", valuesOf("run").sort((a, b) => a - b), "latest of each case", runName),
};
const heatBy = menu("heat-by", Object.keys(HEAT_CLASSES));
menu("backend", backends, "all");
menu("status", Object.keys(STATUS_FILTERS));

function chosenGroups(...keys) {
  const chosen = keys.map((key) => [key, scope[key].value]).filter(([, v]) => v !== undefined);
  const anyAge = scope.run.value !== undefined;
  return data.groups.filter(
    (group) => (anyAge || group.latest) && chosen.every(([key, value]) => group[key] === value),
  );
}

const groupsInScope = () => chosenGroups(...Object.keys(scope));

function openCase(group) {
  openGroup = group;
  showDetail(group);
  byId("detail").focus({ preventScroll: true });
  byId("detail").scrollIntoView();
}

const results = new ResultsTable(openCase);

function drawCharts(groups) {
  plotRoofline(groups, openCase);
  plotThroughput(groups, openCase);
  plotScaling("scaling", chosenGroups("op", "dtype", "run"));
  plotAccuracy(groups, openCase);
  byId("detail").hidden = !openGroup;
  if (openGroup) showDetail(openGroup);
}

// The case that is shown until the reader opens one: that with the longest best time.
function costliest(groups) {
  const cost = (group) => (group.count ?? 1) * (group.rows.find((r) => r.fastest)?.time_ns ?? 0);
  return groups.reduce((best, group) => (cost(group) > cost(best) ? group : best), groups[0]);
}

function showScope() {
  const groups = groupsInScope();
  if (!groups.includes(openGroup)) openGroup = costliest(groups);
  byId("scope-count").value = counted(groups.length, "case");
  showHeat(groups, heatBy.value, openCase);
  results.show(groups);
  drawCharts(groups);
}

function chooseOperator(op, setting) {
  scope.op.value = op;
  scope.setting.value = setting;
  scope.dtype.value = scope.run.value = undefined;
  showScope();
  byId("charts").scrollIntoView();
  byId("op").focus({ preventScroll: true });
}

function followTheme() {
  document.documentElement.dataset.theme = byId("theme").value;
  plotModels(openCase);
  if (data.groups.length) drawCharts(groupsInScope());
}

for (const id of ["preamble", "warnings", "legend"]) byId(id).append(...listItems(data[id]));
adornSheets();
plotModels(openCase);
showWinners(chooseOperator);
for (const part of document.querySelectorAll(".needs-cases")) part.hidden = !data.groups.length;
if (data.groups.length) showScope();

byId("scope").onchange = showScope;
byId("heat-by").onchange = () => showHeat(groupsInScope(), heatBy.value, openCase);
byId("theme").onchange = followTheme;
matchMedia("(prefers-color-scheme: dark)").onchange = followTheme;
document.addEventListener("keydown", ({ key }) => {
  if (key === "Escape") byId("toast").replaceChildren();
});
