// What a tab remembers through a reload: its settings, its game, and the games before it.
"use strict";

const EARLIER_GAMES = 10;
const LONGEST_OPENING = 3; // moves by the engine before a person's first

class Session {
  settings = {}; // seat, player, strength, seconds and measure, as the controls have them
  here = null; // the moment on show
  earlier = []; // packed games, the latest first
  hasSecrets = false; // the server then holds the game, and takes no move back
  #key;

  /** Another game, or an edit of its rules, may later be served at the same address. */
  constructor(game) {
    this.#key = `zerocoach 1 ${game.name} ${game.edition}`;
    try {
      const { settings, here, earlier } = JSON.parse(sessionStorage.getItem(this.#key));
      Object.assign(this, { settings, here: Moment.unpack(here), earlier });
    } catch {
      // Nothing is stored, or the browser allows no storage.
    }
  }

  /** Show a moment of another game, and keep this one unless only the engine has opened it. */
  switchTo(moment) {
    const played = this.here?.line.slice(1) ?? [];
    const isWorthKeeping = played.length > LONGEST_OPENING || played.some(({ step }) => this.isYours(step.by));
    if (isWorthKeeping) this.earlier = [this.here.pack(), ...this.earlier].slice(0, EARLIER_GAMES);
    this.here = moment;
  }

  reopen(index) {
    this.switchTo(Moment.unpack(this.earlier.splice(index, 1)[0]));
    return this.here;
  }

  /** Where the storage is full, the oldest games are left out. */
  save() {
    const here = this.here.pack();
    for (let kept = this.earlier.length; kept >= 0; kept--) {
      try {
        const stored = { settings: this.settings, here, earlier: this.earlier.slice(0, kept) };
        return sessionStorage.setItem(this.#key, JSON.stringify(stored));
      } catch {
        continue;
      }
    }
  }

  isYours(seat) {
    return ["all", String(seat)].includes(this.settings.seat);
  }

  /** The seat that the board is drawn for. */
  get viewer() {
    return Number(this.settings.seat) || 0;
  }

  /** In an earlier position the engine waits, so that its line can be stepped through. */
  get isEnginesTurn() {
    return Boolean(this.here) && !this.here.isOver && !this.isYours(this.here.step.mover) && !this.here.next;
  }

  get yourLastTurn() {
    return this.hasSecrets ? undefined : this.here.parent?.past.findLast((moment) => this.isYours(moment.step.mover));
  }
}
