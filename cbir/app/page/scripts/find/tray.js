import { byId } from "../dom.js";
import { watch } from "../state.js";
import { counted } from "../text.js";
import { photoGrid } from "../tiles.js";

function note({ found, lost }) {
  if (lost.length) return `${counted(lost.length, "photo")} that you found can no longer be found in the folder.`;
  return found.length ? "" : "Photos that you mark collect here.";
}

export function setUpTray() {
  const show = photoGrid(byId("tray"), { inTray: true });
  watch(({ search }) => {
    show(search.found.toReversed());
    byId("found-count").textContent = search.found.length || "";
    byId("tray-note").textContent = note(search);
  });
}
