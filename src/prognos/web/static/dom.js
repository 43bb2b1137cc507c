// Elements are built from nodes, never from markup, so users' text stays text.

const SVG = new Set(["svg", "rect", "circle", "line", "text"]);

export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const node = SVG.has(name) ? document.createElementNS("http://www.w3.org/2000/svg", name) : document.createElement(name);
  if (classes.length) node.classList.add(...classes);
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) node.addEventListener(key.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(key, value === true ? "" : value);
  }
  return fill(node, ...children);
}

export function fill(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

export const card = (title, ...children) => h("section.card", {}, h("h2", {}, title), children);
export const field = (label, control, help) => h("label.field", {}, label, control, help ? h("small", {}, help) : null);
export const tag = (word) => h("span", { class: `tag ${word}` }, word);
export const warnings = (texts = []) => texts.map((text) => h("p.warning", {}, text));
export const figure = (label, value, note) => h("div.figure", {}, h("small", {}, label), h("strong", {}, value), h("small", {}, note));
export const number = (value) => (value == null ? "–" : Number(value.toPrecision(3)).toLocaleString("en", { maximumSignificantDigits: 3 }));
export const capital = (text) => text[0].toUpperCase() + text.slice(1).replaceAll("_", " ");

export function table(header, rows) {
  const head = h("thead", {}, h("tr", {}, header.map((name) => h("th", { scope: "col" }, name))));
  const body = h("tbody", {}, rows.map((row) => h("tr", {}, row.map((cell) => h("td", {}, cell)))));
  return h("div.scroll", { tabindex: 0 }, h("table", {}, head, body));
}

export function select(choices, chosen, attributes = {}) {
  const options = choices.map((each) => (Array.isArray(each) ? each : [each, each]));
  return h("select", attributes, options.map(([value, label]) => h("option", { value, selected: [chosen].flat().includes(value) }, label)));
}

// A place for errors, and a way to run things so that theirs appear in it.
export function errors() {
  const box = h("div.error", { role: "alert" });
  box.guard = (work) => async (...given) => {
    fill(box);
    try {
      await work(...given);
    } catch (error) {
      fill(box, error.message);
    }
  };
  return box;
}

export function dropZone(label, help, take) {
  const input = h("input", { type: "file", multiple: true, onchange: () => input.files.length && take([...input.files]) });
  const over = (state) => (event) => {
    event.preventDefault();
    zone.classList.toggle("over", state);
    if (event.type === "drop" && event.dataTransfer.files.length) take([...event.dataTransfer.files]);
  };
  const zone = h("label.drop", { ondragover: over(true), ondragleave: over(false), ondrop: over(false) }, input, label, h("small", {}, help));
  return zone;
}

export function spark(counts) {
  const top = Math.max(...counts, 1), width = 96 / counts.length;
  const bars = counts.map((count, k) => h("rect.mark", { x: k * width, width: width - 1, y: 22 - (22 * count) / top, height: (22 * count) / top }));
  return h("svg.spark", { viewBox: "0 0 96 22", "aria-hidden": "true" }, bars);
}
