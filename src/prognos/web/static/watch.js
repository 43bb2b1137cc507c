// A study as it runs. Controls are made once and kept, so that updates never take the focus.

import { post } from "./api.js";
import { capital, card, figure, fill, h, number, table } from "./dom.js";

export function watcher(id, box) {
  const orders = { dropped: [], ranges: {}, stopped: false };
  const order = box.guard(async (change) => {
    await post(`/runs/${id}/steer`, { ...orders, ...change });
    Object.assign(orders, change);
  });
  const doing = h("p", { role: "status" }), bar = h("progress", { max: 1, "aria-label": "Progress" }), figures = h("div.figures");
  const stop = h("button", { hidden: true, onclick: () => order({ stopped: true }) }, "Stop and keep the best");
  const cancel = h("button.danger", { onclick: box.guard(() => post(`/runs/${id}/cancel`)) }, "Cancel");
  const families = h("div"), plots = h("div.plots"), settings = card("Settings", plots), rows = new Map();
  let shown, latest, drawn = [];
  settings.hidden = true;

  function row(name, steerable) {
    const onchange = async ({ target }) => {
      await order({ dropped: target.checked ? orders.dropped.filter((each) => each !== name) : [...orders.dropped, name] });
      target.checked = !orders.dropped.includes(name);
    };
    const keep = steerable && h("input", { type: "checkbox", checked: !orders.dropped.includes(name), "aria-label": `Keep trying ${name}`, onchange });
    const searched = Object.keys(latest.learners[name] ?? {}).length > 0;
    return [searched ? h("button", { onclick: () => show(name, steerable) }, name) : name, h("span"), h("span"), h("span"), keep];
  }

  function show(name, steerable) {
    shown = name;
    settings.hidden = false;
    fill(settings.querySelector("h2"), `Settings of ${name}`);
    drawn = Object.entries(latest.learners[name]).map(([key, range]) => ({ key, range, node: h("div") }));
    fill(plots, drawn.map(({ key, range, node }) => {
      const label = key.split(".").at(-1).replaceAll("_", " ");
      const ends = ["lowest", "highest"].map((end, k) => h("input", {
        type: "number", step: "any", min: range.low, max: range.high, value: orders.ranges[key]?.[k] ?? [range.low, range.high][k], "aria-label": `The ${end} ${label}`,
        onchange: () => order({ ranges: { ...orders.ranges, [key]: ends.map((each) => Number(each.value)) } }),
      }));
      return h("div", {}, h("strong", {}, capital(label)), node, steerable && h("p", {}, ends[0], " to ", ends[1]));
    }));
    plot();
  }

  function plot() {
    const own = latest.trials.filter((each) => each.learner === shown);
    for (const { key, range, node } of drawn) fill(node, scatter(own.filter((each) => key in each.settings), key, range));
  }

  function update({ status, request, live }) {
    if (!latest) Object.assign(orders, live.orders);
    latest = { trials: [], learners: {}, ...live };
    const steerable = Boolean(request.options.seal), said = status === "queued" ? "Waiting for another study to finish" : capital(live.doing ?? "starting");
    if (doing.textContent !== said) fill(doing, said);
    bar.value = live.share ?? 0;
    stop.hidden = !steerable;
    stop.disabled = orders.stopped || status !== "running";
    fill(figures, figure("Candidates tried", (live.n_trials ?? 0).toLocaleString("en")), figure("Best change in loss so far", number(live.best), "Against predicting the same for everyone. It flatters: the report has the estimate."));
    const groups = Object.groupBy(latest.trials, (each) => each.learner), names = Object.keys({ ...groups, ...latest.learners });
    const layout = `${names.length} ${Object.keys(latest.learners).length}`;
    if (names.length && families.dataset.layout !== layout) {
      families.dataset.layout = layout;
      for (const name of names) rows.set(name, row(name, steerable && name in latest.learners));
      fill(families, card("Families of learners", table(["Family", "Trials", "Best", "Each trial, better to the left", steerable ? "Keep trying" : ""], [...rows.values()])));
    }
    for (const [name, [, count, best, strip]] of rows) {
      const losses = (groups[name] ?? []).map((each) => each.loss);
      fill(count, String(losses.length));
      fill(best, number(losses.length ? Math.min(...losses) : null));
      fill(strip, h("svg", { width: 240, height: 14, "aria-hidden": "true" }, losses.slice(-150).map((loss) => h("circle.mark", { cx: 5 + 230 * worse(loss), cy: 7, r: 4 }))));
    }
    if (shown) plot();
  }

  // From 0 for the best so far, to 1 for no better than the constant model.
  const worse = (loss) => (latest.best < 0 ? Math.min(1 - loss / latest.best, 1) : 1);

  function scatter(trials, key, { low, high, log }) {
    const scale = log ? Math.log : (value) => value, across = (value) => 8 + (224 * (scale(value) - scale(low))) / (scale(high) - scale(low));
    return h("svg", { viewBox: "0 0 240 130", role: "img", "aria-label": `Loss against ${key}; lower is better` },
      h("line.axis", { x1: 0, x2: 240, y1: 114, y2: 114 }), h("text", { x: 0, y: 127 }, String(low)), h("text", { x: 240, y: 127, "text-anchor": "end" }, String(high)),
      trials.map((each) => h("circle.mark", { cx: across(each.settings[key]), cy: 108 - 102 * worse(each.loss), r: 3.5 })));
  }

  return { update, node: [card("Progress", doing, bar, figures, h("div.row", {}, stop, cancel)), families, settings] };
}
