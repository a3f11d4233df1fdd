"""Adds the live screen to the private server, without changing the installed Label Studio."""

import json
from pathlib import Path

from annotate.screen.script import live_script
from annotate.studio.install import VERSION
from schemas.files.atomic import write_file

SCRIPT = "live.js"

# Skip is on Ctrl+Space, which also switches to Chinese input. A skip is rare, and has its button.
_KEYMAP = {"annotation:skip": {"key": "ctrl+alt+shift+s", "mac": "ctrl+alt+shift+s"}}


def add_live_screen(folder: Path) -> dict[str, str]:
    """Writes the script into `folder`, and returns the environment that makes Label Studio serve it."""
    write_file(folder / SCRIPT, live_script(VERSION))
    return {
        "PYTHONPATH": str(Path(__file__).with_name("extension")),
        "DJANGO_SETTINGS_MODULE": "cotgold_settings",
        "COTGOLD_SCRIPT": str((folder / SCRIPT).resolve()),
        "EDITOR_KEYMAP": json.dumps(_KEYMAP),
    }
