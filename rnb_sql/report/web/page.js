// The menu wraps, so how much of the window it covers is known only once it is laid out.

const sectionMenu = document.querySelector("nav");
new ResizeObserver(() => {
  const covered = getComputedStyle(sectionMenu).position === "sticky" ? sectionMenu.offsetHeight : 0;
  document.documentElement.style.setProperty("--nav-height", `${covered}px`);
}).observe(sectionMenu);

// Paper cannot be unfolded, so printing opens every fold, and then closes those that it opened.

let openedForPrint = [];
addEventListener("beforeprint", () => {
  openedForPrint = [...document.querySelectorAll("details:not([open])")];
  for (const fold of openedForPrint) fold.open = true;
});
addEventListener("afterprint", () => {
  for (const fold of openedForPrint) fold.open = false;
});
