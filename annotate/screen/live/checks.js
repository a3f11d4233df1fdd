// What is wrong with the marks, by the rules of `annotate/faults.py`. `tests/annotate/cases.py` tests both.

import { kindsOf } from "./edits.js";

/** Why `pull` would send the task back, in reading order. @param {Marks} marks @param {Asked} asked */
export function findFaults(marks, asked) {
  const { nodes } = marks;
  /** @type {Finding[]} */
  const faults = [];
  const pathEnd = nodes.findLast((node) => node.sep);
  const unlabelled = (/** @type {number} */ i) => asked.labels && nodes[i]?.marked && !nodes[i].label;
  let reach = 0;
  for (const [index, node] of nodes.entries()) {
    const fault = (/** @type {string} */ message) => faults.push({ message, index, start: node.start });
    if (node.start < reach) fault("Two nodes overlap here. Join them with J, and split again with B.");
    reach = Math.max(reach, node.end);
    if (asked.boundaries && !node.marked && nodes[index - 1]?.marked !== false) {
      fault("This text is in no node. Label it, or join it to the node before.");
    }
    if (unlabelled(index) && !unlabelled(index - 1)) {
      let count = 1;
      while (unlabelled(index + count)) count++;
      fault(count === 1 ? "This node has no label." : `${count} nodes from here on have no label.`);
    }
    if (node.label && node.links.some(({ kind }) => kind === FACTS.names.UNTYPED)) {
      const remedy = kindsOf(node.label).length
        ? "Choose confirms or refutes: press S or D, then Enter."
        : "A node with this label has no links: change the label, or remove the link with Backspace.";
      fault(`The link from this node needs one type. ${remedy}`);
    }
    if (node === pathEnd && !node.answer && !marks.inReply) {
      fault(
        "The path ends nowhere. Give its last node a verdict, continue the path to an answer node, " +
          "or tick “The path ends in the reply”.",
      );
    }
    if (!asked.boundaries && node.marked && !node.sep && !node.answer) {
      fault("This mark has no verdict and is off the SEP. Give it a verdict, add it to the SEP, or press Z.");
    }
  }
  if (!marks.verdict) {
    faults.push({
      message: "The final verdict is missing. Press C, X or V.",
      index: nodes.length,
      start: null,
    });
  }
  return faults;
}

/** What the guide asks of a labelled node, and it lacks. @param {TraceNode[]} nodes @param {number} index @param {Asked} asked */
export function lacking(nodes, index, asked) {
  const { label, sublabel, links } = nodes[index];
  const opensRun = nodes[index - 1]?.label !== label;
  const needsLink = label === "Repetition" || label === "Correction" || (opensRun && kindsOf(label).length);
  if (asked.links && needsLink && !links.length) return "link";
  return asked.sublabels && label === "Inference" && !sublabel ? "sub-label" : null;
}

/** Departures from the guide. They leave the work valid. @param {Marks} marks @param {Asked} asked */
export function findReminders({ nodes }, asked) {
  /** @type {Finding[]} */
  const reminders = [];
  const path = nodes.filter((node) => node.sep);
  const passed = path.slice(0, -1).find((node) => node.answer === "correct");
  const answer = nodes.findIndex((node) => node.answer);
  if (!path.length && answer >= 0) {
    const message =
      "There is an answer node but no path. Mark each node that leads to the answer with Space. " +
      "The path to a wrong answer is marked in the same way as an SEP.";
    reminders.push({ message, index: answer, start: null });
  }
  for (const [index, node] of nodes.entries()) {
    const remind = (/** @type {string} */ message) => reminders.push({ message, index, start: node.start });
    const lacks = lacking(nodes, index, asked);
    if (lacks) remind(`This node has no ${lacks}.`);
    if (node === passed) remind("The path continues past a correct answer node.");
  }
  return reminders;
}
