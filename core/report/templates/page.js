"use strict";
(async () => {
  const figures = JSON.parse(document.getElementById("figures").textContent);
  for (const chart of document.querySelectorAll(".chart")) {
    const { data, layout } = figures[chart.id];
    const defaults = {
      width: chart.clientWidth,
      height: chart.clientHeight,
      margin: { l: 55, r: 15, t: 20, b: 45 },
      font: { family: getComputedStyle(chart).fontFamily, size: 12, color: "#1f2933" },
      showlegend: false,
      hovermode: "closest",
    };
    // The buttons are listed, so that no version of plotly adds one that uploads the data.
    const buttons = ["toImage", layout.scene ? "resetCameraLastSave3d" : "resetScale2d"];
    const config = { displaylogo: false, modeBarButtons: [buttons], scrollZoom: false };
    try {
      if (chart.id === "solid") prepareSolid(chart, data, layout.meta);
      await Plotly.newPlot(chart, data, { ...defaults, ...layout }, config);
    } catch (error) {
      chart.textContent = "This browser could not draw the chart.";
      console.error(error);
    }
  }
  document.body.dataset.drawn = "yes";
})();
