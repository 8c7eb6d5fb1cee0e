// Draws scenes and opinions, for the playing page and for the report. It knows no rules, only how
// a few symbols look. Text from a game is only ever added as text nodes.
"use strict";

const LOOKS = new Map([
  [".", "empty"], [" ", "blank"], ["X", "disc seat-0"], ["O", "disc seat-1"],
  ["+", "dot"], ["-", "across"], ["|", "down"],
]);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

const percent = (share) => `${Math.round(100 * share)}%`;
const points = (value) => value.toLocaleString("en", { maximumFractionDigits: Math.abs(value) < 10 ? 2 : 0 });
const outlookText = (game, value) => (value == null ? "" : game.scored ? points(value) : percent(value));
const chanceText = (scene) => (scene.chance.length > 3 ? " → …" : scene.chance.map((name) => ` → ${name}`).join(""));
const stepText = (scene) => `Player ${scene.by + 1} played ${scene.move}${chanceText(scene)}`;

/** The legal moves, each with the engine's numbers if they are to be shown. */
function weighedMoves({ scene, opinion, measure }) {
  const views = new Map(measure && opinion ? opinion.moves.map((move) => [move.name, move]) : []);
  const total = [...views.values()].reduce((sum, move) => sum + move.visits, 0);
  return scene.moves.map((move) => {
    const view = views.get(move.name);
    const share = view && (measure === "prior" || !total ? view.prior : view.visits / total);
    return { ...move, ...view, share, isBest: Boolean(measure) && move.name === opinion?.best };
  });
}

/** The mark on a cell, for the moves that belong to it. */
function badge({ game, measure }, moves) {
  const weighed = moves.filter((move) => move.share !== undefined);
  const sum = (key) => weighed.reduce((total, move) => total + move[key], 0);
  const values = weighed.map((move) => move.value).filter((value) => value !== null);
  const text = {
    prior: sum("prior") >= 0.005 && percent(sum("prior")),
    visits: sum("visits") > 0 && String(sum("visits")),
    value: values.length > 0 && outlookText(game, Math.max(...values)),
  }[measure];
  const isBest = moves.some((move) => move.isBest);
  if (!text && !isBest) return "";
  const mark = element("span", isBest ? "badge best" : "badge", text || "★");
  mark.style.setProperty("--share", Math.sqrt(sum("share")));
  return mark;
}

function piece(symbol) {
  if (LOOKS.has(symbol)) return element("span", `piece ${LOOKS.get(symbol)}`);
  const owner = /^[XO]\d+$/.test(symbol) && LOOKS.get(symbol[0]); // a disc that stands on a number
  if (owner) return element("span", `piece ${owner}`, symbol.slice(1));
  const tile = element("span", "piece tile", symbol);
  tile.style.setProperty("--depth", /^\d+$/.test(symbol) ? Math.min(Math.log2(+symbol + 1) / 11, 1) : 0);
  tile.style.setProperty("--letters", Math.max(symbol.length, 2));
  return tile;
}

/** A button that plays these moves if there is someone to tell, and else a plain box. */
function target(className, moves, label, onPick) {
  if (!onPick || !moves.length) return element("div", className);
  const button = element("button", className);
  button.setAttribute("aria-label", moves.length === 1 ? `Play ${moves[0].name}` : `Moves at ${label}`);
  button.onclick = () => onPick(moves);
  return button;
}

function drawGrid(view, onPick) {
  const { game: { grid }, scene, before } = view;
  const moves = weighedMoves(view);
  const isDots = scene.cells[0] === "+"; // then every other row and column is a thin line
  const board = element("div", `grid ${grid.drop ? "drop" : grid.slanted ? "slanted" : isDots ? "dots" : "plain"}`);
  const tracks = (count) => Array.from({ length: count }, (_, i) => (isDots && i % 2 === 0 ? 0.4 : 1));
  const [widths, heights] = [tracks(grid.columns), tracks(grid.rows)];
  const total = (sizes) => sizes.reduce((sum, size) => sum + size);
  const across = total(widths) + (grid.slanted ? (grid.rows - 1) / 2 : 0);
  const template = (sizes) => sizes.map((size) => `calc(${size} * var(--cell))`).join(" ");
  board.style.setProperty("--cell", `${100 / across}cqw`);
  board.style.gridTemplate = `${template(heights)} / ${template(widths)}`;

  function place(box, cell, rows = 1) {
    const [row, column] = [Math.floor(cell / grid.columns), cell % grid.columns];
    box.style.gridArea = `${row + 1} / ${column + 1} / span ${rows}`;
    box.style.setProperty("--row", row);
    Object.assign(box.dataset, { row, column });
    board.append(box);
  }

  scene.cells.forEach((symbol, cell) => {
    const here = grid.drop ? [] : moves.filter((move) => move.cell === cell);
    const box = target("cell", here, grid.names[cell], onPick);
    if (!grid.drop) box.title = grid.names[cell];
    box.classList.toggle("changed", Boolean(before) && before.cells[cell] !== symbol && symbol !== ".");
    box.append(piece(symbol), badge(view, here));
    place(box, cell);
  });
  for (let column = 0; grid.drop && column < grid.columns; column++) {
    const here = moves.filter((move) => move.cell === column);
    const lane = target("lane", here, column + 1, onPick);
    lane.append(badge(view, here), element("span", "number", column + 1));
    place(lane, column, grid.rows);
  }
  const frame = element("div", `frame${grid.drop ? " drop" : ""}`, element("div", "inside", board));
  frame.style.setProperty("--aspect", across / total(heights));
  return frame;
}

/** The position: its grid if it has one, and whatever else the game's drawing says. */
function drawBoard(host, view, onPick) {
  const { game, scene } = view;
  const hasGrid = game.grid && scene.cells;
  const text = scene.text ? element("pre", "drawing", scene.text) : "";
  if (hasGrid) {
    host.replaceChildren(drawGrid(view, onPick), text);
  } else {
    const outcome = scene.chance.length === 1 ? element("span", "outcome", scene.chance[0]) : "";
    host.replaceChildren(element("div", "plaque", text, outcome));
  }
  host.classList.toggle("wordy", Boolean(hasGrid) && scene.text.split("\n").length > 4);
  host.classList.toggle("lettered", /\b[XO]\b/.test(scene.text)); // the text speaks of the discs
}

/** The legal moves as a list; with the engine's numbers, its favourites come first. */
function drawChoices(host, view, onPick) {
  const moves = weighedMoves(view);
  const isWeighed = moves.some((move) => move.share !== undefined);
  const cells = (...texts) => texts.map((text) => element("span", "", text));
  const rows = moves.toSorted((a, b) => b.isBest - a.isBest || (b.share ?? 0) - (a.share ?? 0)).map((move) => {
    const row = target(move.isBest ? "choice best" : "choice", [move], move.name, onPick);
    const numbers = isWeighed ? [percent(move.prior), String(move.visits), outlookText(view.game, move.value)] : [];
    row.append(...cells(move.name, ...numbers));
    row.style.setProperty("--share", percent(move.share ?? 0));
    return row;
  });
  const head = cells("move", "prior", "visits", view.game.scored ? "final score" : "win chance");
  host.classList.toggle("weighed", isWeighed);
  host.replaceChildren(isWeighed ? element("div", "choice head", ...head) : "", ...rows);
}

/** Each seat's outlook over the game. `outlooks` has a list by seat, or nothing, for each scene. */
function drawOutlook(host, game, outlooks, at, onStep) {
  const shape = (tag, attributes) => {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, value));
    return made;
  };
  const known = outlooks.flatMap((outlook, index) => (outlook ? [{ outlook, index }] : []));
  const values = game.scored ? known.flatMap(({ outlook }) => outlook) : [];
  const [low, high] = [Math.min(0, ...values), Math.max(1, ...values)];
  const span = Math.max(outlooks.length - 1, 8);
  const x = (index) => (100 * index) / span;
  const y = (value) => 97 - (94 * (value - low)) / (high - low);
  const title = game.scored ? "Expected final score" : "Win chance";
  const plot = shape("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": title });
  plot.append(shape("path", { class: "guide", d: `M0 50H100M${x(at)} 0V100` }));
  const legend = element("div", "legend", element("h3", "", title));
  for (let seat = 0; seat < game.players; seat++) {
    const line = known.map(({ outlook, index }) => `${x(index)},${y(outlook[seat])}`).join(" ");
    plot.append(shape("polyline", { class: `seat-${seat % 5}`, points: line }));
    const key = element("span", `key seat-${seat % 5}`, outlookText(game, outlooks[at]?.[seat]));
    key.title = `Player ${seat + 1}`;
    legend.append(key);
  }
  plot.onclick = (event) => {
    const { left, width } = plot.getBoundingClientRect();
    onStep(Math.min(Math.round((span * (event.clientX - left)) / width), outlooks.length - 1));
  };
  host.replaceChildren(legend, plot);
}
