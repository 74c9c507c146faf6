"""After any sequence of file operations, restoring to any call gives exactly that call's tree."""

import os
import random
import subprocess

import pytest

from jumpseat.changes.tracker import watcher
from jumpseat.protocol.changes import ForkComputer
from support.projects import snapshot

ROUNDS = int(os.environ.get("JUMPSEAT_FUZZ_ROUNDS", "2"))
CALLS = 14
NAMES = ["a", "b", "c", "'d e'", "\"$(printf 'caf\\351')\"", "\"$(printf '\\364\\217\\277\\251\\nx')\""]
OPERATIONS = [
    *["mkdir -p {0}", "mkdir -p {0}; seq {n} > {0}/a", "seq {n} > {0}", "echo {n} >> {0}"] * 2,
    "printf '\\0\\377{n}' > {0}",
    ": > {0}",
    "sed -i s/1/{n}/ {0}",
    "rm -rf {0}",
    "mv {0} {1}",
    "mv -T {0} {1}",
    "mv {0} swap; mv {1} {0}; mv swap {1}",
    "cp -a {0} {1}",
    "ln -sfT nowhere-{n} {0}",
    "rm -rf {0}; ln -s . {0}",
    "ln {0} {1}",
    "chmod 7{mode} {0}",
    "touch -r {0} stamp; echo {n} > {0}; touch -r stamp {0}; rm stamp",
]


def commands(chance):
    def path():
        return "/".join(chance.choices(NAMES, [5, 4, 2, 1, 1, 1], k=chance.choice([1, 1, 2, 2, 3])))

    def command():
        mode = chance.choice(["00", "44", "55", "71"])
        return chance.choice(OPERATIONS).format(path(), path(), n=chance.randrange(10, 20), mode=mode)

    return "{ " + "; ".join(command() for _ in range(chance.randrange(1, 7))) + "; } 2>/dev/null"


async def history(project, chance, *, outside):
    """The tree before each call, by the call."""
    trees = {}
    for _ in range(CALLS):
        if outside and chance.random() < 0.3:
            subprocess.run(["sh", "-c", commands(chance)], cwd=project.folder)
        tree = project.snapshot()
        trees[await project.sh(commands(chance), may_fail=True)] = tree
    return trees


@pytest.mark.parametrize("seed", range(ROUNDS))
async def test_restoring_to_any_call_gives_its_tree(any_project, seed):
    await restores(any_project, random.Random(f"{any_project.computer.spec.kind} {seed}"))


@pytest.mark.parametrize("seed", range(ROUNDS))
async def test_so_it_does_where_folders_cannot_be_watched(untracked, local_spec, monkeypatch, seed):
    monkeypatch.setattr(watcher, "open_queue", lambda: None)
    await restores(await untracked.add(local_spec), random.Random(seed))


async def restores(project, chance):
    trees = await history(project, chance, outside=True)
    assert len({str(sorted(tree.items())) for tree in trees.values()}) > CALLS // 3
    for call in chance.sample(list(trees), CALLS):
        before = project.snapshot()
        restore = await project.restore(call)
        assert project.snapshot() == trees[call]
        if restore and chance.random() < 0.3:
            await project.undo(restore)
            assert project.snapshot() == before


@pytest.mark.parametrize("seed", range(ROUNDS))
async def test_a_fork_has_the_tree_too_and_undoing_from_the_end_passes_through_each(project, seed):
    chance = random.Random(f"undo {seed}")
    trees = await history(project, chance, outside=False)
    call = chance.choice(list(trees))
    await project.live.request(ForkComputer("box", "copy", before=call))
    assert snapshot(project.hub.paths.computer("copy") / "copies/0") == trees[call]
    for call, tree in reversed(trees.items()):
        await project.undo(call)
        assert project.snapshot() == tree
