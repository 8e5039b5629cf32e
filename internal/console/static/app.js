// Logs in, and builds the frame around the pages.
import { call, events, server } from "./api.js";
import { errorBox, fill, h, iconButton } from "./dom.js";
import { loginForm, logOut } from "./login.js";
import { queryPage } from "./query.js";
import { href, route } from "./router.js";
import { recall, remember } from "./storage.js";
import { catalogTree } from "./tree.js";
import { pages } from "./views.js";

function toggleTheme() {
  const root = document.documentElement;
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  remember("theme", (root.dataset.theme = isDark ? "light" : "dark"));
}

function showFrame() {
  const all = [queryPage(), ...pages];
  const links = new Map(all.filter((page) => page.label).map((page) => [page, h("a", { href: href(page.name) }, page.label)]));
  const main = h("main");
  const menu = iconButton("menu", "Catalog", () => showSide(!document.body.classList.contains("side-open")));
  const showSide = (open) => menu.setAttribute("aria-expanded", document.body.classList.toggle("side-open", open));
  menu.classList.add("side-toggle");
  fill(document.body,
    h("header", { class: "top" },
      menu,
      h("a", { class: "brand", href: href("query"), title: `flightd ${server.version}` }, h("img", { src: "console/logo.svg", alt: "" }), h("span", null, "flightd")),
      h("nav", { "aria-label": "Pages" }, [...links.values()]),
      server.readOnly && h("span", { class: "badge" }, "Read-only"),
      iconButton("theme", "Switch between light and dark", toggleTheme),
      server.logins && [h("span", { class: "user muted" }, server.user), h("button", { class: "quiet", onclick: logOut }, "Log out")]),
    h("aside", { class: "side", "aria-label": "Catalog", onkeydown: (e) => e.key === "Escape" && showSide(false) }, catalogTree(() => showSide(false))),
    h("div", { class: "scrim", onclick: () => showSide(false) }),
    main);
  document.body.className = "frame";
  route(all, main, (shown) => {
    showSide(false);
    for (const [page, link] of links) link.setAttribute("aria-current", page === shown ? "page" : "false");
  });
}

if (recall("theme")) document.documentElement.dataset.theme = recall("theme");
try {
  Object.assign(server, await call("about"));
  // Loading the page anew leaves nothing of the last user's in it.
  events.addEventListener("loggedout", () => location.reload());
  addEventListener("storage", (e) => e.key === "flightd.token" && location.reload());
  showFrame();
} catch (error) {
  fill(document.body, error.status === 401 ? loginForm() : errorBox(error));
  document.querySelector("input")?.focus();
}
