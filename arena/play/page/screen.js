// Draws the playing page from the session and the flow. Nothing here changes a game.
"use strict";

const MOVES_LISTED = 150; // on either side of the one on show
const BUTTONS_IN_A_ROW = 4;

const $ = (id) => document.getElementById(id);

class PlayScreen {
  #game;
  #session;
  #flow;
  #board;
  #buttons = []; // the names of the moves that have a button under the board
  #play = (move) => this.#flow.play(move);

  constructor(game, session, flow) {
    this.#game = game;
    this.#session = session;
    this.#flow = flow;
    this.#board = new Board($("board"), (places) => flow.pick(places));
  }

  draw() {
    const { here } = this.#session;
    const { failure } = this.#flow;
    $("error").textContent = failure?.message ?? "";
    $("retry").hidden = !failure?.retry;
    $("retry").onclick = failure?.retry;
    if (here?.scene) keepingFocus(() => this.#drawMoment(here));
    document.body.setAttribute("aria-busy", this.#flow.isBusy);
  }

  #drawMoment(here) {
    const session = this.#session;
    const { scene, opinion, line } = here;
    const view = { game: this.#game, scene, opinion, measure: session.settings.measure, better: here.next?.step.mistake?.best };
    const mayPlay = !session.isEnginesTurn;
    const steps = recentSteps(session);
    const marks = steps.slice(steps.length > 1 && session.isYours(steps[0].by) ? 1 : 0).flatMap((step) => step.marks);
    this.#drawHeading(scene);
    this.#drawSeats(scene);
    this.#board.show(view, { picked: mayPlay ? this.#flow.picked : null, marks });
    this.#drawWords(steps);
    this.#drawButtons(scene, mayPlay);
    this.#drawHistory(line);
    this.#drawEarlierGames();
    $("choices").hidden = !view.measure;
    if (view.measure) drawChoices($("choices"), view, mayPlay ? this.#play : null);
    this.#drawReview(view, line);
    const enabled = { back: here.parent, forward: here.next, undo: session.yourLastTurn, auto: !here.isOver };
    for (const [id, isOn] of Object.entries(enabled)) $(id).disabled = !isOn;
    if (opinion) $("strength").disabled = $("seconds").disabled = !opinion.heeds_sims;
    $("board").classList.toggle("swiped", scene.moves.some(({ name }) => DIRECTIONS.includes(name)));
  }

  /** An engine that does not search has neither an outlook nor a review. */
  #drawReview(view, line) {
    const outlooks = line.map(({ step }) => step.outlook);
    const mistakes = line.flatMap(({ step }) => step.mistake ?? []);
    const goTo = (moment) => this.#flow.goTo(moment);
    if (view.opinion) $("outlook").hidden = $("review").hidden = view.opinion.outlook === null;
    drawOutlook($("outlook"), view, outlooks, line.indexOf(this.#session.here), (index) => goTo(line[index]), mistakes);
    drawMistakes($("mistakes"), view, line, (moment) => {
      goTo(moment);
      $("board").scrollIntoView({ block: "nearest" });
    });
  }

  #drawHeading({ picture }) {
    const title = picture.title || this.#game.title;
    document.title = `${title} · zerocoach`;
    $("game").replaceChildren(title, element("small", "", this.#game.variant));
  }

  #drawSeats({ picture, score, mover }) {
    const seats = Array.from({ length: this.#game.players }, (_, seat) => {
      const who = element("span", "who", this.#session.isYours(seat) ? "you" : "engine");
      const parts = [element("span", "word", "Player "), String(seat + 1), who, score ? element("b", "", points(score[seat])) : ""];
      return keyed(element("span", seat === mover ? "moving" : "", ...parts), picture, seat);
    });
    $("seats").replaceChildren(...seats);
  }

  #drawWords(steps) {
    const [game, session] = [this.#game, this.#session];
    const [headline, detail] = session.here.isOver ? verdict(game, session) : invitation(game, session, this.#flow);
    const story = storyOf(steps, game, session);
    refill($("status"), [headline, detail], () => [element("b", "", headline), " ", element("span", "", detail)]);
    refill($("story"), [story], () => [story]);
    $("story").scrollTop = $("story").scrollHeight;
    $("talk").classList.toggle("result", session.here.isOver);
  }

  /** Moves with no place on the board. A button stays where it is while its move is illegal. */
  #drawButtons({ picture, moves }, mayPlay) {
    const { picked } = this.#flow;
    const placed = new Set(picture.paths.map(([name]) => name));
    const legal = picked.length ? movesPicked(picture, picked) : moves.map(({ name }) => name).filter((name) => !placed.has(name));
    const staysPut = legal.length > 0 && !picked.length && legal.every((name) => this.#buttons.includes(name));
    if (!staysPut) this.#buttons = legal;
    const names = this.#buttons;
    if (names.length > BUTTONS_IN_A_ROW) $("extras").parentElement.classList.add("many"); // for good
    refill($("extras"), names, () => names.map((name) => button("", () => this.#play(name), name)));
    for (const made of $("extras").children) made.disabled = !mayPlay || !legal.includes(made.textContent);
  }

  /** The moves of this line, each followed by the branches that leave it there. */
  #drawHistory(line) {
    const { here } = this.#session;
    const chip = (moment, isBranch) => {
      const { by, label, story } = moment.step;
      const made = keyed(button(isBranch ? "branch" : "", () => this.#flow.goTo(moment), label), here.scene.picture, by);
      made.title = isBranch ? "Another branch" : `Player ${by + 1} ${story}`;
      made.classList.toggle("faulty", Boolean(moment.step.mistake));
      if (moment === here) made.setAttribute("aria-current", "step");
      return made;
    };
    const others = (moment) => moment.parent.children.filter((child) => child !== moment);
    const at = line.indexOf(here);
    const listed = line.slice(Math.max(1, at - MOVES_LISTED), at + MOVES_LISTED);
    refill($("history"), [here, line.at(-1), ...listed.map(({ step }) => step.mistake)], () =>
      listed.flatMap((moment) => [chip(moment, false), ...others(moment).map((other) => chip(other, true))]),
    );
    $("history").scrollTop = ($("history").querySelector("[aria-current]")?.offsetTop ?? 0) - 60;
  }

  #drawEarlierGames() {
    const { here, earlier } = this.#session;
    const isFresh = !here.next && !here.past.slice(1).some(({ step }) => this.#session.isYours(step.by));
    $("resume").hidden = !(isFresh && earlier.length);
    $("earlier").hidden = !earlier.length;
    refill($("games"), earlier, () =>
      earlier.map((packed, index) => {
        const moves = Moment.unpack(packed).line.length - 1;
        return button("", () => this.#flow.reopen(index), moves === 1 ? "1 move" : `${moves} moves`);
      }),
    );
  }
}
