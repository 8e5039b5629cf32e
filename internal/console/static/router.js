// Pages live after the # of the address, which the browser does not send.
import { errorBox, fill } from "./dom.js";

/** href("table", catalog, database, name) is a page's address. */
export const href = (...parts) => `#/${parts.map(encodeURIComponent).join("/")}`;

/** Shows the page that the address names in `main`, and from then on. The first page is the default. */
export function route(pages, main, onShow) {
  let leaving;
  async function show() {
    leaving?.abort();
    const { signal } = (leaving = new AbortController());
    const [name, ...parts] = location.hash.slice(2).split("/");
    const page = pages.find((p) => p.name === name) ?? pages[0];
    onShow(page);
    try {
      const content = page.render(parts.map(decodeURIComponent), signal);
      if (content instanceof Promise) fill(main);
      const element = await content;
      if (!signal.aborted && main.firstChild !== element) fill(main, element);
    } catch (error) {
      if (!signal.aborted) fill(main, errorBox(error));
    }
  }
  addEventListener("hashchange", show);
  return show();
}
