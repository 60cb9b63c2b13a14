// Shows the view and the search that the address names.

import { NOT_FOUND } from "./api.js";
import { byId } from "./dom.js";
import { tell } from "./messages.js";
import { openSearch, startSearch } from "./search.js";
import { go, place, state, update, watch } from "./state.js";
import { prose } from "./text.js";

export const VIEWS = ["find", "map", "paint", "inspect", "copies"];
const NEED_REGIONS = ["paint", "inspect"];

const hasMaps = () => Object.keys(state.status.maps).length > 0; // the largest indexes have none

export async function followAddress() {
  if (!state.status?.edition) return;
  const { search, view: named } = place();
  const view = VIEWS.includes(named) && (named !== "map" || hasMaps()) ? named : "find";
  if (!search) return startSearch({}, { view, replace: true });
  if (search !== state.search?.id) {
    try {
      await openSearch(search);
    } catch (error) {
      if (error.status !== NOT_FOUND) throw error;
      tell(error.message);
      return startSearch({}, { view, replace: true });
    }
  }
  update({ view });
}

/** Whether this view is the one on show, and has what it needs. */
export const showing = (view) => state.view === view && !(NEED_REGIONS.includes(view) && state.status.no_regions);

function draw({ view, status, search }) {
  if (!view) return;
  document.body.classList.add("ready");
  document.title = search.name ? `${search.name} · cbir` : "cbir";
  byId("waiting").hidden = true;
  for (const name of VIEWS) byId(name).hidden = !showing(name);
  for (const tab of byId("views").children) tab.ariaCurrent = tab.dataset.view === view ? "page" : null;
  byId("views").querySelector("[data-view=map]").hidden = !hasMaps();
  byId("no-regions").hidden = showing(view);
  byId("no-regions-text").replaceChildren(...prose(status.no_regions ?? ""));
}

export function setUpNavigation() {
  addEventListener("popstate", followAddress);
  for (const tab of byId("views").children) tab.onclick = () => go({ view: tab.dataset.view });
  byId("new-search").onclick = () => startSearch({}, { view: ["inspect", "copies"].includes(state.view) ? "find" : state.view });
  watch(draw);
}
