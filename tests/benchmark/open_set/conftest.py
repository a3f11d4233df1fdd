import pytest

from benchmark.open_set import download, index
from tests.benchmark.open_set.miniature import Mirror, build


@pytest.fixture
def traces(tmp_path, monkeypatch):
    """Puts the miniature in the open set's place, with its files in every test's mirror folder."""
    monkeypatch.setattr(index, "DATA", tmp_path / "index")
    return build(tmp_path / "index", tmp_path / "mirror")


@pytest.fixture
def mirror(traces, tmp_path, monkeypatch):
    served = Mirror(tmp_path / "mirror")
    monkeypatch.setenv("COTGOLD_OPEN_MIRROR", served.url)
    monkeypatch.setattr(download, "PAUSES", (0.001, 0.001, 0.001))
    yield served
    served.stop()
