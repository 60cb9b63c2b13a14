// Changes to the open search. They go to the server one at a time, in order.

import { Refusal, STALE, get, request } from "./api.js";
import { whenChanged } from "./dom.js";
import { tell, whileBusy } from "./messages.js";
import { go, state, update } from "./state.js";
import { counted } from "./text.js";

export const GRADE_KEYS = { s: "skipped", x: "irrelevant" };
const RETRY_MS = 2000;

let queue = Promise.resolve();
let unsent = new Map(); // the open search's marks that show at once, before the server has them
let retry;

const unsentKey = (id) => `marks ${id}`;

function keepUnsent(id = state.search.id, marks = unsent) {
  if (marks.size) localStorage.setItem(unsentKey(id), JSON.stringify([...marks]));
  else localStorage.removeItem(unsentKey(id));
}

/** Takes up any marks that were left unsent when this search was last open. */
export const resumeMarks = whenChanged((id) => {
  unsent = new Map(JSON.parse(localStorage.getItem(unsentKey(id))));
  if (unsent.size) sendUnsent();
});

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
  return sendUnsent().then(() => change((path, revision) => request("POST", `${path}/next`, { revision, rest, seen, check })));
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

export const gradeOf = (id) => (unsent.has(id) ? unsent.get(id).grade : storedGrade(id));

function storedGrade(id) {
  const { grades, examples } = state.search;
  return grades[id] ?? (examples.some((photo) => photo.id === id) ? "relevant" : null);
}

/** A grade of null takes theirs back. With `only`, a photo must have that grade when its turn comes. */
export function setGrade(ids, grade, only = undefined) {
  const mark = { grade, only };
  for (const id of ids) unsent.set(id, mark);
  keepUnsent();
  update();
  return sendUnsent();
}

/** A mark that cannot be sent for now stays, also through a reload, and is sent again. */
async function sendUnsent() {
  clearTimeout(retry);
  const [marks, search] = [unsent, state.search.id];
  let sent = [];
  try {
    const send = (path, revision) => {
      sent = [...marks];
      const due = sent.filter(([id, { only }]) => only === undefined || only === storedGrade(id));
      return due.length ? request("POST", `${path}/marks`, { revision, marks: Object.fromEntries(due.map(([id, { grade }]) => [id, grade])) }) : state.search;
    };
    await change(send, { harmless: true });
  } catch (error) {
    if (error.mayPass) [sent, retry] = [[], setTimeout(() => sendUnsent().catch(() => {}), RETRY_MS)];
    throw error;
  } finally {
    for (const [id, mark] of sent) if (marks.get(id) === mark) marks.delete(id);
    keepUnsent(search, marks);
    update();
  }
}

export const boxOf = (photo) => state.search.boxes.find((box) => box.photo === photo)?.corners ?? null;

/** Marks a photo relevant, for what lies in the box. */
export const markBox = (id, corners) =>
  change((path, revision) => request("POST", `${path}/marks`, { revision, boxes: { [id]: corners } }), { harmless: true });

export const toggleGrade = (id, grade = "relevant") => setGrade([id], gradeOf(id) === grade ? null : grade);
