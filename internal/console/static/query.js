import { h } from "./dom.js";

export const queryPage = () => ({ name: "query", label: "Query", render: () => h("div", { class: "page" }) });
