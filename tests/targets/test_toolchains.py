"""Real Python, Node, Rust and Maven in a sandbox, and nothing of the person's credentials."""

import hashlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from msgspec.structs import replace

from jumpseat.protocol.records import Mount
from jumpseat.targets import etc, toolchains
from support.parts import need
from support.person import install_python
from support.targets import sh, started

OWN_HOME = Path.home()
GIT_CONFIG = """
[user]
    name = Zoë \\"Z\\" Tester
    email = home@example.test
    signingkey = SECRET
[credential]
    helper = !echo password=SECRET
[includeIf "gitdir:~/work/"]
    path = ~/work.gitconfig
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
        (folder / name).chmod(0o755)


@pytest.fixture
def run(person, sandbox_spec, tmp_path):
    """Runs a command in a new sandbox that has the project and the toolchains, and returns all it says."""
    project = str(person / "work/app")
    spec = replace(sandbox_spec, network="none", toolchains=True, mounts=(Mount(project, project),))

    async def run(command, **changes):
        async with started(replace(spec, **changes), tmp_path / "state") as target:
            ran = await sh(target, command)
        return (ran.out + ran.err).decode()

    return run


@pytest.mark.parametrize(
    "prefix", [".pyenv/versions/3", ".local/share/uv/python/cpython-3", ".asdf/installs/python/3"]
)
async def test_a_python_projects_tests_run_in_its_own_venv(person, run, prefix):
    project = person / "work/app"
    subprocess.run(
        [install_python(person / prefix), "-m", "venv", "--without-pip", project / ".venv"], check=True
    )
    test = "import unittest\nclass Sums(unittest.TestCase):\n    def test(self): self.assertEqual(1 + 1, 2)"
    write(project, {"test_sums.py": test})
    assert "not found" in await run(".venv/bin/python -m unittest", toolchains=False)
    said = await run(f".venv/bin/python -m unittest; touch {person / prefix}/planted")
    assert "Ran 1 test" in said and "OK" in said and "Read-only" in said


async def test_a_node_projects_tests_run_on_the_version_that_the_person_chose(person, run, monkeypatch):
    programs = person / ".nvm/versions/node/v20/bin"
    programs.mkdir(parents=True)
    shutil.copy(need("node"), programs)
    monkeypatch.setenv("PATH", f"{programs}:{os.environ['PATH']}")
    test = "require('node:test')('sums', () => console.log(process.execPath, process.env.NVM_DIR))"
    write(person / "work/app", {"package.json": '{"scripts": {"test": "node --test"}}', "sums.test.js": test})
    said = await run("npm test; echo status $?")
    assert f"{programs}/node {person}/.nvm" in said and "status 0" in said


async def test_a_rust_projects_tests_run(person, run, monkeypatch):
    if (OWN_HOME / ".cargo/bin/rustup").exists():
        (person / ".rustup").symlink_to(OWN_HOME / ".rustup")  # as on a machine with a second disk
        monkeypatch.setenv("CARGO_HOME", str(OWN_HOME / ".cargo"))
    else:
        need("cargo")
    manifest = '[package]\nname = "sums"\nversion = "0.1.0"\nedition = "2021"\n'
    write(person / "work/app", {"Cargo.toml": manifest, "src/main.rs": "fn main() {}\n#[test] fn sums() {}"})
    assert "1 passed" in await run("cargo test --offline")


async def test_maven_finds_its_defaults(run):
    need("mvn")
    assert "Maven home:" in await run("mvn --version", toolchains=False)


async def test_no_credential_is_lent(person, run):
    secrets = """
        .cargo/credentials.toml .cargo/config.toml .nvm/.npmrc .nvm/versions/node/v20/etc/npmrc .npmrc
        .pyenv/versions/3/pip.conf .pyenv/plugins/private/.git/config .local/share/uv/credentials/all.toml
        .local/share/uv/tools/ruff/uv-receipt.toml .sdkman/candidates/maven/3/conf/settings.xml
        .local/bin/deploy .ssh/id_ed25519
    """
    tools = [".cargo/bin/one", ".local/share/uv/tools/ruff/bin/two", ".local/bin/uv"]
    write(person, dict.fromkeys(secrets.split(), "SECRET") | dict.fromkeys(tools, "#!/bin/sh\necho ran"))
    write(
        person,
        {".config/mise/config.toml": '[env]\nKEY = "SECRET"\n[tools]\nnode = "20"\nx = {t = "SECRET"}'},
    )
    (person / ".local/bin/two").symlink_to(person / tools[1])
    (person / ".local/bin/key").symlink_to(person / ".ssh/id_ed25519")
    (person / ".bun").mkdir()
    (person / ".bun/bin").symlink_to(person)
    said = await run(f"one; two; uv; cat /.tool-versions; env | grep SECRET; grep -Rl SECRET {person}")
    assert said == "ran\nran\nran\nnode 20\n"


async def test_a_link_that_the_sandbox_plants_in_a_toolchain_is_not_followed(person, run, monkeypatch):
    write(person, {".ssh/key": "SECRET"})
    monkeypatch.setenv("CARGO_HOME", str(person / "work/app/.cargo"))
    (person / ".local/bin").mkdir(parents=True)
    (person / ".local/bin/uv").symlink_to(person / "work/app/uv")
    await run(f"mkdir .cargo; ln -s {person}/.ssh .cargo/bin; ln -s {person}/.ssh/key uv")
    assert (await run("cat .cargo/bin/key uv")).count("No such file") == 2


async def test_the_host_runs_no_program_that_the_sandbox_put_on_the_persons_path(person, run, monkeypatch):
    project = person / "work/app"
    monkeypatch.setenv("PATH", f"{project}/.venv/bin:.:{os.environ['PATH']}")
    planted = dict.fromkeys(("git", ".venv/bin/git", ".venv/bin/bwrap"), f"#!/bin/sh\n: >{person}/ran")
    write(project, planted)
    assert await run("echo started") == "started\n" and not (person / "ran").exists()


async def test_git_has_the_author_for_that_project_and_nothing_else_of_the_persons_config(person, run):
    write(person, {".gitconfig": GIT_CONFIG, "work.gitconfig": "[user]\nemail = work@example.test"})
    subprocess.run([need("git"), "init", "-q", person / "work/app"], check=True)
    commit = "git commit -q --allow-empty -m x; git log -1 --format='%an <%ae>'"
    said = await run(f"{commit}; git config --list", toolchains=False)
    assert said.startswith('Zoë "Z" Tester <work@example.test>\n') and "SECRET" not in said
    assert await run(f"git config user.name Bot; {commit}") == "Bot <work@example.test>\n"


async def test_of_etc_only_what_is_as_its_package_shipped_it_is_copied(run, tmp_path, monkeypatch):
    def digest(name):
        return hashlib.md5(Path("/etc", name).read_bytes()).hexdigest()

    listed = f"Conffiles:\n /etc/issue {digest('issue')}\n /etc/host.conf {'0' * 32}\n /etc/gone {'0' * 32}\n"
    (tmp_path / "status").write_text(listed)
    monkeypatch.setattr(etc, "_PACKAGES", tmp_path / "status")
    said = await run("cd /etc; md5sum issue; ls -d host.conf gone shadow 2>/dev/null")
    assert said == f"{digest('issue')}  issue\n"


async def test_pyenvs_hook_that_fails_an_install_on_read_only_shims_is_off(person, run):
    shim = '#!/bin/sh\necho installed; . "$PYENV_ROOT/pyenv.d/exec/pip-rehash.bash"'
    hook = 'touch "$PYENV_ROOT/shims/new"'
    write(person / ".pyenv", {"shims/pip-of-pyenv": shim, "pyenv.d/exec/pip-rehash.bash": hook})
    assert await run("pip-of-pyenv; echo status $?") == "installed\nstatus 0\n"


def test_a_folder_or_a_config_that_cannot_be_read_costs_only_itself(tmp_path):
    write(tmp_path, {".cargo/bin/cargo": "", ".config/mise/config.toml": "a = " + "[" * 5000})
    loan = toolchains.find({"HOME": str(tmp_path), "CARGO_HOME": "/" + "x" * 300}, [])
    assert loan.paths == [tmp_path / ".cargo/bin"]
