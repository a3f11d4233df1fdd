// Puts the live screen over each cotgold task that Label Studio opens. On any error, the plain screen returns.

import { html } from "./dom.js";
import { isOldCopy, LiveTask } from "./studio.js";

/** @type {LiveTask | null} */
let current = null;
let plainOnly = false;
/** A click that was held back is being made again. */
let replaying = false;
/** @type {WeakSet<DataManager>} */
const watched = new WeakSet();
/** @type {WeakMap<StudioAnnotation, LiveTask>} A task keeps its marks while Label Studio shows something else. */
const liveTasks = new WeakMap();

function shownTask() {
  return current?.view.element.isConnected ? current : null;
}

/** Label Studio's side panels would show its own regions, which do not follow the edits. @param {boolean} shown */
function showPanels(shown) {
  const editor = window.Htx;
  if (editor && editor.hasInterface("side-column") !== shown) editor.toggleInterface("side-column", shown);
}

/** Until the page is loaded again. @param {unknown} [error] */
function usePlainScreen(error) {
  plainOnly = true;
  document.documentElement.classList.remove("cg-live");
  current?.release();
  current = null;
  showPanels(true);
  // Label Studio draws its panels again only after loading.
  if (window.Htx?.isLoading === false) {
    window.Htx.setFlags({ isLoading: true });
    setTimeout(() => window.Htx?.setFlags({ isLoading: false }), 50);
  }
  if (error === undefined) return;
  console.error("cotgold's live screen failed:", error);
  const words =
    "The live screen failed. This is the plain one, with your marks. Its keys differ: see Instructions.";
  const alert = html("button", { type: "button", class: "cg-alert", role: "alert" }, words, " ✕");
  alert.onclick = () => alert.remove();
  document.body.append(alert);
}

/** Runs after every change to the page. */
function follow() {
  const editor = window.Htx;
  const main = document.querySelector(".lsf-main-content");
  if (plainOnly || !editor || !window.dataManager || !editor.config?.includes('value="$cot"')) return;
  if (!main) return showPanels(false);
  const { selected, viewingAll } = editor.annotationStore;
  const plain = main.querySelector(".screen");
  const editable = selected?.type === "annotation" && !selected.isReadOnly() && !viewingAll;
  if (!editable || current?.annotation !== selected) current?.view.element.remove();
  showPanels(!editable);
  if (!editable || editor.isLoading || !plain?.querySelector(".banner") || !plain.querySelector(".pane"))
    return;

  let task = liveTasks.get(selected);
  if (task?.outdated) {
    task.release();
    task = undefined;
  }
  current = task ?? new LiveTask(editor, selected, plain, usePlainScreen);
  liveTasks.set(selected, current);
  watchSubmits(window.dataManager);
  if (current.view.element.parentElement === main) return;
  document.documentElement.classList.add("cg-live");
  main.append(current.view.element);
  current.view.reveal();
}

/** On a dropped connection Label Studio shows no error, and leaves the task. @param {DataManager} manager */
function watchSubmits(manager) {
  if (watched.has(manager)) return;
  watched.add(manager);
  const call = manager.apiCall.bind(manager);
  manager.apiCall = async (name, ...rest) => {
    const task = current;
    // Label Studio saves a draft itself when a task is put off with its arrow.
    if (task && /^(update|create)Draft/.test(name) && (await task.isOvertaken().catch(() => true)))
      return { $meta: { status: 409 } };
    if (!task || !["submitAnnotation", "updateAnnotation"].includes(name)) return call(name, ...rest);
    task.drafts.setStopped(true);
    const reply = await call(name, ...rest).catch(() => undefined);
    if (reply?.id !== undefined) return reply;
    task.submitFailed();
    return { ...reply, $meta: { status: reply?.$meta?.status || 503 } };
  };
}

/** Holds back a Submit until the marks are checked, and any way out of the task until they are saved. @param {MouseEvent} event */
async function guardClick(event) {
  const task = shownTask();
  const { target } = event;
  if (!task || replaying || !(target instanceof Element) || task.view.element.contains(target)) return;
  const submits = target.closest("[name=submit], [name=submit-option]");
  if (!submits && !task.drafts.unsaved) return task.recallDraft();
  event.preventDefault();
  event.stopImmediatePropagation();
  const question = "Your last edits are not saved. If you leave the task, they are lost. Continue?";
  if (submits ? await task.maySubmit() : (await task.drafts.flush()) || confirm(question)) {
    task.recallDraft();
    replaying = true;
    target.dispatchEvent(new MouseEvent("click", event));
    replaying = false;
  }
}

/** Label Studio's own keys would act on regions that nobody sees. @param {KeyboardEvent} event */
function guardKey(event) {
  const task = shownTask();
  const { target } = event;
  // On the plain screen too, an edit to the old copy would take the place of the newer draft.
  if (plainOnly && isOldCopy()) event.stopImmediatePropagation();
  if (!task || !(target instanceof Element)) return;
  if (target.matches("input, textarea, select") && !task.view.element.contains(target)) return;
  const dialogs = [...document.querySelectorAll("dialog, [role=dialog], .lsf-modal, .lsf-modal-ls")];
  const covered = dialogs.some((dialog) => dialog.checkVisibility());
  if (covered && event.key === "Escape") return;
  event.stopImmediatePropagation();
  if (covered) return;
  // An edit to the old copy would replace the newer draft. Label Studio holds back clicks itself.
  if (isOldCopy()) task.say("Not changed: the task is still loading.");
  else task.view.press(event);
}

function start() {
  document.head.append(html("style", { id: "cg-style" }, FACTS.style));
  window.addEventListener("click", (event) => guardClick(event).catch(usePlainScreen), true);
  window.addEventListener("keydown", guardKey, true);
  window.addEventListener("beforeunload", (event) => {
    if (!current?.drafts.unsaved) return;
    current.drafts.flush();
    event.preventDefault();
  });
  const observer = new MutationObserver(() => {
    try {
      follow();
    } catch (error) {
      usePlainScreen(error);
    }
    document.documentElement.classList.toggle("cg-live", shownTask() !== null);
  });
  observer.observe(document.body, { childList: true, subtree: true });
}

// As a plugin, the script may be run again for each task.
if (window.APP_SETTINGS?.version?.release === STUDIO_VERSION && !document.getElementById("cg-style")) start();
