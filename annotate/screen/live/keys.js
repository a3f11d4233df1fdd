// The commands and their keys. The bar shows each command as a button.

import { LINK_KEYS } from "./session.js";

/** @import { Session } from "./session.js" */

/**
 * @typedef {object} Command
 * @property {string} key As `keyOf` gives it.
 * @property {string} name
 * @property {(shift: boolean) => void} run
 * @property {(node: TraceNode) => boolean} [isSet]
 * @property {string} [colour]
 */

/** @type {Record<string, string>} */
export const VERDICT_KEYS = { correct: "c", incorrect: "x", undecided: "v" };

/** By the title of their group in the bar. @param {Session} session @returns {Record<string, Command[]>} */
export function commandsOf(session) {
  const { asked } = session;
  /** @type {(label: string, name: string, key: string, title: string) => Command} */
  const sublabel = (label, name, key, title) => ({
    key,
    name: title,
    run: (shift) => session.sublabel(label, name, shift),
    isSet: (node) => node.label === label && node.sublabel === name,
  });
  /** @type {Command[]} */
  const labels = FACTS.labels.map(({ name, colour }, index) => ({
    key: String(index + 1),
    name,
    colour,
    run: (shift) => session.label(name, shift),
    isSet: (node) => node.label === name,
  }));
  const sublabels = [
    ...FACTS.sublabels.map(({ name, key }) => sublabel("Inference", name, key, name.split("-")[0])),
    sublabel("Verification", FACTS.testCase, "k", "Check by a test case"),
  ];
  /** @type {Command[]} */
  const links = Object.entries(LINK_KEYS).map(([kind, key]) => ({
    key,
    name: kind,
    run: () => session.startLink(kind),
    isSet: (node) => node.links.some((link) => link.kind === kind),
  }));
  /** @type {Command[]} */
  const verdicts = Object.entries(VERDICT_KEYS).map(([verdict, key]) => ({
    key,
    name: verdict,
    run: () => session.verdict(verdict),
    isSet: (node) => node.answer === verdict,
  }));
  const showSource = () => {
    session.showsSource = !session.showsSource;
  };
  return {
    Label: asked.labels ? labels : [],
    Edit: [
      { key: "j", name: "join", run: () => session.join() },
      { key: "b", name: "split", run: () => session.startSplit() },
      { key: "n", name: "next fault", run: () => session.showNextFinding() },
      { key: "m", name: "LaTeX source", run: showSource, isSet: () => session.showsSource },
      { key: "Ctrl+z", name: "undo", run: () => session.travel("undo") },
      { key: "Ctrl+y", name: "redo", run: () => session.travel("redo") },
    ],
    Inference: asked.sublabels ? sublabels : [],
    Link: asked.links ? [...links, { key: "Backspace", name: "none", run: () => session.unlink() }] : [],
    Answer: [...verdicts, { key: "z", name: "none", run: () => session.verdict(null) }],
    SEP: [
      { key: "Space", name: "on", run: () => session.setSep(true), isSet: (node) => node.sep },
      { key: "u", name: "off", run: () => session.setSep(false) },
    ],
  };
}

/** The same with and without Shift, and in any keyboard layout or input method. @param {KeyboardEvent} event */
export function keyOf(event) {
  const placed = /^(?:Key|Digit|Numpad)(.)$/.exec(event.code)?.[1] ?? event.key;
  const typed = /^[a-z]$/i.test(event.key) ? event.key : placed;
  const key = event.code === "Space" ? "Space" : typed.length === 1 ? typed.toLowerCase() : typed;
  return `${event.ctrlKey || event.metaKey ? "Ctrl+" : ""}${event.altKey ? "Alt+" : ""}${key}`;
}

/** @type {Record<string, number | undefined>} */
export const STEPS = {
  ArrowDown: 1,
  ArrowRight: 1,
  "Alt+.": 1,
  ArrowUp: -1,
  ArrowLeft: -1,
  PageDown: 10,
  PageUp: -10,
  End: Infinity,
  Home: -Infinity,
};

/**
 * What a key does in the session's present mode, if anything.
 * @param {Session} session
 * @param {string} key
 * @param {boolean} shift
 * @returns {(() => void) | undefined}
 */
export function actionOf(session, key, shift) {
  const { mode, index } = session;
  const step = STEPS[key];
  const setMode = (/** @type {Mode} */ next) => () => {
    session.mode = next;
  };
  if (key === "Escape" || (key === "Ctrl+z" && mode.name !== "marking")) return setMode({ name: "marking" });
  if (mode.name === "splitting") {
    if (step) return () => session.moveCut(step, shift);
    return key === "Enter" || key === "b" ? () => session.endSplit(mode.cut) : undefined;
  }
  if (mode.name === "linking") {
    const kind = Object.keys(LINK_KEYS).find((name) => LINK_KEYS[name] === key);
    if (kind) return setMode({ ...mode, kind });
    if (step)
      return setMode({ ...mode, typed: "", target: Math.max(-1, Math.min(mode.target + step, index - 1)) });
    if (key === "Backspace") return setMode({ ...mode, typed: "" });
    if (key === "+" || key === "=") return setMode({ ...mode, adds: !mode.adds });
    if (key === "q" || key === "Enter") return () => session.endLink(key === "q" ? -1 : mode.target);
    return /^\d$/.test(key) ? () => session.typeTarget(key) : undefined;
  }
  if (step) return () => session.select(index + step);
  const wanted = key === "Ctrl+z" && shift ? "Ctrl+y" : key;
  const commands = Object.values(commandsOf(session)).flat();
  const command = commands.find((each) => each.key === wanted);
  return command && (() => command.run(shift));
}
