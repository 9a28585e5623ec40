"""Single HTTP calls to a server. Everything it says passes through here, and loses the key on the way."""

import json
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import httpx2

from govern.backends.base import Response
from govern.backends.hosts import is_loopback
from govern.backends.served.key import ApiKey
from govern.backends.served.protocol import (
    Completion,
    complaint,
    listed_models,
    read_completion,
    refuses_stop,
    turned_down,
    wants_renamed_limit,
)
from govern.backends.served.retry import Fault, RetryPolicy
from govern.core.errors import GovernError
from govern.core.format.plan import Arm
from govern.support.retry_after import retry_after
from govern.version import __version__

MAX_REPLY_BYTES = 32 * 2**20
MAX_QUOTED = 300

_CHAT = "/chat/completions"
_URL_FIX = "Write the base URL, such as http://127.0.0.1:8000/v1."


class _Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    body: bytes


class Connection:
    def __init__(self, arm: Arm, retry_policy: RetryPolicy, concurrency: int, *, key: str = "") -> None:
        self._base = base_url(str(arm.url))
        self._server = f"the server at {self._base.netloc.decode()}"
        self._key_env = arm.key_env
        self._key = ApiKey(arm.key_env, key)
        self._retry_policy = retry_policy
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=concurrency)
        try:
            self._client = httpx2.Client(
                headers={"User-Agent": f"govern/{__version__}", "Content-Type": "application/json"}
                | self._key.headers(),
                limits=limits,
                # A redirect or a proxy would take items to a host that the policy never saw. A client that
                # is given its transport reads no proxy from the environment.
                follow_redirects=False,
                transport=httpx2.HTTPTransport(limits=limits) if is_loopback(str(arm.url)) else None,
            )
        except (OSError, ValueError, ImportError, httpx2.InvalidURL) as error:
            raise GovernError(
                f"the proxy or certificate settings cannot be used ({type(error).__name__})",
                fix="Check HTTP_PROXY, HTTPS_PROXY, ALL_PROXY, NO_PROXY and SSL_CERT_FILE.",
            ) from None

    def list_models(self) -> list[str]:
        """The names that the server lists, if it will say. Raises GovernError if it is plainly unusable."""
        reply = self._call("GET", "/models", self._retry_policy.probe)
        if isinstance(reply, Fault):
            raise GovernError(reply.reason, fix="Start the server, or check the arm's `url`.")
        if 300 <= reply.status < 400:
            raise GovernError(self._fault(reply).reason, fix="Put the final address in the arm's `url`.")
        if reply.status in (407, 502, 503, 504):
            raise GovernError(self._fault(reply).reason, fix="Run again when the server is ready.")
        # Not every server lists its models, so a 404 alone shows nothing.
        if reply.status == 404 and self._lists_models_under_v1():
            raise GovernError(f"{self._server} has its API under /v1", fix="Add /v1 to the arm's `url`.")
        # A key may be good for completions and not for this list, so a 401 shows nothing either.
        return list(map(self._quote, listed_models(reply.body))) if reply.status == 200 else []

    def complete(self, body: bytes, message_handling: int, *, is_raw: bool = False) -> Completion | Fault:
        reply = self._call("POST", "/completions" if is_raw else _CHAT, self._retry_policy.reply, body)
        if isinstance(reply, Fault):
            return reply
        if finish := turned_down(reply.status, reply.body):
            return Completion(Response(None, finish))
        if reply.status != 200:
            return replace(
                self._fault(reply),
                status=reply.status,
                renamed_limit=wants_renamed_limit(reply.status, reply.body),
                refuses_stop=refuses_stop(reply.status, reply.body),
            )
        try:
            made = read_completion(reply.body, message_handling, is_raw=is_raw)
        except ValueError as error:
            return Fault(f"{self._server} sent an unusable reply: {self._quote(str(error))}", transient=True)
        # Responses are stored, and an edited one would not be the model's.
        if self._key.is_in(repr(made.response.tool_calls) + (made.response.text or "")):
            return Fault(f"{self._server} sent a response that holds the key in {self._key_env}")
        if self._key.is_in(made.response.reasoning):
            made = replace(made, response=replace(made.response, reasoning=""))
        return replace(made, model=self._quote(made.model), fingerprint=self._quote(made.fingerprint))

    def status_of(self, path: str, body: Any = None) -> int:
        """The status of a call to an engine's own path, or 0 if nothing answers."""
        reply = self._call_root(path, body, self._retry_policy.probe)
        return 0 if isinstance(reply, Fault) else reply.status

    def fetch(self, path: str, body: Any = None) -> Any:
        """The JSON at an engine's own path. Raises GovernError for anything else."""
        reply = self._call_root(path, body, self._retry_policy.reply)
        if isinstance(reply, Fault) or reply.status != 200:
            raise GovernError((reply if isinstance(reply, Fault) else self._fault(reply)).reason)
        try:
            return json.loads(reply.body)
        except ValueError:
            raise GovernError(f"{self._server} sent no JSON for {path}") from None

    def close(self) -> None:
        self._client.close()

    def _lists_models_under_v1(self) -> bool:
        reply = self._call("GET", "/v1/models", self._retry_policy.probe)
        return isinstance(reply, _Reply) and reply.status in (200, 401)

    def _call(self, method: str, path: str, seconds: float, body: bytes | None = None) -> _Reply | Fault:
        base_path, mark, query = self._base.raw_path.partition(b"?")
        url = self._base.copy_with(raw_path=base_path.rstrip(b"/") + path.encode() + mark + query)
        return self._send(method, url, seconds, body)

    def _call_root(self, path: str, body: Any, seconds: float) -> _Reply | Fault:
        method, data = ("GET", None) if body is None else ("POST", json.dumps(body).encode())
        return self._send(method, self._base.copy_with(path=path), seconds, data)

    def _send(self, method: str, url: httpx2.URL, seconds: float, body: bytes | None) -> _Reply | Fault:
        timeout = httpx2.Timeout(seconds, connect=self._retry_policy.connect)
        # The client's time-out is on each read, which a trickle of bytes never trips.
        deadline = time.monotonic() + seconds
        received = bytearray()
        try:
            with self._client.stream(method, url, content=body, timeout=timeout) as reply:
                for part in reply.iter_bytes():
                    received += part
                    if len(received) > MAX_REPLY_BYTES:
                        return Fault(f"{self._server} sent a reply of over {MAX_REPLY_BYTES // 2**20} MB")
                    if time.monotonic() > deadline:
                        raise httpx2.ReadTimeout("")
                return _Reply(reply.status_code, reply.headers, bytes(received))
        except (httpx2.ReadTimeout, httpx2.WriteTimeout):
            return Fault(f"{self._server} did not answer within {seconds:g} s", transient=True, stalling=True)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            cause = self._quote(str(error)) or type(error).__name__
            return Fault(f"the connection to {self._server} failed: {cause}", transient=True)

    def _fault(self, reply: _Reply) -> Fault:
        status = reply.status
        if 300 <= status < 400:
            return Fault(f"{self._server} redirects ({status}), and no redirect is followed", fatal=True)
        if status in (401, 403):
            # Its words are left out: they often hold a part of the key.
            problem = f"refused the key in {self._key_env}" if self._key_env else "wants a key"
            # Some servers answer 403 to a single prompt that they will not take.
            return Fault(f"{self._server} {problem} ({status})", fatal=status == 401)
        words = self._quote(complaint(reply.body))
        if status == 429 and words.startswith("insufficient_quota"):  # Waiting does not pay the bill.
            return Fault(f"{self._server} answered {status}: {words}", fatal=True)
        pause = retry_after(reply.headers, time.time())
        if pause is not None and pause > self._retry_policy.longest_pause:
            return Fault(f"{self._server} asks not to be called for {pause:.0f} s ({status})", fatal=True)
        return Fault(
            f"{self._server} answered {status}" + (f": {words}" if words else ""),
            transient=status in (408, 409, 429) or status >= 500,
            stalling=status == 429 or "retry-after" in reply.headers,
            retry_after=pause,
            words=words,
        )

    def _quote(self, words: str) -> str:
        """A server's words as one short printable line. The key goes first: a cut could leave half of it."""
        return "".join(c if c.isprintable() else " " for c in self._key.hide(words)[:MAX_QUOTED]).strip()


def base_url(text: str) -> httpx2.URL:
    try:
        url = httpx2.URL(text)
    except (httpx2.InvalidURL, ValueError):
        url = httpx2.URL()
    if url.scheme not in ("http", "https") or not url.host or not 0 <= (url.port or 0) < 2**16:
        raise GovernError("the arm's `url` is not an http or https address", fix=_URL_FIX)
    if url.userinfo:
        raise GovernError(
            "the arm's `url` holds a user name or password, and plans are published",
            fix="Put the key in an environment variable, and name that in `key_env`.",
        )
    if url.path.rstrip("/").endswith(_CHAT):
        raise GovernError(f"the arm's `url` ends in {_CHAT}, which govern adds itself", fix=_URL_FIX)
    return url
