// What the index leaves out, and why.

import { coalesced, get } from "../api.js";
import { byId, element, whenChanged } from "../dom.js";
import { watch } from "../state.js";
import { startIndexing } from "../status.js";
import { counted, prose } from "../text.js";
import { patternText } from "./details.js";

const PART = 200;

let offset = 0;

const exclusion = (pattern) =>
  element(
    "li",
    { class: "row" },
    element("span", { class: "path" }, patternText(pattern)),
    element("button", { class: "small end", "aria-label": `Index ${patternText(pattern)} again`, onclick: () => startIndexing({ unexclude: [pattern] }) }, "Index it again"),
  );

const draw = coalesced(async () => {
  const { excluded, passed_over: kinds, skipped, total } = await get("/not-indexed", { offset, count: PART });
  const counts = Object.entries(kinds).map(([kind, count]) => counted(count, kind));
  byId("passed-over").textContent = counts.length ? `Passed over: ${counts.join(", ")}.` : "Nothing was passed over.";
  byId("excluded").replaceChildren(...excluded.map(exclusion));
  byId("skipped-title").textContent = total ? `${total.toLocaleString("en")} skipped` : "No photo was skipped";
  if (!offset) byId("skipped").replaceChildren();
  byId("skipped").append(...skipped.map(({ path, reason }) => element("li", {}, element("b", {}, path), element("span", { class: "hint" }, prose(reason)))));
  byId("skipped-more").hidden = offset + PART >= total;
});

function drawFrom(first) {
  offset = first;
  return draw();
}

export function setUpNotIndexed() {
  const redraw = whenChanged(() => byId("not-indexed").open && drawFrom(0));
  watch(({ status }) => {
    byId("open-not-indexed").textContent = status.not_indexed ? `${status.not_indexed.toLocaleString("en")} not indexed` : "All indexed";
    byId("open-not-indexed").hidden = status.indexing.running && !status.not_indexed;
    redraw([status.edition, status.indexing.running]);
  });
  byId("open-not-indexed").onclick = () => drawFrom(0).then(() => byId("not-indexed").showModal());
  byId("skipped-more").onclick = () => drawFrom(offset + PART);
  byId("exclude-form").onsubmit = async (event) => {
    event.preventDefault();
    await startIndexing({ exclude: [byId("exclude").value.trim()] });
    byId("exclude").value = "";
  };
}
