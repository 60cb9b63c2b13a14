// The large view.

import { get } from "./api.js";
import { drawBox, followDrags } from "./boxes.js";
import { closeDialogs } from "./dialogs.js";
import { ARROWS, byId, element, plainKey } from "./dom.js";
import { dateText, positionText, sizeText } from "./library/details.js";
import { startFromPhoto } from "./paint/sketch.js";
import { GRADE_KEYS, boxOf, configure, gradeOf, markBox, sameFilter, setFilter, setGrade, startSearch, toggleGrade } from "./search.js";
import { go, photoAddress, pictureAddress, state, watch } from "./state.js";

const NEARBY_KM = 1;

let photos = [];
let at = 0;
let picture = null; // the name of an example from outside, which is shown in place of the photos
let draft = null; // a box on a photo that is not relevant

const box = () => draft ?? boxOf(picture ?? photos[at]?.id);

/** Shows the thumbnail at once, and then the file. Resolves to the photo's path and any problem. */
export async function showLarge(image, id, onAbout = () => {}) {
  const small = await photoAddress(id);
  image.src = small;
  const about = await get(`/photos/${id}`);
  onAbout(about);
  if (about.problem || image.getAttribute("src") !== small) return about;
  const large = new Image();
  large.src = await photoAddress(id, "large");
  try {
    await large.decode();
  } catch {
    return { ...about, problem: "can no longer be read" };
  }
  if (image.getAttribute("src") === small) image.src = large.src;
  return about;
}

function drawGrade() {
  const grade = photos[at] && gradeOf(photos[at].id);
  byId("viewer-mark").ariaPressed = grade === "relevant";
  byId("viewer-reject").ariaPressed = grade === "irrelevant";
  byId("viewer-skip").ariaPressed = grade === "skipped";
  byId("viewer-like").lastChild.textContent = box() ? "More like this part" : "More like this";
  drawBox("viewer-box", box());
}

function drawDetails({ details, same }) {
  const { taken, camera, latitude, longitude } = details;
  const onlyThese = (text, title, filter) => {
    const onclick = () => setFilter(filter).then(closeDialogs);
    return element("button", { title, onclick }, text);
  };
  const parts = [
    taken ? onlyThese(dateText(taken), "Search only this day", { taken: taken.slice(0, 10) }) : element("span", {}, "Undated"),
    camera && onlyThese(camera, "Search only this camera's photos", { camera }),
    latitude !== null && onlyThese(positionText(latitude, longitude), "Search only near here", { near: [latitude, longitude, NEARBY_KM] }),
    element("span", {}, sizeText(details)),
    same.length > 0 && element("span", {}, `Also as ${same.slice(0, 3).map(({ path }) => path).join(", ")}${same.length > 3 ? ` and ${same.length - 3} more` : ""}`),
  ];
  byId("viewer-details").replaceChildren(...parts.filter(Boolean));
}

async function drawMatch(photo) {
  drawBox("viewer-match", null);
  byId("viewer-match-hint").hidden = true;
  if (!photo || !state.status.things) return;
  const { corners } = await get(`/searches/${state.search.id}/matches/${photo.id}`).catch(() => ({}));
  if (photo !== photos[at]) return;
  drawBox("viewer-match", corners);
  byId("viewer-match-hint").hidden = !corners;
}

/** On what is relevant already, a box counts at once. */
async function takeBox(corners) {
  const id = photos[at]?.id;
  const isExample = picture || state.search.examples.some((photo) => photo.id === id);
  draft = corners;
  drawGrade();
  if (!picture && gradeOf(id) !== "relevant") return;
  try {
    if (isExample && (corners || box())) await configure({ boxes: [{ photo: picture ?? id, corners }] }, { harmless: true });
    else if (corners) await markBox(id, corners);
    else if (box()) await setGrade([id], "relevant");
  } finally {
    draft = null;
    drawGrade();
  }
}

async function mark() {
  if (!draft) return toggleGrade(photos[at].id);
  await markBox(photos[at].id, draft);
  draft = null;
}

async function show(position) {
  const photo = photos[position];
  if (!photo) return;
  [at, draft] = [position, null];
  byId("viewer-path").textContent = byId("viewer-photo").alt = photo.path;
  byId("viewer-previous").hidden = at === 0;
  byId("viewer-next").hidden = at === photos.length - 1;
  byId("viewer-problem").hidden = true;
  drawGrade();
  drawMatch(photo);
  byId("viewer-details").replaceChildren();
  const { problem } = await showLarge(byId("viewer-photo"), photo.id, (about) => photo === photos[at] && drawDetails(about));
  if (problem && photo === photos[at]) {
    byId("viewer-problem").textContent = `This photo ${problem}, so only its thumbnail is shown.`;
    byId("viewer-problem").hidden = false;
  }
}

export async function openPicture(name) {
  [photos, picture, draft] = [[], name, null];
  for (const id of ["actions", "previous", "next", "problem"]) byId(`viewer-${id}`).hidden = true;
  byId("viewer-path").textContent = byId("viewer-photo").alt = "Your picture";
  byId("viewer-details").replaceChildren();
  byId("viewer-photo").src = await pictureAddress(name);
  byId("viewer").showModal();
  drawGrade();
  drawMatch();
}

export function openViewer(among, id) {
  [photos, picture] = [among, null];
  byId("viewer-actions").hidden = false;
  byId("viewer-paint").hidden = byId("viewer-inspect").hidden = Boolean(state.status.no_regions);
  byId("viewer").showModal();
  show(photos.findIndex((photo) => photo.id === id));
}

export function setUpViewer() {
  const leaving = (action) => () => {
    closeDialogs();
    return action(photos[at]);
  };
  byId("viewer-previous").onclick = () => show(at - 1);
  byId("viewer-next").onclick = () => show(at + 1);
  byId("viewer-mark").onclick = mark;
  byId("viewer-reject").onclick = () => toggleGrade(photos[at].id, "irrelevant");
  byId("viewer-skip").onclick = () => toggleGrade(photos[at].id, "skipped");
  byId("viewer-like").onclick = leaving((photo) => startSearch({ ...sameFilter(), examples: [photo.id], boxes: [{ photo: photo.id, corners: box() }] }));
  byId("viewer-inspect").onclick = leaving((photo) => go({ view: "inspect", photo: photo.id }));
  byId("viewer-paint").onclick = leaving((photo) => {
    go({ view: "paint" });
    startFromPhoto(photo);
  });
  addEventListener("keydown", (event) => {
    if (!byId("viewer").open || picture) return;
    if (ARROWS[event.key]) show(at + ARROWS[event.key][0]);
    else if (GRADE_KEYS[plainKey(event)]) toggleGrade(photos[at].id, GRADE_KEYS[plainKey(event)]);
  });
  followDrags(takeBox);
  watch(drawGrade);
}
