// Draws a picture's panels and shapes, and arranges the panels to fit. Lengths are in cells.
"use strict";

const GAP = 0.25; // between panels
const TITLE = 0.6; // the height of a panel's title
const LARGEST_CELL = 170; // pixels
const SMALLEST_CELL = 22; // that a finger can hit

/** A shape arrives as the fields of `games.picture.Shape`, in order. */
function readShape([kind, panel, x, y, width, height, colour, text, angle]) {
  return { kind, panel, x, y, width, height, colour, text, angle };
}

/** Lay an element over a shape. */
function laidOver(made, { kind, x, y, width, height, angle }) {
  made.classList.add(kind);
  return styled(made, { x, y, width, height, angle });
}

/** A colour, #rrggbb or #rrggbbaa, as it looks over a background: [red, green, blue]. */
function blend(colour, background) {
  const [red, green, blue, alpha = 255] = colour.match(/\w\w/g)?.map((hex) => parseInt(hex, 16)) ?? background;
  return [red, green, blue].map((channel, i) => (alpha * channel + (255 - alpha) * background[i]) / 255);
}

function inkOn([red, green, blue]) {
  return 0.3 * red + 0.59 * green + 0.11 * blue > 150 ? "#1b2333" : "#ffffff";
}

/** The largest letters at which a text fits its shape, on several lines if need be. */
function letterSize({ kind, width, height, text }) {
  if (kind === "label") return height;
  const longestWord = Math.max(...text.split(" ").map((word) => word.length));
  const byArea = 0.9 * Math.sqrt((width * height) / text.length);
  return Math.min(0.58 * Math.min(width, height), (1.25 * width) / longestWord, byArea);
}

function drawShape(shape, background) {
  const { kind, colour, text } = shape;
  const made = laidOver(element("div", "shape"), shape);
  const isLabel = kind === "label";
  if (!isLabel && colour) styled(made, { colour });
  if (!isLabel && colour.length === "#rrggbb".length) made.classList.add("raised");
  if (text) {
    made.append(text);
    const ink = isLabel && colour ? colour : inkOn(blend(colour, background));
    styled(made, { ink, letters: letterSize(shape) });
  }
  return made;
}

/** `isNew` says which shapes the last move has brought, so that they can catch the eye. */
function drawPanel(panel, isNew) {
  const background = blend(panel.colour, [128, 128, 128]);
  const shapes = panel.shapes.map((fields) => {
    const made = drawShape(readShape(fields), background);
    made.classList.toggle("new", isNew(fields));
    return made;
  });
  const layers = ["marks", "places", "badges"].map((name) => element("div", name));
  const made = element("div", "panel", element("div", "cells", element("div", "shapes", ...shapes), ...layers));
  if (panel.title) made.prepend(styled(element("h3", "", panel.title), { height: TITLE }));
  const { width, height, margin, colour } = panel;
  return styled(made, { width, height, margin, colour: colour || "none", ink: inkOn(background) });
}

function drawPicture(picture, before) {
  const old = new Set(before?.panels.flatMap((panel) => panel.shapes.map(String)));
  const isNew = (fields) => old.size > 0 && !old.has(String(fields));
  const [first, ...rest] = picture.panels.map((panel) => drawPanel(panel, isNew));
  const made = element("div", "picture", first, rest.length ? element("div", "rest", ...rest) : "");
  return styled(made, { gap: GAP });
}

/** Each way to put the later panels, in columns, below the first or beside it. */
function arrangements(panels) {
  const [first, ...rest] = panels.map(({ width, height, margin, title }) => ({
    width: width + 2 * margin,
    height: height + 2 * margin + (title ? TITLE : 0),
  }));
  if (!rest.length) return [{ ...first, direction: "column", columns: 1 }];
  const pitch = (side) => GAP + Math.max(...rest.map((size) => size[side]));
  // The second panel is the viewer's own, so where room is short the later ones go to half size.
  const halves = Math.ceil((rest.length - 1) / 2) / 2;
  const shrunk = { isShrunk: true, direction: "column", columns: 2, width: Math.max(first.width, pitch("width")), height: first.height + (1 + halves) * pitch("height") + halves * GAP };
  const whole = rest.flatMap((_, index) => {
    const columns = index + 1;
    const width = columns * pitch("width") - GAP;
    const height = Math.ceil(rest.length / columns) * pitch("height") - GAP;
    return [
      { direction: "column", columns, width: Math.max(first.width, width), height: first.height + GAP + height },
      { direction: "row", columns, width: first.width + GAP + width, height: Math.max(first.height, height) },
    ];
  });
  return [...whole, shrunk];
}

/** Choose the arrangement with the largest cells that fits the host's width and its max-height. */
function fitPicture(host, picture) {
  const room = parseFloat(getComputedStyle(host).maxHeight);
  const cell = ({ width, height }) => Math.floor(Math.min(host.clientWidth / width, room / height, LARGEST_CELL));
  const largest = (some) => some.reduce((one, other) => (cell(other) > cell(one) ? other : one));
  const all = arrangements(picture.panels);
  const whole = largest(all.filter(({ isShrunk }) => !isShrunk));
  const best = cell(whole) < SMALLEST_CELL ? largest(all) : whole;
  host.querySelector(".rest")?.classList.toggle("shrunk", Boolean(best.isShrunk));
  styled(host, { cell: `${Math.max(cell(best), 1)}px`, direction: best.direction, columns: best.columns });
}
