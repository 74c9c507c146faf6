"""`jumpseat doctor`, on this machine and on one with things taken away."""

import json
import os

from click.testing import CliRunner

from jumpseat.cli.doctor import doctor
from jumpseat.targets import host_system, packages
from support.parts import need


def by_name(report):
    return {check["name"]: check for check in report["checks"]}


def test_it_starts_a_real_sandbox_and_leaves_nothing_behind(cli, home):
    need("bwrap")
    report = cli.json("doctor")
    assert report["ok"] and by_name(report)["sandbox"]["status"] == "ok"
    assert os.listdir(home) == []


def test_bad_settings_and_folders_fail_with_the_next_step(cli, home):
    (home / "config.toml").write_text('"them\\u001be" = "dark"\n')
    (home / "sessions").touch()
    said = cli.run("doctor", status=1).stdout
    assert "Did you mean 'theme'?" in said and "\x1b" not in said
    assert f"failed   recordings  Cannot write to {home}/sessions" in said


def test_what_is_missing_is_named_with_the_command_that_installs_it(home, tmp_path, monkeypatch):
    monkeypatch.setattr(packages, "manager", lambda: "dnf")
    monkeypatch.setattr(host_system, "_SEARCHED", [str(tmp_path)])
    need("bwrap")
    result = CliRunner().invoke(doctor, ["--json"])
    assert result.exit_code == 0
    assert "dnf install xorg-x11-server-Xvfb" in by_name(json.loads(result.stdout))["xvfb"]["fix"]

    monkeypatch.setenv("PATH", str(tmp_path))
    names = CliRunner().invoke(doctor, ["--packages"]).stdout.split()
    assert (
        names[:5] == ["bubblewrap", "python3", "ripgrep", "xorg-x11-server-Xvfb", "openbox"]
        and "chromium" in names
    )
    result = CliRunner().invoke(doctor)
    assert result.exit_code == 1
    assert "missing  tesseract   Optional." in result.stdout and "tesseract" not in names
    assert f"dnf install {' '.join(names)}" in result.stdout and "--local" in result.stdout
