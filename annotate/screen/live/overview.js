// The panes that follow each edit: what is left to do, the SEP alone, the links and the graph.

import { colourOf, html, redraw, rendered, svg, VERDICT_SIGNS } from "./dom.js";

/** @import { Session } from "./session.js" */
/** @import { Child } from "./dom.js" */

const [GRAPH_WIDTH, GRAPH_AXIS, GRAPH_ROW, GRAPH_RADIUS] = [168, 88, 22, 9];
const FINDINGS_SHOWN = 4;

/** @param {string} name */
function newPane(name) {
  return html("details", { class: `pane cg-${name}`, open: "" }, html("summary"), html("div"));
}

/** @param {Element} pane @param {string} title @param {unknown} shows @param {() => Child[]} build */
function drawPane(pane, title, shows, build) {
  redraw(pane.children[0], title, () => [title]);
  redraw(pane.children[1], shows, build);
}

/** A line that selects its node when it is clicked. @param {number} index @param {string} look @param {Child[]} content */
function nodeLine(index, look, ...content) {
  return html("div", { class: `cg-line ${look}`, "data-index": index }, ...content);
}

export class Overview {
  findings = newPane("findings");
  path = newPane("path");
  links = newPane("links");
  graph = html("div", { class: "cg-graph" });

  /** @param {Session} session */
  constructor(session) {
    this.session = session;
    this.links.hidden = !session.asked.links;
    this.graph.hidden = !session.asked.labels;
  }

  /** @param {Finding[]} faults @param {Finding[]} reminders */
  draw(faults, reminders) {
    const { marks, text } = this.session;
    const number = (/** @type {number} */ i) => html("b", {}, i < marks.nodes.length ? String(i + 1) : "End");

    const all = [...faults, ...reminders];
    const shown = all.slice(0, FINDINGS_SHOWN);
    drawPane(this.findings, all.length ? `To do (${all.length})` : "Nothing left to do", shown, () =>
      shown.map((f, i) => nodeLine(f.index, i < faults.length ? "cg-fault" : "", number(f.index), f.message)),
    );

    const path = marks.nodes.flatMap(({ sep, start, end }, index) => (sep ? [{ index, start, end }] : []));
    drawPane(this.path, `The SEP alone (${path.length})`, path, () =>
      path.map((node) => nodeLine(node.index, "", number(node.index), html("div", {}, rendered(text, node)))),
    );

    const indexOf = new Map(marks.nodes.map(({ id }, index) => [/** @type {Target} */ (id), index]));
    const links = marks.nodes.flatMap((node, source) =>
      node.links.map((link) => {
        const target = indexOf.get(link.target) ?? -1;
        const quoted = target < 0 ? "" : text.quote(marks.nodes[target]);
        return { source, target, words: this.session.describe(link), quoted };
      }),
    );
    drawPane(this.links, `Links (${links.length})`, links, () =>
      links.map(({ source, words, quoted }) =>
        nodeLine(source, "", number(source), words, html("q", {}, quoted)),
      ),
    );

    if (this.graph.hidden) return;
    const dots = marks.nodes.map(({ label, sep, answer }) => [label, sep, answer]);
    redraw(this.graph, [dots, links], () => [drawGraph(marks.nodes, links)]);
    this.graph.querySelector(".cg-selected")?.classList.remove("cg-selected");
    this.graph.querySelector(`[data-index="${this.session.index}"]`)?.classList.add("cg-selected");
  }
}

/** Links on the left, and the SEP in bold on the right. @param {TraceNode[]} nodes @param {{source: number, target: number}[]} links */
function drawGraph(nodes, links) {
  const y = (/** @type {number} */ index) => GRAPH_ROW * (index + 1.7);
  /** @param {number} from @param {number} to @param {number} side */
  const arc = (from, to, side) => {
    const height = y(to) - y(from);
    const reach = side * Math.min(GRAPH_AXIS * (side < 0 ? 1.1 : 0.7), 6 + 4 * Math.abs(height) ** 0.5);
    return `M${GRAPH_AXIS + side * GRAPH_RADIUS} ${y(from)}c${reach} 0 ${reach} ${height} 0 ${height}`;
  };
  const path = [-1, ...nodes.flatMap((node, index) => (node.sep ? [index] : []))];
  const steps = path
    .slice(1)
    .map((to, i) => (to === path[i] + 1 ? `M${GRAPH_AXIS} ${y(to - 1)}V${y(to)}` : arc(path[i], to, 1)));
  /** @param {number} index @param {Partial<TraceNode>} node */
  const dot = (index, { label = null, sep, answer }) =>
    svg(
      "g",
      { "data-index": index, transform: `translate(${GRAPH_AXIS} ${y(index)})` },
      svg("circle", {
        r: GRAPH_RADIUS,
        fill: index < 0 ? "#555" : colourOf(label),
        class: sep ? "cg-bold" : "",
      }),
      svg("text", { y: 3 }, index < 0 ? "Q" : String(index + 1)),
      answer &&
        svg("text", { x: GRAPH_WIDTH - GRAPH_AXIS - 10, y: 4, class: "cg-sign" }, VERDICT_SIGNS[answer]),
    );
  return svg(
    "svg",
    {
      width: GRAPH_WIDTH,
      height: y(nodes.length),
      role: "img",
      "aria-label": "Links on the left, the SEP on the right",
    },
    svg("path", { d: `M${GRAPH_AXIS} ${y(-1)}V${y(nodes.length - 1)}`, stroke: "#999" }),
    svg("path", { d: steps.join(""), class: "cg-bold" }),
    ...links.map(({ source, target }) =>
      svg("path", { d: arc(source, target, -1), stroke: colourOf(nodes[source].label), class: "cg-arc" }),
    ),
    dot(-1, {}),
    ...nodes.map((node, index) => dot(index, node)),
  );
}
