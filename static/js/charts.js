// Draws the figures that the server put in the page, in the colors of the theme.
const CONFIG = { displayModeBar: false, showSendToCloud: false, responsive: true };
// A download goes on a slide or in a paper, so it is dark on white whatever the theme.
const PAPER = { ink: "#1a2130", muted: "#454d5e", grid: "#e6e8ed", line: "#c9ced8", card: "#fff", font: "Helvetica, Arial, sans-serif" };
let loading;

function loadPlotly() {
  loading ??= window.Plotly ?? new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), { src: document.body.dataset.plotly, onload: resolve, onerror: reject });
    document.head.append(script);
  });
  return loading;
}

function theme() {
  const style = getComputedStyle(document.documentElement);
  return Object.fromEntries(Object.keys(PAPER).map((name) => [name, style.getPropertyValue(`--${name}`).trim()]));
}

function styled(card, colors) {
  const { data, layout } = JSON.parse(card.querySelector("script").textContent);
  const axis = (given) => ({
    automargin: true, fixedrange: true, gridcolor: colors.grid, linecolor: colors.line, zerolinecolor: colors.line,
    ticklabelstandoff: 6, ...given, title: { standoff: 10, font: { size: 12 }, ...given.title },
  });
  return {
    data,
    layout: {
      ...layout,
      xaxis: axis({ showline: true, ...layout.xaxis }),
      yaxis: axis(layout.yaxis),
      font: { family: colors.font, size: 12, color: colors.muted },
      paper_bgcolor: colors.card,
      plot_bgcolor: colors.card,
      margin: { l: 8, r: 18, t: 12, b: 8 },
      legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", traceorder: "normal" },
      hovermode: "closest",
      hoverlabel: { bgcolor: colors.card, bordercolor: colors.line, font: { color: colors.ink, family: colors.font }, align: "left" },
    },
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
    const { data, layout } = styled(plot.closest("figure"), theme());
    await Plotly.newPlot(plot, data, layout, CONFIG);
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
addEventListener("click", ({ target }) => {
  if (!target.matches("[data-svg]")) return;
  const figure = styled(target.closest("figure"), PAPER);
  Plotly.downloadImage(figure, { format: "svg", filename: target.dataset.svg, width: 720, height: figure.layout.height + 60 });
});
