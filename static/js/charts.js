// Draws the figures that the server put in the page, in the colors of the theme.
const CONFIG = { displayModeBar: false, showSendToCloud: false, responsive: true };
let loading;

function loadPlotly() {
  loading ??= window.Plotly ?? new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), { src: document.body.dataset.plotly, onload: resolve, onerror: reject });
    document.head.append(script);
  });
  return loading;
}

// As the server made it: dark on white, which suits a download too.
function figureIn(card) {
  return JSON.parse(card.querySelector("script").textContent);
}

function themed(layout) {
  const style = getComputedStyle(document.documentElement);
  const [ink, muted, grid, line, card, family] = ["ink", "muted", "grid", "line", "card", "font"].map((name) => style.getPropertyValue(`--${name}`).trim());
  const axis = (given) => ({ ...given, fixedrange: true, gridcolor: grid, linecolor: line });
  return {
    ...layout,
    // With nothing to drag, a swipe that starts in a chart scrolls the page.
    dragmode: false,
    xaxis: axis(layout.xaxis),
    yaxis: axis(layout.yaxis),
    font: { ...layout.font, family, color: muted },
    paper_bgcolor: card,
    plot_bgcolor: card,
    hoverlabel: { ...layout.hoverlabel, bgcolor: card, bordercolor: line, font: { family, color: ink } },
  };
}

// Labels come wrapped so as to fit side by side. Where they are slanted all the same, their lines would collide.
async function unwrapSlantedTicks(plot) {
  const labels = plot.layout.xaxis.ticktext;
  if (!labels?.some((label) => label.includes("<br>")) || !plot.querySelector('.xtick text[transform*="rotate"]')) return;
  await Plotly.relayout(plot, { "xaxis.ticktext": labels.map((label) => label.replaceAll("–<br>", "–").replaceAll("<br>", " ")) });
}

export async function drawCharts() {
  const plots = document.querySelectorAll(".plot");
  if (!plots.length) return;
  await loadPlotly();
  for (const plot of plots) {
    const { data, layout } = figureIn(plot.closest("figure"));
    await Plotly.newPlot(plot, data, themed(layout), CONFIG);
    await unwrapSlantedTicks(plot);
    plot.on("plotly_click", ({ points: [{ customdata }] }) => customdata && location.assign(customdata));
    plot.on("plotly_hover", ({ points: [{ customdata }] }) => {
      plot.querySelector(".nsewdrag").style.cursor = customdata ? "pointer" : "";
    });
    plot.dataset.drawn = "";
  }
}

export function removeCharts(within) {
  for (const plot of within.querySelectorAll(".plot[data-drawn]")) Plotly.purge(plot);
}

addEventListener("themechange", drawCharts);
// A chart in a shut section had no width when it was drawn.
addEventListener("toggle", ({ target }) => {
  for (const plot of target.open ? target.querySelectorAll(".plot[data-drawn]") : []) Plotly.Plots.resize(plot);
}, true);
addEventListener("click", ({ target }) => {
  if (!target.matches("[data-svg]")) return;
  const figure = figureIn(target.closest("figure"));
  Plotly.downloadImage(figure, { format: "svg", filename: target.dataset.svg, width: 720, height: figure.layout.height + 60 });
});
