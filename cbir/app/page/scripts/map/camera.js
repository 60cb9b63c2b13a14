// Which part of the map is in the frame. The map spans 0 to 1 each way, and fills it at zoom 1.

import { clamp } from "../dom.js";

const DRAG_PIXELS = 5;

export class Camera {
  left = 0;
  top = 0;
  zoom = 1;
  maxZoom = 1;

  constructor(frame, { onMove, onTap }) {
    Object.assign(this, { frame, onMove });
    this.#followPointers(onTap);
    frame.addEventListener(
      "wheel",
      (event) => {
        event.preventDefault();
        const rate = event.ctrlKey ? 0.01 : 0.002; // a pinch on a trackpad gives small steps
        this.zoomBy(Math.exp(-clamp(event.deltaY, -150, 150) * rate), this.#inFrame(event));
      },
      { passive: false },
    );
    frame.ondblclick = (event) => this.zoomBy(2, this.#inFrame(event));
  }

  moveTo(left, top) {
    this.left = clamp(left, 0, 1 - 1 / this.zoom);
    this.top = clamp(top, 0, 1 - 1 / this.zoom);
    this.onMove();
  }

  /** The point (x, y) of the frame stays where it is. */
  zoomBy(factor, [x, y] = [0.5, 0.5]) {
    const [mapX, mapY] = this.onMap([x, y]);
    this.zoom = clamp(this.zoom * factor, 1, this.maxZoom);
    this.moveTo(mapX - x / this.zoom, mapY - y / this.zoom);
  }

  centreOn([x, y]) {
    this.moveTo(x - 0.5 / this.zoom, y - 0.5 / this.zoom);
  }

  /** Pans as little as shows the square of this size round a point. */
  reveal([x, y], size) {
    const nearest = (edge, middle) => clamp(edge, middle + size / 2 - 1 / this.zoom, middle - size / 2);
    this.moveTo(nearest(this.left, x), nearest(this.top, y));
  }

  shows([x, y]) {
    return [x - this.left, y - this.top].every((at) => at >= 0 && at <= 1 / this.zoom);
  }

  onMap([x, y]) {
    return [this.left + x / this.zoom, this.top + y / this.zoom];
  }

  #inFrame({ clientX, clientY }) {
    const box = this.frame.getBoundingClientRect();
    return [(clientX - box.left) / box.width, (clientY - box.top) / box.height];
  }

  #followPointers(onTap) {
    const { frame } = this;
    const pointers = new Map();
    const gap = (a, b) => Math.hypot(a.clientX - b.clientX, a.clientY - b.clientY);
    let travelled = 0;
    frame.onpointerdown = (event) => {
      if (event.button) return;
      frame.setPointerCapture(event.pointerId);
      travelled = pointers.size ? Infinity : 0;
      pointers.set(event.pointerId, event);
    };
    frame.onpointermove = (event) => {
      const last = pointers.get(event.pointerId);
      if (!last) return;
      pointers.set(event.pointerId, event);
      travelled += gap(event, last);
      const other = [...pointers.values()].find((one) => one !== event);
      if (other) return this.zoomBy(gap(event, other) / gap(last, other) || 1, this.#inFrame(other));
      const [[x, y], [lastX, lastY]] = [event, last].map((one) => this.#inFrame(one));
      this.moveTo(this.left - (x - lastX) / this.zoom, this.top - (y - lastY) / this.zoom);
    };
    frame.onpointerup = (event) => {
      if (pointers.delete(event.pointerId) && travelled < DRAG_PIXELS) onTap(this.onMap(this.#inFrame(event)));
    };
    frame.onpointercancel = (event) => pointers.delete(event.pointerId);
  }
}
