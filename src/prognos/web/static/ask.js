// From a file to a question. Every control is drawn from the server's list of options.

import { get, likelyTable, post, upload } from "./api.js";
import { capital, card, dropZone, errors, field, fill, h, select, spark, table, tag, warnings } from "./dom.js";

const QUESTIONS = {
  diagnosis: ["A diagnosis", "Which class a patient is in", { target: "Column with the diagnosis" }],
  quantity: ["A quantity", "Such as a pressure or a cost", { target: "Column with the quantity" }],
  time: ["Time to an event", "Such as death or relapse", { time: "Length of follow-up", event: "Whether the event happened" }],
  benefit: ["Who benefits", "From a treatment", { treatment: "Column with the treatment", target: "Outcome", features: "Known before treatment" }],
};
const TIMED = { time: "Or the length of follow-up", event: "And whether the event happened" };
const EFFORTS = [["quick", "Quick: seconds"], ["standard", "Standard"], ["thorough", "Thorough: minutes"]];
const MORE = { omics: "Omics", genotypes: "Genotypes", events: "Events over time", id: "Patient or sample id", landmark: "When to predict, with events" };
const SEALED = 0.2, MOST_SHOWN = 200;

const go = (cohort, name, options = {}) => (location.hash = `#/ask/${cohort}/${encodeURIComponent(name)}/${encodeURIComponent(JSON.stringify(options))}`);

export function welcome() {
  const box = errors(), status = h("p.quiet", { role: "status" });
  const take = box.guard(async (files) => {
    fill(status, "Reading your files…");
    go(await upload(files).finally(() => fill(status)), likelyTable(files));
  });
  const demo = box.guard(async () => {
    const { id, options } = await post("/demo");
    go(id, "cohort.csv", options);
  });
  return h("div.hero", {},
    h("h1", {}, "What would you like to predict?"),
    h("p.quiet", {}, "Bring a cohort and name the outcome. You get the best model, an honest estimate of how it will do on new patients, and a report fit for a journal."),
    dropZone("Drop your table here, or choose it", "A row for each patient: CSV, Excel, SPSS, Stata, SAS, R or Parquet", take),
    box, status,
    h("div.row", {}, h("span.quiet", {}, "No data at hand?"), h("button", { onclick: demo }, "Try the demo cohort")));
}

export async function ask(signal, cohort, name, given = "{}") {
  const [offered, { files }] = await Promise.all([get("/options"), get(`/cohorts/${cohort}`)]);
  const options = JSON.parse(given), about = Object.fromEntries(offered.map((each) => [each.name, each]));
  let kind = options.treatment ? "benefit" : options.time ? "time" : options.task === "regression" ? "quantity" : "diagnosis";
  let columns = [], turn = 0, plain;
  const asked = () => ({ cohort, table: name, options });
  const box = errors(), read = errors(), command = h("pre", {}), seen = h("div", {}, h("p.quiet", {}, "Reading the table…")), hints = h("div", {});
  const [outcome, more, advanced, effort] = [h("div.fields"), h("div.fields"), h("div"), h("div.fields")];

  function set(changes) {
    if ("target" in changes && kind === "diagnosis") delete options.task;
    for (const [key, value] of Object.entries(changes)) {
      if (value == null || value.length === 0 || value === about[key]?.default) delete options[key];
      else options[key] = value;
    }
    history.replaceState(null, "", `#/ask/${cohort}/${encodeURIComponent(name)}/${encodeURIComponent(JSON.stringify(options))}`);
    return refresh();
  }

  function control(key, label = capital(key), help = about[key].help) {
    const { value: takes, several, choices, default: usual } = about[key], now = options[key];
    if (takes === "") {
      return field([h("input", { type: "checkbox", checked: now ?? usual, onchange: (e) => set({ [key]: e.target.checked }) }), ` ${label}`], null, help);
    }
    const among = choices.length ? choices : takes === "FILE" ? files.filter((each) => each !== name) : takes === "COLS" || (takes === "COL" && !several && !key.startsWith("event_")) ? columns : null;
    if (!among) return field(label, h("input", { value: now, onchange: (e) => set({ [key]: e.target.value.trim() }) }), help);
    const multiple = several && among.length > 1;
    const onchange = (e) => set({ [key]: multiple ? [...e.target.selectedOptions].map((each) => each.value) : e.target.value });
    return field(label, select([...(multiple ? [] : [["", "—"]]), ...among], now, { multiple, onchange }), help);
  }

  function draw() {
    const roles = { ...(/\.(xls[xmb]?|ods)$/i.test(name) ? { sheet: "Sheet" } : {}), ...QUESTIONS[kind][2], ...(kind === "benefit" ? TIMED : {}) };
    const shown = [...Object.keys({ ...roles, ...MORE }), "effort", "seal"];
    fill(outcome, Object.entries(roles).map(([key, label]) => control(key, label, null)));
    fill(more, Object.entries(MORE).map(([key, label]) => control(key, label, null)));
    const sections = Object.groupBy(offered.filter((each) => !shown.includes(each.name)), (each) => each.section);
    fill(advanced, Object.entries(sections).map(([title, own]) => h("fieldset", {}, h("legend", {}, title), h("div.fields", {}, own.map((each) => control(each.name))))));
    const steer = h("input", { type: "checkbox", checked: Boolean(options.seal), onchange: (e) => set({ seal: e.target.checked ? SEALED : null }) });
    const steering = field([steer, " Let me steer the search"], null, "A fifth of the patients are sealed first, to test the result.");
    const onchange = (e) => {
      steering.hidden = e.target.value !== "thorough";
      steer.checked = false;
      set({ effort: e.target.value, seal: null });
    };
    steering.hidden = options.effort !== "thorough";
    fill(effort, field("Effort", select(EFFORTS, options.effort ?? "standard", { onchange })), steering);
  }

  // A time to an event may stand for the outcome, and so may a code among the events.
  const lacking = () => Object.entries(QUESTIONS[kind][2]).find(([key]) =>
    !(key in options || (key === "target" && options.time && options.event) || (options.outcome_code && ["target", "time", "event"].includes(key))));

  async function refresh() {
    const mine = ++turn, current = () => mine === turn && !signal.aborted;
    fill(hints);
    await read.guard(async () => {
      try {
        if (!plain || plain.sheet !== options.sheet) {
          plain = { ...(await post("/inspect", { ...asked(), options: { sheet: options.sheet } })), sheet: options.sheet };
          columns = plain.columns.map((each) => each.name);
          fill(seen, inspection(plain));
          draw();
        }
        const [equivalent, found] = await Promise.all([post("/command", asked()), lacking() ? plain : post("/inspect", asked())]);
        if (!current()) return;
        fill(command, equivalent.command);
        fill(seen, inspection(found));
        const coded = found.columns.some((each) => each.role === "outcome" && each.detail.includes("a quantity"));
        if (kind === "diagnosis" && coded && !options.task) await set({ task: "multiclass" });
      } catch (error) {
        if (current()) throw error;
      }
    })();
    if (!current() || lacking() || read.textContent) return;
    const { learners } = await post("/suggestions", asked()).catch(() => ({ learners: [] }));
    if (!current() || !learners.length || options.template) return;
    const adopt = () => set({ effort: "thorough", template: `Standardise > ${learners.join(" | ")}` }).then(draw);
    fill(hints, h("div.row", {}, h("span.quiet", {}, `On similar tables, ${learners.join(", ")} did best.`), h("button", { type: "button", onclick: adopt }, "Search only these")));
  }

  const choose = (next) => () => {
    const dropped = Object.keys({ ...QUESTIONS[kind][2], ...TIMED }).filter((key) => !(key in QUESTIONS[next][2]));
    kind = next;
    set({ ...Object.fromEntries(dropped.map((key) => [key, null])), task: next === "quantity" ? "regression" : null });
    draw();
  };
  const add = box.guard(async (chosen) => {
    await upload(chosen, cohort);
    files.push(...chosen.map((file) => file.name));
    draw();
  });
  const start = box.guard(async (event) => {
    event.preventDefault();
    if (lacking()) throw new Error(`Please choose: ${lacking()[1].toLowerCase()}.`);
    location.hash = `#/study/${(await post("/runs", asked())).id}`;
  });

  const radios = Object.entries(QUESTIONS).map(([key, [label, note]]) =>
    h("label", {}, h("input", { type: "radio", name: "question", checked: key === kind, onchange: choose(key) }), label, h("small", {}, note)));
  const other = files.length > 1 && field("The table of patients", select(files, name, { onchange: (e) => go(cohort, e.target.value) }));
  await set({}).then(draw, draw);
  return h("div", {},
    h("h1", {}, "Ask a question"), h("p.quiet", {}, name),
    h("div.pair", {},
      h("form", { onsubmit: start }, card("What do you want to know?",
        h("fieldset.questions", { "aria-label": "Kind of question" }, radios), outcome, effort, box,
        h("div.row", {}, h("button.primary", {}, "Start the study")), hints,
        h("details", { open: Object.keys(MORE).some((key) => key !== "id" && key in options) }, h("summary", {}, "Add omics, genotypes, events or images"),
          dropZone("Drop more files here, or choose them", "For PLINK, all three; for images, the files that the table names", add), h("div.fields", {}, other), more),
        h("details", {}, h("summary", {}, "Advanced options"), advanced),
        h("details", { open: true }, h("summary", {}, "The same, as a command"), command))),
      card("How the table is read", read, seen)));
}

function inspection({ n_rows, n_columns, columns, warnings: doubts, notes }) {
  const share = (value) => (!value ? "" : value < 0.01 ? "<1%" : `${Math.round(100 * value)}%`);
  const leading = columns.toSorted((a, b) => (b.role === "outcome") - (a.role === "outcome")).slice(0, MOST_SHOWN);
  const rows = leading.map((each) => [[each.name, h("small", {}, each.detail)], tag(each.role), each.counts ? spark(each.counts) : "", share(each.missing)]);
  const cut = columns.length > MOST_SHOWN ? ` The first ${MOST_SHOWN} are shown.` : "";
  return [h("p.quiet", {}, `${n_rows.toLocaleString("en")} rows and ${n_columns.toLocaleString("en")} columns.${cut} ${notes.join(" ")}`), warnings(doubts), table(["Column", "Role", "Distribution", "Missing"], rows)];
}
