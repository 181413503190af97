// One tooltip for every chart: point or tap anywhere for the figures at that time, and what happened around it.
const REACH_PX = 8;
const clock = (seconds) => `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`;
const made = (tag, more) => Object.assign(document.createElement(tag), more);
const [tip, cursor] = ["tip", "cursor"].map((id) => document.body.appendChild(made("div", { id, hidden: true })));
let pointed = null;

function tipLine(name, value, colour) {
  const line = made("p");
  line.append(made("span", { textContent: name }), made("b", { textContent: value }));
  line.style.color = `var(--${colour})`;
  return line;
}

function showTip() {
  const chart = pointed && document.elementFromPoint(pointed.x, pointed.y)?.closest("[data-tips]");
  tip.hidden = cursor.hidden = !chart;
  if (!chart) return;
  const { t_s, rows, events = [], notes = {} } = JSON.parse(chart.dataset.tips);
  const [outer, style, end] = [chart.getBoundingClientRect(), getComputedStyle(chart), +chart.dataset.end];
  const left = outer.left + parseFloat(style.paddingLeft);
  const perPixel = end / (outer.right - parseFloat(style.paddingRight) - left);
  const time = Math.min(Math.max((pointed.x - left) * perPixel, 0), end);
  const frame = t_s.reduce((best, each, index) => (Math.abs(each - time) < Math.abs(t_s[best] - time) ? index : best), 0);
  const near = events.filter(([when]) => Math.abs(Math.max(when, 0) - time) <= Math.max(30, REACH_PX * perPixel));
  tip.replaceChildren(
    tipLine(clock(t_s[frame]), notes[frame] ?? "", "muted"),
    ...rows.map(([name, colour, values]) => tipLine(name, values[frame], colour)),
    ...(near.length ? [made("hr")] : []),
    ...near.map(([when, team, text]) => tipLine(text, (when < 0 ? "−" : "") + clock(Math.abs(when)), team ? "red" : "blue")),
  );
  const x = left + time / perPixel;
  const beside = x + 14 + tip.offsetWidth < innerWidth ? x + 14 : Math.max(x - 14 - tip.offsetWidth, 4);
  tip.style.translate = `${beside}px ${Math.max(pointed.y - tip.offsetHeight - 14, 4)}px`;
  cursor.style.cssText = `translate: ${x}px ${outer.top}px; height: ${outer.height - 20}px`;
}

function point(event) {
  pointed = event.clientX === undefined ? null : { x: event.clientX, y: event.clientY };
  showTip();
}

for (const kind of ["pointermove", "pointerdown", "scroll", "hashchange"]) addEventListener(kind, point);
