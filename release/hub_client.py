"""Connects to the Hugging Face Hub, downloads files, and turns its failures into clear errors."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import HfApi, constants
from huggingface_hub.errors import (
    GatedRepoError,
    HfHubHTTPError,
    LocalEntryNotFoundError,
    OfflineModeIsEnabled,
    RemoteEntryNotFoundError,
    RepositoryNotFoundError,
    RevisionNotFoundError,
)

from schemas.errors import CotgoldError, InputError, ServiceError

REPO_TYPE = "dataset"
_SIGN_IN = "Sign in with `hf auth login`, or set HF_TOKEN"
_NO_TELEMETRY = "HF_HUB_DISABLE_TELEMETRY"


def download(repo: str, version: str, name: str) -> Path:
    """One file of a version, by way of the Hub's own cache."""
    with hub_api(repo, "Try again.") as api:
        try:
            return get_file(api, repo, version, name)
        except RevisionNotFoundError:
            tags = sorted(tag.name for tag in api.list_repo_refs(repo, repo_type=REPO_TYPE).tags)
            raise InputError(
                f"{repo} has no version {version}. It has: {', '.join(tags) or 'none'}."
            ) from None
        except RemoteEntryNotFoundError:
            raise InputError(
                f"{repo}@{version} has no {name}. Name a release that `cotgold release` made."
            ) from None


def get_file(api: HfApi, repo: str, revision: str | None, name: str) -> Path:
    return Path(api.hf_hub_download(repo, name, repo_type=REPO_TYPE, revision=revision))


@contextmanager
def hub_api(repo: str, again: str) -> Iterator[HfApi]:
    try:
        with _without_telemetry():
            yield HfApi(
                endpoint=os.environ.get("HF_ENDPOINT", "").rstrip("/") or None, library_name="cotgold"
            )
    except CotgoldError:
        raise
    except HfHubHTTPError as error:
        status = error.response.status_code
        if isinstance(error, GatedRepoError):  # It is a RepositoryNotFoundError too.
            message = f"{repo} is gated: accept its terms on its page on the Hub. {_SIGN_IN}."
        elif isinstance(error, RepositoryNotFoundError):
            message = f"The Hub has no dataset {repo} that you may see. Check the name. {_SIGN_IN}."
        elif status in (401, 403):
            message = (
                f"The Hub refused access to {repo} ({status}). {_SIGN_IN}, with a token that is allowed to "
                "do this."
            )
        else:
            message = f"The Hub failed on {repo} ({status}: {error.server_message or 'no reason given'})."
        raise ServiceError(f"{message} {again}") from None
    except OfflineModeIsEnabled:
        raise ServiceError(f"HF_HUB_OFFLINE is set, so {repo} cannot be reached. Unset it. {again}") from None
    except Exception as error:
        # The client lets through its HTTP library's errors, its uploader's and JSON's, with no common base.
        if isinstance(error, OSError) and error.filename and not isinstance(error, LocalEntryNotFoundError):
            raise
        cause = " ".join(str(error.__cause__ or error).split())[:300].rstrip(".")
        raise ServiceError(
            f"The Hub gave no usable answer for {repo} ({cause}). Check the network, and HF_ENDPOINT if it "
            f"is set. {again}"
        ) from None


@contextmanager
def _without_telemetry() -> Iterator[None]:
    """The client reads its own flag, and its native uploader reads the variable."""
    flag, variable = constants.HF_HUB_DISABLE_TELEMETRY, os.environ.get(_NO_TELEMETRY)
    constants.HF_HUB_DISABLE_TELEMETRY, os.environ[_NO_TELEMETRY] = True, "1"
    try:
        yield
    finally:
        constants.HF_HUB_DISABLE_TELEMETRY = flag
        if variable is None:
            del os.environ[_NO_TELEMETRY]
        else:
            os.environ[_NO_TELEMETRY] = variable
