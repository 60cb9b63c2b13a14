// The best matches, twelve at a time.

import { coalesced, get } from "../api.js";
import { byId, whenChanged } from "../dom.js";
import { showing } from "../navigation.js";
import { configure } from "../search.js";
import { go, state, update, watch } from "../state.js";
import { photoGrid } from "../tiles.js";

const GROUP = 12;

export function setUpResults() {
  const showPhotos = photoGrid(byId("results"));
  let offset = 0;

  const load = coalesced(async () => {
    const { id, targets, where, text } = state.search;
    const asked = targets.length > 0 || Boolean(where || text);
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
    refresh([id, round, method, examples, pictures, where, text, targets, metric, status.edition, status.categories]);
  });
  byId("previous-group").onclick = () => turnTo(offset - GROUP);
  byId("next-group").onclick = () => turnTo(offset + GROUP);
  byId("metric").onchange = ({ target }) => configure({ metric: target.value }).finally(update);
  byId("refine").onclick = () => go({ view: "find" });
}
