import os
import shlex

import pytest

from wakeline_schemas.errors import WakelineError
from wakeline_tools.environment import load_settings, read_env_file

STACK = {
    "WAKELINE_URL": "http://127.0.0.1:8123",
    "WAKELINE_TOKEN": "local-token",
    "WAKELINE_JWT_SECRET": "it's $HOME #1\n`local`",
    "WAKELINE_MONGO_URL": "mongodb://127.0.0.1:27123",
    "WAKELINE_KAFKA_BOOTSTRAP": "127.0.0.1:9123",
    "WAKELINE_KAFKA_TOPICS": "a,b",
}


@pytest.fixture(autouse=True)
def stack_folder(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("WAKELINE_")]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".wakeline").mkdir()
    lines = [f"export {name}={shlex.quote(value)}\n" for name, value in STACK.items()]
    (tmp_path / ".wakeline/env").write_text("# a comment\n" + "".join(lines))


def test_the_env_file_is_unquoted_and_never_expanded(tmp_path):
    assert read_env_file(tmp_path / ".wakeline/env") == STACK


def test_the_file_fills_in_what_the_environment_does_not_say(monkeypatch):
    monkeypatch.setenv("WAKELINE_URL", STACK["WAKELINE_URL"] + "/")
    monkeypatch.setenv("WAKELINE_TOKEN", "mine")
    monkeypatch.setenv("WAKELINE_KAFKA_BOOTSTRAP", "")
    settings = load_settings()
    assert settings.token.get_secret_value() == "mine"
    assert (settings.kafka_bootstrap, settings.kafka_topics) == ("", ("a", "b"))


@pytest.mark.parametrize("name", ["URL", "MONGO_URL", "KAFKA_BOOTSTRAP", "JWKS_URL"])
def test_nothing_of_the_local_stack_reaches_another_deployment(name, monkeypatch):
    monkeypatch.setenv(f"WAKELINE_{name}", "http://127.0.0.1:1")
    settings = load_settings()
    assert (settings.token, settings.jwt_secret) == (None, None)
    assert settings.kafka_bootstrap != STACK["WAKELINE_KAFKA_BOOTSTRAP"]


def test_a_secret_file_wins_over_the_stack(tmp_path, monkeypatch):
    (tmp_path / "token").write_bytes(b"from-file\r\n")
    monkeypatch.setenv("WAKELINE_TOKEN_FILE", "token")
    assert load_settings().token.get_secret_value() == "from-file"


@pytest.mark.parametrize("name", ["PORT", "JWT_SCOPE_MAP", "JWT_SECRET_FILE", "KAFKA_SECURITY_PROTOCOL"])
def test_a_bad_setting_is_named_without_its_value(name, monkeypatch):
    monkeypatch.setenv(f"WAKELINE_{name}", "hunter2")
    with pytest.raises(WakelineError, match=f"WAKELINE_{name}") as raised:
        load_settings()
    assert "hunter2" not in str(raised.value)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize("line", ["export WAKELINE_TOKEN='hunter2", "hunter2"])
def test_a_damaged_env_file_is_named_without_its_content(line, tmp_path):
    (tmp_path / ".wakeline/env").write_text(line)
    with pytest.raises(WakelineError, match=r"\.wakeline/env has") as raised:
        load_settings()
    assert "hunter2" not in str(raised.value)
