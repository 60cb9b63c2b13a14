// The regions that taught a category, each as a pin on its photo.

import { byId, element } from "../dom.js";
import { icon } from "../icons.js";
import { go, photoAddress } from "../state.js";

function tile({ yes, path, ...mark }, remove) {
  const [x, y] = mark.point ?? [0.5, 0.5];
  const about = `${yes ? "Yes" : "No"} in ${path ?? "a missing photo"}`;
  const picture = path ? element("img", { src: photoAddress(mark.photo), alt: about }) : "Missing";
  return element(
    "div",
    { class: "tile", "data-grade": yes ? "relevant" : "irrelevant" },
    element("button", { class: "face", title: about, disabled: path ? null : "", onclick: () => go({ photo: mark.photo }, { replace: true }) }, picture),
    element("span", { class: "badge", style: { left: `${100 * x}%`, top: `${100 * y}%` } }, icon(yes ? "check" : "close")),
    element("button", { class: "corner", "aria-label": `Remove the mark: ${about}`, onclick: () => remove(mark) }, icon("trash")),
  );
}

export const drawTaughtMarks = (marks, remove) => byId("taught-marks").replaceChildren(...marks.map((mark) => tile(mark, remove)));
