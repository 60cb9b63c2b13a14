// Changes to the open search. They go to the server one at a time, in order.

import { NOT_FOUND, Refusal, STALE, get, request } from "./api.js";
import { whenChanged } from "./dom.js";
import { tell, whileBusy } from "./messages.js";
import { go, state, update } from "./state.js";
import { counted } from "./text.js";
import { addUnsent, dropUnsent, stillUnsent, unsentMarks } from "./unsent.js";

export const GRADE_KEYS = { s: "skipped", x: "irrelevant" };
const RETRY_MS = 2000;

let queue = Promise.resolve();
let retry;

/** Sends any marks that were left unsent when this search was last open. */
export const resumeMarks = whenChanged((id) => Object.keys(unsentMarks(id)).length && sendUnsent());

function inTurn(work) {
  const done = queue.then(work);
  queue = done.catch(() => {});
  return whileBusy(done);
}

async function load(id) {
  const search = await get(`/searches/${encodeURIComponent(id)}`);
  update({ search });
  if (search.new) tell(`${counted(search.new, "new photo")} ${search.new === 1 ? "fits" : "fit"} this search.`);
}

/** If another tab got there first, its search is shown; a `harmless` change is then made to it. */
function change(send, { harmless = false } = {}) {
  const meantFor = state.search.id;
  return inTurn(async () => {
    if (state.search.id !== meantFor) throw new Refusal("another search was opened before this one was changed");
    const attempt = async () => {
      const { id, revision } = state.search;
      update({ search: await send(`/searches/${id}`, revision) });
    };
    try {
      await attempt();
    } catch (error) {
      if (error.status !== STALE) throw error;
      await load(state.search.id);
      if (!harmless) throw error;
      await attempt();
    }
  });
}

export const afterChanges = () => inTurn(() => {});
export const openSearch = (id) => inTurn(() => load(id));
export const reloadSearch = () => inTurn(() => load(state.search.id));

/** Does nothing if an earlier press has used up the history. */
export const step = (way) =>
  change((path, revision) => (state.search[`can_${way}`] ? request("POST", `${path}/history/${way}`, { revision }) : state.search));

/** The round may take in other photos before this has its turn, and those get no grade. */
export function nextRound(rest, check) {
  const seen = state.search.shown.map(({ id }) => id);
  const marked = sendUnsent(); // without them, the marked photos would count among the rest
  return change((path, revision) => marked.then(() => request("POST", `${path}/next`, { revision, rest, seen, check })));
}

export const accept = (photos, wrong) => change((path, revision) => request("POST", `${path}/accept`, { revision, photos, wrong }), { harmless: true });

/** `settings` may be a function of the search, as that is when the change has its turn. */
export const configure = (settings, options) =>
  change((path, revision) => request("PATCH", path, { revision, ...(settings.call?.(null, state.search) ?? settings) }), options);

/** `parts` may be a function of the filter. Only those that are given change. */
export const setFilter = (parts) => configure(({ filter }) => ({ filter: parts.call?.(null, filter) ?? parts }), { harmless: true });

/** What a search that grows out of the open one takes over, so that no hidden photo shows up. */
export function sameFilter() {
  const given = Object.entries(state.search.filter).filter(([, part]) => part?.length);
  return { filter: Object.fromEntries(given) };
}

const sendPicture = (file) => (path, revision) =>
  request("POST", `${path}/pictures?${new URLSearchParams({ revision, name: file.name })}`, file);

export const addPicture = (file) => change(sendPicture(file));

/** If the `picture` is refused, the present search stays open. */
export function startSearch(settings = {}, { view = "find", replace = false, picture } = {}) {
  const from = state.view;
  return inTurn(async () => {
    let search = await request("POST", "/searches", { method: state.search?.method, fold: true, ...settings });
    if (picture) search = await sendPicture(picture)(`/searches/${search.id}`, search.revision);
    state.search = search;
    go({ view: state.view === from ? view : state.view, search: search.id }, { replace });
  });
}

export const resumeFrom = (file) =>
  inTurn(async () => {
    state.search = await request("POST", "/searches/files", file);
    go({ view: "find", search: state.search.id });
  });

export function gradeOf(id) {
  const mark = unsentMarks(state.search.id)[id];
  return mark ? mark.grade : storedGrade(id);
}

function storedGrade(id) {
  const { grades, examples } = state.search;
  return grades[id] ?? (examples.some((photo) => photo.id === id) ? "relevant" : null);
}

/** A grade of null takes theirs back. With `only`, a photo must have that grade when its turn comes. */
export function setGrade(ids, grade, only = undefined) {
  addUnsent(state.search.id, ids, { grade, only });
  update();
  return sendUnsent();
}

/** A photo that has left the index is refused, and must not take the others' marks with it. */
async function postMarks(path, search, pairs) {
  if (!pairs.length) return search;
  const marks = Object.fromEntries(pairs.map(([id, { grade }]) => [id, grade]));
  try {
    return await request("POST", `${path}/marks`, { revision: search.revision, marks });
  } catch (error) {
    if (error.status !== NOT_FOUND) throw error;
    if (pairs.length === 1) tell(error.message);
    else for (const pair of pairs) search = await postMarks(path, search, [pair]);
    return search;
  }
}

/** A mark that cannot be sent for now stays, also through a reload, and is sent again. */
async function sendUnsent() {
  clearTimeout(retry);
  const { id } = state.search;
  const pairs = Object.entries(unsentMarks(id));
  const isDue = ([photo, { only }]) => only === undefined || only === storedGrade(Number(photo));
  const send = async (path) => {
    const search = await postMarks(path, state.search, stillUnsent(id, pairs).filter(isDue));
    dropUnsent(id, pairs);
    return search;
  };
  try {
    await change(send, { harmless: true });
  } catch (error) {
    if (error.mayPass || error.status === STALE) retry = setTimeout(() => sendUnsent().catch(() => {}), RETRY_MS);
    else dropUnsent(id, pairs);
    update();
    throw error;
  }
}

export const boxOf = (photo) => state.search.boxes.find((box) => box.photo === photo)?.corners ?? null;

/** Marks a photo relevant, for what lies in the box. */
export const markBox = (id, corners) =>
  change((path, revision) => request("POST", `${path}/marks`, { revision, boxes: { [id]: corners } }), { harmless: true });

export const toggleGrade = (id, grade = "relevant") => setGrade([id], gradeOf(id) === grade ? null : grade);
