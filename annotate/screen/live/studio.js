// Joins a session to the task that Label Studio has open.
//
// Label Studio redraws far too slowly to be told of each edit. So its own regions stay as they were loaded,
// out of sight, and whenever it asks the annotation for its result, it gets the session's.

import { askWhichWork, SUBMITTING } from "./controls.js";
import { Drafts } from "./drafts.js";
import { readMarks, writeMarks } from "./results.js";
import { ServerCopy } from "./server.js";
import { Session } from "./session.js";
import { TraceText } from "./text.js";
import { View } from "./view.js";

const DRAFT_WORDS = { saved: "Saved", saving: "Saving…", failed: "Not saved. Trying again…" };

/** For a task that is clicked in the list, Label Studio shows the copy that it has until the server's arrives. */
export function isOldCopy() {
  return Boolean(window.dataManager?.store.loadingData);
}

export class LiveTask {
  #edited = false;
  #restore;
  #loaded;
  #snapshot;
  #server;

  /**
   * @param {StudioEditor} editor
   * @param {StudioAnnotation} annotation
   * @param {Element} plain The plain screen, whose banner and panes are used again.
   * @param {(error?: unknown) => void} leave
   */
  constructor(editor, annotation, plain, leave) {
    const { id, dataObj: data } = editor.task ?? { id: 0, dataObj: {} };
    const asks = (/** @type {string} */ layer) => !plain.querySelector(`.banner.no-${layer}`);
    const asked = {
      boundaries: asks("boundaries"),
      labels: asks("labels"),
      sublabels: asks("sublabels"),
      links: asks("links"),
    };
    const text = new TraceText(
      data[FACTS.names.TEXT] ?? "",
      data.reading ? JSON.parse(data.reading) : undefined,
    );
    const prelabel = editor.annotationStore.predictions[0]?.serializeAnnotation() ?? [];
    const own = annotation.serializeAnnotation();
    // A task that is opened from the list sometimes comes without its pre-label.
    const isNew = !own.length && !annotation.pk && !annotation.draftId;
    const { marks, refitted } = readMarks(isNew ? prelabel : own, prelabel, text, asked);

    this.annotation = annotation;
    this.session = new Session(marks, text, asked);
    this.#server = new ServerCopy(id, annotation, own, (result) =>
      JSON.stringify(writeMarks(readMarks(result, prelabel, text, asked).marks, text, asked)),
    );
    this.#loaded = JSON.stringify(own);
    this.#snapshot = annotation.trackedState.toJSON();
    this.#restore = Object.getOwnPropertyDescriptor(annotation, "serializeAnnotation") ?? {};
    if (refitted)
      this.session.notice = "Some links did not fit their nodes' labels, and were changed. Check the links.";
    // Continue where the labels stop, unless the task lists places to look at.
    this.session.select(
      asked.labels && !plain.querySelector(".notes") ? marks.nodes.findIndex((node) => !node.label) : 0,
    );

    const copies = (/** @type {string} */ selector) =>
      [...plain.querySelectorAll(selector)].map(
        (element) => /** @type {Element} */ (element.cloneNode(true)),
      );
    const arrived = (/** @type {Element} */ pane) =>
      /as (it|they) arrived/.test(pane.children[0].textContent ?? "");
    this.view = new View(this.session, {
      banner: copies(".banner"),
      panes: copies(".side .pane").filter((pane) => !arrived(pane)),
      edited: () => this.#edit(),
      submit: () => this.#pressSubmit(),
      leave,
    });
    const { saved } = this.view.bar;
    const show = (/** @type {keyof typeof DRAFT_WORDS} */ state) => {
      saved.textContent = DRAFT_WORDS[state];
      saved.dataset.state = state;
    };
    this.drafts = new Drafts(() => this.#sendDraft(), show);
    show("saved");
    Object.defineProperty(annotation, "serializeAnnotation", {
      configurable: true,
      value: () => this.result,
    });
    // Update is enabled only once there is a draft.
    if (refitted && annotation.pk && !isOldCopy()) this.#edit();
  }

  get result() {
    const { marks, text, asked } = this.session;
    return writeMarks(marks, text, asked);
  }

  /** Label Studio may fetch a submitted annotation's regions after it has opened it. */
  get outdated() {
    const snapshot = this.annotation.trackedState.toJSON();
    if (this.#edited || snapshot === this.#snapshot) return false;
    this.#snapshot = snapshot;
    return JSON.stringify(this.#restore.value.call(this.annotation)) !== this.#loaded;
  }

  #edit() {
    this.#edited = true;
    this.drafts.edited();
  }

  async #sendDraft() {
    if (await this.isOvertaken()) throw new Error("The task has newer work.");
    await this.#server.save(this.result);
  }

  /** Whether the task has newer work from elsewhere. If so, the person is asked which to keep. */
  async isOvertaken() {
    const newer = await this.#server.findNewerWork();
    if (!newer.length) return false;
    const load = () => {
      this.drafts.setStopped(true);
      location.reload();
    };
    const keep = () => {
      this.#server.overrule(newer);
      this.say("This tab's marks replace the newer work. Close the other tab.");
      this.#edit();
      this.drafts.flush();
    };
    askWhichWork(this.view.element, load, keep);
    return true;
  }

  async #pressSubmit() {
    const { marks } = this.session;
    await this.drafts.flush();
    // Label Studio enables Update on the frame after it learns of the draft.
    await new Promise(requestAnimationFrame);
    if (this.#changedSince(marks)) return;
    /** @type {HTMLElement | null} */ (document.querySelector(".lsf-controls [name=submit]"))?.click();
  }

  /**
   * A Submit waits for the server. By then a key that was meant for the next task may have changed this one,
   * or another task may be open.
   * @param {Marks} marks As they were when the Submit was asked for.
   */
  #changedSince(marks) {
    if (!this.view.element.isConnected) return true;
    if (this.session.marks === marks) return false;
    this.say(
      "Not submitted: the marks changed after Submit. Check the last edit, or undo it, and submit again.",
    );
    return true;
  }

  /** @param {string} words */
  say(words) {
    this.view.act(() => {
      this.session.notice = words;
    });
  }

  /** Whether a Submit may go ahead. If not, the screen says why. */
  async maySubmit() {
    let ready = false;
    this.view.act(() => {
      ready = this.session.readyToSubmit();
    });
    if (!ready) this.view.reveal();
    if (!ready) return false;
    const { marks } = this.session;
    this.say(SUBMITTING);
    const saved = await this.drafts.flush();
    const overtaken = await this.isOvertaken().catch(() => undefined);
    if (this.#changedSince(marks)) return false;
    const allowed = saved && overtaken === false;
    if (allowed) this.say("");
    else if (overtaken) this.say("Not submitted: this task has newer work.");
    else this.submitFailed();
    return allowed;
  }

  submitFailed() {
    this.drafts.setStopped(false);
    this.say(
      "Not submitted: the server did not accept it. Keep this tab open, and submit again when the connection is back.",
    );
  }

  /** Label Studio forgets the draft after a Submit, also after one that failed. */
  recallDraft() {
    const { draftId } = this.#server;
    if (this.annotation.draftId !== draftId) this.annotation.setDraftId(draftId);
  }

  /** Hands the marks back to Label Studio's own regions. */
  release() {
    const { annotation } = this;
    this.view.element.remove();
    Object.defineProperty(annotation, "serializeAnnotation", this.#restore);
    if (!this.#edited) return;
    const { result } = this;
    annotation.deleteAllRegions({ deleteReadOnly: true });
    annotation.deserializeResults(result);
    annotation.updateObjects();
    this.drafts.flush().then(() => this.drafts.setStopped(true));
  }
}
