// The list of traces. Only the visible rows exist as elements, and text is loaded a chunk at a time.

const ROW_HEIGHT = 68;
const CHUNKS_KEPT = 8;
const loaded = new Map();
const arrivals = new Map();

// Each file in traces/ calls this.
function receive(name, data) {
  arrivals.get(name)?.(data);
  arrivals.delete(name);
}

function loadPart(name) {
  if (!loaded.has(name)) {
    if (loaded.size >= CHUNKS_KEPT) loaded.delete(loaded.keys().next().value);
    loaded.set(name, new Promise((resolve, reject) => {
      const held = document.getElementById(`part-${name}`);
      if (held) return resolve(JSON.parse(held.textContent));
      arrivals.set(name, resolve);
      const script = html("script", { src: `traces/${name}.js`, charset: "utf-8", onload: () => script.remove(), onerror: () => {
        loaded.delete(name);
        reject(new Error(`traces/${name}.js is missing. Keep the folder traces/ next to this page. If the report was written again, reload the page.`));
      } });
      document.head.append(script);
    }));
  }
  return loaded.get(name);
}

const KINDS = {
  sep: (row) => row.hasSep,
  noSep: (row) => !row.hasSep,
  cutOff: (row) => row.cutOff,
  gold: (row) => row.gold,
  unseen: (row) => row.gold && !row.trained,
};
const ORDERS = {
  highR: (a, b) => (b.r ?? -1) - (a.r ?? -1),
  lowR: (a, b) => (a.r ?? 2) - (b.r ?? 2),
  long: (a, b) => b.tokens - a.tokens,
  short: (a, b) => a.tokens - b.tokens,
  differs: (a, b) => (b.differs ?? -1) - (a.differs ?? -1),
};

class Explorer {
  constructor(view, index) {
    this.judge = { name: view.dataset.judge, gold: view.dataset.gold };
    [this.form, this.list, this.reader] = ["filters", "list", "reader"].map((id) => document.getElementById(id));
    this.rows = index.rows.map(([id, model, domain, asked, verdict, r, tokens, cutOff, gold, chunk, place, questionId, record, trained, differs, hasSep]) => ({
      id, model, domain, verdict, r, tokens, place, questionId, record, differs, cutOff: cutOff > 0, gold: gold > 0, trained: trained > 0, hasSep: hasSep > 0,
      question: index.questions[asked], chunk: index.chunks[chunk], words: `${id} ${questionId} ${index.questions[asked]}`.toLowerCase(),
    }));
    const models = [...new Set(this.rows.map((row) => row.model))].sort((a, b) => a.localeCompare(b));
    fill(this.form.elements.model, {}, models.map((model) => html("option", { value: model }, model)));
    fill(this.form, { onsubmit: (event) => event.preventDefault(), oninput: (event) => this.refilter(event.target.name === "order") }, []);
    this.list.addEventListener("scroll", () => this.drawList());
    new ResizeObserver(() => this.shown && this.drawList()).observe(this.list);
  }

  address(id) {
    return addressOf("traces", { ...Object.fromEntries(new FormData(this.form)), id, ...switchValues() });
  }

  refilter(reordered) {
    this.filter();
    this.list.scrollTop = 0;
    const row = !reordered && this.shown.includes(this.current) ? this.current : this.shown[0];
    keepAddress("traces", this.address(row?.id));
    this.open(row);
  }

  // `entered` says that another view was shown before.
  follow(query, entered) {
    // A leaderboard links to one question's traces. That filter is shown only while it applies.
    const question = query.get("question");
    this.form.elements.question.replaceChildren(html("option", { value: "" }, "All questions"), html("option", { value: question }, `Question ${question}`));
    this.form.elements.question.hidden = !question;
    for (const field of this.form.elements) {
      field.value = query.get(field.name) || "";
      if (field.selectedIndex < 0) field.value = "";
    }
    if (readSwitches(query)) this.current = null;
    this.filter();
    const id = query.get("id");
    const row = id ? this.rows.find((other) => other.id === id) : this.shown[0];
    const top = this.shown.indexOf(row) * ROW_HEIGHT;
    if (entered && savedScroll("list") !== undefined) this.list.scrollTop = savedScroll("list");
    else if (top < this.list.scrollTop - ROW_HEIGHT || top > this.list.scrollTop + this.list.clientHeight) this.list.scrollTop = top;
    return this.open(row, id ? `This page has no trace ${id}.` : undefined, savedScroll("reader"));
  }

  switched() {
    keepAddress("traces", this.address(this.current.id));
    this.drawList();
  }

  filter() {
    const { text, question, model, domain, verdict, kind, record, order } = Object.fromEntries(new FormData(this.form));
    const words = text.toLowerCase().split(/\s+/);
    this.shown = this.rows.filter((row) =>
      (!model || row.model === model) && (!domain || row.domain === domain) && (!verdict || row.verdict === verdict)
      && (!question || row.questionId === question) && (!record || row.record === record)
      && (!kind || KINDS[kind](row)) && words.every((word) => row.words.includes(word)));
    if (order) this.shown.sort(ORDERS[order]);
    document.getElementById("found").textContent = `${this.shown.length.toLocaleString("en")} of ${counted(this.rows.length, "trace")}`;
    this.list.firstChild.style.height = `${this.shown.length * ROW_HEIGHT}px`;
  }

  drawList() {
    const first = Math.max(0, Math.floor(this.list.scrollTop / ROW_HEIGHT) - 4);
    const rows = this.shown.slice(first, first + Math.ceil(this.list.clientHeight / ROW_HEIGHT) + 8);
    const focused = this.list.contains(document.activeElement) && document.activeElement.title;
    const items = rows.map((row, place) => html(
      "a",
      { class: "item", href: this.address(row.id), title: row.id, "aria-current": row === this.current && "true", style: `top:${(first + place) * ROW_HEIGHT}px` },
      html("div", {}, html("b", {}, row.model), html("span", {}, row.r != null ? rText(row.r) : row.hasSep ? "SEP, no R" : "no SEP")),
      html("span", {}, row.question),
      html(
        "span",
        {},
        html("span", { class: row.verdict }, VERDICTS[row.verdict]),
        row.trained && html("span", { class: "undecided" }, " · used in training"),
        row.gold && (row.differs == null ? ` · ${this.judge.gold}` : ` · ${percent(row.differs)} differs`),
        row.cutOff && " · cut off",
        ` · ${counted(row.tokens, "token")}`,
      ),
    ));
    this.list.firstChild.replaceChildren(...items);
    items.find((item) => item.title === focused)?.focus({ preventScroll: true });
  }

  async open(row, absent = "No trace matches these filters.", top = undefined) {
    const same = row && row === this.current;
    this.current = row;
    this.drawList();
    if (same && top !== undefined) this.reader.scrollTop = top;
    if (same) return;
    if (!row) return tell(this.reader, absent);
    try {
      const chunk = await loadPart(row.chunk);
      if (row !== this.current) return;
      showTrace(this.reader, row, chunk, this.judge, () => this.switched());
      this.reader.scrollTop = top ?? 0;
    } catch (error) {
      tell(this.reader, error.message);
    }
  }
}

function tell(reader, message) {
  reader.replaceChildren(html("p", { class: "empty" }, message));
}

let explorer = null;

function explore(view, query, entered) {
  const reader = document.getElementById("reader");
  if (!explorer) tell(reader, "Loading…");
  explorer ??= loadPart(view.dataset.index).then((index) => new Explorer(view, index));
  return explorer.then((ready) => ready.follow(query, entered), (error) => tell(reader, error.message));
}
