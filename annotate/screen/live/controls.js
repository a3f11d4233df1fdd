// The bar of commands above the trace, and the controls for the whole trace below it.

import { html, quoted, setText } from "./dom.js";
import { commandsOf, VERDICT_KEYS } from "./keys.js";

/** @import { Session } from "./session.js" */

/** @typedef {(action: () => void) => void} Act Runs an action, then draws and saves. */

export const SUBMITTING = "Submitting…";

/** @param {string} key */
function keycap(key) {
  return html(
    "kbd",
    {},
    key === "Backspace" ? "⌫" : key.replace(/\b[a-z]$/, (letter) => letter.toUpperCase()),
  );
}

/** What the person can do now, if a command is under way. @param {Session} session @returns {(string | Element)[]} */
function promptOf({ mode, index, marks, text, node }) {
  if (mode.name === "splitting")
    return ["Move the split with ← → (Shift for words) and press Enter, or click a word. Esc cancels."];
  if (mode.name === "marking")
    return node ? [] : ["The whole trace: C, X or V gives the final verdict. Ctrl+Enter submits."];
  const target =
    mode.target < 0 ? ["the question"] : [`${mode.target + 1} `, quoted(text, marks.nodes[mode.target], 40)];
  const others = !node?.links.length
    ? ""
    : mode.adds
      ? " Its other links stay."
      : " + keeps its other links.";
  const ways = `? Enter, or type a number, Q for the question, or click. Esc cancels.${others}`;
  return [`Node ${index + 1} ${mode.kind} `, ...target, ways];
}

export class Bar {
  notice = html("div", { class: "cg-notice", role: "status" });
  saved = html("div", { class: "cg-saved" });
  element = html("div", { class: "cg-bar" });
  /** @type {(() => void)[]} */
  #updates = [];

  /** @param {Session} session @param {Act} act */
  constructor(session, act) {
    this.session = session;
    for (const [title, commands] of Object.entries(commandsOf(session))) {
      const buttons = commands.map(({ key, name, run, isSet, colour }) => {
        const style = colour ? `--label:${colour}` : "";
        const button = html("button", { type: "button", tabindex: -1, style }, keycap(key), name);
        button.onclick = (event) =>
          act(() => {
            session.mode = { name: "marking" };
            run(event.shiftKey);
          });
        this.#updates.push(() =>
          button.classList.toggle("cg-set", Boolean(session.node && isSet?.(session.node))),
        );
        return button;
      });
      if (buttons.length)
        this.element.append(html("div", { "data-group": title }, html("span", {}, title), ...buttons));
    }
    this.element.append(html("div", { class: "cg-status" }, this.notice, this.saved));
  }

  draw() {
    const { notice, mode } = this.session;
    const refused = /^Not (submitted|changed)/.test(notice);
    const [opening = "", ...rest] = refused || notice === SUBMITTING ? [] : promptOf(this.session);
    const words = [notice, opening].filter(Boolean).join(" ");
    const hint =
      "↓ ↑ select a node. A label's key labels it and selects the next. Shift also puts it on the SEP.";
    setText(this.notice, words || (this.session.asked.labels ? hint : "↓ ↑ or a click selects a sentence."));
    while (this.notice.childNodes.length > 1) this.notice.lastChild?.remove();
    this.notice.append(...rest);
    this.notice.dataset.look = refused ? "refusal" : words ? mode.name : "hint";
    for (const update of this.#updates) update();
  }
}

export class Closing {
  comment = html("textarea", {
    rows: 2,
    "aria-label": "Comment",
    placeholder: "A comment, if you have one. The lead sees it, and an adjudicator may.",
  });
  /** @type {(() => void)[]} */
  #updates = [];

  /** @param {Session} session @param {Act} act */
  constructor(session, act) {
    this.session = session;
    /** @type {(type: string, words: (Node | string)[], isOn: () => boolean, set: (on: boolean) => Partial<Marks>) => Element} */
    const choice = (type, words, isOn, set) => {
      const box = html("input", { type, name: `cg-${type}` });
      box.onclick = () => act(() => session.change(set(box.checked)));
      this.#updates.push(() => {
        box.checked = isOn();
      });
      return html("label", {}, box, ...words);
    };
    const verdicts = Object.entries(VERDICT_KEYS).map(([verdict, key]) =>
      choice(
        "radio",
        [verdict, keycap(key)],
        () => session.marks.verdict === verdict,
        () => ({ verdict }),
      ),
    );
    const inReply = choice(
      "checkbox",
      ["The path ends in the reply"],
      () => session.marks.inReply,
      (on) => ({ inReply: on }),
    );
    const flags = Object.entries(FACTS.flags).map(([flag, wording]) =>
      choice(
        "checkbox",
        [wording],
        () => session.marks.flags.includes(flag),
        (on) => ({
          flags: [...session.marks.flags.filter((other) => other !== flag), ...(on ? [flag] : [])],
        }),
      ),
    );
    this.comment.value = session.marks.comment;
    this.comment.oninput = () => act(() => session.setComment(this.comment.value));
    const row = (/** @type {string} */ title, /** @type {Element[]} */ controls) =>
      html("div", {}, html("span", {}, title), ...controls);
    const rows = [row("Final verdict", verdicts), row("SEP", [inReply]), row("Flag", flags)];
    this.element = html("div", { class: "cg-closing", tabindex: -1 }, ...rows, this.comment);
  }

  draw() {
    this.element.classList.toggle("cg-selected", !this.session.node);
    for (const update of this.#updates) update();
  }
}

/** @param {Element} screen @param {() => void} load @param {() => void} keep */
export function askWhichWork(screen, load, keep) {
  if (!screen.isConnected || screen.querySelector("dialog")) return;
  const button = (/** @type {string} */ words, /** @type {() => void} */ choose) => {
    const element = html("button", { type: "button" }, words);
    element.onclick = () => {
      dialog.close();
      choose();
    };
    return element;
  };
  const dialog = html(
    "dialog",
    { class: "cg-newer", tabindex: -1, "aria-label": "This task has newer work" },
    html("b", {}, "This task has newer work"),
    html(
      "p",
      {},
      "It was changed in another tab or window after this one opened it. This tab has not overwritten it.",
    ),
    button("Load the newer work", load),
    button("Replace it with this tab's marks", keep),
  );
  dialog.onclose = () => dialog.remove();
  screen.append(dialog);
  dialog.showModal();
  // The person may still be pressing keys, and Space or Enter must not choose for them.
  dialog.focus();
}
