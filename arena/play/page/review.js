// A review of the line on show. Its findings are kept in the steps, and so survive a reload.
"use strict";

/** Gives each step its outlook and, for the worst mistakes, the better move. */
async function reviewGame(session, game) {
  const { line } = session.here;
  const { start, moves, mistakes } = await ask("review", { ...gameSoFar(session, game), player: session.settings.player });
  line.forEach(({ step }, number) => {
    const mistake = mistakes.find((each) => each.number === number) ?? null;
    Object.assign(step, { outlook: number ? moves[number - 1].outlook : start, isReviewed: true, mistake });
  });
}

function costOf(game, { loss }) {
  return game.scored ? `${points(loss)} points` : `${percent(loss)} in win chance`;
}

/** Said at the position before a mistake, as a headline and the detail. */
function betterMove(game, mistake) {
  const [, ...then] = mistake.line;
  const goesOn = then.length ? ` After ${mistake.best}, expect ${then.slice(0, 4).join(", ")}.` : "";
  return [`★ ${mistake.best} was better.`, `Playing ${mistake.move} cost ${costOf(game, mistake)}.${goesOn}`];
}

/** The mistakes of a line, the worst first. Each leads to the position before it. */
function drawMistakes(host, { game, scene }, line, onChoose) {
  const faulty = line.filter(({ step }) => step.mistake).toSorted((a, b) => b.step.mistake.loss - a.step.mistake.loss);
  const isClean = !faulty.length && line.length > 1 && line.every(({ step }) => step.isReviewed);
  const row = ({ step: { mistake }, parent }) => {
    const loss = element("b", "", `−${outlookText(game, mistake.loss)}`);
    const text = element("span", "", `Move ${mistake.number}: ${mistake.move}`, element("span", "muted", ` (better: ${mistake.best})`));
    return keyed(button("mistake", () => onChoose(parent), text, loss), scene.picture, mistake.seat);
  };
  refill(host, [isClean, ...faulty.map(({ step }) => step.mistake)], () =>
    isClean ? [element("p", "muted", "The review found no clear mistake.")] : faulty.map(row),
  );
}
