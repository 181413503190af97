const state = document.getElementById("state");

async function follow() {
  const query = new URLSearchParams(location.search);
  query.set("known", state.dataset.version);
  let reached = true;
  try {
    const answer = await fetch(`${location.pathname.replace(/\/$/, "")}/state?${query}`);
    if (answer.status === 200) show(await answer.json());
  } catch {
    reached = false;
  }
  document.getElementById("lost").hidden = reached;
  setTimeout(follow, 500);
}

function show({ version, html }) {
  const width = state.querySelector(".bar i")?.style.width;
  state.querySelectorAll(".js-plotly-plot").forEach((chart) => Plotly.purge(chart));
  state.innerHTML = html;
  state.dataset.version = version;
  drawCharts(state);
  if (width) state.querySelector(".bar i")?.animate([{ width, offset: 0 }], { duration: 900, easing: "ease-in-out" });
}

drawCharts(state);
follow();
