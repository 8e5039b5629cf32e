// A textarea, whose own text is invisible, over a coloured copy. The browser keeps undo, selection and input methods.
import { fill, h } from "./dom.js";
import { isBlank, tokenize } from "./tokens.js";

const maxColoured = 50_000; // characters; more would make typing lag

export function sqlEditor({ text, onRun, onChange, complete }) {
  let fault = null, menu = null, asked = 0;
  const copy = h("div", { class: "code", "aria-hidden": "true" });
  const input = h("textarea", {
    "aria-label": "SQL", "aria-autocomplete": "list", "aria-controls": "choices", spellcheck: "false", autocapitalize: "none", autocomplete: "off",
    placeholder: "Write SQL, or pick a table", oninput, onkeydown, onblur: closeMenu, onpointerdown: closeMenu,
  });
  const list = h("div", { id: "choices", class: "choices", role: "listbox", "aria-label": "Completions", hidden: true });
  const element = h("div", { class: "editor" }, h("div", { class: "sheet" }, copy, input), list);

  function paint() {
    const sql = input.value, isPlain = sql.length > maxColoured;
    element.classList.toggle("plain", isPlain);
    if (isPlain) return fill(copy);
    const tokens = tokenize(sql), lines = [h("div")];
    const wrong = fault !== null && (tokens.find((t) => t.end > fault && !isBlank(t)) ?? tokens.findLast((t) => !isBlank(t)));
    for (const token of tokens) {
      token.text.split("\n").forEach((part, i) => {
        if (i) lines.push(h("div"));
        if (part) lines.at(-1).append(h("span", { class: token === wrong ? `${token.kind} wrong` : token.kind }, part));
      });
    }
    fill(copy, lines);
  }

  function oninput(event) {
    fault = null;
    paint();
    onChange(input.value);
    const typing = event.inputType === "insertText" && /^[\p{L}\p{N}_.]$/u.test(event.data ?? "");
    if (typing || (menu && event.inputType === "deleteContentBackward")) suggest(false);
    else closeMenu();
  }

  /** Replaces a stretch so that it can be undone. */
  function replace(from, to, replacement) {
    input.focus();
    input.setSelectionRange(from, to);
    if (!document.execCommand("insertText", false, replacement)) {
      input.setRangeText(replacement, from, to, "end");
      oninput({});
    }
  }

  async function suggest(onRequest) {
    if (input.value.length > maxColoured) return;
    const turn = ++asked, caret = input.selectionStart;
    const found = await complete(input.value, caret);
    if (turn !== asked) return;
    const saysLittle = found.isWhole || (caret - found.from < 2 && input.value[found.from - 1] !== ".");
    if (!found.choices.length || (saysLittle && !onRequest)) return closeMenu();
    menu = { ...found, at: 0, chosen: onRequest };
    fill(list, found.choices.map((choice, i) => h("div", { id: `choice-${i}`, role: "option", onpointerdown: (e) => e.preventDefault(), onclick: () => accept(i) },
      h("span", null, choice.label), h("small", null, choice.note))));
    list.hidden = false;
    const { left, bottom } = placeOf(found.from);
    list.style.left = `${Math.max(4, Math.min(left - 12, innerWidth - list.offsetWidth - 4))}px`;
    list.style.top = `${bottom + 4}px`;
    highlight(0);
  }

  function placeOf(offset) {
    const before = input.value.slice(0, offset).split("\n"), line = copy.children[before.length - 1];
    let column = before.at(-1).length;
    for (const { firstChild: node } of line.children) {
      if (column <= node.length) {
        const range = new Range();
        range.setStart(node, column);
        return range.getBoundingClientRect();
      }
      column -= node.length;
    }
    return line.getBoundingClientRect();
  }

  function highlight(at) {
    menu.at = (at + menu.choices.length) % menu.choices.length;
    [...list.children].forEach((option, i) => option.setAttribute("aria-selected", i === menu.at));
    list.children[menu.at].scrollIntoView({ block: "nearest" });
    input.setAttribute("aria-activedescendant", `choice-${menu.at}`);
  }

  function accept(at) {
    replace(menu.from, menu.to, menu.choices[at].text);
    closeMenu();
  }

  function closeMenu() {
    asked++;
    menu = null;
    list.hidden = true;
    input.removeAttribute("aria-activedescendant");
  }

  // Tab is left to move the focus, and Enter takes a completion only once one was chosen.
  function onkeydown(event) {
    const { key } = event, command = event.ctrlKey || event.metaKey;
    if (event.isComposing) return;
    if (key === "Enter" && command) (closeMenu(), onRun());
    else if (key === " " && event.ctrlKey) suggest(true);
    else if (menu && (key === "ArrowDown" || key === "ArrowUp")) (menu.chosen = true), highlight(menu.at + (key === "ArrowUp" ? -1 : 1));
    else if (menu && (key === "Tab" || (key === "Enter" && menu.chosen))) accept(menu.at);
    else if (menu && key === "Escape") closeMenu();
    else return /^(Arrow|Home|End|Page)/.test(key) ? closeMenu() : undefined;
    event.preventDefault();
    event.stopPropagation();
  }

  input.value = text;
  paint();
  return {
    element,
    text: () => input.value,
    setText: (sql) => replace(0, input.value.length, sql),
    /** The selection or else all, and where it starts. */
    toRun() {
      const { selectionStart: start, selectionEnd: end, value } = input;
      return value.slice(start, end).trim() ? { sql: value.slice(start, end), start } : { sql: value, start: 0 };
    },
    markError(offset) {
      fault = offset;
      paint();
      copy.querySelector(".wrong")?.scrollIntoView({ block: "nearest" });
    },
    goTo(offset) {
      input.focus();
      input.setSelectionRange(offset, offset);
    },
  };
}
