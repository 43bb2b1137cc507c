// Runs the model's graph on one patient. Each value is a row of numbers.

function unpacked(key, value) {
  if (!value?.bytes && value?.bytes !== "") return value;
  const bytes = Uint8Array.from(atob(value.bytes), (char) => char.charCodeAt(0));
  return Object.assign(new window[value.type](bytes.buffer), { width: value.width });
}

const program = JSON.parse(document.getElementById("program").textContent, unpacked);

const cellwise = {
  Add: (a, b) => a + b,
  Sub: (a, b) => a - b,
  Mul: (a, b) => a * b,
  Div: (a, b) => a / b,
  Equal: (a, b) => +(a === b),
  Greater: (a, b) => +(a > b),
  IsNaN: (a) => +Number.isNaN(a),
  Where: (a, b, c) => (a ? b : c),
  Max: Math.max, Min: Math.min, Abs: Math.abs, Sign: Math.sign,
  Exp: Math.exp, Log: Math.log, Sqrt: Math.sqrt, Sin: Math.sin,
};

const whole = {
  Constant: (values) => Array.from(values),
  Take: (columns, x) => Array.from(columns, (column) => x[column]),
  Concat: (_, ...parts) => parts.flat(),
  Lookup: (table, [code]) => Array.from(table.subarray(code * table.width, (code + 1) * table.width)),
  MatMul(matrix, x) {
    const sums = new Array(matrix.width).fill(0);
    matrix.forEach((weight, at) => (sums[at % sums.length] += weight * x[Math.floor(at / sums.length)]));
    return sums;
  },
  Trees(trees, x) {
    const sums = new Array(trees.bias.length).fill(0), width = trees.leaves.width;
    trees.roots.forEach((node, tree) => {
      while (node >= 0) {
        const value = Math.fround(x[trees.column[node]]);
        const high = Number.isNaN(value) ? trees.gaps_high[node] : +(value > trees.threshold[node]);
        node = trees.children[2 * node + high];
      }
      for (let k = 0; k < width; k++) sums[trees.output[tree] + k] += trees.leaves[~node * width + k];
    });
    return sums;
  },
};

function predict(row) {
  const values = [row];
  for (const [name, inputs, data] of program.operations.slice(1)) {
    const given = inputs.map((index) => values[index]);
    const cell = (_, at) => cellwise[name](...given.map((x) => x[x.length > 1 ? at : 0]));
    const length = Math.max(0, ...given.map((x) => x.length));
    values.push(name in whole ? whole[name](data, ...given) : Array.from({ length }, cell));
  }
  return (name) => values[program.outputs[name]]?.[0];
}

function valueOf(field) {
  if (field.type === "date") return field.valueAsNumber / 86400000;
  return field.type === "number" ? field.valueAsNumber : Number(field.value);
}

function spelled(value) {
  if (!program.risky) return value.toLocaleString("en", { maximumSignificantDigits: 4 });
  return value < 0.001 ? "<0.1%" : value > 0.999 ? ">99.9%" : `${(100 * value).toFixed(1)}%`;
}

function update() {
  const fields = [...document.querySelectorAll("[data-column]")], row = new Array(program.width).fill(0), notes = [];
  for (const field of fields) {
    // The model was fitted to single precision.
    const value = (row[field.dataset.column] = Math.fround(valueOf(field)));
    const outside = value < Number(field.dataset.low) || value > Number(field.dataset.high);
    field.classList.toggle("outside", outside || field.validity.badInput);
    if (outside) notes.push(`${field.name} lies outside the range that the model was fitted to.`);
    if (field.validity.badInput) notes.push(`${field.name} cannot be read, and counts as not known.`);
  }
  const blank = fields.filter((field) => (field.type === "select-one" ? field.value === "0" : !field.value));
  if (blank.length === fields.length) notes.push("Fill in the patient's values.");
  else if (blank.length) notes.push(`${blank.length} of ${fields.length} values are not known.`);
  const predicted = predict(row);
  if (predicted("in_overlap") === 0) notes.push("Such patients hardly ever got one of the treatments, so this is an extrapolation.");
  for (const result of document.querySelectorAll("[data-name]")) {
    const [value, low, high] = ["name", "low", "high"].map((key) => predicted(result.dataset[key]));
    const [output, bounds] = [result.querySelector("output"), result.querySelector("small")];
    const shown = blank.length < fields.length || !fields.length;
    output.value = shown ? spelled(value) : "\u2013";
    bounds.textContent = shown && low !== undefined ? `${spelled(low)} to ${spelled(high)}` : "";
    Object.assign(output.dataset, { value, low, high });
  }
  document.getElementById("notes").textContent = notes.join(" ");
}

document.forms[0].addEventListener("input", update);
document.forms[0].addEventListener("submit", (event) => event.preventDefault());
update();
