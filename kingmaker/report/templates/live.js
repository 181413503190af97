const LOST_S = 10; // long enough for the watcher to be restarted
const state = document.getElementById("state");
let answer = { at: Date.now(), age_s: +state.dataset.age };

async function follow() {
  const query = new URLSearchParams(location.search);
  query.set("known", state.dataset.version);
  try {
    const reply = await fetch(`${location.pathname.replace(/\/+$/, "")}/state?${query}`, { signal: AbortSignal.timeout(5000) });
    if (reply.status === 200) show(await reply.json());
    if (reply.headers.has("Data-Age")) answer = { at: Date.now(), age_s: +reply.headers.get("Data-Age") };
    showAge();
  } catch {
    // The watcher has stopped or frozen, and `showAge` will say so.
  }
  setTimeout(follow, 500);
}

function show({ version, html }) {
  const width = state.querySelector(".bar i")?.style.width;
  state.innerHTML = html;
  state.dataset.version = version;
  showTip();
  if (width) state.querySelector(".bar i")?.animate([{ width, offset: 0 }], { duration: 900, easing: "ease-in-out" });
}

// By the page's own clock, so that the figures age when nothing answers.
function showAge() {
  const silent_s = (Date.now() - answer.at) / 1000;
  const [age_s, over] = [answer.age_s + silent_s, state.querySelector(".result")];
  document.body.classList.toggle("stale", !over && (age_s > +state.dataset.limit || silent_s > LOST_S));
  document.getElementById("lost").hidden = over || silent_s <= LOST_S;
  state.querySelectorAll(".age time").forEach((each) => (each.textContent = clock(age_s)));
}

showAge();
setInterval(showAge, 500);
follow();
