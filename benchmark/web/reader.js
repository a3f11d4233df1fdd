// One trace: its text node by node, its graph, and two raters' annotations side by side.

const SWITCH_DEFAULTS = { pathOnly: false, gold: true, differences: false, source: false };
const switches = { ...SWITCH_DEFAULTS };
let graphWatcher = null;

// For the address: "on" or "off" for each switch that is not at its default.
const switchValues = () =>
  Object.fromEntries(Object.entries(switches).map(([name, on]) => [name, on !== SWITCH_DEFAULTS[name] && (on ? "on" : "off")]));

// Returns whether any switch changed.
function readSwitches(query) {
  const before = JSON.stringify(switches);
  for (const [name, usual] of Object.entries(SWITCH_DEFAULTS)) switches[name] = query.has(name) ? query.get(name) === "on" : usual;
  return JSON.stringify(switches) !== before;
}

const mathTree = ([tag, attributes, ...children]) =>
  mathml(tag, attributes, children.map((child) => (typeof child === "string" ? child : mathTree(child))));

function passageText(parts, formulas) {
  const isBlock = (part) =>
    typeof part === "number" ? !switches.source && formulas[part][1] && formulas[part][2] : Array.isArray(part) && part[0].startsWith("```");
  return html("div", { class: "text" }, parts.map((part, place) => {
    if (typeof part === "string") {
      // A block brings its own line breaks.
      const text = isBlock(parts[place - 1]) ? part.trimStart() : part;
      return isBlock(parts[place + 1]) ? text.trimEnd() : text;
    }
    if (Array.isArray(part)) return html(isBlock(part) ? "pre" : "code", {}, part[0]);
    const [source, block, tree] = formulas[part];
    if (switches.source || !tree) return source;
    const formula = mathml("math", { display: block ? "block" : "inline" }, mathTree(tree));
    return block ? html("span", { class: "formula" }, formula) : formula;
  }));
}

// Places count non-space characters, so two raters' spans can be lined up however they split the text.
function placedSpans(reading) {
  const onPath = new Set(reading.path || []);
  const links = Map.groupBy(reading.links, (link) => link[0]);
  let done = 0;
  return reading.spans.map(([node, size, parts, label, sublabel, answer]) => ({
    node, parts, label, sublabel, answer, onPath: onPath.has(node), start: done, end: (done += size),
    links: links.get(node) || [], differs: reading.differs[node] || [],
  }));
}

// Runs of spans between the boundaries that all sides share.
function sharedBlocks(sides) {
  const ends = sides.map((spans) => new Set(spans.map((span) => span.end)));
  const cuts = [...ends[0]].filter((end) => ends.every((own) => own.has(end)));
  const blocks = cuts.map(() => sides.map(() => []));
  sides.forEach((spans, side) => {
    let block = 0;
    for (const span of spans) {
      while (span.end > cuts[block] && block < cuts.length - 1) block += 1;
      blocks[block][side].push(span);
    }
  });
  return blocks;
}

const differs = (span) => span.differs.length > 0 || span.links.some(([, , , unmatched]) => unmatched);

// `both` says that the other rater's annotation is shown too, so the differences are marked.
function nodeRow(span, reading, both, formulas, jump) {
  const tags = [
    span.node != null && html("span", { class: "number" }, nodeNumber(span.node)),
    span.onPath && html("span", { class: "sep" }, reading.noSep ? "PATH" : "SEP"),
    html("b", {}, span.label || (span.node == null ? "Not in a node" : "No label")),
    span.sublabel && html("span", {}, span.sublabel),
    span.links.flatMap(([, kind, target, unmatched]) => [
      html("button", { onclick: () => jump(target === "question" ? ROOT : target) }, `${kind} ${target === "question" ? "the question" : nodeNumber(target)}`),
      both && unmatched > 0 && html("span", { class: "differs minor" }, "link differs"),
    ]),
    span.answer && html("span", { class: span.answer }, `${VERDICTS[span.answer]} answer`),
    both && span.differs.map((what) => html("span", { class: `differs${/partly|boundary/.test(what) ? " minor" : ""}` }, what)),
  ];
  return html(
    "div",
    { class: `node${span.onPath ? " on-path" : ""}`, "data-node": span.node, "data-span": `${span.start} ${span.end}`, tabindex: -1, style: `--label:${colourOf(span.label)}` },
    passageText(span.parts, formulas),
    html("div", { class: "tags" }, tags.flat().filter(Boolean).map((tag) => [tag, " "])),
  );
}

function readingBody(readings, names, formulas, jump) {
  const both = readings.length > 1;
  const blocks = sharedBlocks(readings.map(placedSpans));
  const differencesOnly = both && switches.differences;
  const whySkipped = [switches.pathOnly && "not on the path", differencesOnly && "with no difference"].filter(Boolean).join(" or ");
  const row = (content) => html("div", { class: "block" }, readings.map((_, side) => html("div", { class: "side", "data-side": side, "data-name": names[side] }, content(side))));
  const rows = [row((side) => [both && html("h3", {}, names[side]), html("div", { class: "node root", "data-node": ROOT, tabindex: -1 }, "The question")])];
  const skipped = readings.map(() => []);
  const gap = (side) => {
    const spans = skipped[side].splice(0);
    const count = spans.filter((span) => span.node != null).length;
    return spans.length > 0 && html("div", { class: "skipped" }, `⋯ ${count ? counted(count, "node") : "text"} ${whySkipped}`);
  };
  for (const block of blocks) {
    const wanted = !differencesOnly || block.flat().some(differs);
    const shown = block.map((spans, side) => spans.flatMap((span) => {
      if (wanted && (!switches.pathOnly || span.onPath)) return [gap(side), nodeRow(span, readings[side], both, formulas, (node) => jump(side, node))];
      skipped[side].push(span);
      return [];
    }));
    if (shown.some((own) => own.length)) rows.push(row((side) => shown[side]));
  }
  rows.push(row(gap));
  const body = html("div", { class: `reading${both ? " both" : ""}` }, rows);
  graphWatcher?.disconnect();
  graphWatcher = new ResizeObserver(() => {
    const gutter = Number.parseFloat(getComputedStyle(body).getPropertyValue("--gutter")) || 0;
    const graphs = readings.map((reading, side) => {
      const nodes = [...body.querySelectorAll(`[data-side="${side}"] > [data-node]`)];
      const heights = new Map(nodes.map((node) => [Number(node.dataset.node), node.offsetTop + 14]));
      return drawGraph(reading, heights, (side * body.clientWidth) / readings.length, gutter, switches.pathOnly);
    });
    body.querySelectorAll(".graph").forEach((old) => old.remove());
    body.append(...graphs);
    if (body.isConnected) markSight(body.parentElement);
  });
  graphWatcher.observe(body);
  return body;
}

function readingSummary(reading) {
  const nodes = reading.spans.filter((span) => span[0] != null).length;
  if (reading.noSep) return html("span", {}, html("b", {}, "No SEP"), `: ${reading.noSep}`);
  if (reading.r != null) return html("span", {}, html("b", {}, rText(reading.r)), ` · ${reading.path.length} of ${counted(nodes, "node")} on the SEP`);
  // A light task marks little besides its path, so a count of its nodes would hide the redundancy.
  const spans = placedSpans(reading);
  const onPath = spans.reduce((sum, span) => sum + (span.onPath ? span.end - span.start : 0), 0);
  return html("span", {}, html("b", {}, "No R"), ` · ${percent(onPath / spans.at(-1).end)} of the text on the SEP`);
}

function showTrace(reader, row, chunk, judge, onSwitch) {
  const trace = chunk.traces[row.place];
  const both = trace.gold && switches.gold;
  const readings = both ? [trace.judge, trace.gold] : [trace.judge];
  const raters = [judge.name, judge.gold];
  const names = readings.map(({ condition }, side) => `${raters[side]}${condition ? ` (${condition})` : ""}`);
  const redraw = (name, value) => {
    const top = reader.scrollTop;
    switches[name] = value;
    onSwitch();
    showTrace(reader, row, chunk, judge, onSwitch);
    reader.scrollTop = name === "pathOnly" || name === "differences" ? 0 : top;
  };
  const jump = (side, node) => {
    const find = () => reader.querySelector(`[data-side="${side}"] > [data-node="${node}"]`);
    for (const filter of ["differences", "pathOnly"]) if (!find() && switches[filter]) redraw(filter, false);
    find()?.scrollIntoView({ block: "center" });
    find()?.focus({ preventScroll: true });
  };
  const toggle = (name, text) => {
    const onchange = (event) => {
      redraw(name, event.target.checked);
      reader.querySelector(`[name="${name}"]`).focus({ preventScroll: true });
    };
    return html("label", {}, html("input", { type: "checkbox", name, checked: switches[name], onchange }), text);
  };
  const passage = (title, parts, more = "") =>
    parts.length > 0 && html("div", { class: `passage ${more}` }, html("h3", {}, title), passageText(parts, chunk.formulas));
  const facts = [
    html("span", {}, row.id),
    html("span", { class: row.verdict }, VERDICTS[row.verdict], row.verdict === "undecided" && trace.judge.verdictReason && ` (${trace.judge.verdictReason})`),
    both && readings.every((reading) => reading.verdict) && trace.gold.verdict !== row.verdict && html("span", { class: trace.gold.verdict }, `${judge.gold} says ${trace.gold.verdict}`),
    both && row.differs != null && html("span", {}, `label or path differs on ${percent(row.differs)} of the text`),
    row.trained && html("span", { class: "undecided" }, "the judge was trained on this question, so it may look better here than it is"),
    html("span", {}, counted(row.tokens, "token")),
    row.cutOff && html("span", { class: "incorrect" }, "cut off"),
    trace.summarised && html("span", { class: "undecided" }, "summarised by its provider"),
    html("span", {}, `${trace.mode} SEP mode`),
    html("span", {}, trace.license || "no licence"),
  ];
  reader.replaceChildren();
  fill(reader, {}, [
    html("h2", {}, row.model),
    html("p", { class: "facts" }, facts),
    passage("Question", trace.question),
    passage("Reference", trace.reference),
    html(
      "div",
      { class: "tools" },
      html("div", { class: "switches" }, [
        toggle("pathOnly", trace.judge.noSep ? "Path only" : "SEP only"),
        trace.gold && toggle("gold", `Compare with ${judge.gold}`),
        both && toggle("differences", "Differences only"),
        toggle("source", "LaTeX source"),
        trace.gold && html("a", { href: "#agreement" }, "Overall agreement"),
      ]),
      html("div", { class: "overview" }, readings.map((reading, side) => [
        html("b", { title: raters[side] }, raters[side]), drawStrip(reading, (node) => jump(side, node)), readingSummary(reading),
      ])),
      document.getElementById("label-key").content.cloneNode(true),
    ),
    readings.some((reading) => reading.edges.length) && edgeKey(both),
    readingBody(readings, names, chunk.formulas, jump),
    passage("Reply", trace.response, "reply"),
  ]);
  reader.onscroll = () => markSight(reader);
}

// Draws a frame on each strip around the part of the trace that is on the screen.
function markSight(reader) {
  const top = reader.querySelector(".tools")?.getBoundingClientRect().bottom;
  const seen = [...reader.querySelectorAll("[data-span]")]
    .filter((node) => node.getBoundingClientRect().bottom > top && node.getBoundingClientRect().top < innerHeight)
    .flatMap((node) => node.dataset.span.split(" ").map(Number));
  const [start, end] = seen.length ? [Math.min(...seen), Math.max(...seen)] : [0, 0];
  for (const sight of reader.querySelectorAll(".sight")) fill(sight, { x: start, width: end - start }, []);
}
