// Grids of photos that can be marked, and strips of photos to choose from.

import { arrowKeys, columnsOf, element, plainKey, whenChanged } from "./dom.js";
import { icon } from "./icons.js";
import { GRADE_KEYS, gradeOf, toggleGrade } from "./search.js";
import { photoAddress, state, watch } from "./state.js";
import { openViewer } from "./viewer.js";

const BADGES = { relevant: "check", irrelevant: "close", skipped: "minus" };

/** `node` has a child of the class "badge". */
export function showGrade(node, grade) {
  if (node.dataset.grade === (grade ?? "")) return;
  node.dataset.grade = grade ?? "";
  node.querySelector(".badge").replaceChildren(grade ? icon(BADGES[grade]) : "");
}

function thumbnail(photo) {
  const onload = ({ target }) => target.classList.toggle("upright", target.naturalHeight > target.naturalWidth);
  return element("img", { loading: "lazy", src: photoAddress(photo.id), alt: photo.path, draggable: false, onload });
}

function tile(photo, enlarge, inTray, toggle) {
  const mark = () => toggle(photo.id);
  const onkeydown = (event) => {
    const key = plainKey(event);
    if (key === "v") enlarge();
    else if (GRADE_KEYS[key]) toggle(photo.id, GRADE_KEYS[key]);
  };
  const [name, label, action] = inTray ? ["close", "Remove", mark] : ["enlarge", "Large view of", enlarge];
  const corner = { class: "corner", tabindex: -1, "aria-label": `${label} ${photo.path}`, onclick: action };
  return element(
    "div",
    { class: "tile", "data-id": photo.id, onkeydown },
    element("button", { class: "face", title: photo.path, onclick: inTray ? enlarge : mark }, thumbnail(photo)),
    element("span", { class: "badge" }),
    photo.copies > 1 && element("span", { class: "copies" }, `${photo.copies} copies`),
    element("button", corner, icon(name)),
  );
}

/** Returns the function that shows photos. In a tray a click enlarges, and elsewhere it marks.
 * `heading` may give an element to go before a photo, from that photo and the one before.
 * `grading` keeps the marks somewhere other than in the search.
 */
export function photoGrid(grid, { inTray = false, heading = () => null, grading = { gradeOf, toggle: toggleGrade } } = {}) {
  let current = [];
  const made = new Map();
  const showGrades = () => {
    const accepted = new Set(state.search.accepted);
    for (const node of made.values()) {
      const grade = grading.gradeOf(Number(node.dataset.id));
      node.classList.toggle("accepted", accepted.has(Number(node.dataset.id)));
      showGrade(node, grade);
      if (!inTray) node.firstChild.ariaPressed = grade === "relevant";
    }
  };
  const toggle = (...given) => {
    const done = grading.toggle(...given);
    showGrades();
    return done;
  };
  arrowKeys(grid, ".face", () => columnsOf(grid));
  watch(showGrades);
  return whenChanged((photos) => {
    const focused = document.activeElement?.closest(".tile");
    const position = [...made.values()].indexOf(focused);
    const earlier = new Map(made);
    current = photos;
    made.clear();
    for (const photo of photos) {
      const key = `${photo.id} ${photo.path} ${photo.copies}`;
      const node = earlier.get(key) ?? tile(photo, () => openViewer(current, photo.id), inTray, toggle);
      node.firstChild.tabIndex = made.size ? -1 : 0;
      made.set(key, node);
    }
    grid.replaceChildren(...[...made.values()].flatMap((node, at) => [heading(photos[at], photos[at - 1]), node].filter(Boolean)));
    showGrades();
    // The focus stays with its photo, or else where that was, unless all the photos are new.
    const nodes = [...made.values()];
    const isNew = ![...made.keys()].some((key) => earlier.has(key));
    const next = nodes.includes(focused) ? focused : nodes.at(isNew ? 0 : Math.min(position, nodes.length - 1));
    if (position >= 0) next?.firstChild.focus({ preventScroll: true });
  });
}

export function photoStrip(strip, choose) {
  arrowKeys(strip, "button", () => columnsOf(strip));
  return whenChanged((photos) => {
    const button = (photo, at) =>
      element("button", { "data-id": photo.id, tabindex: at ? -1 : 0, onclick: () => choose(photo) }, thumbnail(photo));
    strip.replaceChildren(...photos.map(button));
  });
}
