// The photos in the chosen unit.

import { coalesced, get } from "../api.js";
import { byId, whenChanged } from "../dom.js";
import { state } from "../state.js";
import { counted } from "../text.js";
import { photoGrid } from "../tiles.js";

const PART = 60;
const HOW = "Drag, scroll or pinch the map, and click a unit. Click a photo here to mark it.";
const EMPTY = "It shows the nearest photo, which lies in another unit, unless the filter hides that.";

/** Returns the function that shows a unit, given its path in the API or null. */
export function unitPanel() {
  const showPhotos = photoGrid(byId("unit"));
  let path = null;
  let photos = [];
  let offset = 0; // photos whose files have gone are left out, so this is not their number

  function failed(error) {
    if (!photos.length) byId("unit-title").textContent = "This unit could not be shown";
    byId("unit-more").textContent = "Try again";
    byId("unit-more").hidden = false;
    throw error;
  }

  const loadMore = coalesced(async () => {
    const asked = path;
    const before = photos;
    const reply = asked && (await get(asked, { offset, count: PART, search: state.search.id }).catch(failed));
    if (!reply || before !== photos) return;
    offset += PART;
    photos = [...photos, ...reply.photos];
    showPhotos(photos);
    byId("unit-title").textContent = reply.total ? `${counted(reply.total, "photo")} in this unit` : "An empty unit";
    byId("unit-note").textContent = reply.total ? HOW : EMPTY;
    byId("unit-more").textContent = "Show more";
    byId("unit-more").hidden = offset >= reply.total;
  });

  byId("unit-more").onclick = loadMore;
  return whenChanged(([chosen]) => {
    if (path !== chosen) {
      showPhotos([]);
      byId("unit").closest(".panel").scrollTop = 0;
    }
    path = chosen;
    [photos, offset] = [[], 0];
    loadMore();
  });
}
