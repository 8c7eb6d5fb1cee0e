// Keys, swipes and the keyboard's focus.
"use strict";

const DIRECTIONS = ["left", "right", "up", "down"]; // moves with these names go by arrow or swipe
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const SHORTCUTS = { "[": "back", "]": "forward", u: "undo", e: "auto", n: "new" };
const SHORTEST_SWIPE = 24; // pixels

let lastFocus = null; // where the keyboard was, while the engine has the move and there are no buttons

function centreOf(made) {
  const { x, y, width, height } = made.getBoundingClientRect();
  return [scrollX + x + width / 2, scrollY + y + height / 2];
}

/** The button closest to a point; with a direction, the closest of those that lie that way. */
function nearest(buttons, [x, y], [right, down] = [0, 0]) {
  const ranked = buttons.map((made) => {
    const [toX, toY] = centreOf(made);
    const ahead = (toX - x) * right + (toY - y) * down;
    return { made, ahead, cost: 3 * Math.hypot(toX - x, toY - y) - 2 * ahead };
  });
  const allowed = ranked.filter(({ ahead }) => ahead > 1 || !(right || down));
  return allowed.sort((a, b) => a.cost - b.cost)[0]?.made;
}

/** Buttons are made afresh for each scene, so hand the focus to the nearest of the new ones. */
function keepingFocus(redraw) {
  const active = document.activeElement;
  if (active !== document.body) {
    const host = active.matches(":focus-visible") && active.closest(".stage-moves, #choices, #history");
    lastFocus = host && { host, point: centreOf(active) };
  }
  redraw();
  if (!lastFocus || (document.activeElement !== document.body && !document.activeElement.disabled)) return;
  const buttons = [...lastFocus.host.querySelectorAll("button:enabled:not(.other, .picked, [hidden])")];
  const current = buttons.find((made) => made.ariaCurrent);
  (current ?? nearest(buttons, lastFocus.point))?.focus({ preventScroll: true });
}

/** An arrow plays the move of its name in a game that has such moves, and else walks the board. */
function onArrow(key, flow) {
  if ($("board").classList.contains("swiped")) return flow.playInTurn(key.replace("Arrow", "").toLowerCase());
  const buttons = [...document.querySelectorAll("#board button, #extras button:enabled")];
  const active = document.activeElement;
  const next = buttons.includes(active) ? nearest(buttons, centreOf(active), ARROWS[key]) : buttons[0];
  next?.focus({ preventScroll: true });
}

function listenToKeys(flow) {
  let isTabbing = false; // a control keeps its keys only for someone who came to it with Tab
  document.addEventListener("pointerdown", () => {
    isTabbing = false;
    lastFocus = null;
  });
  document.addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (key === "Tab") isTabbing = true;
    if (event.ctrlKey || event.metaKey || event.altKey || target === $("typed")) return;
    const isControl = target.matches("select, input");
    if (isTabbing && (target.matches("select") || (isControl && key in ARROWS))) return;
    const shortcut = SHORTCUTS[key.toLowerCase()];
    if (shortcut) $(shortcut).click();
    else if (key.toLowerCase() === "h") document.querySelector("#measure :is([value=''], [value=visits]):not(:checked)").click();
    else if (key === "/") $("typed").focus();
    else if (key === "Escape") flow.pick([]);
    else if (key in ARROWS) onArrow(key, flow);
    else return;
    if (isControl) target.blur();
    event.preventDefault();
  });
}

function listenToSwipes(flow) {
  let from = null;
  $("board").addEventListener("pointerdown", (event) => (from = event));
  document.addEventListener("pointerup", (event) => {
    if (!from) return;
    const [right, down] = [event.clientX - from.clientX, event.clientY - from.clientY];
    from = null;
    if (Math.hypot(right, down) < SHORTEST_SWIPE) return;
    if (Math.abs(right) > Math.abs(down)) flow.playInTurn(right > 0 ? "right" : "left");
    else flow.playInTurn(down > 0 ? "down" : "up");
  });
}
