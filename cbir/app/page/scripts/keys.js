// Keys that work anywhere on the page. Tiles, the map and the canvas handle their own.

import { ARROWS, byId, plainKey } from "./dom.js";
import { VIEWS } from "./navigation.js";
import { go, state } from "./state.js";

const HISTORY = { u: "undo", r: "redo" };
const BUTTONS = {
  find: { ...HISTORY, a: "mark-all", n: "next" },
  map: { ...HISTORY, "+": "zoom-in", "=": "zoom-in", "-": "zoom-out" },
  paint: HISTORY,
};
const ARROW_TARGETS = { find: "#round .face", map: "#map-frame", paint: "#canvas", inspect: "#specimen path", copies: "#copy-groups button" };

function onKey(event) {
  const typing = event.target.matches("input:not([type])");
  if (!state.view || typing || event.defaultPrevented || document.querySelector("dialog[open]")) return;
  const undoing = (event.ctrlKey || event.metaKey) && event.key.toLowerCase() === "z" && !event.repeat;
  const key = undoing ? (event.shiftKey ? "r" : "u") : plainKey(event);
  const button = BUTTONS[state.view]?.[key];
  if (button) byId(button).click();
  else if (VIEWS[key - 1]) go({ view: VIEWS[key - 1] });
  else if (key === "/") byId("words").focus();
  else if (key === "f") byId("open-filter").click();
  else if (key === "?") byId("keys").showModal();
  else if (key && ARROWS[event.key] && !event.target.matches("input, select")) {
    document.querySelector(ARROW_TARGETS[state.view])?.focus();
  } else return;
  event.preventDefault();
}

export const setUpKeys = () => addEventListener("keydown", onKey);
