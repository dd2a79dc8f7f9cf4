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
  const facts = `size ${rounded(data.sizes[i])}, residual ${data.residuals[i].toFixed(3)}`;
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

function fillModes() {
  const frame = frameAround([data.mean, ...data.modes.flat()]), half = data.deviations.length / 2;
  const behind = data.dim === 2 ? [[data.mean, GREY]] : [];
  const titles = data.deviations.map(step => `${step < 0 ? "−" : "+"}${Math.abs(step)} SD`);
  byId("modes").append(...["", ...titles.slice(0, half), "mean", ...titles.slice(half)].map(t => element("small", t)));
  data.modes.forEach((thumbnails, k) => {
    const cells = thumbnails.map(thumbnail =>
      thumbnail ? thumbnailCanvas([...behind, [thumbnail, BLUE]], frame) : element("small", "no boundary"));
    cells.splice(half, 0, thumbnailCanvas([[data.mean, data.dim === 2 ? INK : GREY]], frame));
    const title = element("div", element("b", `PC${k + 1}`), element("small", `${percent(data.variance[k])} %`));
    byId("modes").append(title, ...cells);
  });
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
  if (data.scores.length >= data.names.length - 1) {
    byId("worst").previousElementSibling.append(
      " Here there are enough components to fit every specimen, so ask for fewer to find the odd ones.");
  }
  data.worst.forEach((i, rank) => {
    const own = [data.specimens[i], data.dim === 2 ? INK : GREY], fit = [data.fits[rank], RED];
    const frame = frameAround([own[0], fit[0]]);
    const pictures = data.dim === 2 ? [[fit, own]] : [[own], [fit]];
    byId("worst").append(element("figure", ...pictures.map(layers => thumbnailCanvas(layers, frame)), caption(i)));
  });
}

fillSummary();
fillScores();
fillModes();
fillVariance();
fillWorst();
drawAll();
onresize = () => drawAll();
