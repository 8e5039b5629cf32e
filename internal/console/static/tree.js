import { h } from "./dom.js";

export const catalogTree = () => h("div");
