// Every picture of a SOM's lattice names the node under the pointer, and marks the selected class.
ROLES.lattice = async (chart, { extras }) => {
  const { x, y, classes } = FIGURES.key.extras;
  const identify = (event) => {
    const place = placeOnChart(chart, event);
    if (!place) return undefined;
    const distances = x.map((_, node) => Math.hypot(x[node] - place[0], y[node] - place[1]));
    const node = distances.indexOf(distances.reduce((a, b) => Math.min(a, b)));
    if (distances[node] > 0.6) return undefined;
    const value = extras.values ? `: ${extras.values[node]}${extras.unit}` : "";
    return { number: classes[node], text: `Node ${node + 1}${value}` };
  };
  const ring = (node) => ({
    type: "circle",
    ...{ x0: x[node] - 0.55, x1: x[node] + 0.55, y0: y[node] - 0.55, y1: y[node] + 0.55 },
    line: { color: "#ff2d2d", width: 3 },
  });
  const mark = () => {
    const shapes = classes.flatMap((number, node) => (number === selection.number ? ring(node) : []));
    Plotly.relayout(chart, { shapes });
  };
  return () => {
    linkPointer(chart, identify);
    selection.listeners.push(mark);
  };
};
