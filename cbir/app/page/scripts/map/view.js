import { coalesced, get } from "../api.js";
import { ARROWS, byId, clamp, options, styled, whenChanged } from "../dom.js";
import { drawHeat } from "../heat.js";
import { showing } from "../navigation.js";
import { toggleGrade } from "../search.js";
import { go, place, state, watch } from "../state.js";
import { titled } from "../text.js";
import { Camera } from "./camera.js";
import { drawMosaic, markMosaic } from "./mosaic.js";
import { unitPanel } from "./unit.js";

const LEAST_UNIT_PIXELS = 44;
const MOST_UNITS_ACROSS = 14;
const FEWEST_UNITS_ACROSS = 4;
const MARGIN = 2; // units fetched beyond the frame
const BEST_FIRST = ["siglip", "dinov2", "color_structure"];

const frame = byId("map-frame");
let camera;
let showUnit;
let chosen = null; // a point of the map, which means one unit on each level; at first the most relevant

function descriptor() {
  const names = Object.keys(state.status.maps);
  return [place().map, ...BEST_FIRST, names[0]].find((name) => names.includes(name));
}

/** The deepest level whose units are large enough to see. */
function level() {
  const sides = state.status.maps[descriptor()];
  const across = Math.min(MOST_UNITS_ACROSS, frame.clientWidth / LEAST_UNIT_PIXELS);
  const number = Math.max(0, sides.findLastIndex((side) => side / camera.zoom <= across));
  return { side: sides[number], path: `/maps/${encodeURIComponent(descriptor())}/${number}` };
}

const cellOf = (point, side) => point.map((at) => clamp(Math.floor(at * side), 0, side - 1));
const middleOf = (cell, side) => cell.map((at) => (clamp(at, 0, side - 1) + 0.5) / side);

function chosenUnit() {
  if (!chosen) return null;
  const { side } = level();
  const [column, row] = cellOf(chosen, side);
  return row * side + column;
}

function wantedWindow() {
  const { side } = level();
  const [column, row] = cellOf([camera.left, camera.top], side).map((at) => Math.max(0, at - MARGIN));
  const extent = Math.ceil(side / camera.zoom) + 2 * MARGIN + 1;
  return { row, column, rows: extent, columns: extent, search: state.search.id };
}

const loadMosaic = coalesced(async () => {
  const units = await get(level().path, wantedWindow());
  drawMosaic(byId("overlay").checked ? units : { ...units, relevance: null });
  markMosaic(chosenUnit());
});

const loadLocator = coalesced(async () => {
  const { maps } = await get(`/searches/${state.search.id}/feedback`);
  const rows = maps[descriptor()] ?? [[0]];
  drawHeat(byId("locator").firstChild, rows);
  if (chosen) return;
  const peak = rows.flat().indexOf(Math.max(...rows.flat()));
  chosen = middleOf([peak % rows.length, Math.floor(peak / rows.length)], rows.length);
  camera.reveal(chosen, 1 / level().side);
});

const chooseAnew = whenChanged(() => (chosen = null));
const refreshMosaic = whenChanged(loadMosaic);
const refreshLocator = whenChanged(loadLocator);

function draw() {
  if (!showing("map")) return;
  const { search, status } = state;
  const { left, top, zoom } = camera;
  const { side, path } = level();
  const square = (x, y, size) => ({ left: `${100 * x}%`, top: `${100 * y}%`, width: `${100 * size}%`, height: `${100 * size}%` });
  chooseAnew([descriptor(), search.id]);
  camera.maxZoom = status.maps[descriptor()].at(-1) / FEWEST_UNITS_ACROSS;
  styled(byId("mosaic"), square(-left * zoom, -top * zoom, zoom));
  styled(byId("locator").lastChild, square(left, top, 1 / zoom));
  byId("locator").hidden = zoom === 1;
  byId("zoom-out").disabled = zoom === 1;
  byId("zoom-in").disabled = zoom >= camera.maxZoom;
  byId("map-level").textContent = `${side} × ${side} units`;
  byId("descriptor").value = descriptor();
  refreshMosaic([path, wantedWindow(), byId("overlay").checked, search.revision, status.edition]);
  refreshLocator([descriptor(), search.id, search.revision, status.edition]);
  markMosaic(chosenUnit());
  showUnit([chosen && `${path}/${chosenUnit()}`, status.edition, search.id, search.filter, search.fold]);
}

function choose(point) {
  chosen = middleOf(cellOf(point, level().side), level().side);
  draw();
  byId("unit-title").scrollIntoView({ block: "nearest" });
}

function zoomBy(factor) {
  const following = chosen && camera.shows(chosen);
  camera.zoomBy(factor);
  if (following) camera.centreOn(chosen);
}

function onKey(event) {
  const { side } = level();
  if (ARROWS[event.key]) {
    const [column, row] = cellOf(chosen ?? camera.onMap([0.5, 0.5]), side);
    const [across, down] = chosen ? ARROWS[event.key] : [0, 0];
    chosen = middleOf([column + across, row + down], side);
    camera.reveal(chosen, 1 / side);
  } else if (event.key === "Enter") zoomBy(2);
  else if (event.key === " ") {
    const label = markMosaic(chosenUnit());
    if (label && !event.repeat) toggleGrade(label);
  } else return;
  event.preventDefault();
}

export function setUpMap() {
  camera = new Camera(frame, { onMove: draw, onTap: choose });
  showUnit = unitPanel();
  frame.onkeydown = onKey;
  byId("zoom-in").onclick = () => zoomBy(2);
  byId("zoom-out").onclick = () => zoomBy(0.5);
  byId("overlay").onchange = draw;
  byId("descriptor").onchange = ({ target }) => go({ map: target.value }, { replace: true });
  addEventListener("resize", draw);
  const showDescriptors = options(byId("descriptor"), titled);
  watch(({ status }) => {
    showDescriptors(Object.keys(status.maps));
    draw();
  });
}
