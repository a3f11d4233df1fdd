// The graph is drawn in the margin, each node level with its text. Edges that skip ahead arc to the
// left, and edges that look back arc to the right.

const ROOT = -1;
const RADIUS = 8.5;
const EDGE_NAMES = { forward: "forward", shortcut: "shortcut", bypass: "bypass", backward: "backward", self_loop: "repeat" };

// Colour is used only for labels, so edges differ by their dashes.
function edgeKey(both) {
  const entry = (kind, name) =>
    html("span", {}, svg("svg", { width: 28, height: 10 }, svg("path", { class: `edge ${kind}`, d: kind === "self_loop" ? "M14 2c14 -6 14 12 0 6" : "M0 5H28" })), name);
  return html("div", { class: `key edge-key${both ? " both" : ""}` }, html("b", {}, "Edges"), entry("on-path", "path"), Object.entries(EDGE_NAMES).map((e) => entry(...e)));
}

function edgeShape(kind, x, from, to, width, straight) {
  if (kind === "self_loop") return `M${x + 7} ${from - 5}c17 -9 17 19 0 10`;
  if (straight) return `M${x} ${from}V${to - RADIUS - 1}`;
  const side = kind === "backward" ? 1 : -1;
  const room = side > 0 ? width - x : x;
  const distance = Math.abs(to - from);
  const reach = side * (10 + (room - 14 - RADIUS) * (distance / (distance + 260)));
  const edge = x + side * RADIUS;
  // Long arcs run straight between two bends, so that they stay in sight of the text they pass.
  const bend = Math.sign(to - from) * Math.min(distance / 2, 70);
  return `M${edge} ${from}q${reach} 0 ${reach} ${bend}V${to - bend}q0 ${bend} ${-reach} ${bend}`;
}

// `heights` maps each visible node to its height on the page.
function drawGraph(reading, heights, left, width, pathOnly) {
  const x = Math.round(width * 0.52);
  const path = [ROOT, ...(reading.path || [])];
  const next = new Map(path.slice(1).map((node, place) => [path[place], node]));
  const onPath = new Set(path);
  const forward = new Set(reading.edges.filter((edge) => edge[2] === "forward").map((edge) => `${edge[0]} ${edge[1]}`));
  const edges = [];
  const steps = [];
  for (const [source, target, kind] of reading.edges) {
    if (!heights.has(source) || !heights.has(target)) continue;
    const doubled = kind !== "forward" && forward.has(`${source} ${target}`);
    const step = next.get(source) === target && !doubled;
    if (pathOnly && !step) continue;
    (step ? steps : edges).push(svg("path", {
      class: `edge ${kind}${step ? " on-path" : ""}`,
      d: edgeShape(kind, x, heights.get(source), heights.get(target), width, kind === "forward" || pathOnly),
      "marker-end": kind === "self_loop" ? null : "url(#arrow)",
    }));
  }
  const labels = new Map(reading.spans.map((span) => [span[0], span[3]]));
  const nodes = [...heights].map(([node, y]) => {
    const colour = node === ROOT ? "#5b636d" : colourOf(labels.get(node));
    const solid = onPath.has(node);
    return [
      svg("circle", { cx: x, cy: y, r: RADIUS, style: `fill:${solid ? colour : "var(--paper)"}`, stroke: colour, "stroke-width": 1.4 }),
      svg("text", { x, y, style: `fill:${solid ? "#fff" : "var(--ink)"}` }, node === ROOT ? "Q" : nodeNumber(node)),
    ];
  });
  const arrow = svg(
    "marker",
    { id: "arrow", viewBox: "0 0 6 6", refX: 5, refY: 3, markerWidth: 6, markerHeight: 6, markerUnits: "userSpaceOnUse", orient: "auto" },
    svg("path", { d: "M0 0L6 3L0 6z", fill: "context-stroke" }),
  );
  return svg("svg", { class: "graph", width, height: 1, style: `left:${left}px`, role: "img", "aria-label": "The trace's graph" }, arrow, edges, steps, nodes);
}

// People see nodes numbered from 1, here as in `cotgold show` and on the labelling screen.
function nodeNumber(index) {
  return String(index + 1);
}

// The whole trace in one strip: colour is the label, and a bar below marks the path.
function drawStrip(reading, jump) {
  const onPath = new Set(reading.path || []);
  let done = 0;
  const marks = reading.spans.map(([node, size, , label]) => {
    const place = { x: done, width: size };
    done += size;
    return svg(
      "g",
      { onclick: () => jump(node) },
      svg("title", {}, node == null ? "Not in a node" : `${nodeNumber(node)}: ${label || "no label"}`),
      svg("rect", { ...place, y: 0, height: 14, fill: colourOf(label) }),
      onPath.has(node) && svg("rect", { ...place, y: 16, height: 4, fill: "currentColor" }),
    );
  });
  return svg("svg", { class: "strip", viewBox: `0 0 ${done} 20`, preserveAspectRatio: "none", "shape-rendering": "crispEdges" }, marks, svg("rect", { class: "sight", y: -2, height: 24 }));
}
