// Draws the thumbnails of pictures/thumbnails.py. All 3D thumbnails share one view, which dragging any of them rotates.

const INK = [27, 42, 65], BLUE = [46, 134, 171], GREY = [170, 178, 188];
const DEEP_BLUE = [20, 80, 200], DEEP_RED = [210, 30, 40];
const view = { yaw: 0.5, pitch: 0.5 };

const rgb = (colour, light = 1, alpha = 1) => `rgb(${colour.map(c => Math.round(c * light)).join(" ")} / ${alpha})`;

// The colour of a point: its layer's, or by its value from −100 to 100.
function colourOf(colour, values, row) {
  if (!values) return colour;
  const share = Math.abs(values[row]) / 100, end = values[row] < 0 ? DEEP_BLUE : DEEP_RED;
  return GREY.map((grey, i) => grey + share * (end[i] - grey));
}

// A cleared context that is sharp on any screen, with the canvas's size in CSS pixels.
function contextOf(canvas) {
  const width = canvas.clientWidth, height = canvas.clientHeight;
  const context = canvas.getContext("2d", { willReadFrequently: true });
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  context.scale(devicePixelRatio, devicePixelRatio);
  return [context, width, height];
}

// A canvas for layers of [thumbnail, colour]. Thumbnails that have the same `frame` are drawn to one scale.
function thumbnailCanvas(layers, frame) {
  layers = layers.filter(([thumbnail]) => thumbnail);
  frame ??= frameAround(layers.map(([thumbnail]) => thumbnail));
  const canvas = Object.assign(document.createElement("canvas"), { className: "thumbnail" });
  canvas.draw = () => {
    const [context, size] = contextOf(canvas);
    context.translate(size / 2, size / 2);
    context.lineCap = context.lineJoin = "round";
    context.lineWidth = 1.5;
    for (const [thumbnail, colour] of layers) {
      const draw = thumbnail.offsets ? drawCurves : thumbnail.dots ? drawDots : frame.centre.length === 2 ? drawStrokes : drawDiscs;
      draw(context, rowsOf(thumbnail, frame, 0.47 * size / frame.radius), colour, thumbnail);
    }
  };
  if (frame.centre.length === 3) makeRotatable(canvas);
  return canvas;
}

function frameAround(thumbnails) {
  thumbnails = thumbnails.filter(Boolean);
  const centre = thumbnails[0]?.centre ?? [];
  const reach = thumbnail => thumbnail.radius + Math.hypot(...thumbnail.centre.map((x, i) => x - centre[i]));
  return { centre, radius: Math.max(...thumbnails.map(reach)) };
}

// Each point in pixels from the frame's centre, followed by its normal if it has one.
function rowsOf(thumbnail, frame, scale) {
  const numbers = new Int16Array(Uint8Array.from(atob(thumbnail.rows), c => c.charCodeAt(0)).buffer);
  const dim = thumbnail.centre.length, width = thumbnail.offsets || thumbnail.dots ? dim : 2 * dim;
  const shift = i => (i < dim ? thumbnail.centre[i] - frame.centre[i] : 0);
  return Array.from({ length: numbers.length / width }, (_, row) =>
    Array.from(numbers.subarray(row * width, (row + 1) * width), (n, i) => (n * thumbnail.unit + shift(i)) * scale));
}

function drawCurves(context, rows, colour, { offsets, rings }) {
  const filled = new Path2D();
  context.strokeStyle = rgb(colour);
  offsets.slice(1).forEach((end, curve) => {
    const path = new Path2D();
    for (const [x, y] of rows.slice(offsets[curve], end)) path.lineTo(x, -y);
    if (curve < rings) {
      path.closePath();
      filled.addPath(path);
    }
    context.stroke(path);
  });
  context.fillStyle = rgb(colour, 1, 0.14);
  context.fill(filled, "evenodd");
}

function drawStrokes(context, rows, colour, { values }) {
  context.lineWidth = values ? 3.5 : 1.5;
  rows.forEach(([x, y, nx, ny], row) => {
    context.beginPath();
    context.moveTo(x - ny, -y - nx);
    context.lineTo(x + ny, -y + nx);
    context.strokeStyle = rgb(colourOf(colour, values, row));
    context.stroke();
  });
}

function rotation() {
  const [cy, sy, cp, sp] = [view.yaw, view.pitch].flatMap(angle => [Math.cos(angle), Math.sin(angle)]);
  return (x, y, z) => [cy * x + sy * z, cp * y - sp * (cy * z - sy * x), sp * y + cp * (cy * z - sy * x)];
}

function drawDots(context, rows, colour, { values }) {
  const rotated = rotation();
  rows.forEach((point, row) => {
    const [x, y] = point.length === 3 ? rotated(...point) : point;
    context.fillStyle = rgb(colourOf(colour, values, row));
    context.beginPath();
    context.arc(x, -y, 3.5, 0, 2 * Math.PI);
    context.fill();
  });
}

// Far discs first, each foreshortened and lit by its normal.
function drawDiscs(context, rows, colour, { values }) {
  const rotated = rotation();
  const discs = rows.map((row, i) => [...rotated(...row), ...rotated(...row.slice(3)), i]).sort((a, b) => a[2] - b[2]);
  for (const [x, y, , nx, ny, nz, row] of discs) {
    const radius = Math.hypot(nx, ny, nz) || 1, lit = Math.max(0, -0.35 * nx + 0.45 * ny + 0.82 * nz) / radius;
    context.fillStyle = rgb(colourOf(colour, values, row), 0.45 + 0.89 * lit);
    context.beginPath();
    context.ellipse(x, -y, Math.max(Math.abs(nz), 0.3 * radius), radius, Math.atan2(-ny, nx), 0, 2 * Math.PI);
    context.fill();
  }
}

// Only the dragged thumbnail follows the pointer, so that it stays smooth. The rest catch up on release.
function makeRotatable(canvas) {
  canvas.classList.add("rotatable");
  canvas.onpointerdown = event => canvas.setPointerCapture(event.pointerId);
  canvas.onpointermove = event => {
    if (!canvas.hasPointerCapture(event.pointerId)) return;
    view.yaw += event.movementX / 80;
    view.pitch += event.movementY / 80;
    canvas.draw();
  };
  canvas.onlostpointercapture = drawAll;
}

function drawAll() {
  for (const canvas of document.querySelectorAll("canvas")) canvas.draw();
}
