// The parts of the query, each of which can be taken away.

import { get } from "../api.js";
import { byId, element, whenChanged } from "../dom.js";
import { iconButton } from "../icons.js";
import { patternText, periodText, positionText } from "../library/details.js";
import { configure } from "../search.js";
import { photoAddress, pictureAddress, state, watch } from "../state.js";
import { openPicture, openViewer } from "../viewer.js";
import { choosePictures } from "./pictures.js";

const chip = (label, without, before, after) =>
  element("span", { class: "chip" }, before, element("span", {}, label), after, iconButton("close", `Remove: ${label}`, () => configure(without)));

const enlarging = (src, onclick) =>
  element("button", { class: "example", "aria-label": "Large view of the example", onclick }, element("img", { src, alt: "" }));

const otherReading = (label, settings) => element("button", { class: "reading", onclick: () => configure(settings) }, label);

/** Offered only once the server has said that the words are a sentence too. */
function asSentence(text) {
  const button = otherReading("Read as what is where", { where: text, text: "" });
  button.hidden = true;
  const { things, no_regions: noRegions } = state.status;
  if (things || !noRegions) get("/completions", { text }).then(({ problem }) => (button.hidden = Boolean(problem)), () => {});
  return button;
}

const except = (all, one) => all.filter((other) => other !== one);

function filterChips({ within, without, taken, camera, near }) {
  const filterChip = (label, filter) => chip(label, { filter });
  return [
    taken && filterChip(periodText(taken), { taken: null }),
    ...within.map((one) => filterChip(`In ${patternText(one)}`, { within: except(within, one) })),
    ...without.map((one) => filterChip(`Not in ${patternText(one)}`, { without: except(without, one) })),
    camera && filterChip(camera, { camera: null }),
    near && filterChip(`Within ${near[2]} km of ${positionText(...near)}`, { near: null }),
  ];
}

function chips({ examples, pictures, boxed, where, text, sketched, carried, filter, hasWords }) {
  const partOf = (one) => boxed.includes(one);
  return [
    ...examples.map((photo) =>
      chip(
        partOf(photo.id) ? "Like this part" : "Like this",
        { examples: except(examples, photo).map(({ id }) => id) },
        enlarging(photoAddress(photo.id), () => openViewer(examples, photo.id)),
      ),
    ),
    ...pictures.map((name) =>
      chip(partOf(name) ? "Part of your picture" : "Your picture", { pictures: except(pictures, name) }, enlarging(pictureAddress(name), () => openPicture(name))),
    ),
    pictures.length > 0 && iconButton("plus", "Add another picture", () => choosePictures(true)),
    where && chip(where, { where: "" }, null, hasWords && !text && otherReading("Read as a phrase", { where: "", text: where })),
    text && chip(`“${text}”`, { text: "" }, null, !where && asSentence(text)),
    sketched && chip("Your sketch", { targets: [] }),
    carried && chip("Marks from a file", { carried: false }),
    ...filterChips(filter),
  ].filter(Boolean);
}

export function setUpQuery() {
  const show = whenChanged((query) => byId("query").replaceChildren(...chips(query)));
  watch(({ search: { id, examples, pictures, boxes, where, text, targets, carried, filter }, status }) =>
    show({ id, examples, pictures, boxed: boxes.map(({ photo }) => photo), where, text, sketched: targets.length > 0, carried, filter, hasWords: !status.no_words, things: status.things }),
  );
}
