// Naming the search, and taking away what it found.

import { get } from "../api.js";
import { byId, element } from "../dom.js";
import { configure, reloadSearch } from "../search.js";
import { state } from "../state.js";
import { counted } from "../text.js";

function leftOut({ path, reason, formats }) {
  const from = formats.length === 1 ? " of the list of paths" : "";
  return element("li", {}, `Left out${from}: ${path} ${reason}.`);
}

async function open() {
  await reloadSearch(); // it waits for any marks that are on their way
  const path = `/searches/${state.search.id}/export`;
  const plan = await get(path);
  byId("search-name").value = state.search.name;
  byId("name-note").textContent = "A search with a name is kept until you delete it.";
  byId("export-count").textContent = plan.photos ? `Export ${counted(plan.photos, "photo")}` : "Mark some photos to export them";
  byId("downloads").hidden = !plan.photos;
  for (const link of byId("downloads").children) link.href = `/api${path}/${link.dataset.kind}`;
  byId("left-out").replaceChildren(...plan.left_out.map(leftOut));
  byId("export").showModal();
}

async function rename(event) {
  event.preventDefault();
  await configure({ name: byId("search-name").value }, { harmless: true });
  const { name } = state.search;
  byId("name-note").textContent = name ? `Saved as “${name}”.` : "It now has no name.";
}

export function setUpExport() {
  byId("keep").onclick = open;
  byId("name-form").onsubmit = rename;
}
