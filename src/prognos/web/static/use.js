// Using a finished model: on one patient, on a file of them, and on another cohort.

import { get, likelyTable, post, remove, request, upload } from "./api.js";
import { card, dropZone, errors, field, figure, fill, h, number, select, table, warnings } from "./dom.js";

const BESIDE = ["omics", "genotypes", "events"], MOST_DRIVERS = 10;

export async function onePatient({ id }) {
  const { fields, needs, outputs, risky, target, coverage } = await get(`/runs/${id}/schema`);
  if (!fields.length) return card("One patient", h("p", {}, `This model reads ${needs.join(" and ") || "too many columns to type"}. Upload its files under “Many patients”.`));
  const box = errors(), answer = h("div", { role: "status" }, h("p.quiet", {}, "Fill in what is known. An empty field counts as not measured."));
  const controls = fields.map(({ role, levels }) =>
    levels ? select([["", "—"], ...levels.map(([, label]) => label)]) : h("input", role === "date" ? { type: "date" } : { type: "number", step: "any" }));
  const spelled = (value) => (risky ? `${number(100 * value)}%` : number(value));
  const predict = box.guard(async (event) => {
    event.preventDefault();
    const values = controls.map((each) => (each.value === "" ? null : each.type === "number" ? Number(each.value) : each.value));
    const patient = Object.fromEntries(fields.map(({ name }, k) => [name, values[k]]));
    const { predictions: [found], explanations, warnings: doubts } = await post(`/runs/${id}/predict`, { patients: [patient], explain: true });
    const why = explanations.toSorted((a, b) => b.prediction - a.prediction)[0];
    const results = Object.entries(outputs).map(([name, { label, bounds: [low, high] }]) =>
      figure(risky ? `Risk of ${label}` : label || target, spelled(found[name]), found[low] == null ? "" : `${Math.round(100 * coverage)}% interval ${spelled(found[low])} to ${spelled(found[high])}`));
    const outside = found.in_range === false ? [`Outside the range of the study’s patients: ${found.outside.replaceAll("|", ", ")}.`] : [];
    fill(answer, h("div.figures", {}, results), warnings([...outside, ...doubts]), drivers(why.contributions, patient),
      why.measure_next ? h("p.quiet", {}, `Measuring ${why.measure_next} would help most.`) : null);
  });
  return h("div.pair", {},
    h("form", { onsubmit: predict }, card("The patient", h("div.fields", {}, fields.map(({ name, hint }, k) => field(name, controls[k], hint))), box, h("div.row", {}, h("button.primary", {}, "Predict")))),
    card("The prediction", answer));
}

function drivers(why, patient) {
  const names = Object.keys(patient).filter((name) => why[name]).toSorted((a, b) => Math.abs(why[b]) - Math.abs(why[a])).slice(0, MOST_DRIVERS);
  const bar = (share) => h("svg", { width: 160, height: 14, "aria-hidden": "true" }, h("line.axis", { x1: 80, x2: 80, y1: 0, y2: 14 }),
    h(share > 0 ? "rect.mark.up" : "rect.mark", { x: 80 + 80 * Math.min(share, 0), width: 80 * Math.abs(share), y: 2, height: 10 }));
  return table(["Against a typical patient", "Value", "Lowers or raises", "By"], names.map((name) => [name, String(patient[name] ?? "not measured"), bar(why[name] / Math.abs(why[names[0]])), number(why[name])]));
}

// The table of new patients, and a choice among the files for whatever else the model reads.
async function withFiles(id, heading, about, action, act) {
  const box = errors(), chosen = h("div"), { needs } = await get(`/runs/${id}/schema`);
  const take = (files) => {
    const names = files.map((file) => file.name), main = likelyTable(files), rest = names.filter((name) => name !== main);
    const controls = { table: select(names, main) }, done = h("div", { role: "status" });
    for (const need of needs.filter((each) => BESIDE.includes(each))) {
      controls[need] = select(names, need === "genotypes" ? rest.filter((name) => !/\.(bim|fam|pvar|psam|sample)$/i.test(name)) : rest, { multiple: true });
    }
    if (names.some((name) => /\.(xls[xmb]?|ods)$/i.test(name))) controls.sheet = h("input", { placeholder: "If there are several" });
    const submit = box.guard(async (event) => {
      event.preventDefault();
      const { table: own, sheet, ...others } = controls;
      const options = Object.fromEntries(Object.entries(others).map(([need, each]) => [need, [...each.selectedOptions].map((option) => option.value)]));
      if (sheet?.value) options.sheet = sheet.value;
      fill(done, h("p.quiet", {}, "Working…"));
      fill(done, await act({ cohort: await upload(files), table: own.value, options }).finally(() => fill(done)));
    });
    fill(chosen, h("form", { onsubmit: submit }, h("div.fields", {}, Object.entries(controls).map(([key, each]) => field(key === "table" ? "The table of patients" : `The ${key}`, each))), h("div.row", {}, h("button.primary", {}, action)), done));
  };
  return card(heading, h("p.quiet", {}, about), dropZone("Drop the files here, or choose them", needs.length ? `The table, and its ${needs.join(" and ")}` : "A table with the same columns", take), chosen, box);
}

export const batch = ({ id }) =>
  withFiles(id, "Many patients", "Each gets a prediction with its uncertainty. The files are deleted afterwards.", "Predict", async (question) => {
    const response = await request("POST", `/runs/${id}/batch`, question).finally(() => remove(`/cohorts/${question.cohort}`));
    const link = h("a.button", { href: URL.createObjectURL(await response.blob()), download: "predictions.csv" }, "Download the predictions");
    return [warnings(JSON.parse(response.headers.get("X-Warnings"))), h("div.row", {}, link)];
  });

export const validation = ({ id }) =>
  withFiles(id, "Another cohort", "Test the model, unchanged, on patients whose outcomes are known, and see how they differ.", "Validate", async (question) => {
    location.hash = `#/study/${(await post("/runs", { ...question, validates: id })).id}`;
  });
