// How much of the photo each category covers, or how sure the index is of one region.

import { byId, element } from "../dom.js";
import { colourOf } from "../state.js";
import { capitalised, percent, spaced } from "../text.js";

const LEAST_SHARE = 0.005;

export const legendEntry = (name, ...rest) =>
  element(
    "li",
    { style: { "--colour": colourOf(name) ?? "var(--faint)" } },
    element("i", { class: "dot" }),
    element("span", { class: "name" }, capitalised(spaced(name))),
    rest,
  );

function show(title, shares, most) {
  const largest = [...shares].filter(([, share]) => share >= LEAST_SHARE).sort((a, b) => b[1] - a[1]);
  const entry = ([name, share]) =>
    legendEntry(name, element("i", { class: "meter", style: { "--share": share } }), element("span", { class: "hint" }, percent(share)));
  byId("legend-title").textContent = title;
  byId("legend").replaceChildren(...largest.slice(0, most).map(entry));
}

export function showPhotoLegend(regions) {
  const shares = new Map();
  for (const { category, area } of regions) {
    const name = category ?? "no category";
    shares.set(name, (shares.get(name) ?? 0) + area);
  }
  show("In this photo", shares);
}

export const showRegionLegend = (number, { scores }) => show(`Region ${number}: memberships`, Object.entries(scores), 6);
