// The flow of a game: what follows each thing that a person does, and when the engine moves.
"use strict";

const PAUSE = 250; // milliseconds before the engine moves, so that the eye can follow
const PAUSE_WITHIN_A_TURN = 700;
const GLANCE = 0.2; // seconds

function choiceOf({ choice }) {
  if (choice === null) throw new Refusal("This engine may see the secrets, so it does not play the hand that you see.");
  return choice;
}

class Flow {
  picked = []; // the places clicked so far, of a move that takes several
  failure = null; // { message, retry }
  isBusy = false;
  #errand = 0; // goes up whenever the person acts, which calls off whatever was under way
  #isSending = false; // a move of theirs is on its way
  #queue = []; // moves by key or swipe that came meanwhile
  #session;
  #onChange;

  constructor(session, onChange) {
    this.#session = session;
    this.#onChange = onChange;
  }

  goTo(moment) {
    if (moment) this.#go(() => moment);
  }

  newGame() {
    this.#switchTo(() => firstMoment(this.#session.viewer));
  }

  load(file) {
    this.#switchTo(() => loadGame(file, this.#session.viewer));
  }

  reopen(index) {
    this.goTo(this.#session.reopen(index));
  }

  /** A second tap that comes before the first is answered is dropped. */
  play(move) {
    const { here, viewer, isEnginesTurn } = this.#session;
    if (!this.#isSending && !isEnginesTurn) this.#go(() => momentAfter(here, move, viewer), { isMove: true });
  }

  /** Keys can come faster than answers. Each waits its turn, and is skipped if it is then illegal. */
  playInTurn(move) {
    if (this.#isSending) this.#queue.push(move);
    else if (this.#isLegal(move)) this.play(move);
  }

  pick(places) {
    const { picture } = this.#session.here.scene;
    const moves = new Set(pathsFrom(picture, places).map(([name]) => name));
    const [whole] = movesPicked(picture, places);
    if (whole !== undefined && moves.size === 1) return this.play(whole);
    this.picked = places;
    this.#onChange();
  }

  engineMove() {
    const { here, viewer, settings } = this.#session;
    if (here.isOver) return;
    this.#go(async (isCurrent) => {
      const opinion = await opinionOf(here, settings, isCurrent);
      if (!isCurrent()) return here;
      const playsBest = this.#session.isYours(here.step.mover) && !this.#session.hasSecrets;
      return momentAfter(here, playsBest ? opinion.best : choiceOf(opinion), viewer);
    });
  }

  /** Put this game aside once `find` has given a moment of another. */
  #switchTo(find) {
    this.#go(async (isCurrent) => {
      const moment = await find();
      if (isCurrent()) this.#session.switchTo(moment);
      return moment;
    });
  }

  /** Show the moment that `find` gives, and those that follow until it is a person's turn. */
  async #go(find, { isMove = false } = {}) {
    const errand = ++this.#errand;
    const isCurrent = () => errand === this.#errand;
    const carryOn = () => this.goTo(this.#session.here);
    let retry = () => this.#go(find, { isMove });
    this.#isSending = isMove;
    this.#queue = [];
    this.#update({ failure: null, isBusy: true });
    try {
      let moment = await find(isCurrent);
      while (moment && isCurrent()) {
        await drawnFor(moment, this.#session.viewer);
        if (!isCurrent()) break;
        this.#show(moment);
        retry = carryOn;
        moment = await this.#following(moment, isMove, isCurrent);
      }
    } catch (error) {
      if (error instanceof Refusal) retry = this.#session.isEnginesTurn ? carryOn : null;
      if (isCurrent()) this.failure = { message: error.message, retry };
    }
    if (!isCurrent()) return;
    this.#isSending = false;
    this.#update({ isBusy: false });
  }

  /** The moment that comes next by itself, if any. After a known move, that is its known reply. */
  async #following(moment, isMove, isCurrent) {
    const { viewer, settings } = this.#session;
    const isYours = this.#session.isYours(moment.step.mover);
    while (isYours && this.#queue.length) {
      const move = this.#queue.shift();
      if (this.#isLegal(move)) return momentAfter(moment, move, viewer);
    }
    this.#isSending = false;
    if (moment.isOver) return null;
    if (isYours || (moment.next && !isMove)) {
      // For the outlook and the engine's view. A long search here would hold up the engine's reply.
      const isBrief = Number(settings.seconds) > GLANCE && settings.seat !== "all";
      await opinionOf(moment, isBrief ? { ...settings, seconds: GLANCE } : settings, isCurrent);
      return null;
    }
    const pause = moment.step.by === moment.step.mover ? PAUSE_WITHIN_A_TURN : PAUSE;
    const paused = new Promise((resolve) => setTimeout(resolve, pause));
    if (moment.next) return paused.then(() => moment.next);
    const [opinion] = await Promise.all([opinionOf(moment, settings, isCurrent), paused]);
    return isCurrent() ? momentAfter(moment, choiceOf(opinion), viewer) : null;
  }

  #isLegal(move) {
    return this.#session.here.scene?.moves.some(({ name }) => name === move);
  }

  #show(moment) {
    if (moment.parent) moment.parent.next = moment;
    this.#session.here = moment;
    this.#update({ picked: [] });
    this.#session.save();
  }

  #update(changes) {
    Object.assign(this, changes);
    this.#onChange();
  }
}
