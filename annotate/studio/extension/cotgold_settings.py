"""Label Studio's settings, with the live screen's script added. This runs in Label Studio's environment."""

import os
from importlib import import_module
from pathlib import Path

# Label Studio's settings module reads Django's settings while it is being imported, and must find its own.
os.environ["DJANGO_SETTINGS_MODULE"] = "label_studio.core.settings.label_studio"
_usual = import_module(os.environ["DJANGO_SETTINGS_MODULE"])
globals().update({name: value for name, value in vars(_usual).items() if name.isupper()})

_usual.TEMPLATES[0]["DIRS"].insert(0, str(Path(__file__).parent))
ROOT_URLCONF = "cotgold_urls"
