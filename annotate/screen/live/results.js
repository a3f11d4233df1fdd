// Label Studio's result lists, to marks and back. The plain screen reads and writes the same lists.

import { byPlace, fitted, joined, kindsOf, newNode } from "./edits.js";

/** @import { TraceText } from "./text.js" */

/**
 * @param {Item[]} result
 * @param {Item[]} prelabel What the task opened with.
 * @param {TraceText} text
 * @param {Asked} asked
 * @returns {{marks: Marks, refitted: boolean}} `refitted`: a link did not fit its label, and was changed.
 */
export function readMarks(result, prelabel, text, asked) {
  const { names } = FACTS;
  const regions = readRegions(result, text, asked);
  if (asked.links) addArrows(result, regions);
  const given = joinPieces([...regions.values()].sort(byPlace), prelabel, text);
  const nodes = given.map(fitted);
  const whole = (/** @type {string} */ name) => result.find((item) => item.from_name === name)?.value;
  const marks = {
    nodes: withUnmarkedText(nodes, text),
    verdict: whole(names.FINAL_VERDICT)?.choices?.[0] ?? null,
    inReply: Boolean(whole(names.PATH_END)?.choices?.includes(names.IN_REPLY)),
    flags: whole(names.FLAGS)?.choices ?? [],
    comment: [whole(names.COMMENT)?.text ?? []].flat().join("\n"),
  };
  const links = (/** @type {TraceNode[]} */ all) => JSON.stringify(all.map((node) => node.links));
  return { marks, refitted: links(given) !== links(nodes) };
}

/** By Label Studio's ids. @param {Item[]} result @param {TraceText} text @param {Asked} asked */
function readRegions(result, text, asked) {
  const { names } = FACTS;
  const choices = new Map(result.map((item) => [`${item.id} ${item.from_name}`, item.value?.choices]));
  /** @type {Map<string | undefined, TraceNode>} */
  const regions = new Map();
  for (const { type, id, value } of result) {
    if (type !== "labels" || value?.start === undefined || value.end === undefined) continue;
    const [start, end] = text.trim(Math.max(0, value.start), Math.min(value.end, text.chars.length));
    if (start >= end) continue;
    const chosen = (/** @type {string} */ name) => choices.get(`${id} ${name}`) ?? [];
    const twin = value.labels?.[0] ?? "";
    const label = twin.replace(names.SEP, "");
    const known = label === names.JOIN || (asked.labels && FACTS.labels.some(({ name }) => name === label));
    const sublabel = chosen(names.SUBLABEL)[0] ?? chosen(names.CHECK_SUBLABEL)[0] ?? null;
    const toQuestion = asked.links ? chosen(names.TO_QUESTION) : [];
    const node = newNode(start, end, {
      marked: true,
      label: known ? label : null,
      sublabel: asked.sublabels ? sublabel : null,
      answer: chosen(names.ANSWER)[0] ?? null,
      sep: twin !== label,
      links: toQuestion.map((kind) => ({ kind, target: "question" })),
    });
    regions.set(id, node);
  }
  return regions;
}

/** Links point backwards, whichever way they were drawn. @param {Item[]} result @param {Map<string | undefined, TraceNode>} regions */
function addArrows(result, regions) {
  for (const arrow of result.filter(({ type }) => type === "relation")) {
    const [from, to] = [regions.get(arrow.from_id), regions.get(arrow.to_id)];
    if (!from || !to) continue;
    const [target, source] = [from, to].sort(byPlace);
    const given = arrow.labels ?? [];
    const implied = kindsOf(source.label).filter((kind) => !given.length || given.includes(kind));
    const kinds = given.length === 1 ? given : implied;
    source.links.push({ kind: kinds.length === 1 ? kinds[0] : FACTS.names.UNTYPED, target: target.id });
  }
}

/**
 * Merges the pieces that the plain screen labelled Join, by the rule of `annotate/regions.py`.
 * @param {TraceNode[]} regions
 * @param {Item[]} prelabel
 * @param {TraceText} text
 */
function joinPieces(regions, prelabel, text) {
  const onPath = prelabel.filter(({ value }) => value?.labels?.[0]?.endsWith(FACTS.names.SEP));
  const arrivedOnPath = new Set(onPath.map(({ value }) => value?.start));
  let nodes = regions;
  for (let index = 0; index < nodes.length; index++) {
    const [head, piece] = [nodes[index - 1], nodes[index]];
    if (piece.label !== FACTS.names.JOIN) continue;
    const [from, to] = head ? text.trim(head.end, piece.start) : [0, 1];
    const sep = from >= to && arrivedOnPath.has(piece.start) && !arrivedOnPath.has(head.start);
    nodes = nodes.with(index, { ...piece, label: null, sep });
    if (from >= to) nodes = joined(nodes, index--);
  }
  return nodes;
}

/** Text that is in no node gets a block for each sentence. @param {TraceNode[]} nodes @param {TraceText} text */
function withUnmarkedText(nodes, text) {
  const all = [...nodes];
  let reach = 0;
  for (const { start, end } of [...nodes, { start: text.chars.length, end: 0 }]) {
    const cuts = [reach, ...text.sentenceCuts(reach, start), start];
    for (let i = 1; i < cuts.length; i++) {
      const [first, last] = text.trim(cuts[i - 1], cuts[i]);
      if (first < last) all.push(newNode(first, last));
    }
    reach = Math.max(reach, end);
  }
  return all.sort(byPlace);
}

/** @param {Marks} marks @param {TraceText} text @param {Asked} asked @returns {Item[]} */
export function writeMarks(marks, text, asked) {
  const { names } = FACTS;
  /** @type {Item[]} */
  const result = [];
  /** @type {Item[]} */
  const arrows = [];
  /** @param {string} id @param {string} control @param {string} type @param {Item["value"]} value */
  const add = (id, control, type, value) =>
    result.push({ id, from_name: control, to_name: names.TEXT, type, value });
  /** @param {string} control @param {(string | null)[]} values */
  const choose = (control, values, id = control, span = {}) => {
    const choices = values.filter((value) => value !== null);
    if (choices.length) add(id, control, "choices", { ...span, choices });
  };
  // The ids differ from the pre-label's n0, n1 and so on, which the plain screen tags with the judge's marks.
  const ids = new Map(marks.nodes.map((node, index) => [node.id, `b${index}`]));
  for (const [index, node] of marks.nodes.entries()) {
    if (!node.marked) continue;
    const [id, span] = [`b${index}`, { start: node.start, end: node.end }];
    const label =
      (node.label ?? (asked.labels ? names.UNLABELLED : names.NODE)) + (node.sep ? names.SEP : "");
    add(id, names.LABELS, "labels", { ...span, text: text.slice(node.start, node.end), labels: [label] });
    choose(node.label === "Verification" ? names.CHECK_SUBLABEL : names.SUBLABEL, [node.sublabel], id, span);
    choose(names.ANSWER, [node.answer], id, span);
    const toQuestion = [];
    for (const { kind, target } of node.links) {
      const labels = kind === names.UNTYPED ? [] : [kind];
      // A link to the question cannot be saved without a type. On a check, "repeats" is read back as none.
      if (target === "question") toQuestion.push(labels[0] ?? "repeats");
      else arrows.push({ type: "relation", from_id: id, to_id: ids.get(target), direction: "right", labels });
    }
    choose(names.TO_QUESTION, toQuestion, id, span);
  }
  choose(names.FINAL_VERDICT, [marks.verdict]);
  choose(names.PATH_END, [marks.inReply ? names.IN_REPLY : null]);
  choose(names.FLAGS, marks.flags);
  choose(names.SCREEN, [names.LIVE]);
  if (marks.comment.trim()) add(names.COMMENT, names.COMMENT, "textarea", { text: [marks.comment] });
  return [...result, ...arrows];
}
