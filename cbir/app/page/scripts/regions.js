// A photo's regions, as buttons in their own shapes.

import { arrowKeys, svgElement } from "./dom.js";
import { colourOf } from "./state.js";
import { percent, spaced } from "./text.js";

/** The picture's children are the regions, in the order of their numbers. */
export function regionPicture({ width, height, regions }, choose) {
  const paths = regions.map(({ outline, category, area }, number) =>
    svgElement("path", {
      d: outline,
      role: "button",
      tabindex: number ? -1 : 0,
      "data-region": number,
      "aria-label": `Region ${number}, ${spaced(category ?? "no category")}, ${percent(area)} of the photo`,
      style: { "--colour": colourOf(category) ?? "transparent" },
      onclick: () => choose(number),
      onkeydown: (event) => {
        if (event.key !== " " && event.key !== "Enter") return;
        event.preventDefault();
        if (!event.repeat) choose(number);
      },
    }),
  );
  const frame = { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none" };
  const picture = svgElement("svg", { ...frame, class: "regions", role: "group", "aria-label": "Regions" }, paths);
  arrowKeys(picture, "path");
  return picture;
}
