"""Builds, opens, verifies, imports and publishes the Hugging Face dataset."""

from typing import TYPE_CHECKING

from schemas.exports import lazy_exports

if TYPE_CHECKING:
    from release.hub import check_push, push
    from release.importing import import_release
    from release.reading import open_release
    from release.verifying import verify
    from release.versions import build_release
else:
    __getattr__ = lazy_exports(__name__, __file__)

__all__ = ["build_release", "check_push", "import_release", "open_release", "push", "verify"]
