// Sets up the playing page: its settings, its buttons, and the game that the tab remembers.
"use strict";

const SIMS = [0, 8, 32, 100, 200, 800, 2000, 10000, 50000];
const SECONDS = [0.2, 1, 3, 10];

const ascending = (numbers) => [...new Set(numbers)].filter((each) => each !== null).sort((a, b) => a - b);

/** For each dropdown, its options as [value, text], and its default. */
function dropdowns({ game, players, sims, max_sims, levels, level, move_seconds, hidden_information }) {
  const seats = Array.from({ length: game.players }, (_, seat) => [seat, `player ${seat + 1}`]);
  if (game.players > 1 && !hidden_information) seats.push(["all", "every seat"]);
  const hints = { [levels[0]]: ", beginner", [levels.at(-1)]: ", strongest" };
  const counts = ascending(hidden_information ? [sims] : [...SIMS, sims]).filter((each) => each <= max_sims);
  const strengths = [
    ...levels.map((each) => [`level ${each}`, `level ${each}${hints[each] ?? ""}`]),
    ...counts.map((each) => [`sims ${each}`, each && !hidden_information ? `${each.toLocaleString("en")} simulations` : "no search"]),
  ];
  const times = ascending([...SECONDS, move_seconds]).map((each) => [each, `${each} s a move`]);
  return {
    seat: [[...seats, ["none", "no seat"]], 0],
    player: [players.map((name) => [name, name]), players[0]],
    strength: [strengths, level ? `level ${level}` : `sims ${sims}`],
    seconds: [[[0, "none"], ...times], move_seconds ?? 0],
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
      if (id === "seat" && offer.hidden_information) flow.newGame(); // a hand belongs to its seat
      else flow.goTo(session.here);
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

/** Reviewing and saving go on beside the game, and leave it as it is if they fail. */
function setUpFiles({ game, formats }, session, flow, screen) {
  const errand = (work) => async ({ target }) => {
    const label = target.textContent;
    Object.assign(target, { disabled: true, textContent: `${label}…` });
    $("notice").textContent = "";
    await work().catch((error) => ($("notice").textContent = error.message));
    Object.assign(target, { disabled: false, textContent: label });
    session.save();
    screen.draw();
  };
  $("review").onclick = errand(() => reviewGame(session, game));
  $("save").onclick = errand(() => saveGame(session, game, "game"));
  $("sgf").onclick = errand(() => saveGame(session, game, "sgf"));
  $("sgf").hidden = !formats.includes("sgf");
  $("open").onclick = () => $("file").click();
  $("file").onchange = () => {
    if ($("file").files.length) flow.load($("file").files[0]);
    $("file").value = ""; // so that the same file can be chosen again
    scrollTo(0, 0); // where the game, or what is wrong with the file, will show
  };
}

async function begin() {
  const offer = await ask("game");
  const session = new Session(offer.game);
  session.hasSecrets = Boolean(offer.hidden_information);
  $("undo").hidden = $("seconds").parentElement.hidden = session.hasSecrets;
  const flow = new Flow(session, () => screen.draw());
  const screen = new PlayScreen(offer.game, session, flow);
  setUpSettings(offer, session, flow, screen);
  setUpButtons(session, flow);
  setUpFiles(offer, session, flow, screen);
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
