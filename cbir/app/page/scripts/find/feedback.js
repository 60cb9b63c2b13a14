// Each descriptor's map with the convolved feedback on it, and how much it counts.

import { coalesced, get } from "../api.js";
import { byId, element, styled, whenChanged } from "../dom.js";
import { drawHeat } from "../heat.js";
import { showing } from "../navigation.js";
import { go, state, update, watch } from "../state.js";
import { percent, titled } from "../text.js";

const card = (name) =>
  element(
    "button",
    { "data-descriptor": name, title: "Open this map", onclick: () => go({ view: "map", map: name }) },
    element("canvas"),
    element("span", {}, titled(name)),
    element("span", { class: "share" }, element("i", { class: "meter" }), element("span")),
  );

const drawMaps = coalesced(async () => {
  const { maps } = await get(`/searches/${state.search.id}/feedback`);
  for (const node of byId("feedback").children) drawHeat(node.firstChild, maps[node.dataset.descriptor] ?? [[0]]);
  byId("feedback-note").hidden = Object.values(maps).some((rows) => rows.flat().some(Boolean));
});

export function setUpFeedback() {
  const showCards = whenChanged((names) => byId("feedback").replaceChildren(...names.map(card)));
  const refresh = whenChanged(drawMaps);
  byId("workings").ontoggle = () => update();
  watch(({ search, status }) => {
    if (!showing("find") || !byId("workings").open) return;
    showCards(Object.keys(status.maps));
    for (const node of byId("feedback").children) {
      const share = search.weights[node.dataset.descriptor] ?? 0;
      styled(node, { "--share": share });
      node.querySelector(".share span").textContent = percent(share);
    }
    refresh([search.id, search.revision, status.edition]);
  });
}
