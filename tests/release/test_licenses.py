import pytest
import yaml

from release.licenses import license_fields
from tests.release.workspaces import judged


@pytest.mark.parametrize(
    ("names", "fields"),
    [
        (["Llama 3.1", "gemma", "OpenRAIL", "MIT"], {"license": ["gemma", "llama3.1", "mit", "openrail"]}),
        (["Qwen Research", None], {"license": ["other", "unknown"], "license_name": "qwen-research"}),
        (["b: c", "A"], {"license": ["other"], "license_name": "a-and-b-c"}),
        (["许可"], {"license": ["other"], "license_name": "other"}),
    ],
)
def test_a_licence_gets_the_hubs_id_or_a_name(names, fields):
    assert license_fields(names) == fields


def test_the_card_names_another_licence(cli, store, tmp_path):
    judged(store)
    cli("release", "1.0", "--labels-license", "Lab Terms 2", "-o", tmp_path / "out")
    header = (tmp_path / "out" / "README.md").read_text(encoding="utf-8").split("---\n")[1]
    assert yaml.safe_load(header)["license_name"] == "lab-terms-2"
