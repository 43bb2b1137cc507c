// Past studies, to open, compare and delete; and files that no study has used.

import { get, remove } from "./api.js";
import { capital, card, errors, fill, h, number, table, tag } from "./dom.js";
import { title } from "./study.js";

const LABELS = { auc: "AUC", c_index: "C-index", rmse: "RMSE", mae: "MAE", r2: "R²", ate: "Average effect" };
const label = (key) => LABELS[key] ?? capital(key);
const when = (seconds) => new Date(1000 * seconds).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
const spelled = (estimate) => (estimate ? `${number(estimate.value)} (${number(estimate.low)} to ${number(estimate.high)})` : "–");

export async function history() {
  const box = errors(), body = h("div"), compared = h("div"), ticked = new Set();
  const deleting = (what, path) => h("button.danger", {
    "aria-label": `Delete ${what}`,
    onclick: box.guard(async () => {
      if (!confirm(`Delete ${what}, with any patient data that no other study uses? This cannot be undone.`)) return;
      await remove(path);
      await draw();
    }),
  }, "Delete");

  function row(run) {
    const onchange = (event) => {
      ticked[event.target.checked ? "add" : "delete"](run);
      fill(compared, ticked.size > 1 && comparison([...ticked]));
    };
    const [key, estimate] = Object.entries(run.result?.estimate ?? {})[0] ?? [];
    return [
      Boolean(run.result) && h("input", { type: "checkbox", "aria-label": `Compare ${title(run)}`, onchange }),
      [h("a", { href: `#/study/${run.id}` }, title(run)), h("small", {}, run.request.table)],
      tag(run.status), key ? `${label(key)} ${spelled(estimate)}` : "", when(run.created), deleting(`“${title(run)}”`, `/runs/${run.id}`),
    ];
  }

  async function draw() {
    const [runs, cohorts] = await Promise.all([get("/runs"), get("/cohorts")]), idle = cohorts.filter((each) => !each.n_runs);
    const unused = idle.map(({ id, files, created }) => [
      files.length ? h("a", { href: `#/ask/${id}/${encodeURIComponent(files[0])}` }, files.slice(0, 4).join(", ")) : "No files", when(created), deleting("these files", `/cohorts/${id}`)]);
    ticked.clear();
    fill(body,
      card("Your studies", runs.length ? table(["Compare", "Study", "Status", "Result (95% interval)", "Started", ""], runs.map(row)) : h("p.quiet", {}, "None yet. ", h("a", { href: "#/" }, "Start one."))),
      fill(compared), idle.length > 0 && card("Files without a study", table(["Files", "Uploaded", ""], unused)));
  }

  await draw();
  return h("div", {}, h("h1", {}, "Studies"), box, body);
}

function comparison(runs) {
  const metrics = [...new Set(runs.flatMap((run) => Object.keys(run.result.estimate ?? {})))].slice(0, 8);
  const lines = [
    ["Rows", (run) => run.result.n_rows.toLocaleString("en")],
    ["Predictors", (run) => run.result.n_features.toLocaleString("en")],
    ...metrics.map((key) => [label(key), (run) => spelled(run.result.estimate?.[key])]),
    ["Most important", (run) => run.leading.join(", ")],
    ["Command", (run) => run.command],
  ];
  return card("Side by side", table(["", ...runs.map(title)], lines.map(([name, of]) => [name, ...runs.map(of)])),
    h("p.quiet", {}, "The best of several studies of the same patients flatters a little. Test it on another cohort."));
}
