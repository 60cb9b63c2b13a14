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
  byId("rescan-note").hidden = plan.photos >= state.search.found.length;
  byId("export").showModal();
}

async function rename(event) {
  event.preventDefault();
  await configure({ name: byId("search-name").value }, { harmless: true });
  const name = (byId("search-name").value = state.search.name);
  byId("name-note").textContent = name ? `Saved as “${name}”.` : "It now has no name.";
}

/** A name that was typed and not yet saved is meant for the file and its class too. */
async function download(event) {
  const link = event.currentTarget;
  if (byId("search-name").value.trim() === state.search.name) return;
  await rename(event);
  link.click();
}

export function setUpExport() {
  for (const link of byId("downloads").children) link.onclick = download;
  byId("keep").onclick = open;
  byId("name-form").onsubmit = rename;
}
