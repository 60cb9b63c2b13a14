// Groups of copies side by side, and which of them are spare.

import { addressOf, coalesced, downloadFrom, get, request } from "../api.js";
import { byId, element, keepingFocus, whenChanged } from "../dom.js";
import { showing } from "../navigation.js";
import { photoAddress, state, watch } from "../state.js";
import { capitalised, counted } from "../text.js";
import { openViewer } from "../viewer.js";
import { sizeText } from "./details.js";

const PART = 20;
const POLL_MS = 700;
const KINDS = { best: "Most complete", certain: "The same picture", edited: "Edited", burst: "Another shot" };

let offset = 0;
let timer;

/** Only this one photo is decided on, so another tab's choices stand. */
async function decide(photo, group, spare) {
  const keeper = group.find((other) => other !== photo && !other.spare);
  const review = spare ? { keep: keeper ? [keeper.id] : [], spare: [photo.id] } : { keep: [photo.id] };
  await request("POST", "/duplicates/reviews", review).finally(load);
}

function copy(photo, group) {
  const box = element("input", {
    type: "checkbox",
    "data-key": photo.id,
    "aria-label": `Spare: ${photo.path}`,
    checked: photo.spare ? "" : null,
    onchange: ({ target }) => decide(photo, group, target.checked),
  });
  return element(
    "figure",
    { class: photo.spare ? "spare" : null },
    element("button", { "aria-label": `Large view of ${photo.path}`, onclick: () => openViewer(group, photo.id) }, element("img", { loading: "lazy", src: photoAddress(photo.id), alt: "" })),
    element(
      "figcaption",
      {},
      element("div", { class: "row" }, element("b", {}, KINDS[photo.kind]), !photo.protection && element("label", { class: "end" }, box, "Spare")),
      element("span", {}, photo.path),
      element("span", { class: "hint" }, sizeText(photo.details)),
      photo.protection && element("span", { class: "hint" }, `${capitalised(photo.protection)}, so it is never spare.`),
    ),
  );
}

function heading({ running, done, steps, total }) {
  if (!running) return total ? `${counted(total, "picture")} with copies` : "No picture has a copy";
  if (state.status.indexing.running) return "Copies are looked for once indexing has ended";
  return steps ? `Comparing ${done.toLocaleString("en")} of ${counted(steps, "photo")}` : "Looking for copies";
}

const load = coalesced(async () => {
  clearTimeout(timer);
  if (!showing("copies")) return;
  const reply = await get("/duplicates", { bursts: byId("bursts").checked, offset, count: PART });
  if (offset && !reply.running && offset >= reply.total) return void turnTo(0);
  byId("copies-title").textContent = heading(reply);
  const row = (group) => element("li", {}, group.map((photo) => copy(photo, group)));
  keepingFocus(byId("copy-groups"), () => byId("copy-groups").replaceChildren(...reply.groups.filter((group) => group.length > 1).map(row)));
  byId("copies-pages").hidden = reply.total <= PART;
  byId("copies-page").textContent = `${offset + 1} to ${Math.min(reply.total, offset + PART)}`;
  byId("copies-previous").disabled = !offset;
  byId("copies-next").disabled = offset + PART >= reply.total;
  if (reply.running) timer = setTimeout(load, POLL_MS);
});

function turnTo(first) {
  offset = first;
  byId("copy-groups").scrollTop = 0;
  return load();
}

export function setUpCopies() {
  const reload = whenChanged(load);
  watch(({ view, status }) => reload([view, status.edition]));
  byId("bursts").onchange = () => turnTo(0);
  byId("copies-previous").onclick = () => turnTo(offset - PART);
  byId("copies-next").onclick = () => turnTo(offset + PART);
  byId("spare-list").onclick = () => addressOf("/duplicates/spare").then(downloadFrom);
}
