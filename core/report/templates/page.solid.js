// The view opens with a corner cut away, so that buried classes show, on paper too.
function prepareSolid(chart, traces, cells) {
  const label = document.createElement("label");
  const box = Object.assign(document.createElement("input"), { type: "checkbox", checked: true });
  label.append(box, " Cut away a corner");
  chart.before(label);
  box.addEventListener("change", () => {
    addFaces(chart.data, cells, box.checked);
    Plotly.redraw(chart);
  });
  addFaces(traces, cells, true);
}

// Gives each trace the surface of its classes. Every class is closed, so that switching one off
// shows its contacts with the others. `cells` comes from solid.py.
function addFaces(traces, cells, cut) {
  const { edges, frame, colours } = cells;
  const shape = edges.map((each) => each.length - 1);
  const strides = [shape[1] * shape[2], shape[2], 1];
  const classes = new Uint16Array(shape[0] * strides[0]);
  let end = 0;
  cells.runs.forEach((run, index) => classes.fill(cells.classes[index], end, (end += run)));
  const [[top, bottom], [left, right]] = cells.corner;
  for (let level = 0; cut && level < shape[0]; level++) {
    for (let row = top; row < bottom; row++) {
      const start = level * strides[0] + row * strides[1];
      classes.fill(0, start + left, start + right);
    }
  }

  const owners = new Map();
  for (const trace of traces) {
    for (const key of "xyzijk") trace[key] = [];
    if (trace.meta.length > 1) trace.facecolor = [];
    for (const number of trace.meta) owners.set(number, trace);
  }
  const addFace = (number, cell, axis, side) => {
    const trace = owners.get(number);
    const first = trace.x.length;
    for (const [u, v] of [[0, 0], [side, 1 - side], [1, 1], [1 - side, side]]) {
      const corner = [...cell];
      corner[axis] += side;
      corner[(axis + 1) % 3] += u;
      corner[(axis + 2) % 3] += v;
      const [level, row, column] = corner.map((index, along) => edges[along][index]);
      trace.x.push(frame[0][0] * column + frame[0][1] * row + frame[0][2]);
      trace.y.push(frame[1][0] * column + frame[1][1] * row + frame[1][2]);
      trace.z.push(level);
    }
    trace.i.push(first, first);
    trace.j.push(first + 2, first + 3);
    trace.k.push(first + 1, first + 2);
    trace.facecolor?.push(colours[number], colours[number]);
  };
  classes.forEach((number, index) => {
    if (!number) return;
    const cell = strides.map((stride, axis) => Math.floor(index / stride) % shape[axis]);
    strides.forEach((stride, axis) => {
      if (cell[axis] === 0 || classes[index - stride] !== number) addFace(number, cell, axis, 0);
      const last = cell[axis] === shape[axis] - 1;
      if (last || classes[index + stride] !== number) addFace(number, cell, axis, 1);
    });
  });
}
