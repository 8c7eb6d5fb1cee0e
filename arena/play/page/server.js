// Questions to the server. Each carries the game so far: its moves or, if it has secrets, tickets.
"use strict";

/** The server understood and said no, so asking again would not help. */
class Refusal extends Error {}

async function ask(route, question) {
  const headers = { "Content-Type": "application/json" };
  const options = question && { method: "POST", headers, body: JSON.stringify(question) };
  let response, answer;
  try {
    response = await fetch(`api/${route}`, options);
    answer = await response.json();
  } catch {
    throw new Error("The server does not answer. If it has stopped, start it again.");
  }
  if (response.ok) return answer;
  throw response.status === 422 ? new Refusal(answer.error) : new Error(answer.error);
}

async function firstMoment(seat) {
  return Moment.of(null, await ask("start", { seat }), seat);
}

async function momentAfter(parent, move, seat) {
  return Moment.of(parent, await ask("play", { path: parent.path, move, seat }), seat);
}

/** The moment, with its scene as this seat sees it. */
async function drawnFor(moment, seat) {
  return moment.seat === seat ? moment : moment.drawnAs(await ask("scene", { path: moment.path, seat }), seat);
}

let lastSearch = Promise.resolve();

/** The engine's opinion. Searches take turns, and one that is no longer wanted is never begun. */
function opinionOf(moment, { player, strength, seconds }, isWanted) {
  const [unit, amount] = strength.split(" "); // as in "level 3" or "sims 200"
  const question = { player, [unit]: Number(amount), move_seconds: Number(seconds) || null };
  const engine = JSON.stringify(question);
  const search = lastSearch.then(async () => {
    if (moment.opinionOf !== engine && isWanted()) {
      moment.opinion = await ask("think", { path: moment.path, ...question });
      moment.opinionOf = engine;
      if (!moment.step.isReviewed) moment.step.outlook = moment.opinion.outlook;
    }
    return moment.opinion;
  });
  lastSearch = search.catch(() => {});
  return search;
}
