import { byId, element, styled, whenChanged } from "../dom.js";
import { showing } from "../navigation.js";
import { photoAddress, photosAtHand, update, watch } from "../state.js";
import { photoStrip } from "../tiles.js";
import { drawBeneath } from "./beneath.js";
import { PICK, brush, drawBrushes } from "./brushes.js";
import { drawCells, followBrush } from "./canvas.js";
import { setUpResults } from "./results.js";
import { MAX_TARGETS, addTarget, edit, isBlank, removeTarget, sketch, startFromPhoto, target } from "./sketch.js";

function targetButton(_, at) {
  const onclick = () => {
    sketch.active = at;
    update();
  };
  return element("button", { onclick }, element("canvas", { width: 90, height: 60 }), element("span"));
}

const showTargets = whenChanged((count) => byId("targets").replaceChildren(...Array.from({ length: count }, targetButton)));

const revealTarget = whenChanged(([at]) => byId("targets").children[at].scrollIntoView({ block: "nearest", inline: "nearest" }));

async function showBehind(canvas, photo, isStillWanted) {
  const image = photo ? `url("${await photoAddress(photo.id)}")` : "none";
  if (isStillWanted()) styled(canvas, { "background-image": image });
}

function drawTargets() {
  showTargets(sketch.targets.length);
  sketch.targets.forEach(({ photo, cells, weight }, at) => {
    const button = byId("targets").children[at];
    button.ariaPressed = at === sketch.active;
    button.lastChild.textContent = weight > 0 ? "Seek" : "Avoid";
    button.lastChild.className = weight > 0 ? "seek" : "";
    button.ariaLabel = `Target ${at + 1}: ${button.lastChild.textContent}`;
    showBehind(button.firstChild, photo, () => sketch.targets[at]?.photo?.id === photo?.id);
    drawCells(button.firstChild, cells);
  });
  revealTarget([sketch.active, sketch.targets.length]);
}

const showWeight = whenChanged(([, weight]) => {
  byId("seek").ariaPressed = weight > 0;
  byId("avoid").ariaPressed = weight < 0;
  byId("weight").value = byId("weight-shown").value = Math.abs(weight);
});

function draw() {
  if (!showing("paint")) return;
  drawTargets();
  drawBrushes();
  drawBeneath();
  drawCells(byId("canvas"), target().cells);
  showWeight([sketch.active, target().weight]);
  const picking = byId("sheet").classList.toggle("picking", brush() === PICK);
  byId("canvas").inert = picking;
  byId("beneath").inert = !picking;
  byId("canvas-hint").hidden = !isBlank(target());
  byId("results").classList.toggle("outdated", Boolean(sketch.problem));
  byId("add-target").disabled = sketch.targets.length >= MAX_TARGETS;
  byId("remove-target").disabled = sketch.targets.length === 1 && isBlank(target());
}

export function setUpPaint() {
  const weigh = (sign) => edit((one) => (one.weight = sign * byId("weight").value));
  const showChoices = photoStrip(byId("picker-photos"), (photo) => {
    byId("picker").close();
    startFromPhoto(photo);
  });
  byId("load-photo").onclick = () => {
    showChoices(photosAtHand());
    byId("picker").showModal();
  };
  byId("add-target").onclick = addTarget;
  byId("remove-target").onclick = removeTarget;
  byId("seek").onclick = () => weigh(1);
  byId("avoid").onclick = () => weigh(-1);
  byId("weight").onchange = () => weigh(Math.sign(target().weight) || 1);
  byId("weight").oninput = () => (byId("weight-shown").value = byId("weight").value);
  followBrush(brush);
  setUpResults();
  watch(draw);
}
