// Marked regions, and the categories that they teach.

import { get, request } from "../api.js";
import { byId, element, whenChanged } from "../dom.js";
import { deleteButton, iconButton } from "../icons.js";
import { tell, whileBusy } from "../messages.js";
import { startSearch } from "../search.js";
import { state, update } from "../state.js";
import { refreshStatus } from "../status.js";
import { counted, spaced } from "../text.js";
import { legendEntry } from "./legend.js";
import { drawTaughtMarks } from "./taught-marks.js";

const SEARCHES_NAMED = 3;

let teaching = false;
let lessons = 0;
let improving = null; // the category whose marks are on show
let askedAbout = null;

const categoryPath = (name) => `/categories/${encodeURIComponent(name)}`;

// "yes" or "no", by photo and region. The tab keeps them through a reload, and apart for each
// folder, since the next one served at this address has the same ids.
const storageKey = () => `regions ${state.status.folder}`;
const marks = () => JSON.parse(sessionStorage.getItem(storageKey())) ?? {};

function setMarks(changed) {
  sessionStorage.setItem(storageKey(), JSON.stringify(changed));
  update();
}

// A mark carries the photo's content and a point, so it still means its region after an edit.
const keyOf = ({ id, content, regions }, region) => JSON.stringify({ photo: id, content, region, point: regions[region].point });

export const markOf = (photo, region) => marks()[keyOf(photo, region)];

export function cycleMark(photo, region) {
  const next = { undefined: "yes", yes: "no" }[markOf(photo, region)];
  setMarks({ ...marks(), [keyOf(photo, region)]: next });
}

const marked = (answer) =>
  Object.entries(marks())
    .filter(([, given]) => given === answer)
    .map(([key]) => JSON.parse(key));

async function whileTeaching(work) {
  teaching = true;
  update();
  try {
    return await whileBusy(work());
  } finally {
    teaching = false;
    update();
  }
}

async function send(name, lesson) {
  const reply = await request("POST", categoryPath(name), lesson);
  await refreshStatus();
  lessons += 1;
  if (improving === reply.name) await showMarks(improving);
  return reply.name;
}

async function teach() {
  const typed = byId("category-name").value.replace(/[./\\]/g, " ");
  const [sent, lesson] = [marks(), { yes: marked("yes"), no: marked("no") }];
  const { confusable } = await get(categoryPath(typed));
  if (confusable && askedAbout !== typed) {
    askedAbout = typed;
    return tell(`“${typed}” already means the category “${spaced(confusable)}”. Change the name, or press Teach again to make it one of its own.`);
  }
  const name = await send(typed, lesson);
  setMarks(Object.fromEntries(Object.entries(marks()).filter(([key, answer]) => sent[key] !== answer)));
  tell(`“${spaced(name)}” is now a brush and a word. Mark more regions to improve it.`);
}

async function showMarks(name) {
  improving = name;
  const { marks: taughtBy } = await get(categoryPath(name));
  if (improving === name) drawTaughtMarks(taughtBy, (mark) => teaching || whileTeaching(() => send(name, { unmarked: [mark] })));
  update();
}

function taughtEntry({ name, marks: count, usable }) {
  const forget = () => whileBusy(request("DELETE", categoryPath(name))).then(refreshStatus);
  const warning = element("p", { class: "warning", role: "alert", hidden: "" });
  const warn = async () => {
    const { searches } = await whileBusy(get(categoryPath(name)));
    const some = searches.slice(0, SEARCHES_NAMED).map((title) => `“${title}”`).join(", ");
    const more = searches.length > SEARCHES_NAMED ? ` and ${searches.length - SEARCHES_NAMED} more` : "";
    warning.textContent = `It is used by ${some}${more}, which will go on without it.`;
    warning.hidden = !searches.length;
  };
  const improve = () => {
    byId("category-name").value = spaced(name);
    tell(`Mark what “${spaced(name)}” misses or gets wrong, and teach it again.`);
    return showMarks(name);
  };
  return legendEntry(
    name,
    element("span", { class: "hint" }, usable ? counted(count, "mark") : "teach it again"),
    usable && iconButton("search", `Search for ${spaced(name)}`, () => startSearch({ where: spaced(name) })),
    iconButton("plus", `Improve ${spaced(name)}`, improve),
    deleteButton(`Delete ${spaced(name)}`, forget, warn),
    warning,
  );
}

const showTaught = whenChanged((taught) => byId("taught").replaceChildren(...taught.map(taughtEntry)));

/** Returns the number of lessons so far, each of which may relabel any region. */
export function drawLesson() {
  const [yes, no] = [marked("yes").length, marked("no").length];
  const count = yes + no ? `Marked: ${yes} yes, ${no} no` : "";
  byId("lesson-count").textContent = teaching ? "Learning…" : count;
  byId("clear-lesson").hidden = teaching || !(yes + no);
  byId("teach").disabled = teaching || !(yes + no);
  showTaught(state.status.categories.filter((category) => category.marks !== null));
  byId("taught-marks").hidden = !state.status.categories.some(({ name }) => name === improving);
  return lessons;
}

export function setUpLesson() {
  byId("lesson").onsubmit = (event) => {
    event.preventDefault();
    return whileTeaching(teach);
  };
  byId("clear-lesson").onclick = () => setMarks({});
}
