// The menu and the calculator's result stay in view, and wrap. The styles need their heights, so
// that neither covers a heading that is jumped to or the control that has the focus.

for (const [variable, selector] of [["--nav-height", "nav"], ["--result-height", ".result"]]) {
  const bar = document.querySelector(selector);
  new ResizeObserver(() => {
    const covered = getComputedStyle(bar).position === "sticky" ? bar.offsetHeight : 0;
    document.documentElement.style.setProperty(variable, `${covered}px`);
  }).observe(bar);
}

// Paper cannot be unfolded, so printing opens every fold, and then closes those that it opened.

let openedForPrint = [];
addEventListener("beforeprint", () => {
  openedForPrint = [...document.querySelectorAll("details:not([open])")];
  for (const fold of openedForPrint) fold.open = true;
});
addEventListener("afterprint", () => {
  for (const fold of openedForPrint) fold.open = false;
});
