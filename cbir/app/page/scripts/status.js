// How far indexing has come. The server is asked again only while it is at work.

import { NO_TOKEN, Refusal, coalesced, get, request } from "./api.js";
import { byId } from "./dom.js";
import { tell } from "./messages.js";
import { reloadSearch } from "./search.js";
import { state, update } from "./state.js";
import { counted, prose } from "./text.js";

const POLL_MS = 1000;

let timer;
let onReady;
let rescanning = false;

function progressText({ task, done, total }) {
  if (task === "Preparing searches" || (task === "Describing" && done === total)) return "Preparing searches";
  if (task !== "Describing") return "Looking through the folder";
  return `Described ${done.toLocaleString("en")} of ${counted(total, "photo")}`;
}

function drawWaiting(problem, title = "This folder cannot be searched") {
  byId("waiting-title").textContent = problem ? title : "Opening your photos";
  byId("waiting-text").replaceChildren(...prose(problem ?? "You can search as soon as the first few are described."));
  byId("waiting-retry").hidden = !problem;
}

function draw({ indexing, edition, photos, away, folder, early_words: earlyWords }) {
  const { running, task, done, total, error, download } = indexing;
  const banner = byId("indexing");
  banner.hidden = !running && !(error && edition);
  banner.classList.toggle("failed", Boolean(error));
  const searchable = edition ? ` · searching ${photos.toLocaleString("en")} so far` : "";
  const downloading = download ? ` · downloading a model, ${download.done.toLocaleString("en")} of ${download.total.toLocaleString("en")} MB` : "";
  const words = earlyWords ? " · words work already, and improve as this goes on" : "";
  byId("indexing-text").replaceChildren(
    ...prose(error ? `Indexing stopped: ${error}` : progressText(indexing) + searchable + downloading + words),
  );
  byId("indexing-retry").hidden = !error;
  const bar = byId("indexing-bar");
  bar.hidden = !running;
  if (task === "Describing" && done < total) bar.value = done / total;
  else bar.removeAttribute("value");

  drawWaiting(error);
  byId("collection").textContent = `${counted(photos, "photo")} in ${folder.split(/[\\/]/).pop()}${away ? `, ${away.toLocaleString("en")} away` : ""}`;
  byId("collection").title = away ? `${folder}\nPhotos are away while their folder is empty, as an unplugged drive's is.` : folder;
  byId("rescan").disabled = running;
}

async function refresh() {
  clearTimeout(timer);
  const contents = (status) => JSON.stringify([status?.edition, status?.categories]);
  const earlier = contents(state.status);
  const status = await get("/status");
  draw(status);
  update({ status });
  if (status.indexing.running) timer = setTimeout(refreshStatus, POLL_MS);
  else if (rescanning) {
    rescanning = false;
    if (status.indexing.outcome) tell(`Indexed ${status.indexing.outcome}`);
  }
  if (!state.search) await onReady();
  else if (status.edition && contents(status) !== earlier) await reloadSearch();
}

/** With no search on show, a refusal stays on the page, since there is nothing else to see. */
export const refreshStatus = coalesced(() =>
  refresh().catch((error) => {
    if (!(error instanceof Refusal)) throw error;
    if (state.status?.indexing.running && error.status !== NO_TOKEN) {
      timer = setTimeout(refreshStatus, POLL_MS);
      byId("indexing-text").replaceChildren(...prose(error.message));
      return;
    }
    byId("indexing").hidden = true;
    if (state.search) throw error;
    drawWaiting(error.message, error.status === NO_TOKEN ? "This address is out of date" : undefined);
  }),
);

export async function startIndexing(options) {
  await request("POST", "/indexing", options);
  rescanning = true;
  await refreshStatus();
}

export const rescan = () => startIndexing({});
export const addWords = () => startIndexing({ words: true });

/** Calls `ready` with each status until a search is open. */
export function followStatus(ready) {
  onReady = ready;
  byId("rescan").onclick = byId("indexing-retry").onclick = rescan;
  byId("waiting-retry").onclick = () => (state.status?.indexing.error ? rescan() : refreshStatus());
  refreshStatus();
}
