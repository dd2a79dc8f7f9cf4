// Fills the page from its data. Names reach it only as text nodes, never as markup.

const byId = id => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const PALETTE = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#5d3a9b", "#444444"];

function element(tag, ...children) {
  const node = document.createElement(tag);
  node.append(...children);
  return node;
}
const percent = share => (100 * share).toFixed(1);
const rounded = value => +value.toPrecision(3);

const counts = new Map();
for (const label of data.labels) counts.set(label, (counts.get(label) ?? 0) + 1);
const colours = new Map([...counts.keys()].map((label, i) =>
  [label, PALETTE[i] ?? `hsl(${i * 137.5} 62% ${[36, 50, 64][i % 3]}%)`]));
const scatter = new Scatter(byId("scatter"), data.labels.map(label => colours.get(label)));

function caption(i) {
  const facts = `size ${rounded(data.sizes[i])}, residual ${data.residuals[i].toFixed(3)}, outlier score ${data.outliers[i].toFixed(1)}`;
  return element("figcaption", element("b", data.names[i]), element("span", data.labels[i] ?? ""),
    element("small", facts + (data.mirrored[i] ? ", mirrored" : "")));
}

function choose(i) {
  if (i < 0 || i === scatter.chosen) return;
  scatter.mark(i);
  const canvas = thumbnailCanvas([[data.specimens[i], data.dim === 2 ? INK : GREY]]);
  byId("chosen").replaceChildren(element("figure", canvas, caption(i)));
  canvas.draw();
}

function fillSummary() {
  document.title = document.querySelector("h1").textContent = `Shape space of ${data.title}`;
  const removed = ["position", "size", "rotation"].filter(what => !data.keep.includes(what));
  byId("summary").textContent = [
    `${data.names.length.toLocaleString("en")} specimens in ${data.dim}D${counts.size > 1 ? `, ${counts.size} classes` : ""}.`,
    `The components are of ${{ warp: "matched points", wave: "waves", landmarks: "landmarks" }[data.basis]}.`,
    `Removed: ${removed.join(", ") || "nothing"}.`,
    data.mirror ? `Mirrored: ${data.mirrored.filter(Boolean).length}.` : "",
    data.dim === 3 ? "Drag any shape to rotate them all." : "",
  ].join(" ");
}

function fillScores() {
  const axes = [
    ...data.scores.map((values, k) => ({ title: `PC${k + 1} (${percent(data.variance[k])} %)`, values })),
    { title: "size", values: data.sizes },
    { title: "residual", values: data.residuals },
    { title: "outlier score", values: data.outliers },
  ];
  const menus = [byId("across"), byId("up")], picked = new Set();
  const update = () => {
    const text = byId("find").value.toLowerCase();
    scatter.axes = menus.map(menu => axes[menu.selectedIndex]);
    scatter.isBright = i => (!picked.size || picked.has(data.labels[i])) && data.names[i].toLowerCase().includes(text);
    scatter.draw();
    if (!scatter.isBright(Math.max(0, scatter.chosen)) || scatter.chosen < 0)
      choose(data.names.findIndex((_, i) => scatter.isBright(i)));
  };
  menus.forEach((menu, k) => {
    menu.append(...axes.map(axis => element("option", axis.title)));
    menu.selectedIndex = k;
    menu.onchange = update;
  });
  byId("find").oninput = update;

  for (const [label, count] of counts.size > 1 ? counts : []) {
    const button = element("button", element("i"), `${label ?? "no class"} (${count})`);
    button.firstChild.style.background = colours.get(label);
    button.title = "Pick out this class";
    button.onclick = () => {
      if (!picked.delete(label)) picked.add(label);
      button.ariaPressed = picked.has(label);
      update();
    };
    byId("legend").append(button);
  }

  let held = false;
  scatter.canvas.onpointermove = event => held || choose(scatter.at(event));
  scatter.canvas.onclick = event => {
    const i = scatter.at(event);
    held = i >= 0 && !(held && i === scatter.chosen);
    choose(i);
  };
  update();
}

// A shape over the mean, where that does not hide it.
function overMean(thumbnail, frame) {
  if (!thumbnail) return element("small", "no boundary");
  return thumbnailCanvas([...(data.dim === 2 ? [[data.mean, GREY]] : []), [thumbnail, BLUE]], frame);
}
const magnified = gain => (gain > 1 ? `magnified ${gain} times` : "");

function fillModes() {
  byId("about-modes").append({
    warp: " Red has moved outwards, and blue inwards.",
    landmarks: " The redder a landmark, the farther it has moved.",
    wave: " Where the specimens are very unlike each other, their blend falls into pieces: try one class at a time.",
  }[data.basis]);
  const frame = frameAround([data.mean, ...data.modes.flatMap(mode => mode.pictures)]);
  const titles = ["", `−${data.deviations} SD`, "mean", `+${data.deviations} SD`];
  byId("modes").append(...titles.map(title => element("small", title)));
  data.modes.forEach(({ gain, pictures: [less, more] }, k) => {
    const share = element("small", `${percent(data.variance[k])} %`);
    const title = element("div", element("b", `PC${k + 1}`), share, element("small", magnified(gain)));
    const mean = thumbnailCanvas([[data.mean, data.dim === 2 ? INK : GREY]], frame);
    byId("modes").append(title, overMean(less, frame), mean, overMean(more, frame));
  });
}

function fillClasses() {
  const { gain, pictures } = data.classMeans, frame = frameAround([data.mean, ...pictures]);
  byId("classes").hidden = !pictures.length;
  byId("classes").lastElementChild.append(...pictures.map((picture, k) => element("figure", overMean(picture, frame),
    element("figcaption", element("b", data.classes[k] ?? "no class"), element("small", magnified(gain))))));
}

function fillTests() {
  const table = byId("tests").querySelector("table"), terms = Object.entries(data.tests);
  const row = (tag, cells) => element("tr", ...cells.map(cell => element(tag, cell)));
  byId("tests").hidden = !terms.length;
  table.append(row("th", ["term", "df", "R²", "F", "Z", "p"]), ...terms.map(([name, { df, r_squared, f, z, p }]) =>
    row("td", [name, df, r_squared.toFixed(3), rounded(f), z.toFixed(2), p.toFixed(3)])));
  if (!data.map) return;
  const caption = element("small", data.mapP <= 0.05
    ? `Where the classes differ, at p ≤ 0.05 for the whole map (least p ${data.mapP.toFixed(3)}). Redder is more.`
    : `No one place differs between the classes at p ≤ 0.05 for the whole map (least p ${data.mapP.toFixed(3)}).`);
  table.after(element("figure", thumbnailCanvas([[data.map, GREY]]), element("figcaption", caption)));
}

function fillVariance() {
  let total = 0;
  data.variance.forEach((share, k) => {
    const bar = Object.assign(element("div"), { className: "bar" });
    bar.style.height = `${Math.max(1, 140 * share / data.variance[0])}px`;
    byId("variance").append(element("div", percent(share), bar, `PC${k + 1}`, element("small", percent(total += share))));
  });
}

function fillWorst() {
  for (const i of data.worst) {
    const layers = data.dim === 2 ? [[data.mean, GREY], [data.specimens[i], INK]] : [[data.specimens[i], GREY]];
    byId("worst").append(element("figure", thumbnailCanvas(layers), caption(i)));
  }
}

fillSummary();
fillScores();
fillModes();
fillClasses();
fillTests();
fillVariance();
fillWorst();
drawAll();
onresize = drawAll;
