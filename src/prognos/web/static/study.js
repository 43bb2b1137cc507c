// One study: watched while it runs, and used when it is done.

import { get, post } from "./api.js";
import { card, errors, fill, h, tag, warnings } from "./dom.js";
import { batch, onePatient, validation } from "./use.js";
import { watcher } from "./watch.js";

const PAUSE = 400;
const FILES = {
  "report.html": "The report, as one page that opens offline",
  "model.prognos": "The model. It holds no patient’s row",
  "summary.json": "The results, for programs",
  "study.toml": "The options, to run the study again",
  "polygenic.tsv": "The weights of the polygenic score",
  "predictions.csv": "Each patient’s held-out prediction. This is patient data",
};
const ENDED = {
  interrupted: "Prognos was stopped while this study ran. Your files and options are kept.",
  cancelled: "This study was cancelled. Your files and options are kept.",
};

export function title({ request: { options, table, validates } }) {
  const outcome = options.target ?? options.event ?? options.outcome_code;
  return validates ? `Validation on ${table}` : options.treatment ? `Effect of ${options.treatment} on ${outcome}` : `Predicting ${outcome}`;
}

export async function study(signal, id, tab = "report") {
  let run = await get(`/runs/${id}`);
  const box = errors(), body = h("div"), status = h("span");
  const active = () => ["queued", "running"].includes(run.status);
  const resume = box.guard(async () => {
    await post(`/runs/${id}/resume`);
    run = await get(`/runs/${id}`);
    await follow();
  });

  async function follow() {
    const live = watcher(id, box);
    if (active()) fill(body, live.node);
    while (active() && !signal.aborted) {
      fill(status, tag(run.status));
      live.update(run);
      await new Promise((wake) => setTimeout(wake, PAUSE));
      run = await get(`/runs/${id}`);
    }
    if (signal.aborted) return;
    fill(status, tag(run.status));
    fill(body, run.status === "finished" ? await result(run, tab) : ended(run, resume));
  }

  box.guard(follow)();
  return h("div", {}, h("h1", {}, title(run), status), box, body);
}

function ended({ status, error, request, command }, resume) {
  const again = `#/ask/${request.cohort}/${encodeURIComponent(request.table)}/${encodeURIComponent(JSON.stringify(request.options))}`;
  return card(status === "failed" ? "The study could not be run" : "The study did not finish",
    h(error ? "p.error" : "p", { role: "alert" }, error || ENDED[status]), h("pre", {}, command),
    h("div.row", {}, h(error ? "button" : "button.primary", { onclick: resume }, error ? "Try again" : "Resume"), !request.validates && h("a.button", { href: again }, "Change the question")));
}

async function result(run, tab) {
  const file = (name) => `/api/runs/${run.id}/files/${name}`;
  const report = () => h("iframe", { src: file("report.html"), title: "The report" });
  const downloads = () => card("Downloads", run.downloads.map((name) => h("p", {}, h("a", { href: file(name), download: name }, name), h("small", {}, FILES[name]))), h("pre", {}, run.command));
  const tabs = {
    report: ["Report", report],
    patient: ["One patient", onePatient],
    batch: ["Many patients", batch],
    ...(run.result.task === "effect" ? {} : { validate: ["Another cohort", validation] }),
    downloads: ["Downloads", downloads],
  };
  const links = Object.entries(tabs).map(([key, [label]]) => h("a", { href: `#/study/${run.id}/${key}`, "aria-current": key === tab && "page" }, label));
  return [h("p.quiet", {}, run.live.said), warnings(run.live.private_warnings), h("nav.tabs", { "aria-label": "Results" }, links), await (tabs[tab] ?? tabs.report)[1](run)];
}
