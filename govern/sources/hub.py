"""The Hugging Face Hub, always asked anonymously: a user's token would make a gated source look open."""

import hashlib
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

from govern.core.errors import GovernError
from govern.core.format.lock import Gating
from govern.core.format.registry import Source, is_commit
from govern.support.errors import InputError
from govern.support.files import digest_file
from govern.support.retry_after import retry_after

TIMEOUT_SECONDS = 20.0
PAUSES_SECONDS = (0.5, 1.0, 2.0)  # Before each retry, unless the Hub says how long to wait.
MAX_RETRY_AFTER_SECONDS = 60.0

_RETRY_FIX = "Check the connection, HF_ENDPOINT and HF_HUB_OFFLINE, then try again."
T = TypeVar("T")


@dataclass(frozen=True)
class Listed:
    """The digests that the Hub gives for a file, where it gives any."""

    sha256: str | None = None
    git_blob: str | None = None


@dataclass(frozen=True)
class HubRevision:
    """What the Hub says of one revision of a repository."""

    gating: Gating
    id: str | None = None
    commit: str | None = None
    card: dict[str, Any] = field(default_factory=dict)
    tags: list[str] = field(default_factory=list)
    files: dict[str, Listed] = field(default_factory=dict)
    parameters: int | None = None
    architecture: str | None = None


def leaves_repository(path: str) -> bool:
    """Whether a listed file or pattern is absolute, climbs out, or is a URL."""
    return path.startswith("/") or ".." in PurePosixPath(path).parts or "://" in path or "::" in path


def ask(source: Source, revision: str | None) -> HubRevision:
    """The listing at `revision`, or on the default branch. Raises GovernError if it could not be had."""
    listing = _ask(source, revision)
    if listing.commit is None and listing.gating != "open":
        return listing
    if not is_commit(listing.commit) or (is_commit(revision) and listing.commit != revision):
        raise GovernError(
            f"asking for {source.hub}, expected revision {revision or 'main'}, found {listing.commit}",
            fix=_RETRY_FIX,
        )
    return listing


def _ask(source: Source, revision: str | None) -> HubRevision:
    from huggingface_hub import HfApi, errors

    api = HfApi(token=False)
    info = api.model_info if source.kind == "model" else api.dataset_info
    try:
        return _listing(
            _with_retries(
                lambda: info(
                    str(source.hub),
                    revision=revision,
                    files_metadata=True,
                    token=False,
                    timeout=TIMEOUT_SECONDS,
                )
            )
        )
    except errors.GatedRepoError:
        return HubRevision("manual")
    except (errors.RepositoryNotFoundError, errors.DisabledRepoError):
        return HubRevision("inaccessible")
    except errors.RevisionNotFoundError as error:
        raise InputError(
            str(source.hub),
            None,
            f"it has no revision {revision}",
            fix="Correct `revision`, or remove it to pin the latest.",
        ) from error
    except errors.HFValidationError as error:
        raise InputError(
            str(source.hub), None, "this is not a Hub id", fix="Write `hub: OWNER/NAME`."
        ) from error
    except Exception as error:  # The client lets through whatever its transport and its parser raise.
        if _status(error) == 401:
            return HubRevision("inaccessible")
        raise GovernError(f"asking for {source.hub}, {_cause(error)}", fix=_RETRY_FIX) from error


def download(source: Source, file: str, *, afresh: bool = False) -> Path:
    """One file at the source's commit. No request is made if it is cached, and its bytes are not checked."""
    from huggingface_hub import constants, hf_hub_download

    try:
        path = hf_hub_download(
            str(source.hub),
            file,
            repo_type=source.kind,
            revision=source.revision,
            token=False,
            endpoint=constants.ENDPOINT,
            force_download=afresh,
        )
    except Exception as error:
        raise GovernError(
            f"{file} of {source.hub} at revision {source.revision} could not be fetched: {_cause(error)}",
            fix=_RETRY_FIX,
        ) from error
    return Path(path)


def is_cached(source: Source, file: str) -> bool:
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(str(source.hub), file, repo_type=source.kind, revision=source.revision)
    return is_commit(source.revision) and isinstance(found, str)


def download_checked(source: Source, file: str, listed: Listed) -> Path:
    """Like `download`, but a damaged copy in the cache is replaced, so that it cannot enter the lock."""
    path = download(source, file)
    # The cache names a file after the digest that it was served with.
    expected = listed.sha256 or listed.git_blob or path.resolve().name
    if re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", expected) and _digest_like(path, expected) != expected:
        path = download(source, file, afresh=True)
        if listed.sha256 and (found := digest_file(path)) != listed.sha256:
            raise GovernError(f"{file}: expected SHA-256 {listed.sha256}, found {found}", fix=_RETRY_FIX)
    return path


def _digest_like(path: Path, expected: str) -> str:
    if not is_commit(expected):
        return digest_file(path)
    with path.open("rb") as file:
        header = b"blob %d\0" % path.stat().st_size
        return hashlib.file_digest(file, lambda: hashlib.sha1(header, usedforsecurity=False)).hexdigest()


def _listing(info: Any) -> HubRevision:
    # An answer that does not say whether it is gated is not taken as open.
    gatings: dict[Any, Gating] = {False: "open", True: "manual", "auto": "auto", "manual": "manual"}
    counted = getattr(info, "safetensors", None)
    return HubRevision(
        gating="inaccessible" if info.private or info.disabled else gatings.get(info.gated, "unknown"),
        id=info.id,
        commit=info.sha,
        card=info.card_data.to_dict() if info.card_data is not None else {},
        tags=info.tags or [],
        files={
            file.rfilename: Listed(file.lfs.sha256) if file.lfs else Listed(git_blob=file.blob_id)
            for file in info.siblings or []
        },
        parameters=counted.total if counted else None,
        architecture=(getattr(info, "config", None) or {}).get("model_type"),
    )


def _with_retries(request: Callable[[], T]) -> T:
    from huggingface_hub import __version__ as release

    http = import_module("httpx" if release.startswith("1.") else "httpx2")  # The one that it raises from.
    for pause in PAUSES_SECONDS:
        try:
            return request()
        except http.TransportError:
            time.sleep(pause)
        except http.HTTPError as error:
            if _status(error) not in (408, 429, 500, 502, 503, 504):
                raise
            wait = _retry_after(error)
            if wait > MAX_RETRY_AFTER_SECONDS:
                raise
            time.sleep(max(pause, wait))
    return request()


def _retry_after(error: Any) -> float:
    from huggingface_hub.utils import parse_ratelimit_headers  # type: ignore[attr-defined]

    # The Hub's own limits say when they end in RateLimit, which it also sends when there is quota left.
    if (limit := parse_ratelimit_headers(error.response.headers)) and not limit.remaining:
        return float(limit.reset_in_seconds)
    return retry_after(error.response.headers, time.time()) or 0.0


def _status(error: BaseException) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def _cause(error: BaseException) -> str:
    from huggingface_hub import errors

    while isinstance(error, errors.LocalEntryNotFoundError | ValueError) and error.__cause__:
        error = error.__cause__
    if isinstance(error, errors.OfflineModeIsEnabled):
        return "HF_HUB_OFFLINE forbids the request"
    if isinstance(error, errors.GatedRepoError):
        return "the Hub says that it is gated"
    if status := _status(error):
        wait = _retry_after(error)
        return f"the Hub answered {status}" + (f" and asks for a wait of {wait:.0f} s" if wait > 0 else "")
    return f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
