// The large view.

import { get } from "./api.js";
import { closeDialogs } from "./dialogs.js";
import { ARROWS, byId, plainKey } from "./dom.js";
import { startFromPhoto } from "./paint/sketch.js";
import { GRADE_KEYS, gradeOf, startSearch, toggleGrade } from "./search.js";
import { go, photoAddress, state, watch } from "./state.js";

let photos = [];
let at = 0;

/** Shows the thumbnail at once, and then the file. Resolves to the photo's path and any problem. */
export async function showLarge(image, id) {
  const small = photoAddress(id);
  image.src = small;
  const about = await get(`/photos/${id}`);
  if (about.problem || image.getAttribute("src") !== small) return about;
  const large = new Image();
  large.src = photoAddress(id, "large");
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
}

async function show(position) {
  const photo = photos[position];
  if (!photo) return;
  at = position;
  byId("viewer-path").textContent = byId("viewer-photo").alt = photo.path;
  byId("viewer-previous").hidden = at === 0;
  byId("viewer-next").hidden = at === photos.length - 1;
  byId("viewer-problem").hidden = true;
  drawGrade();
  const { problem } = await showLarge(byId("viewer-photo"), photo.id);
  if (problem && photo === photos[at]) {
    byId("viewer-problem").textContent = `This photo ${problem}, so only its thumbnail is shown.`;
    byId("viewer-problem").hidden = false;
  }
}

export function openViewer(among, id) {
  photos = among;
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
  byId("viewer-mark").onclick = () => toggleGrade(photos[at].id);
  byId("viewer-reject").onclick = () => toggleGrade(photos[at].id, "irrelevant");
  byId("viewer-skip").onclick = () => toggleGrade(photos[at].id, "skipped");
  byId("viewer-like").onclick = leaving((photo) => startSearch({ examples: [photo.id] }));
  byId("viewer-inspect").onclick = leaving((photo) => go({ view: "inspect", photo: photo.id }));
  byId("viewer-paint").onclick = leaving((photo) => {
    go({ view: "paint" });
    startFromPhoto(photo);
  });
  addEventListener("keydown", (event) => {
    if (!byId("viewer").open) return;
    if (ARROWS[event.key]) show(at + ARROWS[event.key][0]);
    else if (GRADE_KEYS[plainKey(event)]) toggleGrade(photos[at].id, GRADE_KEYS[plainKey(event)]);
  });
  watch(drawGrade);
}
