// Draws the report's charts and sample games from the JSON that lies beside each.
"use strict";

const dataOf = (part) => JSON.parse(part.querySelector("script").textContent);

function drawChart(figure) {
  const { data, layout } = dataOf(figure);
  const style = getComputedStyle(figure);
  const axis = { gridcolor: "rgba(138, 147, 165, .18)", zeroline: false, automargin: true };
  const look = {
    font: { family: style.fontFamily, size: 12, color: style.getPropertyValue("--muted") },
    paper_bgcolor: "rgba(0, 0, 0, 0)",
    plot_bgcolor: "rgba(0, 0, 0, 0)",
    margin: { l: 8, r: 8, t: 12, b: 8 },
    showlegend: false,
    xaxis: { ...axis, rangemode: "tozero", ...layout.xaxis },
    yaxis: { ...axis, ...layout.yaxis },
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // let a finger scroll
  };
  const config = { responsive: true, displayModeBar: false };
  const chart = figure.querySelector(".chart");
  for (const key of figure.querySelectorAll(".keys button")) {
    key.onclick = () => {
      const visible = key.ariaPressed === "false";
      key.ariaPressed = visible;
      Plotly.restyle(chart, { visible }, Number(key.dataset.trace));
    };
  }
  return Plotly.newPlot(chart, data, { ...layout, ...look }, config);
}

function showSample(section) {
  const { game, scenes } = dataOf(section);
  const part = (selector) => section.querySelector(selector);
  const slider = part("input");
  const board = new Board(part(".board"));
  const opening = scenes[0].story ? `The start, ${scenes[0].story}.` : "The start.";
  slider.max = scenes.length - 1;

  function show(index) {
    slider.value = index; // which keeps it in range
    const at = slider.valueAsNumber;
    const scene = scenes[at];
    const view = { game, scene, opinion: scene.opinion, measure: "visits" };
    const cut = at === scenes.length - 1 ? "The record ends here." : "";
    const step = at ? `${at}. Player ${scene.by + 1} ${scene.story}.` : opening;
    part(".caption").textContent = `${step} ${scene.ending ?? cut}`;
    board.show(view);
    drawChoices(part(".choices"), view);
    drawOutlook(part(".outlook"), view, scenes.map((each) => each.outlook ?? each.opinion?.outlook), at, show);
  }

  slider.oninput = () => show(slider.valueAsNumber);
  part(".back").onclick = () => show(slider.valueAsNumber - 1);
  part(".forward").onclick = () => show(slider.valueAsNumber + 1);
  show(0);
}

document.querySelectorAll(".sample").forEach(showSample);
Promise.all([...document.querySelectorAll("figure")].map(drawChart)).then(() => {
  document.body.dataset.drawn = "true";
});
