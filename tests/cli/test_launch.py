"""Which sandbox `jumpseat launch` picks. A script that prints its arguments stands in for the client."""

import json
import tomllib

import pytest

from support.parts import need


@pytest.fixture
def launch(cli, tmp_path):
    need("bwrap")
    (programs := tmp_path / "bin").mkdir()
    for name in ("claude", "codex"):
        (programs / name).write_text('#!/bin/sh\nprintf "%s\\0" "$@"; exit 7\n')
        (programs / name).chmod(0o755)
    env = cli.env | {"PATH": f"{programs}:/usr/bin:/bin", "CODEX_HOME": str(tmp_path)}

    def launch(folder, *words, status=7):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        return cli.run("launch", *words, cwd=tmp_path / folder, env=env, status=status)

    return launch


def test_it_makes_a_sandbox_for_a_folder_once(cli, launch, tmp_path):
    odd = 'a/My: "Shop" é'
    assert "Making the sandbox my-shop" in launch(odd, "claude").stderr
    cli.stop()
    again = launch(odd, "claude", "--", "-p", "Fix it")
    assert "Making" not in again.stderr and "`jumpseat watch my-shop`" in again.stderr
    config, *_, flag, prompt, _ = again.stdout.split("\0")
    server = json.loads(config.partition("=")[2])["mcpServers"]["jumpseat"]
    assert server["args"][:3] == ["mcp", "--computer", "my-shop"] and (flag, prompt) == ("-p", "Fix it")
    assert [mount["guest"] for mount in cli.json("computer", "describe", "my-shop")["mounts"]] == [
        f"{tmp_path}/{odd}"
    ]
    assert cli.json("computer", "describe", "my-shop")["toolchains"]
    assert "sandbox my-shop-2," in launch("b/my shop", "claude").stderr
    assert "sandbox mine," in launch(odd, "codex", "--computer", "mine").stderr


def test_a_long_name_is_cut_to_make_a_prefix_and_numbered_if_it_is_taken_in_any_case(cli, launch):
    cli.run("computer", "add", "Customer-Portal", "--local", "--prefix", "lap_")
    assert "sandbox customer-port-2," in launch("customer-portal-frontend", "claude").stderr


def test_codex_keeps_the_persons_instructions_and_learns_where_the_project_is(cli, launch, tmp_path):
    (tmp_path / "config.toml").write_text('developer_instructions = "Be \\"brief\\"."')
    (tmp_path / "shop").mkdir()
    cli.run(
        "computer", "add", "dev", "--sandbox", "--network", "none", "--mount", f"{tmp_path}/shop:/project"
    )
    words = launch("shop", "codex").stdout.split("\0")[:-1]
    settings = tomllib.loads("\n".join(word.removeprefix("--config=") for word in words))
    assert settings["developer_instructions"].startswith('Be "brief".\n\n')
    assert 'the sandbox dev, where the project is at "/project"' in settings["developer_instructions"]
    assert settings["mcp_servers"]["jumpseat"]["env"]["CODEX_HOME"] == str(tmp_path)


def test_what_cannot_work_is_refused_with_its_cause(cli, launch, home, tmp_path):
    cli.run("computer", "add", "laptop", "--local")
    assert "not a sandbox that has" in launch("shop", "claude", "--computer", "laptop", status=1).stderr
    assert "No sandbox could be made for" in launch(home, "claude", status=1).stderr
    (tmp_path / "bin/codex").unlink()
    assert "npm install -g @openai/codex" in launch("shop", "codex", status=1).stderr
    assert [each["name"] for each in cli.json("computer", "list")] == ["sandbox", "laptop"]
