// The sketch as it is being painted, its undo history, and keeping the server up with it.

import { coalesced } from "../api.js";
import { configure } from "../search.js";
import { state, update, usableCategories } from "../state.js";

export const SIDE = 30;
export const CLEAR = ".";
export const DONT_CARE = "?";
export const MAX_TARGETS = 16;
const UNDO_STEPS = 100;

const blank = () => ({ photo: null, regions: [], cells: Array(SIDE * SIDE).fill(CLEAR), weight: 1 });

export const sketch = { targets: [blank()], active: 0, history: [] };
export const target = () => sketch.targets[sketch.active];
export const isBlank = ({ photo, cells }) => !photo && cells.every((cell) => cell === CLEAR);

let agreed = null; // the search's id and targets, as they were last seen or sent
let sending = 0;

const signature = ({ id, targets }) => JSON.stringify([id, targets]);

/** A category may have been deleted since it was painted. */
function known(cells) {
  const brushes = new Set([DONT_CARE, ...usableCategories().map((category) => category.name)]);
  return cells.map((cell) => (brushes.has(cell) ? cell : CLEAR));
}

function forServer({ photo, regions, cells, weight }) {
  const all = known(cells);
  const canvas = Array.from({ length: SIDE }, (_, row) => all.slice(row * SIDE, (row + 1) * SIDE).join(" "));
  return { photo: photo?.id, regions, canvas, weight };
}

/** The API allows a coarser canvas, which is stretched. */
function fromServer({ photo, regions, canvas, weight }) {
  const rows = canvas.map((row) => row.trim().split(/\s+/));
  const pick = (line, at) => line?.[Math.floor(((at + 0.5) * line.length) / SIDE)];
  const cells = blank().cells.map((_, at) => pick(pick(rows, Math.floor(at / SIDE)), at % SIDE));
  return { photo, regions, cells: known(cells), weight };
}

const send = coalesced(async () => {
  const [id] = JSON.parse(agreed);
  if (state.search.id !== id) return;
  await configure({ targets: sketch.targets.filter((one) => !isBlank(one)).map(forServer) });
  if (state.search.id === id) agreed = signature(state.search);
});

/** Takes the search's sketch if that has changed by other means than painting here. */
export function adopt(search) {
  if (sending || signature(search) === agreed) return;
  agreed = signature(search);
  Object.assign(sketch, { targets: search.targets.map(fromServer), active: 0, history: [] });
  if (!sketch.targets.length) sketch.targets.push(blank());
}

export function remember() {
  const { targets, active } = sketch;
  sketch.history = [...sketch.history.slice(1 - UNDO_STEPS), structuredClone({ targets, active })];
}

export async function changed() {
  sending += 1;
  update();
  try {
    await send();
  } finally {
    sending -= 1;
    if (!sending) update();
  }
}

export function edit(change) {
  remember();
  change(target());
  return changed();
}

export function undo() {
  Object.assign(sketch, sketch.history.pop());
  return changed();
}

function append() {
  sketch.active = sketch.targets.push(blank()) - 1;
}

export const addTarget = () => edit(append);

export const removeTarget = () =>
  edit(() => {
    sketch.targets.splice(sketch.active, 1);
    sketch.active = Math.max(0, sketch.active - 1);
    if (!sketch.targets.length) append();
  });

/** Work on the present target is kept, and the photo becomes another. */
export const startFromPhoto = (photo) =>
  edit((present) => {
    if (!isBlank(present) && sketch.targets.length < MAX_TARGETS) append();
    Object.assign(target(), blank(), { photo, weight: target().weight });
  });
