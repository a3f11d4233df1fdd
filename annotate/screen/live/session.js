// One person's work on one task: the marks, the selection, undo, and what each command does to them.

import { findFaults, findReminders, lacking } from "./checks.js";
import { joined, kindsOf, relabelled, split } from "./edits.js";

/** @import { TraceText } from "./text.js" */

/** @type {Mode} */
const MARKING = { name: "marking" };

/** @type {Record<string, string>} */
export const LINK_KEYS = { repeats: "a", confirms: "s", refutes: "d", corrects: "f", branches: "g" };

export class Session {
  /** The selected node. One past the last selects the whole trace, for its final verdict. */
  index = 0;
  mode = MARKING;
  /** What the last command did, or why it did nothing. */
  notice = "";
  showsSource = false;
  /** @type {{marks: Marks, index: number}[]} */
  past = [];
  /** @type {{marks: Marks, index: number}[]} */
  future = [];
  /** A label key has kept the selection here, because the node needs another key. */
  #waiting = false;
  /** @type {Marks | null} The marks whose reminders have been shown at a Submit. */
  #reminded = null;

  /** @param {Marks} marks @param {TraceText} text @param {Asked} asked */
  constructor(marks, text, asked) {
    this.marks = marks;
    this.text = text;
    this.asked = asked;
  }

  /** @returns {TraceNode | undefined} */
  get node() {
    return this.marks.nodes[this.index];
  }

  /** Faults first, then reminders. */
  get findings() {
    return { faults: findFaults(this.marks, this.asked), reminders: findReminders(this.marks, this.asked) };
  }

  /** As in "repeats 4". @param {Link} link */
  describe({ kind, target }) {
    const number = this.marks.nodes.findIndex(({ id }) => id === target) + 1;
    return `${kind === FACTS.names.UNTYPED ? "untyped link to" : kind} ${number || "the question"}`;
  }

  /** @param {number} index */
  select(index) {
    this.index = Math.max(0, Math.min(index, this.marks.nodes.length));
    this.mode = MARKING;
    this.#waiting = false;
  }

  /** One step of undo. @param {Partial<Marks>} changes */
  change(changes) {
    const marks = { ...this.marks, ...changes };
    if (JSON.stringify(marks) === JSON.stringify(this.marks)) return;
    this.past.push({ marks: this.marks, index: this.index });
    this.future = [];
    this.marks = marks;
  }

  /** The comment box has the browser's own undo. @param {string} comment */
  setComment(comment) {
    this.marks = { ...this.marks, comment };
  }

  /** @param {"undo" | "redo"} way */
  travel(way) {
    const [from, to] = way === "undo" ? [this.past, this.future] : [this.future, this.past];
    const state = from.pop();
    this.notice = state ? `${way === "undo" ? "Undone" : "Redone"}.` : `Nothing to ${way}.`;
    if (!state) return;
    to.push({ marks: this.marks, index: state.index });
    this.marks = { ...state.marks, comment: this.marks.comment };
    this.select(state.index);
  }

  /** @param {TraceNode} node */
  #withMarked(node) {
    return { ...node, marked: this.asked.boundaries || node.sep || node.answer !== null };
  }

  /** Replaces the selected node, and says what else that changed. @param {TraceNode} node @param {boolean} [sep] */
  #put(node, sep) {
    const before = this.marks.nodes[this.index];
    const after = this.#withMarked({ ...node, sep: node.sep || Boolean(sep) });
    const nodes = this.marks.nodes.with(this.index, after);
    // Text that a link points to is a node from now on.
    const targets = new Set(after.links.map(({ target }) => target));
    this.change({ nodes: nodes.map((n) => (targets.has(n.id) && !n.marked ? { ...n, marked: true } : n)) });
    this.#sayLost([before], after);
  }

  /** @param {TraceNode[]} before @param {TraceNode} after */
  #sayLost(before, after) {
    /** @param {TraceNode} node */
    const marksOf = (node) => [node.answer ?? [], node.links.map((link) => this.describe(link))].flat();
    const kept = marksOf(after);
    const lost = before.flatMap(marksOf).filter((mark) => !kept.includes(mark));
    const now = after.links.map((link) => this.describe(link)).join(", ");
    if (!lost.length) return;
    const number = this.marks.nodes.findIndex(({ id }) => id === after.id) + 1;
    this.notice = `Node ${number} no longer has “${lost.join(", ")}”.${now ? ` It has “${now}”.` : ""}`;
  }

  /** Moves on, unless the node needs another key. */
  #advance() {
    const { node } = this;
    const lacks = lacking(this.marks.nodes, this.index, this.asked);
    const keys = kindsOf(node?.label ?? null).map((kind) => `${LINK_KEYS[kind].toUpperCase()} (${kind})`);
    if (lacks === "sub-label") this.#wait("Now press its sub-label's key.");
    else if (lacks || node?.links.some(({ kind }) => kind === FACTS.names.UNTYPED)) {
      this.#wait(`Now link it: press ${keys.join(" or ")}.`);
    } else if (node?.label === "Final" && !node.answer) this.#wait("Now press its verdict: C, X or V.");
    else this.select(this.index + 1);
  }

  /** @param {string} prompt */
  #wait(prompt) {
    this.#waiting = true;
    this.notice = `${this.notice} ${prompt}`.trim();
  }

  /** @param {string} label @param {boolean} sep Whether to put the node on the SEP as well. */
  label(label, sep) {
    if (!this.node) return;
    this.#put(relabelled(this.node, label), sep);
    // The next key is a sub-label's, also on a node that has one.
    if (label === "Inference" && this.asked.sublabels) this.#wait("Now press its sub-label's key.");
    else this.#advance();
  }

  /** @param {string} label @param {string} sublabel @param {boolean} sep */
  sublabel(label, sublabel, sep) {
    if (!this.node) return;
    this.#put({ ...relabelled(this.node, label), sublabel }, sep);
    this.#advance();
  }

  /** Of the selected node, or else of the whole trace. @param {string | null} answer */
  verdict(answer) {
    if (!this.node) return this.change({ verdict: answer });
    this.#put({ ...this.node, answer });
    if (answer && this.#waiting && this.node.label === "Final") this.#advance();
  }

  /** @param {boolean} sep */
  setSep(sep) {
    if (!this.node) return;
    this.#put({ ...this.node, sep });
    this.notice = `Node ${this.index + 1} is ${sep ? "on" : "off"} the SEP.`;
  }

  unlink() {
    if (this.node) this.#put({ ...this.node, links: [] });
  }

  /** @param {string} kind */
  startLink(kind) {
    if (!this.node) return;
    const [link] = this.node.links;
    const target = link ? this.marks.nodes.findIndex(({ id }) => id === link.target) : this.index - 1;
    this.mode = { name: "linking", kind, target, typed: "", adds: false };
  }

  /** Ends the link at once where no longer number could be meant. @param {string} digit */
  typeTarget(digit) {
    if (this.mode.name !== "linking") return;
    const typed = this.mode.typed + digit;
    const number = Number(typed);
    if (number > this.index) {
      this.notice = `Node ${number} does not come before this one.`;
      this.mode = { ...this.mode, typed: "" };
    } else if (number === 0 || number * 10 > this.index) this.endLink(number - 1);
    else this.mode = { ...this.mode, typed, target: number - 1 };
  }

  /** The link also gives the node the label that goes with it. @param {number} index -1 is the question. */
  endLink(index) {
    const { mode, node } = this;
    if (mode.name !== "linking" || !node) return;
    if (index >= this.index) {
      this.notice = "A link goes to an earlier node.";
      return;
    }
    const label = FACTS.labels.find(({ kinds }) => kinds.includes(mode.kind))?.name ?? "";
    const target = this.marks.nodes[index]?.id ?? "question";
    const next = relabelled(node, label);
    const others = mode.adds ? next.links.filter((link) => link.target !== target) : [];
    this.#put({ ...next, links: [...others, { kind: mode.kind, target }] });
    this.notice ||= `Node ${this.index + 1} ${this.describe({ kind: mode.kind, target })}.`;
    this.select(this.index + 1);
  }

  /** Selects the node after, so that a run of pieces is joined with one key each. */
  join() {
    const before = this.marks.nodes.slice(Math.max(0, this.index - 1), this.index + 1);
    if (before.length < 2) {
      this.notice = "There is nothing to join here.";
      return;
    }
    // Described before the join, while every link's target still has its number.
    const nodes = joined(this.marks.nodes, this.index);
    const [whole, piece] = [nodes[this.index - 1], before[1]];
    const sep = whole.sep && before.some((node) => !node.sep) && piece.sep ? " It is on the SEP." : "";
    this.#sayLost(before, whole);
    this.notice = `Joined to node ${this.index}.${sep} ${this.notice}`.trim();
    this.change({ nodes });
    this.select(this.index);
  }

  startSplit() {
    if (!this.node) return;
    const { start, end } = this.node;
    const cut = this.text.sentenceCuts(start, end)[0] ?? this.text.wordCuts(start, end)[0];
    if (cut === undefined) this.notice = "This node is one word or one formula, and cannot be split.";
    else this.mode = { name: "splitting", cut };
  }

  /** By sentences, or by words where the node is one sentence. @param {number} step @param {boolean} byWords */
  moveCut(step, byWords) {
    const { mode, node } = this;
    if (mode.name !== "splitting" || !node) return;
    const sentences = this.text.sentenceCuts(node.start, node.end);
    const cuts = byWords || !sentences.length ? this.text.wordCuts(node.start, node.end) : sentences;
    const cut = step > 0 ? cuts.find((at) => at > mode.cut) : cuts.findLast((at) => at < mode.cut);
    this.mode = { ...mode, cut: cut ?? mode.cut };
  }

  /** Selects the new node. @param {number} cut */
  endSplit(cut) {
    const nodes = split(this.marks.nodes, this.index, cut, this.text);
    this.change({ nodes: this.asked.boundaries ? nodes : nodes.map((node) => this.#withMarked(node)) });
    this.select(nodes.findIndex((node) => node.start === cut));
    this.notice = `Split. Node ${this.index + 1} is the new one.`;
  }

  /** @param {Finding} finding */
  show({ index, message }, preface = "") {
    this.select(index);
    this.notice = `${preface}${this.node ? `Node ${index + 1}: ` : ""}${message}`;
  }

  showNextFinding() {
    const all = Object.values(this.findings)
      .flat()
      .sort((a, b) => a.index - b.index);
    const next = all.find(({ index }) => index > this.index) ?? all[0];
    if (next) this.show(next);
    else this.notice = "Nothing is left to do.";
  }

  /** If not, goes to the first fault. Reminders hold a Submit back only once. */
  readyToSubmit() {
    const { faults, reminders } = this.findings;
    if (this.marks.flags.includes("bad_trace")) return true;
    if (this.mode.name !== "marking") {
      const edit = this.mode.name === "linking" ? "link" : "split";
      this.notice = `Not submitted. Finish the ${edit} with Enter, or cancel it with Esc.`;
    } else if (faults.length) this.show(faults[0], "Not submitted. ");
    else if (reminders.length && this.#reminded !== this.marks) {
      this.show(reminders[0], "Not submitted yet. ");
      this.notice += " If that is intended, submit again.";
      this.#reminded = this.marks;
    } else return true;
    return false;
  }
}
