// One box for the category language, with completion, and for free words.

import { coalesced, get } from "../api.js";
import { byId, element, whenChanged } from "../dom.js";
import { periodText } from "../library/details.js";
import { configure } from "../search.js";
import { go, state, watch } from "../state.js";
import { addWords } from "../status.js";
import { capitalised, prose } from "../text.js";

const WITHOUT_WORDS = "To find anything else, drop a picture of it here, or mark photos round by round.";

const box = byId("words");
let offers = []; // ways to search by the text, the best first, and then its completions
let chosen = -1;
let problem = "";

function draw(note = "") {
  const open = document.activeElement === box && Boolean(offers.length || note);
  byId("words-menu").hidden = !open;
  box.ariaExpanded = open;
  box.setAttribute("aria-activedescendant", chosen < 0 ? "" : `offer-${chosen}`);
  byId("words-note").replaceChildren(...prose(note));
  const item = (offer, at) =>
    element(
      "li",
      { id: `offer-${at}`, role: "option", "aria-selected": at === chosen, onclick: () => take(offer) },
      element("span", {}, offer.text.slice(0, offer.typed), element("b", {}, offer.text.slice(offer.typed))),
      offer.how && element("span", { class: "hint end" }, offer.how),
    );
  byId("offers").replaceChildren(...offers.map(item));
}

const completions = (text) => get("/completions", { text });

/** How a text can be searched by, the likeliest first. */
function waysOf(text, { problem, reading }) {
  const ways = [
    !problem && { how: "Search by what is where", settings: { where: text, text: "" } },
    text && !state.status.no_words && { how: "Search by free words", settings: { where: "", text } },
  ].filter(Boolean);
  return reading === "phrase" ? ways.reverse() : ways;
}

/** The text with its dates and its unwanted folders made a filter. */
async function asFilter({ words, taken, without }) {
  const [way] = words ? waysOf(words, await completions(words)) : [{ settings: { where: "", text: "" } }];
  const how = [taken && periodText(taken), ...without.map((one) => `not in ${one}`)].filter(Boolean).join(", ");
  const settings = ({ filter }) => ({ ...way.settings, filter: { ...(taken && { taken }), without: [...filter.without, ...without] } });
  return way ? [{ text: words || "All photos", how: capitalised(how), settings }] : [];
}

const refreshOffers = coalesced(async () => {
  const { no_words: noWords, words_cost: cost } = state.status;
  const typed = box.value;
  const text = typed.trim();
  const reply = await completions(typed);
  const ways = [...(reply.filter ? await asFilter(reply.filter) : []), ...waysOf(text, reply)];
  const adding = cost && text && !ways.length && { text: "Add words to this index", typed: 0, how: capitalised(cost), action: addWords };
  offers = [
    ...ways.map((way) => ({ text, ...way, typed: 0 })),
    ...reply.completions.map((completion) => ({ text: completion, typed: typed.length })),
    adding,
  ].filter(Boolean);
  chosen = -1;
  problem = [reply.problem, noWords && WITHOUT_WORDS, !cost && noWords].filter(Boolean).map(capitalised).join("\n\n");
  draw(offers.some((offer) => !offer.action) || !noWords ? "" : problem);
});

async function take(offer) {
  if (offer.action) {
    box.blur();
    return offer.action();
  }
  if (!offer.settings) {
    box.value = `${offer.text} `;
    return refreshOffers();
  }
  box.blur();
  if (["inspect", "copies"].includes(state.view)) go({ view: "find" });
  await configure(offer.settings);
  if (document.activeElement !== box) box.value = state.search.where || state.search.text;
}

async function submit(event) {
  event.preventDefault();
  if (offers[chosen]) return take(offers[chosen]);
  if (!box.value.trim()) return take({ settings: { where: "", text: "" } });
  await refreshOffers();
  return offers[0]?.settings ? take(offers[0]) : draw(problem);
}

function onKey(event) {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (event.key === "Escape") box.blur();
  if (!step || !offers.length) return;
  event.preventDefault();
  chosen = chosen < 0 && step < 0 ? offers.length - 1 : (chosen + step + offers.length) % offers.length;
  draw();
}

function placeholder({ no_regions: noRegions, no_words: noWords }) {
  if (!noWords) return "Describe a photo";
  return noRegions ? "Drop or paste a picture" : "Say what is where: sky above water";
}

export function setUpWords() {
  box.onfocus = refreshOffers;
  box.oninput = () => {
    chosen = -1;
    refreshOffers();
  };
  box.onblur = () => draw();
  box.onkeydown = onKey;
  byId("words-form").onsubmit = submit;
  byId("words-menu").onmousedown = (event) => event.preventDefault(); // the box keeps the focus
  const show = whenChanged(([, words]) => (box.value = words));
  watch(({ search, status }) => {
    show([search.id, search.where || search.text]);
    box.placeholder = placeholder(status);
  });
}
