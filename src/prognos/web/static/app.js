import { ask, welcome } from "./ask.js";
import { errors, fill } from "./dom.js";
import { history } from "./history.js";
import { study } from "./study.js";

const PAGES = { "": welcome, ask, studies: history, study };
const main = document.querySelector("main");
let leaving;

// A page is given a signal that tells it when the user has gone elsewhere.
async function show() {
  leaving?.abort();
  const { signal } = (leaving = new AbortController());
  const [name = "", ...rest] = location.hash.split("/").slice(1).map(decodeURIComponent);
  const box = errors();
  let page = box;
  await box.guard(async () => (page = await (PAGES[name] ?? welcome)(signal, ...rest)))();
  if (signal.aborted) return;
  fill(main, page);
  for (const link of document.querySelectorAll("header nav a")) {
    link.ariaCurrent = (link.hash === "#/studies") === name.startsWith("stud") ? "page" : null;
  }
  const heading = main.querySelector("h1");
  document.title = `${heading?.firstChild.textContent ?? "Error"} · Prognos`;
  heading?.setAttribute("tabindex", -1);
  heading?.focus();
}

addEventListener("hashchange", show);
show();
