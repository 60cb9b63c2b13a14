// The best matches, twelve at a time.

import { coalesced, get } from "../api.js";
import { byId, whenChanged } from "../dom.js";
import { showing } from "../navigation.js";
import { configure, sameFilter, startSearch } from "../search.js";
import { go, state, update, watch } from "../state.js";
import { counted } from "../text.js";
import { photoGrid } from "../tiles.js";
import { CLEAR, DONT_CARE, targetsForServer } from "./sketch.js";

const GROUP = 12;

const isPaint = (cell) => ![CLEAR, DONT_CARE, ""].includes(cell);
const seeksSomething = ({ photo, canvas }) => Boolean(photo) || canvas.join(" ").split(" ").some(isPaint);

/** The marks of earlier rounds count here too, and after a few they outweigh the paint. */
function drawEarlierMarks({ round, grades, examples, pictures, targets }) {
  const count = (round > 1 ? Object.keys(grades).length : 0) + examples.length + pictures.length;
  byId("earlier-marks").hidden = !count || !targets.some(seeksSomething);
  byId("earlier-marks").firstChild.textContent = `These also follow ${counted(count, "photo")} that you gave or marked.`;
}

export function setUpResults() {
  const showPhotos = photoGrid(byId("results"));
  let offset = 0;

  const load = coalesced(async () => {
    const { id, targets, where, text } = state.search;
    const asked = targets.some(seeksSomething) || Boolean(where || text);
    const from = offset;
    const { photos, total } = asked ? await get(`/searches/${id}/ranking`, { offset, count: GROUP }) : { photos: [], total: 0 };
    showPhotos(photos);
    byId("group-title").textContent = photos.length ? `Results ${from + 1}–${from + photos.length}` : "Results";
    byId("results-note").hidden = photos.length > 0;
    byId("groups").hidden = !asked;
    byId("previous-group").disabled = from === 0;
    byId("next-group").disabled = from + GROUP >= total;
  });

  const turnTo = (wanted) => {
    offset = Math.max(0, wanted);
    load();
  };
  const refresh = whenChanged(() => turnTo(0));
  watch(({ search: { id, round, method, examples, pictures, where, text, targets, metric }, status }) => {
    if (!showing("paint")) return;
    byId("metric").value = metric;
    drawEarlierMarks(state.search);
    refresh([id, round, method, examples, pictures, where, text, targets, metric, status.edition, status.categories]);
  });
  byId("previous-group").onclick = () => turnTo(offset - GROUP);
  byId("next-group").onclick = () => turnTo(offset + GROUP);
  byId("metric").onchange = ({ target }) => configure({ metric: target.value }).finally(update);
  byId("sketch-alone").onclick = () => startSearch({ ...sameFilter(), metric: byId("metric").value, targets: targetsForServer() }, { view: "paint" });
  byId("refine").onclick = () => go({ view: "find" });
}
