const LIKE = [232, 89, 12];
const UNLIKE = [59, 130, 214];

/** Draws rows of values from -100 to 100, one pixel a unit. */
export function drawHeat(canvas, rows) {
  canvas.width = canvas.height = rows.length;
  const pixels = rows.flat().flatMap((value) => [...(value > 0 ? LIKE : UNLIKE), Math.abs(value) * (value > 0 ? 2.55 : 1.7)]);
  canvas.getContext("2d").putImageData(new ImageData(Uint8ClampedArray.from(pixels), rows.length), 0, 0);
}
