// How many photos are left to find, and where the round's good matches end.

import { coalesced, get } from "../api.js";
import { byId, whenChanged } from "../dom.js";
import { showing } from "../navigation.js";
import { gradeOf } from "../search.js";
import { hasBegun, state, update, watch } from "../state.js";
import { counted } from "../text.js";

const PHOTOS_IN_A_CHECK = 100;

let outlook = null; // with the `search` and the `round` that it is of

const load = coalesced(async () => {
  const { id: search, round } = state.search;
  outlook = { ...(await get(`/searches/${search}/estimate`)), search, round };
  update();
});

const current = () => (outlook?.search === state.search.id && outlook.round === state.search.round ? outlook : null);
const range = (low, high) => (low === high ? low.toLocaleString("en") : `${low.toLocaleString("en")} to ${high.toLocaleString("en")}`);

/** The estimate is from before this round's marks, so those are taken off it. */
function estimateText({ found, low, high, done, finds }, fresh) {
  const [least, most] = [low, high].map((count) => Math.max(0, count - fresh));
  const sofar = `${(found + fresh).toLocaleString("en")} found`;
  if (finds.length < 2 || high > 5 * (low + 4)) return `${sofar}. It is too early to say how many are left.`;
  const left = most || !high ? `probably ${most ? range(least, most) : "none"} left` : "which is more than expected";
  return `${sofar}, ${left}.${done && most + !high ? " You have probably found at least 90%." : ""}`;
}

function drawCurve(finds) {
  let sum = 0;
  const totals = [0, ...finds.map((count) => (sum += count))];
  const curve = byId("finds");
  curve.style.display = finds.length > 1 && sum ? "" : "none";
  curve.ariaLabel = `Finds by round: ${finds.join(", ")}`;
  curve.firstChild.setAttribute("points", totals.map((total, at) => `${(100 * at) / (finds.length || 1)},${24 - (23 * total) / (sum || 1)}`).join(" "));
}

function roundNote({ estimate: { done, found, check }, has_good_match: anyGood }, { checking, text, round }) {
  if (checking) return `These were drawn at random, to check. Mark any that you want. ${counted(check?.drawn ?? 0, "photo")} checked so far.`;
  if (done && found) return "You have probably found at least 90% of them, so you can stop here.";
  return text && !anyGood && (round === 1 || !found) ? "Nothing matches well. These are only the nearest." : "";
}

function welcome(search, { no_words: noWords }) {
  if (hasBegun(search)) return "";
  return `${noWords ? "Drop a picture here" : "Type what you are looking for"}, or mark any photos that are close and go to the next round.`;
}

function showWhereGoodMatchesEnd({ probabilities, good }, search) {
  const tiles = [...byId("round").children];
  const last = search.checking ? -1 : tiles.findLastIndex((tile) => probabilities[tile.dataset.id] >= good);
  tiles.forEach((tile, at) => tile.classList.toggle("unlikely", last >= 0 && at === last + 1));
}

function draw({ search, status }) {
  const known = !status.indexing.running && current()?.has_query && current();
  if (!known && outlook?.search === search.id && !current()) return; // the next is on its way
  byId("outlook").hidden = !known;
  byId("round-note").textContent = welcome(search, status) || (known ? roundNote(known, search) : "");
  showWhereGoodMatchesEnd(known || { probabilities: {} }, search);
  if (!known) return;
  const { estimate, sure, doubts } = known;
  const fresh = search.shown.filter(({ id }) => gradeOf(id) === "relevant").length;
  byId("estimate").textContent = estimateText(estimate, fresh);
  drawCurve(estimate.finds.slice(0, -1));
  const { check } = estimate;
  byId("checked").textContent = check ? `By ${counted(check.drawn, "photo")} drawn at random alone, ${range(check.low, check.high)} are left.` : "";
  byId("open-sheet").hidden = !sure || search.round < 2;
  byId("open-sheet").textContent = `Take about ${sure.toLocaleString("en")} at once`;
  byId("open-doubts").hidden = !doubts;
  byId("open-doubts").textContent = `${counted(doubts, "mark")} to look at again`;
  byId("start-check").hidden = search.checking || !search.shown.length || !(estimate.done || check);
}

/** A check goes on for a few rounds by itself. */
export const checkGoesOn = () => state.search.checking && ((current()?.estimate.check?.drawn ?? 0) % PHOTOS_IN_A_CHECK) + state.search.shown.length < PHOTOS_IN_A_CHECK;

export function setUpOutlook() {
  const refresh = whenChanged(load);
  watch(({ search, status }) => {
    if (!showing("find")) return;
    if (!status.indexing.running) refresh([search.id, search.revision, status.edition]);
    draw(state);
  });
}
