import { byId, element, whenChanged } from "../dom.js";
import { configure, gradeOf, nextRound, undoRound } from "../search.js";
import { update, watch } from "../state.js";
import { titled } from "../text.js";
import { photoGrid } from "../tiles.js";

function hint({ shown, found }) {
  const grades = shown.map((photo) => gradeOf(photo.id));
  const relevant = grades.filter((grade) => grade === "relevant").length;
  const rest = grades.filter((grade) => !grade || grade === "irrelevant").length;
  if (!shown.length) return "";
  if (relevant) return `${relevant} relevant${rest ? `; ${rest} will count as irrelevant` : ""}.`;
  return found.length ? "Click the photos that you want." : "Click any photos that are close to what you want.";
}

export function setUpRound() {
  const showPhotos = photoGrid(byId("round"));
  const showMethods = whenChanged((names) =>
    byId("method").replaceChildren(...names.map((name) => element("option", { value: name }, titled(name)))),
  );
  watch(({ search, status }) => {
    showPhotos(search.shown);
    showMethods(status.methods);
    byId("method").value = search.method;
    byId("round-title").textContent = [search.name, `Round ${search.round}`].filter(Boolean).join(" · ");
    byId("round-hint").textContent = hint(search);
    byId("round-empty").hidden = search.shown.length > 0;
    byId("undo").disabled = search.round === 1;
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
  byId("next").onclick = turn(() => nextRound("irrelevant"));
  byId("skip").onclick = turn(() => nextRound("skipped"));
  byId("undo").onclick = turn(undoRound);
  byId("method").onchange = ({ target }) => configure({ method: target.value }).finally(update);
}
