// The sketch as it is being painted. Until the server has it, the browser keeps it as a draft.

import { Refusal, STALE, coalesced } from "../api.js";
import { configure } from "../search.js";
import { state, update } from "../state.js";

export const SIDE = 30;
export const CLEAR = ".";
export const DONT_CARE = "?";
export const MAX_TARGETS = 16;
const RETRY_MS = 2000;
const CONFLICT = "the sketch was changed in another tab.";

const blank = () => ({ photo: null, absent: null, regions: [], cells: Array(SIDE * SIDE).fill(CLEAR), weight: 1 });

/** `problem` says why the draft could not be saved. */
export const sketch = { targets: [blank()], active: 0, problem: null };
export const target = () => sketch.targets[sketch.active];
export const isBlank = ({ photo, absent, cells }) => !photo && !absent && cells.every((cell) => cell === CLEAR);

let searchId = null;
let base = null; // the search's targets as they were last seen or sent
let edits = 0; // since the draft was last saved
let gesture = 0;
let savedGesture = null;
let retry;

const signature = ({ targets }) => JSON.stringify(targets.map((one) => ({ ...one, photo: one.photo?.id })));
const draftKey = (id = searchId) => `draft ${id}`;

function forServer({ photo, absent, regions, cells, weight }) {
  const canvas = Array.from({ length: SIDE }, (_, row) => cells.slice(row * SIDE, (row + 1) * SIDE).join(" "));
  return { photo: photo?.id, absent, regions, canvas, weight };
}

export const targetsForServer = () => sketch.targets.filter((one) => !isBlank(one)).map(forServer);

/** The API allows a coarser canvas, which is stretched. */
function fromServer({ canvas, ...rest }) {
  const rows = canvas.map((row) => row.trim().split(/\s+/));
  const pick = (line, at) => line?.[Math.floor(((at + 0.5) * line.length) / SIDE)];
  return { ...rest, cells: blank().cells.map((_, at) => pick(pick(rows, Math.floor(at / SIDE)), at % SIDE) || CLEAR) };
}

const keepDraft = () => localStorage.setItem(draftKey(), JSON.stringify({ targets: sketch.targets, active: sketch.active, base }));

const send = coalesced(async () => {
  clearTimeout(retry);
  const [id, sent, during, draft] = [searchId, edits, gesture, localStorage.getItem(draftKey())];
  if (!sent) return;
  const targets = targetsForServer();
  const settings = (search) => {
    if (signature(search) !== base) throw new Refusal(CONFLICT, STALE);
    return { targets, continues: savedGesture === `${during} ${search.revision}` };
  };
  try {
    await configure(settings, { harmless: true });
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    if (id !== searchId) return;
    sketch.problem = error.message;
    if (error.mayPass) retry = setTimeout(send, RETRY_MS);
    return update();
  }
  if (id !== searchId) {
    if (localStorage.getItem(draftKey(id)) === draft) localStorage.removeItem(draftKey(id));
    return;
  }
  [base, savedGesture] = [signature(state.search), `${during} ${state.search.revision}`];
  [edits, sketch.problem] = [edits - sent, null];
  if (edits) keepDraft();
  else localStorage.removeItem(draftKey());
  update();
});

export const whenSketchSent = send;

/** Saves the draft even over another tab's sketch, which undo brings back. */
export function sendDraft() {
  base = signature(state.search);
  return send();
}

export function discardDraft() {
  localStorage.removeItem(draftKey());
  searchId = null;
  update();
}

/** Takes the search's sketch if that has changed by other means than painting here. */
export function adopt({ search }) {
  const opening = search.id !== searchId;
  if (!opening && (edits || signature(search) === base)) return;
  const draft = opening && JSON.parse(localStorage.getItem(draftKey(search.id)));
  const targets = draft ? draft.targets : search.targets.map(fromServer);
  if (!targets.length) targets.push(blank());
  const active = draft ? draft.active : Math.min(opening ? 0 : sketch.active, targets.length - 1);
  [searchId, base, edits] = [search.id, draft ? draft.base : signature(search), draft ? 1 : 0];
  Object.assign(sketch, { targets, active, problem: null });
  if (draft) send();
}

/** All changes until the next call are undone as one. */
export function beginGesture() {
  gesture += 1;
}

export function changed() {
  edits += 1;
  keepDraft();
  update();
  return send();
}

export function edit(change) {
  beginGesture();
  change(target());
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
