// The engine's view: its numbers for each move, and each seat's outlook over a game.
// A view is { game, scene, opinion, measure, better }, where `measure` is "", "prior", "visits" or
// "value", and `better` may name a move that a review prefers.
"use strict";

function outlookText(game, value) {
  if (value == null) return "";
  return game.scored ? points(value) : percent(value);
}

/** The legal moves, each with the engine's numbers if they are to be shown. */
function weighedMoves({ scene, opinion, measure }) {
  const views = new Map(measure && opinion ? opinion.moves.map((move) => [move.name, move]) : []);
  const total = sum([...views.values()].map((move) => move.visits));
  return scene.moves.map((move) => {
    const view = views.get(move.name);
    const share = view && (measure === "prior" || !total ? view.prior : view.visits / total);
    return { ...move, ...view, share, isBest: Boolean(measure) && move.name === opinion?.best };
  });
}

/** The number on a place, for the moves that it leads to. */
function badge({ game, measure }, moves) {
  const weighed = moves.filter((move) => move.share !== undefined);
  const total = (key) => sum(weighed.map((move) => move[key]));
  const values = weighed.map((move) => move.value).filter((value) => value !== null);
  const text = {
    prior: total("prior") >= 0.005 && percent(total("prior")),
    visits: total("visits") > 0 && String(total("visits")),
    value: values.length > 0 && outlookText(game, Math.max(...values)),
  }[measure];
  const isBest = moves.some((move) => move.isBest);
  if (!text && !isBest) return "";
  return styled(element("span", isBest ? "badge best" : "badge", text || "★"), { share: Math.sqrt(total("share")) });
}

/** The legal moves as a list; with the engine's numbers, its favourites come first. */
function drawChoices(host, view, onPlay) {
  const moves = weighedMoves(view).toSorted((a, b) => b.isBest - a.isBest || (b.share ?? 0) - (a.share ?? 0));
  const isWeighed = moves.some((move) => move.share !== undefined);
  const line = view.opinion?.line ?? [];
  const cells = (...texts) => texts.map((text) => element("span", "", text));
  const head = cells("move", "prior", "visits", view.game.scored ? "final score" : "win chance");

  function row(move) {
    const look = move.isBest ? "choice best" : "choice";
    const made = onPlay ? button(look, () => onPlay(move.name)) : element("div", look);
    const numbers = isWeighed ? [percent(move.prior), String(move.visits), outlookText(view.game, move.value)] : [];
    made.append(...cells(move.name, ...numbers));
    return styled(made, { share: percent(move.share ?? 0) });
  }

  host.classList.toggle("weighed", isWeighed);
  refill(host, [view.scene, view.measure, view.measure && view.opinion, onPlay], () => [
    isWeighed && line.length > 1 ? element("p", "expected muted", `Expected line: ${line.join(", ")}`) : "",
    isWeighed ? element("div", "choice head", ...head) : "",
    ...moves.map(row),
  ]);
}

function svgElement(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

/** `outlooks` has a list by seat, or nothing, for each scene of a game. The view's is number `at`. */
function drawOutlook(host, { game, scene }, outlooks, at, onStep, mistakes = []) {
  const known = outlooks.flatMap((outlook, index) => (outlook ? [{ outlook, index }] : []));
  const values = game.scored ? known.flatMap(({ outlook }) => outlook) : [];
  const [low, high] = [Math.min(0, ...values), Math.max(1, ...values)];
  const span = Math.max(outlooks.length - 1, 8);
  const x = (index) => (100 * index) / span;
  const y = (value) => 97 - (94 * (value - low)) / (high - low);
  const title = game.scored ? "Expected final score" : "Win chance";
  const plot = svgElement("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": title });
  plot.append(svgElement("path", { class: "guide", d: `M0 50H100M${x(at)} 0V100` }));
  const legend = element("div", "legend", element("h3", "", title));
  for (let seat = 0; seat < game.players; seat++) {
    const line = known.map(({ outlook, index }) => `${x(index)},${y(outlook[seat])}`).join(" ");
    plot.append(styled(svgElement("polyline", { points: line }), { seat: seatColour(scene.picture, seat) }));
    const key = keyed(element("span", "", outlookText(game, outlooks[at]?.[seat])), scene.picture, seat);
    key.title = `Player ${seat + 1}`;
    legend.append(key);
  }
  for (const { number, seat } of mistakes.filter((mistake) => outlooks[mistake.number])) {
    plot.append(svgElement("path", { class: "slip", d: `M${x(number)} ${y(outlooks[number][seat])}h0` }));
  }
  plot.onclick = (event) => {
    const { left, width } = plot.getBoundingClientRect();
    onStep(Math.min(Math.round((span * (event.clientX - left)) / width), outlooks.length - 1));
  };
  host.replaceChildren(legend, plot);
}
