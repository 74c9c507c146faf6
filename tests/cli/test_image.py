"""`jumpseat image`. A whole build needs a package mirror, so the engine here only says what it was asked."""

from pathlib import Path


def test_build_gives_the_engine_the_shipped_containerfile(cli):
    cli.run("config", "set", "container.engine", "echo")
    words = cli.run("image", "build", "--base", "debian:12", "--no-cache").stdout.split()
    assert words[:2] == ["build", "--tag=jumpseat-desktop"]
    assert words[3:5] == ["--build-arg=BASE=debian:12", "--no-cache"]
    assert Path(words[2].removeprefix("--file=")).read_text() == cli.run("image", "show").stdout


def test_a_failed_build_fails_the_command(cli):
    cli.run("config", "set", "container.engine", "false")
    assert "The build failed" in cli.run("image", "build", status=1).stderr
