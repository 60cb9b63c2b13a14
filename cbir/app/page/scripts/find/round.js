import { byId, options } from "../dom.js";
import { isFiltered } from "../library/filter.js";
import { configure, gradeOf, nextRound, setGrade } from "../search.js";
import { state, update, watch } from "../state.js";
import { titled } from "../text.js";
import { photoGrid } from "../tiles.js";
import { checkGoesOn } from "./outlook.js";

const CLICK = matchMedia("(hover: none)").matches ? "Tap" : "Click";

const shownWith = (grade) => state.search.shown.map(({ id }) => id).filter((id) => gradeOf(id) === grade);
const allMarked = () => !shownWith(null).length && shownWith("relevant").length > 0;

function hint({ shown, found }) {
  const relevant = shownWith("relevant").length;
  const rest = shownWith(null).length + shownWith("irrelevant").length;
  if (!shown.length) return "";
  if (relevant) return `${relevant} relevant${rest ? `; ${rest} will count as irrelevant` : ""}.`;
  return found.length ? `${CLICK} the photos that you want.` : `${CLICK} any that are close; if none is, go on.`;
}

function whyEmpty({ stale, passing, filter }) {
  if (!passing) return "No photo passes the filter";
  if (stale) return "The photos’ files are missing";
  return `You have seen every photo${isFiltered(filter) ? " that passes the filter" : ""}`;
}

const markAll = () => (allMarked() ? setGrade(shownWith("relevant"), null, "relevant") : setGrade(shownWith(null), "relevant", null));

export function setUpRound() {
  const showPhotos = photoGrid(byId("round"));
  const showMethods = options(byId("method"), titled);
  watch(({ search, status }) => {
    showPhotos(search.shown);
    showMethods(status.methods);
    byId("method").value = search.method;
    byId("round-title").textContent = [search.name, `Round ${search.round}`].filter(Boolean).join(" · ");
    byId("round-hint").textContent = hint(search);
    byId("round-empty").hidden = search.shown.length > 0;
    byId("round-empty-title").textContent = whyEmpty(search) + (status.indexing.running ? " so far" : "");
    byId("mark-all").disabled = !search.shown.length;
    byId("mark-all").ariaPressed = allMarked();
    byId("skip").disabled = byId("next").disabled = !search.shown.length && !status.indexing.running;
  });

  // A second press while the first is under way would reject a round that nobody has seen.
  let turning = false;
  const turn = (action) => async () => {
    if (turning) return;
    turning = true;
    await action().finally(() => (turning = false));
    scrollTo(0, 0);
  };
  byId("mark-all").onclick = markAll;
  byId("next").onclick = turn(() => nextRound("irrelevant", checkGoesOn()));
  // The round on show has not been looked at, unless it has a mark.
  byId("start-check").onclick = turn(() => nextRound(shownWith("relevant").length ? "irrelevant" : "skipped", true));
  byId("skip").onclick = turn(() => nextRound("skipped"));
  byId("method").onchange = ({ target }) => configure({ method: target.value }).finally(update);
}
