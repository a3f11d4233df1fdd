"""What the file system under a workspace allows."""

import os
from pathlib import Path

_NETWORK = (
    *("nfs", "lustre", "gpfs", "beegfs", "ceph", "glusterfs", "panfs", "wekafs", "afs"),
    *("cifs", "smb", "sshfs", "9p"),
)


def network_file_system(folder: Path) -> str | None:
    """Its kind, such as nfs4, if the folder is on one."""
    if folder.drive.startswith("\\\\"):
        return "smb"
    kind = _kind_of(folder).removeprefix("fuse.")
    return kind if kind.startswith(_NETWORK) else None


def _kind_of(folder: Path) -> str:
    import psutil

    try:
        mounts = {Path(mount.mountpoint): mount.fstype for mount in psutil.disk_partitions(all=True)}
    except OSError:
        return ""
    return next((mounts[place] for place in (folder, *folder.parents) if place in mounts), "")


def is_read_only(file: Path) -> bool:
    """The file exists, and it or its folder cannot be written to."""
    return os.access(file, os.R_OK) and not all(os.access(path, os.W_OK) for path in (file, file.parent))
