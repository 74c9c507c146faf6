"""What `computer add` warns of. Each test follows the advice, and sees the project work."""

import os
import shlex
import subprocess

import pytest

from jumpseat.providers.flags import make_spec
from support.parts import need
from support.person import install_python


def git(folder, *words):
    options = ["-c", "user.name=T", "-c", "user.email=t@example.test", "-c", "protocol.file.allow=always"]
    subprocess.run([need("git"), *options, "-C", folder, *words], check=True, capture_output=True)


def repository(folder):
    folder.mkdir(exist_ok=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "first")
    return folder


@pytest.fixture
def mended(person, cli):
    """Adds a sandbox in which `command` fails, and does as told. Returns the advice and then the output."""
    cli.env |= {name: os.environ[name] for name in ("HOME", "PATH")}

    def mended(mount, command):
        said = cli.run("computer", "add", "dev", "--sandbox", "--network", "none", "--mount", mount).stderr
        assert cli.run("exec", "dev", "--", command, status=None).returncode != 0
        advice = [line.partition("To mend that: jumpseat ")[2] for line in said.splitlines()]
        for words in advice:
            said = cli.run(*shlex.split(words)).stderr
        assert "Warning" not in said
        flags = [words.removeprefix("computer edit dev ") for words in advice]
        return flags, cli.run("exec", "dev", "--", command).stdout

    return mended


def venv(python, folder):
    subprocess.run([python, "-m", "venv", "--without-pip", folder], check=True)
    (folder / "bin/tool").write_text(f"#!{folder}/bin/python\nprint('ran')")
    (folder / "bin/tool").chmod(0o755)


def test_a_venv_of_a_toolchains_python_that_is_mounted_elsewhere(person, mended):
    app = person / "work/app"
    venv(install_python(person / ".pyenv/versions/3"), app / "server/.venv")
    flags = ["--toolchains", f"--unset mount=/work --mount {app}"]
    assert mended(f"{app}:/work", "server/.venv/bin/tool") == (flags, "ran\n")


def test_a_venv_of_any_other_python(person, mended):
    venv(install_python(person / "my conda"), person / "work/app/env")
    assert mended(person / "work/app", "env/bin/tool") == ([f"--mount '{person}/my conda:ro'"], "ran\n")


def test_a_linked_worktree(person, mended):
    git(repository(person / "main"), "worktree", "add", person / "branch")
    found = mended(f"{person}/branch:/work", "git log --format=%s")
    assert found == ([f"--mount {person}/main/.git"], "first\n")


def test_a_submodule(person, mended):
    git(repository(person / "main"), "submodule", "add", repository(person / "lib"), "lib")
    found = mended(person / "main/lib", "git log --format=%s")
    assert found == ([f"--mount {person}/main/.git/modules/lib"], "first\n")


def test_a_whole_project_and_pointers_that_an_agent_wrote_get_no_advice(person):
    main = repository(person / "main")
    git(main, "submodule", "add", repository(person / "lib"), "lib")
    venv("/usr/bin/python3", main / ".venv")
    (person / ".ssh/bin").mkdir(parents=True)
    (person / ".ssh/bin/key").touch()
    for name in ("a", "b/bin", "c", "d"):
        (main / name).mkdir(parents=True)
    (main / "a/.git").write_text(f"gitdir: {person}/.ssh")
    (main / "b/pyvenv.cfg").touch()
    (main / "b/bin/python").symlink_to(person / ".ssh/bin/key")
    (main / "c/.git").write_bytes(b"gitdir: \xff\0")
    os.mkfifo(main / "d/.git")
    assert make_spec("dev", sandbox=True, mount=[str(main)]).warnings(os.environ) == []
    [warning] = make_spec("dev", sandbox=True, mount=[str(main)], image="python").warnings(os.environ)
    assert "a container does not have" in warning
