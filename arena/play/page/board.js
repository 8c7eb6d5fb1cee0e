// A scene's picture, with the places to click and the engine's numbers on them. It knows no rules.
"use strict";

const MOST_HINTS = 20; // where more places than this are open, dots on them would be noise
const LINE_REACH = 0.4; // a line is thin, so its button is at least this many cells thick

/** The ways to play a move that begin with the places picked so far: [name, places]. */
function pathsFrom(picture, picked) {
  return picture.paths.filter(([, places]) => picked.every((place, i) => places[i] === place));
}

/** The names of the moves that the places picked so far spell out in full. */
function movesPicked(picture, picked) {
  const whole = pathsFrom(picture, picked).filter(([, places]) => places.length === picked.length);
  return [...new Set(whole.map(([name]) => name))];
}

/** Each place that can be clicked next, with the names of the moves that it leads to. */
function nextPlaces(picture, picked) {
  const next = new Map();
  for (const [name, places] of pathsFrom(picture, picked)) {
    const place = places[picked.length];
    if (place !== undefined) next.set(place, new Set(next.get(place)).add(name));
  }
  return new Map([...next].map(([place, names]) => [place, [...names]]));
}

class Board {
  #frame = element("div", "frame");
  #caption = element("pre", "drawing");
  #picture = null;
  #onPick;

  /** `onPick` gets the places picked so far. Without it, the board is only to look at. */
  constructor(host, onPick) {
    this.#onPick = onPick;
    host.append(this.#frame, this.#caption);
    addEventListener("resize", () => this.#fit());
  }

  /** `picked` is null while nobody may click, and `marks` are shapes that were just played. */
  show(view, { picked = null, marks = view.scene.marks } = {}) {
    const { picture, caption } = view.scene;
    const before = this.#picture;
    const hasPanels = picture.panels.length > 0;
    this.#picture = picture;
    const lines = caption ? caption.split("\n") : [];
    styled(this.#frame.parentElement, { lines: lines.length, longest: Math.max(1, ...lines.map((line) => line.length)) });
    this.#caption.textContent = caption;
    this.#caption.classList.toggle("plaque", !hasPanels);
    refill(this.#frame, [picture], () => (hasPanels ? [drawPicture(picture, before)] : []));
    this.#fit();
    this.#fill(".marks", [String(marks)], () => this.#marks(marks));
    this.#fill(".places", [JSON.stringify(picked)], () => (picked ? this.#places(picked) : []));
    this.#fill(".badges", [String(picked), view.opinion, view.measure, view.better], () => this.#badges(view, picked ?? []));
  }

  #fit() {
    if (this.#picture?.panels.length) fitPicture(this.#frame, this.#picture);
  }

  /** Fill one layer of every panel. `make` gives a list of [shape, element]. */
  #fill(layer, things, make) {
    this.#frame.querySelectorAll(layer).forEach((host, panel) => {
      const here = () => make().filter(([shape]) => shape.panel === panel);
      refill(host, things, () => here().map(([shape, made]) => laidOver(made, shape)));
    });
  }

  #marks(marks) {
    return marks.map((fields) => [readShape(fields), element("div", "mark")]);
  }

  /** The next places; and the first ones of other moves, so that a person can change their mind. */
  #places(picked) {
    const [first, next] = [nextPlaces(this.#picture, []), nextPlaces(this.#picture, picked)];
    const held = String(first.get(picked[0])); // several tiles may stand for the same moves
    const made = [];
    for (const [place, names] of new Map([...first, ...picked.map((each) => [each, []])])) {
      if (next.has(place)) continue;
      const isHeld = picked.includes(place) || String(names) === held;
      made.push(this.#place(place, isHeld ? "picked" : "other", isHeld ? [] : [place], isHeld ? [] : names));
    }
    for (const [place, names] of next) {
      const isHinted = next.size <= MOST_HINTS && !readShape(this.#picture.places[place]).colour;
      const isFinal = movesPicked(this.#picture, [...picked, place]).length > 0;
      const look = picked.length ? "target" : !isHinted ? "" : isFinal ? "open" : "movable";
      made.push(this.#place(place, `next ${look}`, [...picked, place], names));
    }
    return made;
  }

  #place(place, look, picks, names) {
    const shape = readShape(this.#picture.places[place]);
    const made = button(`place ${look}`, () => this.#onPick(picks));
    const plays = names.length === 1 && movesPicked(this.#picture, picks).length === 1;
    const label = plays ? `Play ${names[0]}` : `Choose among ${names.join(", ")}`;
    made.setAttribute("aria-label", names.length ? label : "Put it back");
    made.classList.toggle("long", Math.abs(shape.width - shape.height) > 0.3);
    if (shape.kind === "line") shape.height = Math.max(shape.height, LINE_REACH);
    return [shape, made];
  }

  /** On each place of a move that a review prefers. */
  #stars(move) {
    const [, places = []] = this.#picture.paths.find(([name]) => name === move) ?? [];
    const star = () => element("div", "", element("span", "badge best", "★"));
    return places.map((place) => [{ ...readShape(this.#picture.places[place]), angle: 0 }, star()]);
  }

  #badges(view, picked) {
    if (!view.measure) return this.#stars(view.better);
    const moves = new Map(weighedMoves(view).map((move) => [move.name, move]));
    const byMoves = new Map([...nextPlaces(this.#picture, picked)].map((entry) => [String(entry[1]), entry]));
    return [...byMoves.values()].map(([place, names]) => {
      const shape = readShape(this.#picture.places[place]);
      const mark = badge(view, names.map((name) => moves.get(name)));
      return [{ ...shape, angle: 0 }, element("div", "", mark)];
    });
  }
}
