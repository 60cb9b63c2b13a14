// A small repeating picture for each brush, drawn in the category's colour.

import { element } from "../dom.js";

const SIZE = 96;
const LIGHT = "#ffffff55";
const DARK = "#00000030";

function line(pen, ...points) {
  pen.beginPath();
  for (const point of points) pen.lineTo(...point);
  pen.stroke();
}

function blob(pen, x, y, width, height = width) {
  pen.beginPath();
  pen.ellipse(x, y, width, height, 0, 0, 2 * Math.PI);
  pen.fill();
}

/** `count` marks, light and dark in turn, spread evenly by the plastic number's sequence. */
const scattered = (count, mark) => (pen) => {
  for (let n = 0; n < count; n++) {
    pen.fillStyle = pen.strokeStyle = n % 2 ? LIGHT : DARK;
    mark(pen, ((n * 0.7549) % 1) * SIZE, ((n * 0.5698) % 1) * SIZE, (n * 0.618) % 1);
  }
};

const ruled = (step, colour, rule) => (pen) => {
  pen.strokeStyle = colour;
  for (let at = 0; at < SIZE; at += step) rule(pen, at);
};

const wave = (height, length) => (pen, y) =>
  line(pen, ...Array.from({ length: SIZE / 2 + 1 }, (_, n) => [2 * n, y + height * Math.sin((4 * Math.PI * n) / length + y)]));

const PATTERNS = {
  brick: ruled(16, LIGHT, (pen, y) => {
    line(pen, [0, y], [SIZE, y]);
    for (let x = y % 32; x < SIZE; x += 32) line(pen, [x, y], [x, y + 16]);
  }),
  cloth: ruled(8, LIGHT, (pen, at) => {
    line(pen, [0, at], [SIZE, at]);
    line(pen, [at, 0], [at, SIZE]);
  }),
  cloud: scattered(14, (pen, x, y, size) => {
    pen.fillStyle = LIGHT;
    blob(pen, x, y, 12 + 10 * size, 6 + 3 * size);
  }),
  fur: scattered(150, (pen, x, y, size) => line(pen, [x, y], [x + 5, y + 3 + 3 * size], [x + 7, y + 11])),
  grass: scattered(130, (pen, x, y, size) => line(pen, [x, y], [x + 7 * size - 3, y - 11])),
  ice: scattered(18, (pen, x, y, size) => line(pen, [x, y], [x + 12, y + 14 * size], [x + 26, y - 5])),
  internal_wall: ruled(24, DARK, (pen, x) => line(pen, [x, 0], [x, SIZE])),
  road: ruled(32, LIGHT, (pen, y) => [0, 48].forEach((x) => line(pen, [x + y / 2, y], [x + y / 2 + 24, y]))),
  rock: scattered(26, (pen, x, y, size) => line(pen, [x, y], [x + 7, y - 8 * size], [x + 16, y - 2], [x + 13, y + 9])),
  sand: scattered(260, (pen, x, y) => blob(pen, x, y, 1.1)),
  skin: scattered(30, (pen, x, y) => blob(pen, x, y, 1.3)),
  sky: scattered(6, (pen, x, y) => {
    pen.strokeStyle = LIGHT;
    line(pen, [x, y], [x + 26, y]);
  }),
  tarmac: scattered(320, (pen, x, y, size) => blob(pen, x, y, 0.5 + size)),
  tree: scattered(60, (pen, x, y, size) => {
    pen.globalAlpha = 0.6;
    blob(pen, x, y, 3 + 4 * size);
  }),
  water: ruled(12, LIGHT, wave(2.5, 24)),
  wood: ruled(8, "#ffffff30", wave(2, 96)),
};
const stripes = ruled(12, LIGHT, (pen, x) => line(pen, [x, 0], [x + SIZE, SIZE]));

const made = new Map();

export function texture(name, colour) {
  if (made.has(name)) return made.get(name);
  const canvas = element("canvas", { width: SIZE, height: SIZE });
  const pen = canvas.getContext("2d");
  pen.fillStyle = colour;
  pen.fillRect(0, 0, SIZE, SIZE);
  pen.lineWidth = 1.6;
  // What runs off one edge comes in at the opposite one, so the picture has no seam.
  for (const x of [-SIZE, 0, SIZE]) {
    for (const y of [-SIZE, 0, SIZE]) {
      pen.setTransform(1, 0, 0, 1, x, y);
      (Object.hasOwn(PATTERNS, name) ? PATTERNS[name] : stripes)(pen);
    }
  }
  made.set(name, canvas);
  return canvas;
}
