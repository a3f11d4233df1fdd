"""What the lead is told when a running project gets today's screen. test_live.py updates a real one."""

from unittest.mock import Mock

from annotate.client import Server


def test_a_changed_guide_is_announced_once(caplog, monkeypatch):
    project, sdk = Mock(label_config="<View/>"), Mock()
    sdk.projects.get.return_value = project
    sdk.projects.update.side_effect = lambda _, **fields: project.configure_mock(**fields)
    monkeypatch.setattr("annotate.client.LabelStudio", Mock(return_value=sdk))
    monkeypatch.setattr("annotate.client.httpx.Client", Mock())
    server = Server("http://studio.invalid", "token")
    server.update_screen(7)
    server.update_screen(7)
    assert caplog.text.count("Project 7 now has the current screen and labelling guide") == 1
