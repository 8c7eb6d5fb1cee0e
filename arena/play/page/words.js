// What the playing page says: who did what, whose turn it is, and how the game ended.
"use strict";

const MOST_STEPS_TOLD = 24;

/** With one person against the engine, they are "You" and "The engine". */
function nameOf(seat, game, session) {
  const { seat: yours } = session.settings;
  if (yours === String(seat) || (yours === "all" && game.players === 1)) return "You";
  return game.players <= 2 && session.isYours(session.viewer) && yours !== "all" ? "The engine" : `Player ${seat + 1}`;
}

/** The steps that a person may have missed: their own last one, and all that came after it. */
function recentSteps(session) {
  const steps = session.here.past.slice(1).slice(-MOST_STEPS_TOLD).map((moment) => moment.step);
  const yours = steps.findLastIndex((step) => session.isYours(step.by));
  return steps.slice(session.settings.seat === "none" ? -1 : Math.max(yours, 0));
}

/** One sentence for each turn, as in "The engine stepped from b2 to c3, then built on c4." */
function storyOf(steps, game, session) {
  const parts = steps.map(({ by, story }, index) => {
    const opening = steps[index - 1]?.by === by ? "then" : nameOf(by, game, session);
    return `${opening} ${story}${steps[index + 1]?.by === by ? "," : "."}`;
  });
  return parts.join(" ");
}

/** What a person can do now, as a headline and the detail. */
function invitation(game, session, flow) {
  const { scene, next } = session.here;
  if (session.isEnginesTurn) return [flow.failure ? "The engine has not moved." : "Thinking…", ""];
  if (flow.picked.length) {
    const goesOn = nextPlaces(scene.picture, flow.picked).size > 0;
    return [goesOn ? "Now choose where it goes." : "Choose one of these moves.", ""];
  }
  if (next?.step.mistake) return betterMove(game, next.step.mistake);
  if (!session.isYours(scene.mover)) return ["", flow.isBusy ? "" : "Step forward, or try another move here."];
  const name = nameOf(scene.mover, game, session);
  return [name === "You" ? "Your move." : `${name} to move.`, scene.picture.prompt];
}

/** The result, as a headline and the detail. */
function verdict(game, session) {
  const { outlook, ending, score } = session.here.scene;
  const winners = outlook.flatMap((value, seat) => (value === Math.max(...outlook) ? [seat] : []));
  if (game.players === 1) return ["Game over", ending];
  const between = score?.some((each) => each < 0) ? " to " : " – "; // a dash would read as a minus
  const tally = score ? `Score: ${score.map(points).join(between)}.` : "";
  const name = winners.length === 1 ? nameOf(winners[0], game, session) : "";
  const headline = { You: "You win!", "The engine": "The engine wins" }[name];
  return headline ? [headline, tally] : [ending, tally];
}
