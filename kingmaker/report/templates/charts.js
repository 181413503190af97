// Each element with `data-chart` names its figure below, and holds that figure's data as JSON in `data-figure`.
const css = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
const TEAMS = [css("blue"), css("red")];
const [INK, MUTED, GRID, PANEL] = ["ink", "muted", "grid", "panel"].map(css);
const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
const signed = (points) => (points < 0 ? "−" : "+") + Math.abs(points).toFixed(1);
// Plotly reads a subset of HTML in any text, links included.
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
const axis = (more) => ({ fixedrange: true, zeroline: false, ticks: "", gridcolor: GRID, automargin: false, ...more });

function timeAxis(end, ticks, more) {
  const step = 60 * ([1, 2, 5, 10, 20].find((minutes) => end / (60 * minutes) <= ticks) ?? 60);
  const tickvals = Array.from({ length: Math.floor(end / step) + 1 }, (_, index) => index * step);
  return axis({ range: [0, end], tickvals, ticktext: tickvals.map(clock), tickangle: 0, showgrid: false, ...more });
}

// A line filled to `level`, blue above it and red below, cut exactly where it crosses.
function twoTone(times, values, level, width) {
  const points = times.flatMap((time, index) => {
    const [before, now] = [values[index - 1] - level, values[index] - level];
    const crossing = [time - (now / (now - before)) * (time - times[index - 1]), level];
    return before * now < 0 ? [crossing, [time, values[index]]] : [[time, values[index]]];
  });
  const x = points.map(([time]) => time);
  return [Math.max, Math.min].flatMap((clamp, team) => {
    const shared = { mode: "lines", hoverinfo: "skip" };
    const outline = [level, ...points.map(([, value]) => clamp(value, level)), level];
    const own = points.map(([, value]) => (clamp(value, level) === value ? value : null));
    return [
      { ...shared, x: [x[0], ...x, x.at(-1)], y: outline, fill: "toself", fillcolor: `${TEAMS[team]}40`, line: { width: 0 } },
      { ...shared, x, y: own, line: { color: TEAMS[team], width } },
    ];
  });
}

const hovered = (x, y, hovertext) => ({ x, y, hovertext, hoverinfo: "text", mode: "markers", marker: { opacity: 0 } });

const FIGURES = {
  curve({ t_s, end_s, chance, teams, ahead, swings, events }, width) {
    const small = width < 600;
    const end = Math.max(end_s, 60);
    const lanes = { kill: [57, "line-ns", 9], tower: [64, "square", 8], objective: [71, "diamond", 9] };
    const marks = Object.entries(lanes).flatMap(([kind, [offset, symbol, size]]) =>
      TEAMS.map((color, team) => {
        const own = events.filter((event) => event[1] === kind && event[2] === team);
        return {
          x: own.map(([time]) => Math.min(time, end)),
          y: own.map(() => 50 + (team ? -offset : offset)),
          hovertext: own.map(([time, , , text]) => `${clock(time)}  ${plain(text)}`),
          hoverinfo: "text",
          mode: "markers",
          cliponaxis: false,
          marker: { symbol, color, size: size - 2 * small, line: kind === "kill" ? { color, width: 2 - small } : { color: PANEL, width: 1 } },
        };
      }),
    );
    const told = chance.map((blue, index) => {
      const percent = Math.min(Math.max(Math.round(blue), 1), 99);
      return `${clock(t_s[index])}<br>${plain(teams[0])} ${percent}%<br>${plain(teams[1])} ${100 - percent}%`;
    });
    const corner = (team) => ({
      text: `${team ? "▼" : "▲"} ${plain(ahead[team])}`,
      font: { color: TEAMS[team], size: small ? 11 : 13 },
      ...{ xref: "paper", x: 0.005, xanchor: "left", y: team ? 5 : 95, showarrow: false },
    });
    const number = ([start, stop, team], index) => ({
      text: `<b>${index + 1}</b>`,
      font: { color: INK, size: small ? 11 : 14 },
      ...{ x: (start + stop) / 2, y: chance[t_s.indexOf(stop)] > 50 ? 14 : 86, showarrow: false },
    });
    const band = ([x0, x1]) => ({ type: "rect", x0, x1, y0: 0, y1: 100, fillcolor: "#ffffff12", line: { color: PANEL, width: small ? 0 : 2 }, layer: "below" });
    return [
      [...twoTone(t_s, chance, 50, small ? 2 : 3), ...marks, hovered(t_s, chance, told)],
      {
        margin: { l: 42, r: 12, t: 0, b: 24 },
        xaxis: timeAxis(end, width / 90),
        yaxis: axis({ range: [-26, 126], tickvals: [0, 25, 50, 75, 100], ticksuffix: "% " }),
        shapes: [...swings.map(band), { type: "line", x0: 0, x1: end, y0: 50, y1: 50, line: { color: MUTED, width: 1 }, layer: "below" }],
        annotations: [corner(0), corner(1), ...swings.map(number)],
      },
    ];
  },

  spark({ t_s, chance }) {
    const yaxis = axis({ range: [-3, 103], tickvals: [50], showticklabels: false });
    return [twoTone(t_s, chance, 50, 2.5), { xaxis: axis({ visible: false, range: [0, t_s.at(-1)] }), yaxis }];
  },

  group({ t_s, points, reach, teams }, width) {
    const told = points.map((each, index) => `${clock(t_s[index])}  ${plain(teams[+(each < 0)])} ${signed(Math.abs(each))}`);
    const top = Math.max(Math.ceil(reach / 5) * 5, 5);
    return [
      [...twoTone(t_s, points, 0, 1.5), hovered(t_s, points, told)],
      {
        margin: { l: 26, r: 4, t: 8, b: 20 },
        hovermode: "x",
        shapes: [{ type: "line", x0: 0, x1: t_s.at(-1), y0: 0, y1: 0, line: { color: css("scene-5"), width: 1.5 } }],
        xaxis: timeAxis(t_s.at(-1), width / 55, { showspikes: false }),
        yaxis: axis({ range: [-1.2 * top, 1.1 * top], tickvals: [-top, 0, top], ticktext: [top, 0, top].map((each) => `${each} `) }),
      },
    ];
  },

  power({ t_s, sides, team }, width) {
    const reach = 1.1 * Math.max(0.5, ...sides.flat().flatMap(([, points]) => points.map(Math.abs)));
    const lines = sides[team].map(([name, points], index) => ({
      ...hovered(t_s, points, points.map((each, at) => `${clock(t_s[at])}  ${plain(name)} ${signed(each)}`)),
      mode: "lines",
      line: { color: css(`series-${index}`), width: 2.5, shape: "spline" },
    }));
    const yaxis = axis({ range: [-reach, reach], zeroline: true, zerolinecolor: MUTED, ticksuffix: " ", nticks: 6 });
    return [lines, { margin: { l: 34, r: 14, t: 6, b: 24 }, xaxis: timeAxis(t_s.at(-1), width / 80), yaxis }];
  },

  scenes({ step_s, names, heroes }, width, element) {
    element.style.height = `${heroes.length * 28 + 28}px`;
    const z = heroes.map(([, , steps]) => [...steps].map((step) => (step === "-" ? null : +step)));
    const colorscale = names.flatMap((_, scene) => [0, 1].map((edge) => [(scene + edge) / names.length, css(`scene-${scene}`)]));
    const text = z.map((row, hero) => row.map((scene, step) => `${clock(step * step_s)}  ${plain(heroes[hero][0])}: ${names[scene]}`));
    const strip = { type: "heatmap", z, text, colorscale, zmin: -0.5, zmax: names.length - 0.5, x0: step_s / 2, dx: step_s };
    const ticktext = heroes.map(([name, team]) => `<span style="color:${TEAMS[team]}">${plain(name)}</span> `);
    return [
      [{ ...strip, ygap: 5, showscale: false, hoverinfo: "text", hoverongaps: false }],
      {
        margin: { l: 40, r: 12, t: 0, b: 24 },
        xaxis: timeAxis(z[0].length * step_s, width / 110),
        yaxis: axis({ autorange: "reversed", tickvals: heroes.map((_, row) => row), ticktext, showgrid: false, automargin: true }),
      },
    ];
  },

  intent({ team, cells, buildings }) {
    const size = cells.length;
    const colorscale = [[0, css("page")], [0.55, TEAMS[team]], [1, "#ffffff"]];
    const guide = { mode: "lines", line: { color: "#ffffff30", width: 1, dash: "dot" } };
    const edge = axis({ visible: false, range: [0, size] });
    return [
      [
        { type: "heatmap", z: cells, x0: 0.5, y0: 0.5, colorscale, zmin: 0, zmax: 99, zsmooth: "best", showscale: false },
        { ...guide, x: [0, size, null, 0, size], y: [0, size, null, size, 0] },
        {
          x: buildings.map(([x]) => x),
          y: buildings.map(([, y]) => y),
          mode: "markers",
          marker: { symbol: "square", size: 5, color: buildings.map(([, , side]) => TEAMS[side]), line: { color: INK, width: 0.5 } },
        },
      ],
      { xaxis: edge, yaxis: { ...edge }, hovermode: false },
    ];
  },
};

function drawChart(element) {
  const [traces, layout] = FIGURES[element.dataset.chart](JSON.parse(element.dataset.figure), element.clientWidth, element);
  const font = { family: css("font"), color: MUTED, size: element.clientWidth < 300 ? 10 : 12 };
  const look = {
    font,
    margin: { l: 0, r: 0, t: 0, b: 0 },
    showlegend: false,
    dragmode: false,
    paper_bgcolor: "#0000",
    plot_bgcolor: "#0000",
    hoverlabel: { bgcolor: css("page"), bordercolor: MUTED, font: { ...font, color: INK, size: 13 }, align: "left" },
  };
  Plotly.newPlot(element, traces, { ...look, ...layout }, { displayModeBar: false, responsive: true });
}

function drawCharts(root) {
  root?.querySelectorAll("[data-chart]").forEach(drawChart);
}
