"""Label Studio's addresses, and that of the live screen's script. This runs in Label Studio's environment."""

import os
from pathlib import Path
from typing import Any

from core.urls import urlpatterns as usual  # type: ignore[import-not-found]
from django.http import HttpResponse  # type: ignore[import-not-found]
from django.urls import path  # type: ignore[import-not-found]


def script(request: object) -> Any:
    source = Path(os.environ["COTGOLD_SCRIPT"]).read_bytes()
    return HttpResponse(source, "text/javascript; charset=utf-8", headers={"Cache-Control": "no-cache"})


urlpatterns = [path("cotgold/live.js", script), *usual]
