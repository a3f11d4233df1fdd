"""Sends calls to a live endpoint, with its own retries, and keeps the key out of all that comes back."""

import json
import os
import random
import re
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from judger.llm.budget import Budget
from judger.llm.chat_format import (
    JUDGE_REMEDIES,
    Call,
    Dialect,
    Reply,
    Trouble,
    read_response,
    unless_truncated,
)
from judger.llm.settings import KEY_VARIABLE, Settings
from schemas.errors import CotgoldError, InputError, JudgeFailure, ServiceError, log

_OPENAI_URL = "https://api.openai.com/v1"
_FIRST_WAIT = 1.0
_LONGEST_WAIT = 60.0
_LONGEST_RETRY_AFTER = 3600.0
_WORTH_SAYING = 10.0
_UNREACHABLE = -1
_LATE = -2
_AZURE = "On Azure, use https://RESOURCE.openai.azure.com/openai/v1, with the deployment as the model."
_RESUME = "Then run the command again; replies so far are kept."

_Answer = tuple[int, str, Mapping[str, str]]
"""Status, body and headers."""


class Endpoint:
    """Safe on many threads. Each process that unpickles it reads the key from its own environment."""

    retry_failed = True
    retry_late = True
    remedies = JUDGE_REMEDIES

    def __init__(self, settings: Settings, max_cost: float | None = None) -> None:
        self.settings = settings
        self.budget = Budget(settings.prices, max_cost)
        self._url = settings.base_url or os.environ.get("OPENAI_BASE_URL", "").strip() or _OPENAI_URL
        self._address = _shown(self._url)
        self._dialect = Dialect.guess(settings, self._url)
        self._lock = threading.Lock()
        self._client: Any = None
        self._key = ""
        self._quiet_until = 0.0
        self._said_until = 0.0
        self._replies = 0
        self._stopped = threading.Event()
        self._reason = CotgoldError()

    def __reduce__(self) -> tuple[type["Endpoint"], tuple[Settings]]:
        if self.budget.limit is not None:
            raise InputError(
                "--max-cost cannot be used with --scheduler, because the cost is counted in one process."
            )
        return Endpoint, (self.settings.replace(base_url=self._url),)

    def stop(self, reason: CotgoldError) -> CotgoldError:
        """Calls in flight finish, so that what is paid for is cached. No other is made."""
        if not self._stopped.is_set():
            self._reason = reason
            self._stopped.set()
        return reason

    def send(self, call: Call) -> Reply:
        if call.breaks:
            self._wait(_backed_off(call.breaks))
        with self.budget.reserved(call) as charge:
            reply = self._send(call, charge)
        checked = self.settings.detect_truncation and reply.outcome != "broken_off"
        return unless_truncated(reply, call) if checked else reply

    def read(self, status: int, body: Any, call: Call) -> Reply | Trouble:
        return read_response(status, body, call.tokens, self.remedies)

    def _send(self, call: Call, charge: Callable[[Reply], None]) -> Reply:
        tries, replies = 0, self._replies
        while True:
            self._wait(0)
            dialect = self._dialect
            result, retry_after = self._post(call, dialect)
            if isinstance(result, Reply):
                charge(result)
                with self._lock:
                    self._replies += 1
                return result
            if result.billed:
                charge(result.billed)
            if other := dialect.after(result, self.settings):
                self._change_dialect(dialect, other)
                continue
            if result.kind == "stop":
                raise self._give_up(result.message, self._remedy(result))
            # While other calls get through, a rate limit only means that this one must wait its turn.
            tries = 1 if result.status == 429 and self._replies > replies else tries + 1
            replies = self._replies
            if tries > self._most_retries(result):
                raise self._fail(call, result, tries)
            self._back_off(result, tries, retry_after or result.wait)

    def _most_retries(self, trouble: Trouble) -> int:
        retries = self.settings.retries
        if trouble.status == _UNREACHABLE and not self._replies:
            return min(retries, 2)
        if trouble.status == _LATE and not self.retry_late:
            return 0
        # Limits are counted by the minute, and the default's six waits can be over in half of one.
        return 0 if trouble.kind == "unknown" else 2 * retries if trouble.status == 429 else retries

    def _remedy(self, trouble: Trouble) -> str:
        azure = "api-version=" in self._url or ".azure." in self._address
        remedy = trouble.remedy.format(key=self.settings.api_key_env)
        return f"{remedy} {_AZURE}" if azure and trouble.status in (401, 404) else remedy

    def _change_dialect(self, refused: Dialect, other: Dialect) -> None:
        with self._lock:
            if self._dialect != refused:  # Another call was refused first.
                return
            self._dialect = other
        if other.response_format != refused.response_format:
            formats = (refused.response_format, other.response_format)
            log.warning("%s refuses the reply format %s, so %s is used.", self._address, *formats)

    def _post(self, call: Call, dialect: Dialect) -> tuple[Reply | Trouble, float | None]:
        import openai

        try:
            status, text, headers = self._exchange(dialect.body(call, self.settings))
        except (openai.APIConnectionError, ConnectionError, TimeoutError) as error:
            connecting = type(error.__cause__).__name__ in ("ConnectError", "ConnectTimeout", "ProxyError")
            if isinstance(error, openai.APITimeoutError | TimeoutError) and not connecting:
                late = f"no reply within {self.settings.timeout:g} s"
                return Trouble("again", late, self.remedies.late, _LATE), None
            message = self._without_key(f"the connection failed ({error.__cause__ or error})", 4)
            remedy = "Check the base URL, and that the server is running."
            return Trouble("again", message, remedy, _UNREACHABLE if connecting else 0), None
        # A short key, such as "none" for a local server, may well be a word of a good reply.
        content = self._without_key(text, 4 if status != 200 else 16)
        with suppress(ValueError, RecursionError):
            content = json.loads(content)
        return self.read(status, content, call), _retry_after(headers)

    def _exchange(self, body: dict[str, Any]) -> _Answer:
        """The client's time-out is for each read, so a server that trickles bytes would never reach it."""
        client, answer = self._connect(), Future[_Answer]()
        deadline = time.monotonic() + self.settings.timeout

        def fetch() -> None:
            try:
                answer.set_result(_fetch(client, body, deadline))
            except Exception as error:
                answer.set_exception(error)

        threading.Thread(target=fetch, daemon=True).start()
        return answer.result(self.settings.timeout)

    def _connect(self) -> Any:
        import openai

        with self._lock:
            if self._client is None:
                self._key = self._read_key()
                # The client would put its path after a query. Some providers show the whole address.
                base, _, query = self._url.partition("?")
                self._client = openai.OpenAI(
                    api_key=self._key or "no-key",
                    base_url=base.rstrip("/").removesuffix("/chat/completions"),
                    default_query=dict(parse_qsl(query)),
                    timeout=openai.Timeout(self.settings.timeout, connect=min(self.settings.timeout / 2, 15)),
                    max_retries=0,
                )
        return self._client

    def _read_key(self) -> str:
        variable = self.settings.api_key_env
        key = os.environ.get(variable, "").strip()
        if not key and (self._url == _OPENAI_URL or variable != KEY_VARIABLE):
            local = "" if variable != KEY_VARIABLE else ", or OPENAI_BASE_URL to a server that needs none"
            raise self.stop(InputError(f"{self._address} needs a key. Set {variable}{local}."))
        if not (key.isascii() and key.isprintable()):
            raise self.stop(
                InputError(f"{variable} contains a character that is not allowed in a key. Set it again.")
            )
        return key

    def _without_key(self, text: str, shortest: int) -> str:
        for secret in (self._key, unquote(urlsplit(self._url).password or "")):
            if len(secret) >= shortest:
                text = re.sub("".join(map(_spellings, secret)), "[key]", text)
        return text

    def _back_off(self, trouble: Trouble, tries: int, retry_after: float | None) -> None:
        if retry_after is not None and retry_after > _LONGEST_RETRY_AFTER:
            raise self._give_up(
                trouble.message, f"The server asks for a wait of {retry_after / 3600:.1f} hours."
            )
        seconds = max(retry_after or 0, _backed_off(tries))
        with self._lock:
            until = time.monotonic() + seconds
            if seconds >= _WORTH_SAYING and until > self._quiet_until + _WORTH_SAYING and retry_after:
                log.warning("%s asks for a wait of %.0f s (%s).", self._address, seconds, trouble.message)
            elif seconds >= _WORTH_SAYING and time.monotonic() > self._said_until:
                log.warning("%s: %s. Waiting to try again.", self._address, trouble.message.rstrip("."))
                self._said_until = time.monotonic() + _LONGEST_WAIT
            if retry_after:  # The wait applies to every call.
                self._quiet_until = max(self._quiet_until, time.monotonic() + retry_after)
        self._wait(seconds)

    def _wait(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while not self._stopped.wait(max(0, max(until, self._quiet_until) - time.monotonic())):
            if time.monotonic() >= max(until, self._quiet_until):
                return
        raise self._reason

    def _fail(self, call: Call, trouble: Trouble, tries: int) -> CotgoldError:
        """One trace fails, unless there is no connection for any."""
        if trouble.status == _UNREACHABLE:
            return self._give_up(trouble.message, trouble.remedy)
        reason = trouble.message + (f", after {tries} tries" if tries > 1 else "")
        return JudgeFailure(call.stage, f"{reason}. {trouble.remedy}" if trouble.remedy else reason)

    def _give_up(self, message: str, remedy: str) -> CotgoldError:
        return self.stop(ServiceError(f"{self._address}: {message.rstrip('.')}. {remedy} {_RESUME}"))


def _fetch(client: Any, body: dict[str, Any], deadline: float) -> _Answer:
    import openai

    create = client.chat.completions.with_streaming_response.create
    try:
        with create(model=body.pop("model"), messages=body.pop("messages"), extra_body=body) as response:
            pieces = []
            for piece in response.iter_text():
                if time.monotonic() > deadline:  # Hanging up lets the server stop writing.
                    raise TimeoutError
                pieces.append(piece)
            return response.status_code, "".join(pieces), response.headers
    except openai.APIStatusError as error:
        return error.status_code, error.response.text, error.response.headers
    except (openai.OpenAIError, TimeoutError):
        raise
    except Exception as error:  # While a body is read, the client lets its HTTP library's errors through.
        raise (TimeoutError if time.monotonic() > deadline else ConnectionError)(error) from None


def _backed_off(tries: int) -> float:
    return min(_FIRST_WAIT * 2.0 ** min(tries - 1, 10), _LONGEST_WAIT) * random.uniform(0.5, 1)


def _spellings(sign: str) -> str:
    """A pattern for a character, either plain or escaped as in JSON, a URL or HTML."""
    if sign.isalnum():
        return sign
    code = ord(sign)
    return rf"(?:\\{{0,3}}{re.escape(sign)}|(?i:\\{{1,2}}u{code:04x}|%{code:02x}|&#x{code:x};)|&#{code};)"


def _shown(url: str) -> str:
    """The address without a password or a query."""
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    raise InputError(
        "base_url or OPENAI_BASE_URL is not a valid address. Write it like http://127.0.0.1:8000/v1."
    )


def _retry_after(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
