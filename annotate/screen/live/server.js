// One task's draft on the server. Label Studio lets any tab replace it, so each save first looks for newer work.

const REQUEST_TIMEOUT_MS = 15000;

/** @param {string} path @param {string} [method] @param {object} [body] */
async function callServer(path, method, body) {
  const reply = await fetch(`${window.APP_SETTINGS?.hostname ?? ""}/api/${path}`, {
    method,
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
    cache: "no-store",
    signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
  });
  if (!reply.ok) throw new Error(`The server refused ${path}: ${reply.status}`);
  return reply.json();
}

/** Only a draft has `annotation`, which may be null. @param {SavedWork} work */
function versionOf(work) {
  return `${"annotation" in work ? "draft" : "annotation"} ${work.id} ${Date.parse(work.updated_at)}`;
}

export class ServerCopy {
  /** @type {Set<string>} The versions that this tab has loaded or saved. */
  #seen;
  /** @type {Item[][]} The result that was last loaded or saved, and those sent since without a reply. */
  #own;

  /**
   * @param {number} taskId
   * @param {StudioAnnotation} annotation
   * @param {Item[]} loaded
   * @param {(result: Item[]) => string} contentOf The same for results with the same marks.
   */
  constructor(taskId, annotation, loaded, contentOf) {
    const { drafts = [], annotations = [] } = window.dataManager?.lsf.task ?? {};
    this.taskId = taskId;
    this.annotation = annotation;
    this.draftId = annotation.draftId;
    this.contentOf = contentOf;
    this.#seen = new Set([...drafts, ...annotations].map(versionOf));
    this.#own = [loaded];
  }

  /** What has been saved or submitted elsewhere since this tab loaded the task. */
  async findNewerWork() {
    const [user, submitted] = [window.APP_SETTINGS?.user?.id, Number(this.annotation.pk) || null];
    const { draftId } = this;
    /** @type {SavedWork[]} */
    const everyones = await callServer(`tasks/${this.taskId}/drafts`);
    const found = everyones.filter((draft) => draft.created_username?.endsWith(`, ${user}`));
    // A Submit deletes the draft. Reuse a draft that this tab did not know of, so that there is only one.
    if (!found.some(({ id }) => id === draftId)) {
      const unseen = found.find(
        (draft) => draft.annotation === submitted && !this.#seen.has(versionOf(draft)),
      );
      if (this.draftId === draftId) this.draftId = unseen?.id ?? 0;
      /** @type {SavedWork[]} */
      const all = await callServer(`tasks/${this.taskId}/annotations/`);
      found.push(...all.filter((a) => !a.was_cancelled && (a.id === submitted || a.completed_by === user)));
    }
    const isOwn = (/** @type {SavedWork} */ { result }) =>
      this.#own.map(this.contentOf).includes(this.contentOf(result ?? []));
    return found.filter((work) => !this.#seen.has(versionOf(work)) && !isOwn(work));
  }

  /** The person has chosen this tab's marks over these. @param {SavedWork[]} works */
  overrule(works) {
    for (const work of works) this.#seen.add(versionOf(work));
  }

  /** Label Studio's own saving stops for good once a Submit has failed, so this calls the server itself. @param {Item[]} result */
  async save(result) {
    const { annotation, taskId, draftId } = this;
    const owner = annotation.pk ? `tasks/${taskId}/annotations/${annotation.pk}` : `tasks/${taskId}`;
    const body = { ...window.dataManager?.lsf.prepareData(annotation, { isNewDraft: true }), result };
    this.#own.push(result);
    const draft = await (draftId
      ? callServer(`drafts/${draftId}`, "PATCH", body)
      : callServer(`${owner}/drafts`, "POST", body));
    this.#own = [result];
    this.#seen.add(versionOf(draft));
    this.draftId = draft.id;
    annotation.setDraftId(draft.id);
  }
}
