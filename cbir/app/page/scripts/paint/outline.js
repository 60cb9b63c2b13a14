// A smooth outline round some of a canvas's cells.

import { clamp } from "../dom.js";
import { SIDE } from "./sketch.js";

const BLEED = 3; // cells beyond the border, so that paint reaches into the canvas's corners
// For each side of a cell: the neighbour there, and the corners that the side runs from and to.
const SIDES = [
  [[0, -1], [0, 0], [1, 0]],
  [[1, 0], [1, 0], [1, 1]],
  [[0, 1], [1, 1], [0, 1]],
  [[-1, 0], [0, 1], [0, 0]],
];

/** The sides that face outwards, listed by the corner at which each starts. */
function borders(isInside) {
  const within = (at) => at >= -BLEED && at < SIDE + BLEED;
  const inside = (x, y) => within(x) && within(y) && isInside(clamp(y, 0, SIDE - 1) * SIDE + clamp(x, 0, SIDE - 1));
  const ends = new Map();
  for (let y = -BLEED; y < SIDE + BLEED; y++) {
    for (let x = -BLEED; x < SIDE + BLEED; x++) {
      for (const [[across, down], from, to] of inside(x, y) ? SIDES : []) {
        const start = String([x + from[0], y + from[1]]);
        if (!inside(x + across, y + down)) ends.set(start, [...(ends.get(start) ?? []), [x + to[0], y + to[1]]]);
      }
    }
  }
  return ends;
}

const halfway = (loop) => loop.map(([x, y], at) => [(x + loop.at(at - 1)[0]) / 2, (y + loop.at(at - 1)[1]) / 2]);

/** `isInside` takes a cell's position. A cell is `width` by `height` pixels. */
export function outline(isInside, width, height) {
  const ends = borders(isInside);
  const path = new Path2D();
  for (const first of ends.values()) {
    const corners = [];
    for (let corner = first.pop(); corner; corner = ends.get(String(corner)).pop()) corners.push(corner);
    if (!corners.length) continue;
    const controls = halfway(halfway(halfway(corners))).map(([x, y]) => [x * width, y * height]);
    const joints = halfway(controls);
    path.moveTo(...joints[0]);
    controls.forEach((control, at) => path.quadraticCurveTo(...control, ...joints[(at + 1) % joints.length]));
  }
  return path;
}
