"use strict";
const FIGURES = JSON.parse(document.getElementById("figures").textContent);
// On a touch screen a drag must scroll the page, so charts do not take it.
const TOUCH = matchMedia("(pointer: coarse)").matches;
// By the `role` in a chart's extras: an async function that is given the chart and its figure
// before drawing. It may return a function to call after.
const ROLES = {};

async function drawPage() {
  const charts = [];
  for (const chart of document.querySelectorAll(".chart")) {
    const preview = chart.querySelector("img");
    try {
      await drawChart(chart, FIGURES[chart.id]);
      charts.push(chart);
    } catch (error) {
      chart.replaceChildren(preview ?? "This browser could not draw the chart.");
      console.error(error);
    }
  }
  const fitAll = (printing) => charts.forEach((chart) => fitChart(chart, printing));
  addEventListener("resize", () => fitAll(matchMedia("print").matches));
  addEventListener("beforeprint", () => fitAll(true));
  addEventListener("afterprint", () => fitAll(false));
  addEventListener("resize", markOverflows);
  markOverflows();
  document.body.dataset.drawn = "yes";
}

// A phone shows no scroll bar, so a table that is cut between two columns would look whole.
function markOverflows() {
  for (const box of document.querySelectorAll(".scrolls")) {
    box.classList.toggle("overflows", box.scrollWidth > box.clientWidth + 1);
  }
}

async function drawChart(chart, figure) {
  const { data, layout } = figure;
  const afterDrawing = await ROLES[figure.extras.role]?.(chart, figure);
  const defaults = {
    margin: { l: 55, r: 15, t: 20, b: 45 },
    font: { family: getComputedStyle(chart).fontFamily, size: 12, color: "#1f2933" },
    showlegend: false,
    hovermode: "closest",
    ...(TOUCH && !layout.scene && { dragmode: false }),
  };
  // The buttons are listed, so that no version of plotly adds one that uploads the data.
  const buttons = [layout.scene ? "resetCameraLastSave3d" : "resetScale2d"];
  if (chart.id !== "map") buttons.unshift("toImage");
  const config = { displaylogo: false, modeBarButtons: [buttons], scrollZoom: false };
  if (TOUCH) config.displayModeBar = false;
  chart.replaceChildren();
  await Plotly.newPlot(chart, data, { ...defaults, ...layout, ...chartSize(chart) }, config);
  chart.style.height = "";
  await afterDrawing?.();
  if (layout.scene) await keepStill(chart);
  if (layout.scene && TOUCH) lockRotation(chart);
}

// A chart takes the width that it has, so that its text keeps its size on a narrow screen.
function chartSize(chart, printing = false) {
  const { width, height, least_width, layout, data, extras } = FIGURES[chart.id];
  if (printing) return { width, height };
  const room = Math.max(chart.parentElement.clientWidth, least_width, 200);
  let needed = height;
  if (room < width && extras.shape) needed = extras.shape * room + 60;
  if (room < width && layout.scene) needed = 0.7 * room + (layout.showlegend ? 20 * data.length : 0);
  return { width: room, height: Math.round(Math.min(needed, height)) };
}

function fitChart(chart, printing) {
  if (printing && chart.layout.scene) return; // its still picture is printed
  const size = chartSize(chart, printing);
  if (size.width !== chart.layout.width) Plotly.relayout(chart, size);
}

// Browsers may print a WebGL canvas blank, so a picture of the current view stands in for it.
async function keepStill(chart) {
  const still = Object.assign(new Image(), { className: "still" });
  const { width, height } = FIGURES[chart.id];
  const refresh = async () => {
    still.src = await Plotly.toImage(chart, { format: "png", width, height });
    await still.decode();
  };
  await refresh();
  chart.after(still);
  let timer;
  for (const change of ["plotly_relayout", "plotly_restyle", "plotly_redraw"]) {
    chart.on(change, () => {
      clearTimeout(timer);
      timer = setTimeout(refresh, 800);
    });
  }
}

function lockRotation(chart) {
  chart.classList.add("locked");
  addSwitch(chart, "Rotate by touch", false, (on) => chart.classList.toggle("locked", !on));
}

function addControl(chart, control) {
  const figure = chart.closest("figure");
  if (!figure.querySelector(".controls")) {
    chart.parentElement.before(Object.assign(document.createElement("div"), { className: "controls" }));
  }
  figure.querySelector(".controls").append(control);
  return control;
}

function addSwitch(chart, text, checked, onChange) {
  const box = Object.assign(document.createElement("input"), { type: "checkbox", checked });
  box.addEventListener("change", () => onChange(box.checked));
  addControl(chart, document.createElement("label")).append(box, ` ${text}`);
}

function addButton(chart, textContent, onclick) {
  return addControl(chart, Object.assign(document.createElement("button"), { textContent, onclick }));
}

// Reads what `packed` in content.py wrote.
async function unpack({ type, bytes }) {
  const deflated = Uint8Array.from(atob(bytes), (letter) => letter.charCodeAt(0));
  const stream = new Blob([deflated]).stream().pipeThrough(new DecompressionStream("deflate"));
  const TypedArray = { uint8: Uint8Array, uint16: Uint16Array, float32: Float32Array }[type];
  return new TypedArray(await new Response(stream).arrayBuffer());
}

function formatNumber(value, decimals = 0) {
  return (value + 0).toLocaleString("en", { maximumFractionDigits: decimals }).replace("-", "−");
}
