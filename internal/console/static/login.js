import { call, server } from "./api.js";
import { errorBox, fill, h, toast } from "./dom.js";
import { remember } from "./storage.js";

export function loginForm() {
  const name = h("input", { name: "name", autocomplete: "username", autocapitalize: "none", spellcheck: "false" });
  const password = h("input", { name: "password", type: "password", autocomplete: "current-password" });
  const button = h("button", { class: "primary" }, "Log in");
  const problem = h("div");
  async function onsubmit(event) {
    event.preventDefault();
    button.disabled = true;
    try {
      const { token } = await call("login", { name: name.value, password: password.value });
      remember("token", token);
      await call("about").catch(() => Promise.reject(new Error("The console needs this site's cookie. Allow it, and log in again.")));
      location.reload();
    } catch (error) {
      fill(problem, errorBox(error));
      button.disabled = false;
      password.select();
    }
  }
  return h("main", { class: "login" }, h("form", { class: "card", method: "post", onsubmit },
    h("img", { src: "console/logo.svg", alt: "" }),
    h("h1", null, "Log in to flightd"),
    h("label", null, "User name", name),
    h("label", null, "Password or token", password),
    problem, button,
    h("p", { class: "muted" }, "A token needs no user name. With a client certificate, leave both empty.")));
}

/** Ends the login, and forgets the user's SQL. */
export async function logOut() {
  try {
    await call("logout");
  } catch (error) {
    if (error.status !== 401) return toast(error.message);
  }
  for (const key of ["token", `history.${server.user}`, `draft.${server.user}`]) remember(key, null);
  location.replace(location.pathname);
}
