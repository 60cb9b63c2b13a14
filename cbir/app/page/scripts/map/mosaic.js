// The visual labels of one rectangle of units. Units that stay in view keep their elements.

import { byId, element, styled } from "../dom.js";
import { gradeOf } from "../search.js";
import { photoAddress } from "../state.js";
import { showGrade } from "../tiles.js";

let units = new Map();

function unit(side, row, column, label, count) {
  return element(
    "div",
    {
      class: count ? "unit" : "unit empty",
      "data-unit": row * side + column,
      "data-id": label,
      style: { "--side": side, "--row": row, "--column": column },
    },
    label > 0 && element("img", { src: photoAddress(label), alt: "" }),
    element("span", { class: "badge" }),
    count > 1 && element("span", { class: "size" }, count.toLocaleString("en")),
  );
}

export function drawMosaic({ side, row, column, labels, counts, relevance }) {
  const next = new Map();
  labels.forEach((line, down) =>
    line.forEach((label, across) => {
      const facts = [side, row + down, column + across, label, counts[down][across]];
      const node = units.get(String(facts)) ?? unit(...facts);
      const value = (relevance?.[down][across] ?? 0) / 100;
      styled(node, {
        "--colour": value > 0 ? "var(--like)" : "var(--unlike)",
        "--strength": Math.abs(value) ** 0.7,
        "--clear": value > 0 ? "55%" : "75%",
      });
      next.set(String(facts), node);
    }),
  );
  for (const [key, node] of units) if (!next.has(key)) node.remove();
  byId("mosaic").append(...[...next.values()].filter((node) => !node.isConnected));
  units = next;
}

/** Shows the chosen unit, and the marks on the labels. Returns that unit's label, if it lies there. */
export function markMosaic(chosen) {
  let label = null;
  for (const node of units.values()) {
    const isChosen = node.classList.toggle("chosen", Number(node.dataset.unit) === chosen);
    const relevant = !node.classList.contains("empty") && gradeOf(Number(node.dataset.id)) === "relevant";
    showGrade(node, relevant ? "relevant" : null);
    if (isChosen && !node.classList.contains("empty")) label = Number(node.dataset.id);
  }
  return label;
}
