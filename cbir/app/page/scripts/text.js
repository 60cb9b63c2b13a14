import { element } from "./dom.js";

const SPELLINGS = { dinov2: "DINOv2", siglip: "SigLIP", picsom: "PicSOM", vq: "VQ", knn: "nearest", svm: "SVM", rbf: "RBF" };

export const spaced = (name) => name.replaceAll("_", " ");
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const spelt = (word) => (Object.hasOwn(SPELLINGS, word) ? SPELLINGS[word] : word);
export const titled = (name) => capitalised(name.split("_").map(spelt).join(" "));
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;

/** A message of the server's, with its `commands` and >>mistakes<< set apart. */
export const prose = (message) =>
  capitalised(message)
    .split(/`(.*?)`|>>(.*?)<</s)
    .map((part, at) => (at % 3 && part !== undefined ? element(at % 3 === 1 ? "code" : "mark", {}, part || "…") : (part ?? "")));
