// Elements and numbers, for the playing page and the report.
// Text from a game is only ever added as text nodes.
"use strict";

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function button(className, onClick, ...children) {
  const made = element("button", className, ...children);
  made.onclick = onClick;
  return made;
}

/** Set CSS variables, so that the style sheets decide how things look. */
function styled(made, variables) {
  for (const [name, value] of Object.entries(variables)) made.style.setProperty(`--${name}`, value);
  return made;
}

const lastDrawn = new WeakMap();

/** Fill an element, unless it already shows these things: a button must outlive a tap on it. */
function refill(host, things, makeChildren) {
  const before = lastDrawn.get(host);
  if (before?.length === things.length && before.every((thing, i) => thing === things[i])) return;
  lastDrawn.set(host, things);
  host.replaceChildren(...makeChildren());
}

/** Something that bears a dot in the colour of a seat's pieces. */
function keyed(made, picture, seat) {
  made.classList.add("key");
  return styled(made, { seat: seatColour(picture, seat) });
}

const seatColour = (picture, seat) => picture.seats[seat % picture.seats.length];
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const percent = (share) => `${Math.round(100 * share)}%`;

function points(value) {
  return value.toLocaleString("en", { maximumFractionDigits: Math.abs(value) < 10 ? 2 : 0 });
}
