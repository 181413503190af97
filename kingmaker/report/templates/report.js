// A remade report may have moved a match to another file. The index knows which.
function findMatch() {
  const lost = location.hash.length > 1 && !document.querySelector(":target");
  const link = lost && [...document.querySelectorAll(".index a")].find((each) => each.hash === location.hash);
  const home = document.querySelector("main").dataset.home;
  if (link) location.replace(link.href);
  else if (lost && home) location.replace(home + location.hash);
  document.getElementById("missing").hidden = !lost;
}

document.querySelector(".index select")?.addEventListener("change", ({ target: { value } }) => {
  for (const row of document.querySelectorAll(".index li")) {
    row.hidden = value !== "" && ![row.dataset.blue, row.dataset.red].includes(value);
  }
});
addEventListener("hashchange", findMatch);
addEventListener("load", findMatch);
