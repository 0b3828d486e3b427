// Starts the page, and takes its keys.

import { button, html } from "./dom.js";
import { FORMATS } from "./lanes.js";
import { unpack } from "./trace.js";
import { Viewer } from "./viewer.js";

/** @type {Viewer[]} */
const viewers = [];
const helpDialog = /** @type {HTMLDialogElement} */ (document.getElementById("help"));
const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function recolour() {
  for (const viewer of viewers) {
    viewer.map.readColours();
    viewer.cursor.changed();
  }
}

function toggleTheme() {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : prefersDark.matches;
  style.colorScheme = isDark ? "light" : "dark";
  recolour();
}

/**
 * What each key does to a run. Of two runs, both follow the keys, and the pointer moves each by itself.
 * @type {Record<string, (viewer: Viewer, stride: number) => void>}
 */
const RUN_KEYS = {
  ArrowRight: ({ cursor }, stride) => cursor.go(cursor.step + stride),
  ArrowLeft: ({ cursor }, stride) => cursor.go(cursor.step - stride),
  ArrowDown: ({ cursor }) => cursor.chooseLane(cursor.lane + 1),
  ArrowUp: ({ cursor }) => cursor.chooseLane(cursor.lane - 1),
  Home: ({ cursor }) => cursor.go(0),
  End: ({ cursor }) => cursor.go(Infinity),
  e: ({ cursor }) => cursor.goToExecChange(1),
  E: ({ cursor }) => cursor.goToExecChange(-1),
  f: ({ cursor }) => cursor.goToRemark(1),
  F: ({ cursor }) => cursor.goToRemark(-1),
  w: ({ cursor }) => cursor.chooseWave((cursor.waveIndex + 1) % cursor.run.waves.length),
  x: ({ cursor }) => {
    cursor.format = (cursor.format + 1) % FORMATS.length;
    cursor.changed();
  },
  " ": (viewer) => viewer.togglePlay(),
  "+": ({ map }) => map.zoom(0.5),
  "=": ({ map }) => map.zoom(0.5),
  "-": ({ map }) => map.zoom(2),
};

/** @type {Record<string, () => void>} */
const PAGE_KEYS = { t: toggleTheme, "?": () => helpDialog.showModal() };

/** @param {KeyboardEvent} event */
function onKey(event) {
  const isTyping = event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
  if (event.ctrlKey || event.metaKey || event.altKey || isTyping || helpDialog.open) {
    return;
  }
  if (event.key in RUN_KEYS) {
    event.preventDefault();
    viewers.forEach((viewer) => RUN_KEYS[event.key](viewer, event.shiftKey ? 10 : 1));
  } else if (event.key in PAGE_KEYS) {
    PAGE_KEYS[event.key]();
  }
}

async function startPage() {
  const runs = await unpack(document.getElementById("data")?.textContent ?? "");
  const extras = [button("◐", "Light or dark (t)", toggleTheme), button("?", "Help (?)", PAGE_KEYS["?"])];
  viewers.push(...runs.map((run, index) => new Viewer(run, index === runs.length - 1 ? extras : [])));
  document.title = `${runs[0].function} · ${runs.map((run) => run.file).join(" and ")}`;
  document.body.classList.toggle("pair", runs.length > 1);
  document.querySelector(".loading")?.replaceWith(...viewers.map((viewer) => viewer.element));
  document.addEventListener("keydown", onKey);
  prefersDark.addEventListener("change", recolour);
  recolour();
}

startPage().catch((error) =>
  document.querySelector(".loading")?.replaceWith(html("p", "loading", String(error))),
);
