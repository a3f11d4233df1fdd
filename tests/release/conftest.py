import shutil
import socket

import datasets
import pytest
from huggingface_hub import constants

from cotgold.store import Store
from release.versions import build_release
from tests.release.hub_stand_in import Hub
from tests.release.workspaces import campaign


@pytest.fixture(autouse=True)
def _stays_on_this_machine(tmp_path, monkeypatch):
    """Fails a test in which anything, telemetry included, looks up another host. The caches are its own."""
    asked, look_up = [], socket.getaddrinfo

    def loopback_only(host, *rest, **more):
        if host not in ("127.0.0.1", "localhost"):
            asked.append(host)
            raise OSError(f"{host} is not this machine")
        return look_up(host, *rest, **more)

    monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub-cache"))
    monkeypatch.setattr(constants, "HF_TOKEN_PATH", str(tmp_path / "no-token"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    yield
    assert not asked


@pytest.fixture
def hub(monkeypatch):
    stand_in = Hub()
    monkeypatch.setenv("HF_ENDPOINT", stand_in.url)
    # The client has read the variable at import, into both of these.
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, stand_in.url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", stand_in.url)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    yield stand_in
    stand_in.close()


@pytest.fixture
def load(tmp_path):
    """`load_dataset`, with a cache that stays warm through the test."""
    return lambda folder, *subset, **more: datasets.load_dataset(
        str(folder), *subset, cache_dir=str(tmp_path / "datasets-cache"), **more
    )


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """Version 1.0 of the scripted campaign. Its workspace is two folders up. Neither may be changed."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("COTGOLD_DATABASE_URL", raising=False)
        with Store(tmp_path_factory.mktemp("campaign")) as store:
            return build_release(campaign(store), "1.0").folder


@pytest.fixture
def copy(released, tmp_path):
    return shutil.copytree(released, tmp_path / "copy")
