// Drawing a target's cells, and painting them with a pointer or the keys.

import { ARROWS, byId, clamp, styled } from "../dom.js";
import { colourOf } from "../state.js";
import { outline } from "./outline.js";
import { CLEAR, DONT_CARE, SIDE, beginGesture, changed, target } from "./sketch.js";
import { texture } from "./textures.js";

const DONT_CARE_COLOUR = "#a3a3a0";
const KEY_STEP = 2 / SIDE;

const colourOfWord = (word) => `hsl(${[...word].reduce((hue, letter) => (47 * hue + letter.codePointAt(0)) % 360, 0)} 60% 55%)`;

export const textureOf = (brush) => texture(brush, brush === DONT_CARE ? DONT_CARE_COLOUR : (colourOf(brush) ?? colourOfWord(brush)));

/** Each brush is laid under all the later ones too, so that no gap opens between them. */
export function drawCells(canvas, cells) {
  const pen = canvas.getContext("2d");
  const brushes = [...new Set(cells)].filter((brush) => brush !== CLEAR).sort();
  pen.clearRect(0, 0, canvas.width, canvas.height);
  brushes.forEach((brush, layer) => {
    const covered = new Set(brushes.slice(layer));
    pen.fillStyle = pen.createPattern(textureOf(brush), "repeat");
    pen.fill(outline((at) => covered.has(cells[at]), canvas.width / SIDE, canvas.height / SIDE));
  });
}

/** `brush` gives the brush in hand. Points run from 0 to 1 across and down the canvas. */
export function followBrush(brush) {
  const canvas = byId("canvas");
  const cursor = byId("cursor");
  const radius = () => (0.4 + 0.6 * byId("brush-size").value) / SIDE;
  let point = [0.5, 0.5];
  let pressed = false;
  let beforeStroke;

  function dab([x, y]) {
    const { cells } = target();
    const aspect = canvas.clientHeight / canvas.clientWidth;
    cells.forEach((_, at) => {
      const [across, down] = [((at % SIDE) + 0.5) / SIDE - x, (Math.floor(at / SIDE) + 0.5) / SIDE - y];
      if (Math.hypot(across, down * aspect) <= radius()) cells[at] = brush();
    });
  }

  function moveTo(next, painting) {
    if (painting) {
      const before = String(target().cells);
      const steps = Math.ceil(2 * SIDE * Math.hypot(next[0] - point[0], next[1] - point[1])) || 1;
      for (let step = 0; step <= steps; step++) dab(point.map((from, axis) => from + ((next[axis] - from) * step) / steps));
      if (String(target().cells) !== before) changed();
    }
    point = next;
    cursor.hidden = false;
    styled(cursor, { left: `${100 * point[0]}%`, top: `${100 * point[1]}%`, width: `${200 * radius()}%` });
  }

  function pointOf({ clientX, clientY }) {
    const box = canvas.getBoundingClientRect();
    return [clamp((clientX - box.left) / box.width, 0, 1), clamp((clientY - box.top) / box.height, 0, 1)];
  }

  /** A second finger means a pinch, and so the first did not mean to paint. */
  function takeBackStroke() {
    if (!pressed) return;
    pressed = false;
    target().cells = beforeStroke;
    changed();
  }

  canvas.onpointerdown = (event) => {
    if (event.button) return;
    if (!event.isPrimary) return takeBackStroke();
    canvas.setPointerCapture(event.pointerId);
    beforeStroke = [...target().cells];
    pressed = true;
    beginGesture();
    point = pointOf(event);
    moveTo(point, true);
  };
  canvas.onpointermove = (event) => moveTo(pointOf(event), pressed);
  canvas.onpointercancel = takeBackStroke;
  canvas.onlostpointercapture = () => (pressed = false);
  canvas.onpointerleave = canvas.onblur = () => (cursor.hidden = true);
  canvas.onfocus = () => moveTo(point, false);
  canvas.onkeydown = (event) => {
    const step = event.key === " " ? [0, 0] : ARROWS[event.key];
    if (!step) return;
    event.preventDefault();
    const painting = event.shiftKey || event.key === " ";
    if (painting && !event.repeat) beginGesture();
    moveTo(point.map((at, axis) => clamp(at + step[axis] * KEY_STEP, 0, 1)), painting);
  };
}
