import { byId } from "../dom.js";
import { state, watch } from "../state.js";
import { counted } from "../text.js";
import { photoGrid } from "../tiles.js";

function note({ found, lost }) {
  if (lost.length) return `${counted(lost.length, "photo")} that you found ${lost.length === 1 ? "is" : "are"} missing from the folder.`;
  return found.length ? "" : "Photos that you mark collect here.";
}

export function setUpTray() {
  const show = photoGrid(byId("tray"), { inTray: true });
  byId("to-found").onclick = () => byId("tray").closest("section").scrollIntoView();
  watch(({ search }) => {
    byId("to-found").textContent = `Found ${search.found.length}`;
    show(search.found.toReversed());
    byId("found-count").textContent = search.found.length || "";
    byId("review").hidden = !search.found.length && search.round === 1;
    byId("tray-note").textContent = note(search);
  });
}
