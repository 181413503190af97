// With several matches only the one named in the address is shown, and a hidden chart has no size to be drawn at.
const drawShown = () => drawCharts(document.querySelector(".several :target, main:not(.several)"));
addEventListener("hashchange", drawShown);
addEventListener("load", drawShown);
