import { NOT_FOUND, get } from "../api.js";
import { byId, element, styled, whenChanged } from "../dom.js";
import { icon } from "../icons.js";
import { tell } from "../messages.js";
import { showing } from "../navigation.js";
import { regionPicture } from "../regions.js";
import { go, photosAtHand, place, watch } from "../state.js";
import { photoStrip } from "../tiles.js";
import { showLarge } from "../viewer.js";
import { showPhotoLegend, showRegionLegend } from "./legend.js";
import { cycleMark, drawLesson, markOf, setUpLesson } from "./lesson.js";

const specimen = byId("specimen");
const pins = element("div");
let inspected = null; // the photo's id, size and regions

function pin(answer, [x, y]) {
  const style = { left: `${(100 * x) / inspected.width}%`, top: `${(100 * y) / inspected.height}%` };
  const badge = element("span", { class: "badge", style }, icon(answer === "yes" ? "check" : "close"));
  return element("div", { "data-grade": answer === "yes" ? "relevant" : "irrelevant" }, badge);
}

function drawMarks() {
  pins.replaceChildren();
  specimen.querySelectorAll("path[data-region]").forEach((path, number) => {
    const answer = markOf(inspected, number);
    path.ariaPressed = { yes: "true", no: "mixed" }[answer] ?? "false";
    if (answer) pins.append(pin(answer, inspected.regions[number].middle));
  });
}

const showPhoto = whenChanged(async ([id]) => {
  const image = element("img", { alt: "" });
  specimen.replaceChildren(image);
  if (!id) return;
  const found = await get(`/photos/${id}/regions`).catch((error) => {
    if (error.status !== NOT_FOUND || !place().photo) throw error;
    tell("That photo is no longer in the folder.");
    go({ photo: null }, { replace: true });
  });
  if (!found || !image.isConnected) return;
  showLarge(image, id).then(({ path, problem }) => {
    if (image.isConnected) byId("inspected").textContent = problem ? `${path} ${problem}` : path;
  });
  const picture = regionPicture(found, (number) => cycleMark(inspected, number));
  for (const entering of ["pointerover", "focusin"]) {
    picture.addEventListener(entering, ({ target: { dataset } }) => {
      if (dataset.region) showRegionLegend(dataset.region, found.regions[dataset.region]);
    });
  }
  picture.onpointerleave = () => showPhotoLegend(found.regions);
  styled(specimen, { "--aspect": found.width / found.height });
  inspected = { id, ...found };
  specimen.append(picture, pins);
  showPhotoLegend(found.regions);
  drawMarks();
});

export function setUpInspect() {
  const showStrip = photoStrip(byId("strip"), (photo) => go({ photo: photo.id }, { replace: true }));
  byId("colours").onchange = ({ target }) => specimen.classList.toggle("plain", !target.checked);
  setUpLesson();
  watch(({ status }) => {
    if (!showing("inspect")) return;
    const photos = photosAtHand();
    const id = Number(place().photo) || photos[0]?.id;
    showStrip(photos);
    for (const button of byId("strip").children) button.ariaCurrent = Number(button.dataset.id) === id;
    showPhoto([id, status.categories, status.edition, drawLesson()]);
    drawMarks();
  });
}
