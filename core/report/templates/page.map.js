// The map is painted here from its cells, which map.py packs, so that it can answer the pointer.
const UNSELECTED = [228, 231, 235];

ROLES.map = async (chart, { layout, extras }) => {
  const map = { ...extras, faded: extras.fades };
  [map.classes, map.opacity] = await Promise.all([extras.classes, extras.opacity].map(unpack));
  const canvas = document.createElement("canvas");
  // Whole cells are enlarged, as a saved picture would blur them.
  const zoom = Math.max(Math.floor(1000 / Math.max(map.rows, map.columns)), 1);
  [canvas.width, canvas.height] = [map.columns * zoom, map.rows * zoom];
  const picture = () => paintMap(canvas, map, map.colours).toDataURL();
  layout.images[0].source = picture();

  return async () => {
    const repaint = () => Plotly.relayout(chart, { "images[0].source": picture() });
    if (map.fades) {
      addSwitch(chart, "Pale where less certain", true, (on) => {
        map.faded = on;
        repaint();
      });
    }
    addButton(chart, "Save picture", () => saveMap(chart, map));
    const showAll = addButton(chart, "Show all", () => toggleClass(0));
    showAll.hidden = true;
    selection.listeners.push(repaint, () => (showAll.hidden = !selection.number));
    linkPointer(chart, (event) => identifyCell(map, placeOnChart(chart, event)));
    for (const cell of document.querySelectorAll("[data-class]")) {
      cell.parentElement.classList.add("selectable");
      cell.parentElement.onclick = () => toggleClass(+cell.dataset.class);
    }
    document.querySelectorAll("canvas[data-colours]").forEach((small) => addSmallMap(small, map));
    chart.on("plotly_relayout", (changes) => {
      const moved = Object.keys(changes).some((key) => /^(width|[xy]axis\.(auto)?range)/.test(key));
      if (moved) Plotly.relayout(chart, mapFurniture(chart.layout, map));
    });
    await Plotly.relayout(chart, mapFurniture(chart.layout, map));
  };
};

// `colours` has one for each class, such as "#df9100".
function paintMap(canvas, map, colours) {
  const { width, height } = canvas;
  const palette = colours.map((hex) => [1, 3, 5].map((at) => parseInt(hex.slice(at, at + 2), 16)));
  const image = new ImageData(width, height);
  for (let y = 0, at = 0; y < height; y++) {
    const start = Math.floor(((y + 0.5) * map.rows) / height) * map.columns;
    for (let x = 0; x < width; x++, at += 4) {
      const cell = start + Math.floor(((x + 0.5) * map.columns) / width);
      const number = map.classes[cell];
      if (!number) continue;
      const shown = !selection.number || number === selection.number;
      image.data.set(shown ? palette[number - 1] : UNSELECTED, at);
      image.data[at + 3] = shown && map.faded ? map.opacity[cell] : 255;
    }
  }
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

function identifyCell(map, place) {
  if (!place) return undefined;
  const [west, south, east, north] = map.bounds;
  const column = Math.floor(((place[0] - west) / (east - west)) * map.columns);
  const row = Math.floor(((north - place[1]) / (north - south)) * map.rows);
  const cell = row * map.columns + column;
  const number = column >= 0 && column < map.columns && map.classes[cell];
  if (!number) return undefined;
  const lines = [map.names[number - 1]];
  if (map.fades && map.opacity[cell] < 204) lines.push("Less certain here");
  const [x, y] = place.map((value) => formatNumber(value, map.decimals));
  return { number, text: [...lines, `${x} E, ${y} N`].join("\n") };
}

// The same cells in other colours, beside a SOM's heatmap.
function addSmallMap(canvas, map) {
  const scale = 600 / Math.max(1, map.shape);
  [canvas.width, canvas.height] = [Math.ceil(scale), Math.ceil(scale * map.shape)];
  const paint = () => paintMap(canvas, { ...map, faded: false }, canvas.dataset.colours.split(" "));
  paint();
  selection.listeners.push(paint);
  linkPointer(canvas, (event) => {
    // The picture is centred inside the padding of its element.
    const box = canvas.getBoundingClientRect();
    const across = Math.min(box.width - 20, (box.height - 20) / map.shape);
    const [west, south, east, north] = map.bounds;
    const right = (event.x - box.left - box.width / 2) / across;
    const up = (box.top + box.height / 2 - event.y) / (across * map.shape);
    const place = [west + (right + 0.5) * (east - west), south + (up + 0.5) * (north - south)];
    return identifyCell(map, place);
  });
}

// The scale bar, the north arrow and the number of ticks, for the view that the layout has.
function mapFurniture(layout, map) {
  const [left, right] = layout.xaxis.range;
  const { l, r, t, b } = layout.margin;
  const across = Math.min(layout.width - l - r, (layout.height - t - b) / map.shape);
  let [perUnit, unit] = map.scale;
  if (unit === "m" && (right - left) * perUnit >= 4000) [perUnit, unit] = [perUnit / 1000, "km"];
  const most = ((right - left) * perUnit) / 4;
  const power = 10 ** Math.floor(Math.log10(most));
  const length = power * ([5, 2].find((step) => step * power <= most) ?? 1);
  const end = left + length / perUnit;
  const bar = { type: "rect", x0: left, x1: end, fillcolor: "#1f2933", line: { width: 0 } };
  const above = { yref: "y domain", y: 1, yanchor: "middle", yshift: 13, showarrow: false };
  return {
    shapes: [{ ...bar, yref: "y domain", ysizemode: "pixel", yanchor: 1, y0: 10, y1: 15 }],
    annotations: [
      { ...above, text: `${formatNumber(length, 6)} ${unit}`, x: end, xanchor: "left", xshift: 4 },
      { ...above, text: "<b>N ↑</b>", xref: "x domain", x: 1, xanchor: "right", xshift: -30 },
    ],
    "xaxis.nticks": Math.max(Math.floor(across / 90), 2) + 1,
    "yaxis.nticks": Math.max(Math.floor((across * map.shape) / 90), 2) + 1,
  };
}

// The current view, with the title, the legend and the credits that the page has around it.
function saveMap(chart, map) {
  const layout = structuredClone(chart.layout);
  const entries = map.legend.map((name, index) => ({
    name,
    x: [null],
    y: [null],
    mode: "markers",
    marker: { color: map.colours[index], symbol: "square", size: 16 },
  }));
  const across = Math.min(Math.max(760 / map.shape, 300), 1000);
  const width = Math.round(across + 500);
  const height = Math.round(Math.max(across * Math.min(map.shape, 2.6), 20 * entries.length, 300) + 190);
  layout.margin = { l: 60, r: 440, t: 80, b: 110 };
  layout.title = { text: map.title, x: 0.02, y: 1, yanchor: "top", pad: { t: 18 }, font: { size: 20 } };
  layout.showlegend = entries.length > 0;
  layout.legend = { x: 1.02, y: 1, font: { size: 13 } };
  const footer = { xref: "paper", x: 0, yref: "paper", y: 0, yanchor: "top", yshift: -58 };
  const credits = map.credits + (map.faded ? "<br>Paler colours are less certain." : "");
  layout.annotations.push({ ...footer, text: credits, align: "left", showarrow: false });
  if (!entries.length && FIGURES.key) {
    const beside = { xref: "paper", yref: "paper", x: 1.03, y: 1, sizex: 400 / across, sizey: 1 };
    layout.images.push({ source: FIGURES.key.layout.images[0].source, ...beside });
  }
  const figure = { data: [{ ...chart.data[0], showlegend: false }, ...entries], layout };
  return Plotly.downloadImage(figure, { format: "png", width, height, scale: 2, filename: "map" });
}
