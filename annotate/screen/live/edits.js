// Edits to the marks. Each returns new nodes, and leaves the old ones as they were.

/** @import { TraceText } from "./text.js" */

let lastId = 0;

/** @param {number} start @param {number} end @param {Partial<TraceNode>} [marks] @returns {TraceNode} */
export function newNode(start, end, marks) {
  const blank = { marked: false, label: null, sublabel: null, answer: null, sep: false, links: [] };
  return { ...blank, ...marks, id: ++lastId, start, end };
}

/** The kinds of link that a label may have. @param {string | null} label */
export function kindsOf(label) {
  return FACTS.labels.find(({ name }) => name === label)?.kinds ?? [];
}

/**
 * The node with only the sub-label and the links that fit its label, by the rule of `annotate/results.py`.
 * @param {TraceNode} node
 * @returns {TraceNode}
 */
export function fitted(node) {
  const { label, sublabel } = node;
  const { UNTYPED } = FACTS.names;
  const kinds = kindsOf(label);
  /** @type {Map<Target, string>} */
  const byTarget = new Map();
  for (const link of node.links) {
    const fits = label === null || kinds.includes(link.kind);
    if (link.target === node.id || (!fits && !kinds.length && link.kind !== UNTYPED)) continue;
    const kind = fits ? link.kind : kinds.length === 1 ? kinds[0] : UNTYPED;
    byTarget.set(link.target, (byTarget.get(link.target) ?? kind) === kind ? kind : UNTYPED);
  }
  const keeps = !label || label === "Inference" || (label === "Verification" && sublabel === FACTS.testCase);
  const links = [...byTarget].map(([target, kind]) => ({ kind, target }));
  return { ...node, sublabel: keeps ? sublabel : null, links };
}

/** @param {TraceNode} node @param {string} label */
export function relabelled(node, label) {
  return fitted({ ...node, label, links: kindsOf(label).length ? node.links : [] });
}

/**
 * The node at `index` becomes a part of the one before, with its verdict, its links and its SEP mark.
 * @param {TraceNode[]} nodes
 * @param {number} index
 */
export function joined(nodes, index) {
  const [head, piece] = [nodes[index - 1], nodes[index]];
  const whole = {
    ...head,
    end: Math.max(head.end, piece.end),
    marked: head.marked || piece.marked,
    label: head.label ?? piece.label,
    sublabel: head.sublabel ?? piece.sublabel,
    answer: piece.answer ?? head.answer,
    sep: head.sep || piece.sep,
    links: [...head.links, ...piece.links],
  };
  return nodes.toSpliced(index - 1, 2, whole).map((node) => {
    if (node !== whole && !node.links.some(({ target }) => target === piece.id)) return node;
    const links = node.links.map((link) => (link.target === piece.id ? { ...link, target: head.id } : link));
    return fitted({ ...node, links });
  });
}

/**
 * Both parts keep the label and the SEP mark. Links stay with the first, and the verdict goes to the second.
 * @param {TraceNode[]} nodes
 * @param {number} index
 * @param {number} cut
 * @param {TraceText} text
 */
export function split(nodes, index, cut, text) {
  const node = nodes[index];
  const first = { ...node, end: text.trim(node.start, cut)[1], answer: null };
  return nodes.toSpliced(index, 1, first, newNode(cut, node.end, { ...node, links: [] })).sort(byPlace);
}

/** Reading order. @param {TraceNode} a @param {TraceNode} b */
export function byPlace(a, b) {
  return a.start - b.start || b.end - a.end;
}
