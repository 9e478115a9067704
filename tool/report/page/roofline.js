// The roofline chart: GFLOP/s against arithmetic intensity (flops per byte), on logarithmic axes.
"use strict";

const DASHES = [[], [8, 4], [2, 3], [10, 3, 2, 3], [4, 4], [14, 5]];

const intensityOf = (group) => group.flops / group.bytes;

// One roof per machine, setting and dtype: GFLOP/s = min(intensity × bandwidth, peak).
function roofsOf(groups) {
  const measured = groups.filter((group) => group.compute_ns > 0);
  const severalMachines = distinct(measured.map((group) => group.machine)).length > 1;
  const nameOf = ({ flops_dtype, setting, machine }) =>
    `${flops_dtype}, ${setting}${severalMachines ? `, machine ${machine + 1}` : ""}`;
  return [...collect(measured, nameOf)].map(([name, own]) => ({
    name,
    peak: median(own.map((group) => group.flops / group.compute_ns)),
    bandwidth: greatest(own.map((group) => group.bytes / group.memory_ns)),
  }));
}

function roofLine({ name, peak, bandwidth }, left, right, index) {
  const tell = () => `${name}: ${figure(peak)} GFLOP/s at the peak, ${figure(bandwidth)} GB/s`;
  const corners = [left, peak / bandwidth, right];
  const points = corners.map((x) => ({ x, y: Math.min(x * bandwidth, peak), tell }));
  const line = guide(`${name}: ${brief(peak)} GFLOP/s`, points);
  return { ...line, borderDash: DASHES[index % DASHES.length], pointHitRadius: 8 };
}

function rooflinePoint(row) {
  const { group } = row;
  const point = rowPoint(row, intensityOf(group), row.gflop_per_s);
  const share = `${ifKnown(row.limit_share, percent)} of the ${group.limit} limit`;
  const tell = () => [...point.tell(), `${figure(row.gflop_per_s)} GFLOP/s, ${share}`];
  return { ...point, tell };
}

// Only cases whose peak was measured are drawn, so a GPU's results never appear under a CPU's roof.
function plotRoofline(groups, onOpen) {
  const drawn = groups.filter((group) => group.compute_ns > 0 && group.bytes > 0);
  const rows = okRows(drawn).filter((row) => row.gflop_per_s > 0);
  const roofs = roofsOf(drawn);
  // The axis covers every point, and both parts of every roof.
  const marks = [...drawn.map(intensityOf), ...roofs.map((roof) => roof.peak / roof.bandwidth)];
  const [left, right] = [least(marks) / 3, greatest(marks) * 3];
  byId("roofline-card").hidden = rows.length === 0;
  plot("roofline", {
    datasets: [
      ...seriesOf(rows, (own) => thinned(own.map(rooflinePoint))),
      ...roofs.map((roof, index) => roofLine(roof, left, right, index)),
    ],
    x: logAxis("flops per byte read or written", brief),
    y: logAxis("GFLOP/s", brief),
    shows: `GFLOP/s against flops per byte, for ${counted(rows.length, "result")}`,
    empty: "",
    onOpen,
  });
}
