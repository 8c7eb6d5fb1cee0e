// The playing page. A game is a tree of the scenes that the server has sent: stepping back and
// playing another move grows a branch.
"use strict";

const STRENGTHS = [0, 8, 32, 100, 200, 800, 2000, 10000, 50000];
const PAUSE = 250; // milliseconds before the engine moves, so that the eye can follow
const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };

const $ = (id) => document.getElementById(id);
let game;
let here; // the node on show: { scene, parent, children, next, opinion, opinionOf }
let picked = null; // the moves of a clicked cell, if it has several
let visit = 0; // goes up whenever the user acts, which calls off whatever was under way
let focused = null; // where the keyboard was, while the engine has the move and there are no buttons

async function ask(route, question) {
  const options = question && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(question) };
  const response = await fetch(`api/${route}`, options).catch(() => {
    throw new Error("The server does not answer. Start it again, and this game can go on.");
  });
  const answer = await response.json();
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

function lineTo(node) {
  const line = [];
  for (; node; node = node.parent) line.push(node);
  return line.reverse();
}

function lineEnd(node) {
  while (node.next) node = node.next;
  return node;
}

const pathTo = (node) => lineTo(node).flatMap((each) => each.scene.added);
const isYours = (seat) => ["all", String(seat)].includes($("seat").value);
const isOver = () => here.scene.mover === null;
const isEnginesTurn = () => !isOver() && !isYours(here.scene.mover) && !here.next;
const measure = () => $("measure").querySelector(":checked").value;

async function think(node) {
  const engine = { player: $("player").value, sims: Number($("sims").value) };
  if (node.opinionOf !== JSON.stringify(engine)) {
    node.opinion = await ask("think", { path: pathTo(node), ...engine });
    node.opinionOf = JSON.stringify(engine);
    $("sims").disabled = !node.opinion.heeds_sims;
  }
  return node.opinion;
}

/** The node after a move. The same move with the same dice leads to the same node. */
async function after(parent, move) {
  const scene = await ask("play", { path: pathTo(parent), move });
  const known = parent.children.find((child) => String(child.scene.added) === String(scene.added));
  const node = known ?? { scene, parent, children: [] };
  if (!known) parent.children.push(node);
  node.next = null;
  return node;
}

/** Go to the node that `find` gives, and let the engine move for as long as it is its turn. */
async function go(find) {
  const mine = ++visit;
  document.body.setAttribute("aria-busy", "true");
  $("error").textContent = "";
  try {
    let node = await find();
    while (mine === visit) {
      show(node);
      if (isOver()) break;
      const pause = isEnginesTurn() && new Promise((resolve) => setTimeout(resolve, PAUSE));
      const [{ best }] = await Promise.all([think(node), pause]);
      if (mine !== visit) break;
      render();
      if (!pause) break;
      node = await after(node, best);
    }
  } catch (error) {
    if (mine === visit) $("error").textContent = error.message;
  }
  if (mine === visit) document.body.setAttribute("aria-busy", "false");
}

function show(node) {
  [here, picked] = [node, null];
  if (node.parent) node.parent.next = node;
  render();
}

const goTo = (node) => node && go(() => node);
const newGame = () => go(async () => ({ scene: await ask("start", {}), children: [] }));
const lastTurn = () => lineTo(here.parent).findLast((node) => isYours(node.scene.mover));

function play(move) {
  if (!isEnginesTurn()) go(() => after(here, move));
}

function engineMove() {
  const node = here;
  if (!isOver()) go(async () => after(node, (await think(node)).best));
}

function pick(moves) {
  if (moves.length === 1) return play(moves[0].name);
  picked = moves;
  render();
  $("extras").querySelector("button").focus();
}

function render() {
  const { scene, opinion, parent } = here;
  const view = { game, scene, opinion, before: parent?.scene, measure: measure() };
  const onPick = isEnginesTurn() ? null : pick;
  const offBoard = scene.moves.filter((move) => move.cell < 0 || !game.grid);
  const line = lineTo(lineEnd(here));
  keepingFocus(() => {
    drawBoard($("board"), view, onPick);
    drawChoices($("extras"), { game, scene: { moves: picked ?? offBoard } }, onPick);
    drawChoices($("choices"), view, onPick);
    drawHistory(line);
  });
  const outlooks = line.map((node) => node.scene.outlook ?? node.opinion?.outlook);
  drawOutlook($("outlook"), game, outlooks, line.indexOf(here), (index) => goTo(line[index]));
  drawSeats(scene);
  $("status").replaceChildren(parent ? `${stepText(scene)}. ` : "", element("b", "", invitation(scene)));
  const enabled = { back: parent, forward: here.next, undo: lastTurn(), auto: !isOver() };
  Object.entries(enabled).forEach(([id, isOn]) => ($(id).disabled = !isOn));
}

function invitation(scene) {
  if (isOver()) return scene.ending;
  if (isEnginesTurn()) return "Thinking…";
  if (picked) return "Choose one of this cell's moves.";
  return isYours(scene.mover) ? "Your move." : "Step forward, or try another move here.";
}

function drawSeats(scene) {
  const seats = Array.from({ length: game.players }, (_, seat) => {
    const who = `Player ${seat + 1} · ${isYours(seat) ? "you" : "engine"}`;
    const score = scene.score ? element("b", "", points(scene.score[seat])) : "";
    return element("span", `key seat-${seat % 5}${seat === scene.mover ? " moving" : ""}`, who, score);
  });
  $("seats").replaceChildren(...seats);
}

/** The moves of this line, each followed by the branches that leave it there. */
function drawHistory(line) {
  const chip = (node, isBranch) => {
    const { by, move } = node.scene;
    const button = element("button", `seat-${by % 5}${isBranch ? " branch" : ""}`, move + chanceText(node.scene));
    button.title = isBranch ? "Another branch" : stepText(node.scene);
    button.onclick = () => goTo(node);
    if (node === here) button.setAttribute("aria-current", "step");
    return button;
  };
  const others = (node) => node.parent.children.filter((child) => child !== node);
  $("history").replaceChildren(...line.slice(1).flatMap((node) => [chip(node), ...others(node).map((other) => chip(other, true))]));
  $("history").scrollTop = ($("history").querySelector("[aria-current]")?.offsetTop ?? 0) - 60;
}

/** Buttons are made afresh for each scene, so hand the focus to the nearest of the new ones. */
function keepingFocus(redraw) {
  const active = document.activeElement;
  if (active !== document.body) {
    const host = active.closest("#board, #extras, #choices, #history");
    focused = host && { host, label: active.ariaLabel, ...active.dataset };
  }
  redraw();
  if (!focused || document.activeElement !== document.body) return;
  const buttons = [...focused.host.querySelectorAll("button")];
  const same = buttons.find((button) => (focused.label ? button.ariaLabel === focused.label : button.ariaCurrent));
  (same ?? nearest(buttons, focused))?.focus({ preventScroll: true });
}

/** The button closest to a cell; with a direction, the closest of those that lie that way. */
function nearest(buttons, from, [down, right] = [0, 0]) {
  const gaps = ({ dataset }) => [dataset.row - from.row || 0, dataset.column - from.column || 0];
  const ahead = (button) => gaps(button)[0] * down + gaps(button)[1] * right;
  const distance = (button) => 3 * Math.hypot(...gaps(button)) - 2 * ahead(button);
  return buttons.filter((button) => !(down || right) || ahead(button) > 0).sort((a, b) => distance(a) - distance(b))[0];
}

/** An arrow plays the move of its name, if there is one, and else walks over the board. */
function onArrow(key) {
  const named = here.scene.moves.find((move) => `arrow${move.name}` === key.toLowerCase());
  if (named) return play(named.name);
  const buttons = [...document.querySelectorAll("#board button, #extras button")];
  const active = document.activeElement;
  const step = buttons[buttons.indexOf(active) + ARROWS[key][0] + ARROWS[key][1]];
  (active.dataset.row ? nearest(buttons, active.dataset, ARROWS[key]) : step ?? buttons[0])?.focus();
}

function toggleView() {
  $("measure").querySelector(measure() ? "[value='']" : "[value=visits]").click();
}

function onKey(event) {
  if (!here || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select, #typed")) return;
  const button = { "[": "back", "]": "forward", u: "undo", e: "auto", n: "new" }[event.key.toLowerCase()];
  if (button) $(button).click();
  else if (event.key.toLowerCase() === "h") toggleView();
  else if (event.key === "/") $("typed").focus();
  else if (event.key in ARROWS && !event.target.matches("input")) onArrow(event.key);
  else return;
  event.preventDefault();
}

function fill(id, options, chosen) {
  $(id).replaceChildren(...options.map(([value, text]) => new Option(text, value, false, value === chosen)));
  $(id).onchange = () => goTo(here);
}

async function begin() {
  const offer = await ask("game");
  game = offer.game;
  document.title = `${game.name} · zerocoach`;
  $("game").textContent = game.name;
  const seats = Array.from({ length: game.players }, (_, seat) => [seat, `player ${seat + 1}`]);
  const strengths = [...new Set([...STRENGTHS, offer.sims])].filter((sims) => sims <= offer.max_sims).sort((a, b) => a - b);
  fill("seat", [...seats, ...(game.players > 1 ? [["all", "every seat"]] : []), ["none", "no seat"]], 0);
  fill("player", offer.players.map((name) => [name, name]), offer.players[0]);
  fill("sims", strengths.map((sims) => [sims, sims ? sims.toLocaleString("en") : "none"]), offer.sims);
  $("measure").onchange = render;
  $("back").onclick = () => goTo(here.parent);
  $("forward").onclick = () => goTo(here.next);
  $("undo").onclick = () => goTo(lastTurn());
  $("auto").onclick = engineMove;
  $("new").onclick = newGame;
  $("typing").onsubmit = (event) => {
    event.preventDefault();
    if ($("typed").value.trim()) play($("typed").value);
    $("typed").value = "";
  };
  document.onkeydown = onKey;
  newGame();
}

begin().catch((error) => ($("error").textContent = error.message));
