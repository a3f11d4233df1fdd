"""Pushes a release to the Hugging Face Hub as one commit and a tag."""

from contextlib import suppress

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi
from huggingface_hub.errors import (
    HfHubHTTPError,
    HFValidationError,
    RemoteEntryNotFoundError,
)
from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

from release.checksums import CHECKSUMS, file_digest, read_checksums
from release.hub_client import REPO_TYPE, get_file, hub_api
from release.manifest import CARD, DRAFT, MANIFEST
from release.reading import Release
from release.versions import HubUpload
from schemas.errors import InputError

_IN_A_NEW_REPO = {".gitattributes", CARD}


def check_push(repo: str, version: str) -> None:
    if version == DRAFT:
        raise InputError("A draft is never pushed. Give the release a version, such as 1.0.0.")
    with suppress(HFValidationError):
        validate_repo_id(repo)
        if "/" in repo:
            return
    raise InputError(f"{repo!r} is not the name of a Hub dataset. Write it as owner/name.")


def push(release: Release, repo: str, public: bool = False) -> HubUpload:
    """Safe to repeat after a failure at any point. A version that the Hub has is never replaced."""
    version = release.manifest.version
    check_push(repo, version)
    sums = release.file(MANIFEST).with_name(CHECKSUMS)
    files = {name: release.file(name) for name in release.checksums} | {CHECKSUMS: sums}
    with hub_api(repo, f"Version {version} is built and kept: run the same command to push it again.") as api:
        url = f"{api.endpoint}/datasets/{repo}/tree/{version}"
        private, head, remote = not public, None, set()
        if not _create(api, repo, private):
            info = api.dataset_info(repo)
            private, head = bool(info.private), info.sha
            remote = {file.rfilename for file in info.siblings or ()}
            if _is_tagged(api, repo, release):
                return HubUpload(url=url, private=private, already=True)
            if not private and not public:
                raise InputError(
                    f"{repo} is public, so everyone would see version {version}. Add --public if you mean "
                    "that, or push to another name."
                )
        stale = _previous_files(api, repo, head, remote) - files.keys()
        if not (CHECKSUMS in remote and file_digest(get_file(api, repo, head, CHECKSUMS)) == release.digest):
            operations: list[CommitOperationAdd | CommitOperationDelete] = [
                *(CommitOperationAdd(name, path) for name, path in files.items()),
                *(CommitOperationDelete(name) for name in sorted(stale)),
            ]
            message = f"Release {version}"
            commit = api.create_commit(
                repo, operations, commit_message=message, repo_type=REPO_TYPE, parent_commit=head
            )
            head = commit.oid
        # Never `exist_ok`: it would pass over someone else's tag of the same name.
        api.create_tag(repo, tag=version, revision=head, repo_type=REPO_TYPE)
    return HubUpload(url=url, private=private, already=False)


def _create(api: HfApi, repo: str, private: bool) -> bool:
    """Make the repository, unless it exists."""
    try:
        api.create_repo(repo, repo_type=REPO_TYPE, private=private)
    except HfHubHTTPError as error:
        # A token may be allowed to write to one repository, and not to create any.
        status = error.response.status_code
        if status == 409 or (status in (401, 403) and api.repo_exists(repo, repo_type=REPO_TYPE)):
            return False
        raise
    return True


def _is_tagged(api: HfApi, repo: str, release: Release) -> bool:
    version = release.manifest.version
    for tag in api.list_repo_refs(repo, repo_type=REPO_TYPE).tags:
        if tag.name == version:
            try:
                if file_digest(get_file(api, repo, tag.target_commit, CHECKSUMS)) == release.digest:
                    return True
            except RemoteEntryNotFoundError:
                pass
            raise InputError(
                f"{repo} already has a version {version} with different contents, and a version never "
                "changes. Release this one under a new version."
            )
    return False


def _previous_files(api: HfApi, repo: str, head: str | None, remote: set[str]) -> set[str]:
    """The files of the release that the repository shows now. No other file is ever deleted."""
    if {MANIFEST, CHECKSUMS} <= remote:
        return remote & read_checksums(get_file(api, repo, head, CHECKSUMS)).keys()
    if foreign := sorted(remote - _IN_A_NEW_REPO):
        raise InputError(
            f"{repo} contains another dataset, with files such as {foreign[0]}. Push to a new name."
        )
    return set()
