// Reads cases from standard input as the live screen would, and prints what it finds and would save.

import { readFileSync } from "node:fs";
import { findFaults, findReminders } from "../../annotate/screen/live/checks.js";
import { actionOf } from "../../annotate/screen/live/keys.js";
import { readMarks, writeMarks } from "../../annotate/screen/live/results.js";
import { Session } from "../../annotate/screen/live/session.js";
import { TraceText } from "../../annotate/screen/live/text.js";

const { facts, cases } = JSON.parse(readFileSync(0, "utf8"));
globalThis.FACTS = facts;

const found = cases.map(({ result, prelabel, text, reading, asked, keys }) => {
  const trace = new TraceText(text, JSON.parse(reading));
  const session = new Session(readMarks(result, prelabel, trace, asked).marks, trace, asked);
  const opened = writeMarks(session.marks, trace, asked);
  for (const [key, shift] of keys) actionOf(session, key, shift)?.();
  const { marks } = session;
  while (session.past.length) session.travel("undo");
  return {
    faults: findFaults(marks, asked),
    reminders: findReminders(marks, asked),
    saved: writeMarks(marks, trace, asked),
    opened,
    undone: writeMarks(session.marks, trace, asked),
  };
});
console.log(JSON.stringify(found));
