// A picture from outside the collection: dropped, pasted or chosen.

import { Refusal } from "../api.js";
import { byId } from "../dom.js";
import { tell } from "../messages.js";
import { addPicture, resumeFrom, sameFilter, startSearch } from "../search.js";
import { go, hasBegun, state } from "../state.js";
import { counted } from "../text.js";

let adding = false; // whether the files that are being chosen join the open search

/** The first file that is a picture starts a search, unless `joining`, and the others join it. */
async function searchBy(files, joining = false) {
  if (!files.length || !state.search) return;
  if (files[0].name.endsWith(".cbir")) return resumeFrom(files[0]);
  const limit = state.status.max_upload_bytes;
  let isOpen = joining || !hasBegun(state.search);
  const problems = [];
  for (const file of files) {
    try {
      if (file.size > limit) throw new Refusal(`${file.name} has more than the ${limit / 1e6} MB that a picture may have`);
      await (isOpen ? addPicture(file) : startSearch(sameFilter(), { picture: file }));
      isOpen = true;
      go({ view: "find" });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      problems.push(error.message);
    }
  }
  if (problems.length) tell(`${problems[0]}${problems.length > 1 ? `, and ${counted(problems.length - 1, "more file")}` : ""}`);
}

export function choosePictures(joining = false) {
  adding = joining;
  byId("file").click();
}

export function setUpPictures() {
  const zone = byId("drop-zone");
  byId("choose-file").onclick = () => choosePictures();
  byId("open-search-file").onclick = () => {
    byId("searches").close();
    choosePictures();
  };
  byId("file").onchange = ({ target }) => {
    searchBy([...target.files], adding);
    target.value = "";
  };
  addEventListener("paste", (event) => {
    if (!event.clipboardData.files.length) return;
    event.preventDefault();
    searchBy([...event.clipboardData.files]);
  });
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    zone.hidden = false;
  });
  addEventListener("dragleave", () => (zone.hidden = true));
  addEventListener("drop", (event) => {
    zone.hidden = true;
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    searchBy([...event.dataTransfer.files], event.shiftKey);
  });
}
