// Sets up the playing page: its settings, its buttons, and the game that the tab remembers.
"use strict";

const STRENGTHS = [0, 8, 32, 100, 200, 800, 2000, 10000, 50000];

/** For each dropdown, its options as [value, text], and its default. */
function dropdowns({ game, players, sims, max_sims }) {
  const seats = Array.from({ length: game.players }, (_, seat) => [seat, `player ${seat + 1}`]);
  if (game.players > 1) seats.push(["all", "every seat"]);
  const strengths = [...new Set([...STRENGTHS, sims])].filter((each) => each <= max_sims).sort((a, b) => a - b);
  return {
    seat: [[...seats, ["none", "no seat"]], 0],
    player: [players.map((name) => [name, name]), players[0]],
    sims: [strengths.map((each) => [each, each ? each.toLocaleString("en") : "none"]), sims],
  };
}

function setUpSettings(offer, session, flow, screen) {
  const { settings } = session;
  for (const [id, [options, usual]] of Object.entries(dropdowns(offer))) {
    $(id).replaceChildren(...options.map(([value, text]) => new Option(text, value)));
    const isOffered = options.some(([value]) => String(value) === settings[id]);
    $(id).value = settings[id] = isOffered ? settings[id] : String(usual);
    $(id).onchange = () => {
      settings[id] = $(id).value;
      flow.goTo(session.here);
    };
  }
  settings.measure ??= "";
  for (const radio of $("measure").elements) radio.checked = radio.value === settings.measure;
  $("measure").onchange = (event) => {
    settings.measure = event.target.value;
    session.save();
    screen.draw();
  };
}

function setUpButtons(session, flow) {
  $("back").onclick = () => flow.goTo(session.here?.parent);
  $("forward").onclick = () => flow.goTo(session.here?.next);
  $("undo").onclick = () => flow.goTo(session.yourLastTurn);
  $("auto").onclick = () => flow.engineMove();
  $("resume").onclick = () => flow.reopen(0);
  $("new").onclick = () => {
    $("new").blur(); // or Space would press it again, long after
    flow.newGame();
  };
  $("typing").onsubmit = (event) => {
    event.preventDefault();
    if ($("typed").value.trim()) flow.play($("typed").value);
    $("typed").value = "";
  };
}

async function begin() {
  const offer = await ask("game");
  const session = new Session(offer.game);
  const flow = new Flow(session, () => screen.draw());
  const screen = new PlayScreen(offer.game, session, flow);
  setUpSettings(offer, session, flow, screen);
  setUpButtons(session, flow);
  listenToKeys(flow);
  listenToSwipes(flow);
  if (session.here) flow.goTo(session.here);
  else flow.newGame();
}

begin().catch((error) => {
  $("error").textContent = error.message;
  $("retry").hidden = false;
  $("retry").onclick = () => location.reload();
});
