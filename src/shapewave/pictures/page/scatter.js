// The scores plot. It is a canvas, as thousands of SVG circles are slow to hover over.

const MARGIN = { left: 64, right: 10, top: 10, bottom: 44 };
const REACH = 25; // pixels within which the pointer picks a specimen

class Scatter {
  axes = []; // across and up: { title, values }
  chosen = -1;
  isBright = () => true;

  constructor(canvas, colours) {
    Object.assign(this, { canvas, colours });
    canvas.draw = () => this.draw();
  }

  draw() {
    const [context, width, height] = contextOf(this.canvas);
    const bottom = height - MARGIN.bottom, right = width - MARGIN.right;
    const [across, up] = this.axes;
    const x = scaleOf(across.values, MARGIN.left, right), y = scaleOf(up.values, bottom, MARGIN.top);
    this.places = across.values.map((value, i) => [x.place(value), y.place(up.values[i])]);

    Object.assign(context, { font: "13px system-ui, sans-serif", textAlign: "center", textBaseline: "middle" });
    const gridLine = (tick, box, at) => {
      context.fillStyle = tick ? "#edf0f3" : rgb(GREY);
      context.fillRect(...box);
      context.fillStyle = rgb(INK);
      context.fillText(+tick.toPrecision(6), ...at);
    };
    for (const tick of x.ticks)
      gridLine(tick, [x.place(tick), MARGIN.top, 1, bottom - MARGIN.top], [x.place(tick), bottom + 12]);
    for (const tick of y.ticks)
      gridLine(tick, [MARGIN.left, y.place(tick), right - MARGIN.left, 1], [MARGIN.left - 22, y.place(tick)]);
    context.fillText(across.title, (MARGIN.left + right) / 2, height - 10);
    context.rotate(-Math.PI / 2);
    context.fillText(up.title, -(MARGIN.top + bottom) / 2, 9);
    context.rotate(Math.PI / 2);

    const radius = Math.min(5, Math.max(1.8, 100 / Math.sqrt(this.places.length)));
    for (const bright of [false, true]) {
      this.places.forEach((place, i) => {
        if (this.isBright(i) !== bright) return;
        context.fillStyle = bright ? this.colours[i] : "#e3e7eb";
        context.beginPath();
        context.arc(...place, radius, 0, 2 * Math.PI);
        context.fill();
      });
    }
    this.backdrop = context.getImageData(0, 0, this.canvas.width || 1, this.canvas.height || 1);
    this.mark(this.chosen);
  }

  mark(specimen) {
    this.chosen = specimen;
    const context = this.canvas.getContext("2d");
    context.putImageData(this.backdrop, 0, 0);
    if (specimen < 0) return;
    Object.assign(context, { strokeStyle: rgb(INK), lineWidth: 2 });
    context.beginPath();
    context.arc(...this.places[specimen], 8, 0, 2 * Math.PI);
    context.stroke();
  }

  // The bright specimen nearest to the pointer, or -1.
  at({ offsetX, offsetY }) {
    let nearest = -1, least = REACH;
    this.places.forEach(([x, y], i) => {
      const distance = Math.hypot(x - offsetX, y - offsetY);
      if (distance < least && this.isBright(i)) [nearest, least] = [i, distance];
    });
    return nearest;
  }
}

function scaleOf(values, from, to) {
  const least = values.reduce((a, b) => Math.min(a, b)), most = values.reduce((a, b) => Math.max(a, b));
  const span = 1.1 * (most - least) || 1, low = (least + most - span) / 2;
  const decade = 10 ** Math.floor(Math.log10(span / 8));
  const step = decade * [1, 2, 5, 10].find(factor => span / (factor * decade) <= 8);
  const ticks = [];
  for (let n = Math.ceil(low / step); n * step <= low + span; n++) ticks.push(n * step);
  return { ticks, place: value => from + (to - from) * (value - low) / span };
}
