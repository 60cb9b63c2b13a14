// What the server last said. The address holds the view and the search, so each tab has its own.

import { addressOf } from "./api.js";

export const state = { status: null, search: null, view: null };

const watchers = [];

export const watch = (watcher) => watchers.push(watcher);

export function update(changes = {}) {
  Object.assign(state, changes);
  if (state.search) for (const watcher of watchers) watcher(state);
}

export const place = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

export function go(changes, { replace = false } = {}) {
  const parts = Object.entries({ ...place(), ...changes }).filter(([, value]) => value != null);
  const hash = `#${new URLSearchParams(parts)}`;
  if (hash !== location.hash) history[replace ? "replaceState" : "pushState"](null, "", `/${hash}`);
  dispatchEvent(new PopStateEvent("popstate"));
}

export const photoAddress = (id, size = "thumbnail") => addressOf(`/photos/${id}/${size}`, { v: state.status.edition });

export const pictureAddress = (name) => addressOf(`/searches/${state.search.id}/pictures/${name}`);

export const usableCategories = () => state.status.categories.filter((category) => category.usable);

export const colourOf = (name) => state.status.categories.find((category) => category.name === name)?.colour;

/** Whether a search has a query, or has left its first round. */
export const hasBegun = ({ round, text, where, carried, examples, pictures, targets }) =>
  Boolean(round > 1 || text || where || carried || examples.length || pictures.length || targets.length);

/** What was found and what is on show, each once. */
export function photosAtHand() {
  const photos = [...state.search.found, ...state.search.shown];
  return [...new Map(photos.map((photo) => [photo.id, photo])).values()];
}
