// The view opens with a corner cut away, so that buried classes show, on paper too. A class that
// is shown alone hides nothing, and is whole. So are bodies that open without their background.
ROLES.solid = async (chart, { data, extras }) => {
  const [classes, ground] = await Promise.all([extras.classes, extras.ground].map(unpack));
  const cells = { ...extras, classes, ground };
  let wanted = data.every((trace) => trace.visible !== "legendonly");
  let cut = wanted;
  addFaces(data, cells, cut);
  const update = () => {
    const shown = chart.data.filter((trace) => trace.visible !== "legendonly");
    if (cut === (wanted && shown.length > 1)) return;
    cut = !cut;
    addFaces(chart.data, cells, cut);
    Plotly.redraw(chart);
  };
  return () => {
    addSwitch(chart, "Cut away a corner", wanted, (on) => {
      wanted = on;
      update();
    });
    chart.on("plotly_restyle", update);
  };
};

// Returns a function that gives a cell's depth and elevation in words. Most cells share theirs.
function heightTexts({ edges: [levels], ground, unit, elevations }) {
  const known = new Map();
  const span = (top, base) => `${formatNumber(top, 1)} to ${formatNumber(base, 1)} ${unit}`;
  return (level, column) => {
    const [top, base, surface] = [levels[level], levels[level + 1], ground[column]];
    const key = `${level} ${surface}`;
    if (!known.has(key)) {
      const depth = `Depth ${span(Math.max(surface - top, 0), surface - base)}`;
      known.set(key, elevations ? `${depth}<br>Elevation ${span(top, base)}` : depth);
    }
    return known.get(key);
  };
}

// Gives each trace the surface of its classes. Every class is closed, so that switching one off
// shows its contacts with the others. `cells` comes from volume.py.
function addFaces(traces, cells, cut) {
  const { edges, frame, colours } = cells;
  const shape = edges.map((each) => each.length - 1);
  const strides = [shape[1] * shape[2], shape[2], 1];
  const classes = cells.classes.slice();
  const heights = heightTexts(cells);
  const [[top, bottom], [left, right]] = cells.corner;
  for (let level = 0; cut && level < shape[0]; level++) {
    for (let row = top; row < bottom; row++) {
      const start = level * strides[0] + row * strides[1];
      classes.fill(0, start + left, start + right);
    }
  }

  const owners = new Map();
  for (const trace of traces) {
    for (const key of [..."xyzijk", "text"]) trace[key] = [];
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
    const text = heights(cell[0], cell[1] * shape[2] + cell[2]);
    trace.text.push(text, text, text, text);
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
