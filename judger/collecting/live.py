"""Sends the requests of a collection. Each reply is kept before anything else is done with it."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait

from judger.collecting.collection import Collection
from judger.collecting.requests import STAGE, SampleRequest
from judger.collecting.transport import Completion
from judger.llm.endpoint import Endpoint
from judger.threads import paying_threads
from schemas.errors import CotgoldError, Deferred, InputError, JudgeFailure, ServiceError, log
from schemas.protocols import Memory, Progress
from schemas.wording import counted

FIRST_REQUESTS = 8
"""No more are sent until a reply has given a trace."""
IN_A_ROW = 10
"""The run stops after so many failures, or so many replies without reasoning."""


class LiveRun:
    """`failed` remembers the requests that have failed in any run."""

    def __init__(self, collection: Collection, endpoint: Endpoint, failed: Memory) -> None:
        self._collection, self._endpoint, self._failed = collection, endpoint, failed
        self._failed_before = {key for key, _ in failed.items()}
        self._failed_places: set[int] = set()
        self._bare_places: set[int] = set()
        self._answered = 0
        self._stop: CotgoldError | None = None

    def ask(self, samples: Sequence[SampleRequest], progress: Progress) -> None:
        """Raises a reason to stop only once the replies in flight are stored."""
        run, budget = self._collection.run, self._endpoint.budget
        try:
            unsent = self._send_all(samples, progress)
            run.spent = budget.spent
            self._collection.finish()
            if self._stop and not isinstance(self._stop, Deferred):
                raise self._stop
            if unsent and not self._stop:
                raise self._too_many_failures(f"The first {FIRST_REQUESTS} requests")
        except BaseException:
            if budget.spent.calls:
                stored = counted(run.stored, "trace")
                log.warning("Before it stopped, this run stored %s and made %s.", stored, budget.spent)
            raise

    def _send_all(self, samples: Sequence[SampleRequest], progress: Progress) -> int:
        """Returns how many were not sent."""
        # Requests that always fail must not stop every run before the others have had their turn.
        waiting = deque(enumerate(sorted(samples, key=lambda sample: sample.key in self._failed_before)))
        running: dict[Future[Completion], tuple[int, SampleRequest]] = {}
        slots, interrupted = self._endpoint.settings.concurrency, Deferred("the run was interrupted")
        with paying_threads(self._fetch, slots, lambda: self._endpoint.stop(interrupted)) as submit:
            while True:
                progress("Collecting", self._answered, len(samples))
                while waiting and len(running) < slots and self._may_send(waiting[0][0]):
                    place, sample = waiting.popleft()
                    running[submit(sample)] = place, sample
                if not running:
                    return len(waiting)
                done = wait(running, return_when=FIRST_COMPLETED).done
                self._take([(*running.pop(future), future) for future in done])

    def _may_send(self, place: int) -> bool:
        return not self._stop and (place < FIRST_REQUESTS or self._collection.gives_traces)

    def _fetch(self, sample: SampleRequest) -> Completion:
        breaks = 0
        while not isinstance(reply := self._endpoint.send(sample.call(breaks)), Completion):
            breaks += 1
            if reply.outcome != "broken_off" or breaks > self._endpoint.settings.retries:
                raise JudgeFailure(STAGE, reply.text)
        self._collection.completions.put(sample.key, reply.model_dump())
        return reply

    def _take(self, finished: list[tuple[int, SampleRequest, Future[Completion]]]) -> None:
        replies = []
        for place, sample, future in finished:
            try:
                replies.append((sample, future.result()))
            except JudgeFailure as failure:
                self._collection.fail(sample, failure.reason)
                self._note_failure(place, sample)
                self._answered += 1
            except CotgoldError as error:
                self._stop = error if isinstance(self._stop, Deferred | None) else self._stop
        self._answered += len(replies)
        places = {sample.key: place for place, sample, _ in finished}
        for place in (places[sample.key] for sample in self._collection.add(replies)):
            self._bare_places.add(place)
            if _in_a_row(self._bare_places, place):
                self._stop = self._stop or InputError(
                    f"{IN_A_ROW} replies in a row had no reasoning, so no more requests are sent. "
                    + self._collection.remedy
                )

    def _note_failure(self, place: int, sample: SampleRequest) -> None:
        if sample.key in self._failed_before:
            return
        self._failed.put(sample.key, True)
        self._failed_places.add(place)
        if _in_a_row(self._failed_places, place):
            self._stop = self._stop or self._too_many_failures(f"{IN_A_ROW} requests in a row")

    def _too_many_failures(self, which: str) -> ServiceError:
        last = self._collection.run.failures[-1]
        return ServiceError(
            f"{which} failed, so the run stopped. The request for {last.question_id} failed with: "
            f"{last.reason.rstrip('.')}. Fix that and run the command again; replies so far are kept."
        )


def _in_a_row(places: set[int], place: int) -> bool:
    """A row is counted in the order of the requests, since a refusal or a short reply comes back sooner."""
    return any(places.issuperset(range(i, i + IN_A_ROW)) for i in range(place - IN_A_ROW + 1, place + 1))
