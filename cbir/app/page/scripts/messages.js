import { Refusal } from "./api.js";
import { byId } from "./dom.js";
import { prose } from "./text.js";

let timer;
let waitingFor = 0;
const toast = byId("toast");

export const hush = () => toast.togglePopover(false);

export function tell(message) {
  hush(); // shown anew, it lies above any dialog
  toast.showPopover();
  toast.replaceChildren(...prose(message));
  clearTimeout(timer);
  timer = setTimeout(hush, 3000 + 50 * message.length);
}

export async function whileBusy(promise) {
  waitingFor += 1;
  document.body.classList.add("busy");
  try {
    return await promise;
  } finally {
    waitingFor -= 1;
    document.body.classList.toggle("busy", waitingFor > 0);
  }
}

/** Any refusal that nothing else handles is told to the person. Other errors are bugs. */
export function tellRefusals() {
  addEventListener("unhandledrejection", (event) => {
    if (!(event.reason instanceof Refusal)) return;
    event.preventDefault();
    tell(event.reason.message);
  });
}
