// Draws the thumbnails of pictures/thumbnails.py. All 3D thumbnails share one view, which dragging any of them rotates.

const INK = [27, 42, 65], BLUE = [46, 134, 171], RED = [209, 73, 91], GREY = [170, 178, 188];
const view = { yaw: 0.5, pitch: 0.5 };

const rgb = (colour, light = 1, alpha = 1) => `rgb(${colour.map(c => Math.round(c * light)).join(" ")} / ${alpha})`;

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
      const draw = thumbnail.offsets ? drawCurves : frame.centre.length === 2 ? drawStrokes : drawDiscs;
      draw(context, rowsOf(thumbnail, frame, 0.47 * size / frame.radius), colour, thumbnail);
    }
  };
  if (frame.centre.length === 3) makeTurnable(canvas);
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
  const dim = thumbnail.centre.length, width = thumbnail.offsets ? dim : 2 * dim;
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

function drawStrokes(context, rows, colour) {
  context.beginPath();
  for (const [x, y, nx, ny] of rows) {
    context.moveTo(x - ny, -y - nx);
    context.lineTo(x + ny, -y + nx);
  }
  context.strokeStyle = rgb(colour);
  context.stroke();
}

// Far discs first, each foreshortened and lit by its normal.
function drawDiscs(context, rows, colour) {
  const [cy, sy, cp, sp] = [view.yaw, view.pitch].flatMap(angle => [Math.cos(angle), Math.sin(angle)]);
  const turned = (x, y, z) => [cy * x + sy * z, cp * y - sp * (cy * z - sy * x), sp * y + cp * (cy * z - sy * x)];
  const discs = rows.map(row => [...turned(...row), ...turned(...row.slice(3))]).sort((a, b) => a[2] - b[2]);
  const shades = Array.from({ length: 33 }, (_, level) => rgb(colour, 0.45 + level / 36));
  for (const [x, y, , nx, ny, nz] of discs) {
    const radius = Math.hypot(nx, ny, nz) || 1;
    context.fillStyle = shades[Math.round(32 * Math.max(0, -0.35 * nx + 0.45 * ny + 0.82 * nz) / radius)];
    context.beginPath();
    context.ellipse(x, -y, Math.max(Math.abs(nz), 0.3 * radius), radius, Math.atan2(-ny, nx), 0, 2 * Math.PI);
    context.fill();
  }
}

// Only the dragged thumbnail follows the pointer, so that it stays smooth. The rest catch up on release.
function makeTurnable(canvas) {
  canvas.classList.add("turnable");
  canvas.onpointerdown = event => canvas.setPointerCapture(event.pointerId);
  canvas.onpointermove = event => {
    if (!canvas.hasPointerCapture(event.pointerId)) return;
    view.yaw += event.movementX / 80;
    view.pitch += event.movementY / 80;
    canvas.draw();
  };
  canvas.onlostpointercapture = () => drawAll();
}

function drawAll(within = document) {
  for (const canvas of within.querySelectorAll("canvas")) canvas.draw();
}
