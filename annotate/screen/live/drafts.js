// Saves the draft after each edit, one request at a time, and tries again until it is saved.

const SAVE_DELAY_MS = 250;
const RETRY_MS = 2000;

/** @typedef {"saved" | "saving" | "failed"} DraftState */

export class Drafts {
  /** @type {DraftState} */
  state = "saved";
  #edits = 0;
  #savedEdits = 0;
  #timer = 0;
  #stopped = false;
  /** @type {Promise<void> | null} */
  #request = null;

  /** @param {() => Promise<void>} send Saves the marks as they are, or rejects. @param {(state: DraftState) => void} show */
  constructor(send, show) {
    this.send = send;
    this.show = show;
  }

  get unsaved() {
    return !this.#stopped && this.#savedEdits < this.#edits;
  }

  edited() {
    this.#edits++;
    if (this.state === "saved") this.#set("saving");
    this.#saveIn(SAVE_DELAY_MS);
  }

  /** Saves now. Resolves to whether everything is saved. */
  async flush() {
    while (this.#request) await this.#request;
    if (this.unsaved) {
      this.#request = this.#save();
      await this.#request;
    }
    return !this.unsaved;
  }

  /** A draft that is sent after its task was submitted would stay behind as unfinished work. @param {boolean} stopped */
  setStopped(stopped) {
    this.#stopped = stopped;
    if (this.unsaved) this.#saveIn(SAVE_DELAY_MS);
  }

  async #save() {
    const edits = this.#edits;
    try {
      await this.send();
      this.#savedEdits = edits;
      this.#set(this.unsaved ? "saving" : "saved");
    } catch {
      this.#set("failed");
      this.#saveIn(RETRY_MS);
    }
    this.#request = null;
  }

  /** A later edit does not put the save off, so steady typing is saved too. @param {number} delay */
  #saveIn(delay) {
    this.#timer ||= window.setTimeout(() => {
      this.#timer = 0;
      this.flush();
    }, delay);
  }

  /** @param {DraftState} state */
  #set(state) {
    this.state = state;
    this.show(state);
  }
}
