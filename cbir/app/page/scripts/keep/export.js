// Naming the search, and taking away what it found.

import { addressOf, coalesced, downloadFrom, get } from "../api.js";
import { byId, element, whenChanged } from "../dom.js";
import { configure, reloadSearch } from "../search.js";
import { state, watch } from "../state.js";
import { counted } from "../text.js";

const nameBox = byId("search-name");
let typed = false; // only a name that was typed here may replace the search's
let plan = null;

const exportPath = () => `/searches/${state.search.id}/export`;

function leftOut({ path, reason, formats }) {
  const from = formats.length === 1 ? " of the list of paths" : "";
  return element("li", {}, `Left out${from}: ${path} ${reason}.`);
}

const drawPlan = coalesced(async () => {
  plan = await get(exportPath());
  const missing = plan.left_out.some(({ formats }) => formats.length > 1);
  const none = missing ? "The photos that you found are missing" : "Mark some photos to export them";
  byId("export-count").textContent = plan.photos ? `Export ${counted(plan.photos, "photo")}` : none;
  byId("downloads").hidden = !plan.photos;
  byId("all-copies-choice").hidden = plan.with_copies <= plan.photos;
  byId("all-copies-text").textContent = `Every copy, ${counted(plan.with_copies, "file")} in all, and not only the best of each`;
  const copies = byId("all-copies").checked ? "all" : state.search.fold ? "best" : "marked";
  for (const link of byId("downloads").children) link.href = await addressOf(`${exportPath()}/${link.dataset.kind}`, { copies, irrelevant: link.dataset.irrelevant ?? false });
  byId("left-out").replaceChildren(...plan.left_out.map(leftOut));
  byId("rescan-note").hidden = !missing;
});

async function catchUp() {
  if (typed) await configure({ name: nameBox.value }, { harmless: true });
  else await reloadSearch(); // it waits for any marks that are on their way
  typed = false;
  nameBox.value = state.search.name;
  await drawPlan();
}

async function open() {
  typed = false;
  await catchUp();
  byId("name-note").textContent = "A search with a name, marks or paint is kept until you delete it.";
  byId("export").showModal();
}

async function rename(event) {
  event.preventDefault();
  await catchUp();
  byId("name-note").textContent = state.search.name ? `Saved as “${state.search.name}”.` : "It has no name.";
}

/** A name that was typed and not yet saved is meant for the file and its class too. */
async function download(event) {
  event.preventDefault();
  const link = event.currentTarget;
  await catchUp();
  if (plan.photos) await downloadFrom(link.href);
}

export function setUpExport() {
  for (const link of byId("downloads").children) link.onclick = download;
  nameBox.oninput = () => (typed = true);
  byId("all-copies").onchange = drawPlan;
  byId("keep").onclick = open;
  byId("name-form").onsubmit = rename;
  const follow = whenChanged(() => {
    if (!byId("export").open) return;
    if (!typed) nameBox.value = state.search.name;
    drawPlan();
  });
  watch(({ search }) => follow([search.revision, search.found]));
}
