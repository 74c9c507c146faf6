"""One suite for every kind of target."""

import asyncio
import errno
import random
import signal
import tempfile
from pathlib import Path

import pytest
import pytest_asyncio

from jumpseat.errors import JumpseatError
from jumpseat.providers.kubernetes import PodSpec
from jumpseat.providers.local import LocalSpec
from jumpseat.providers.sandbox import SandboxSpec
from jumpseat.providers.ssh import SshSpec
from jumpseat.targets.base import Exit, Spawn
from support.cluster.fixtures import pod_spec
from support.parts import need
from support.sshd import Sshd
from support.targets import ALL_KINDS, finish, read_all, read_until, sh, started
from support.waiting import eventually

pytestmark = pytest.mark.asyncio(loop_scope="module")
PTY = (80, 24)
ECHO_SERVER = """
import socket, sys
family, address = eval(sys.argv[1], vars(socket))
server = socket.socket(family)
server.bind(address)
server.listen()
print(server.getsockname()[1], flush=True)
client = server.accept()[0]
while data := client.recv(65536):
    client.sendall(data)
client.sendall(b"bye")
"""


@pytest.fixture(scope="module", params=[*ALL_KINDS, "container", "ssh without Python"])
def make(request):
    """Starts targets of one kind."""
    with tempfile.TemporaryDirectory(prefix="js-") as name, pytest.MonkeyPatch.context() as patch:
        folder, settings = Path(name), None
        if request.param.startswith("ssh"):
            server = Sshd(folder / "sshd").start()
            request.addfinalizer(server.stop)
            spec = SshSpec(name="box", prefix="", ssh="box", ssh_config=str(server.client_config(folder)))
        elif request.param == "container":
            spec, settings = map(request.getfixturevalue, ("container_spec", "podman_settings"))
        elif request.param in ("kubernetes", "pod"):
            team = request.getfixturevalue("cluster").namespace()
            for variable, value in team.environment.items():
                patch.setenv(variable, value)
            spec = pod_spec()
            if request.param == "pod":
                team.run_pod("theirs")
                spec = PodSpec(name="box", prefix="", pod="theirs")
        elif request.param == "local":
            patch.setenv("HOME", str(folder.resolve()))
            spec = LocalSpec(name="box", prefix="")
        else:
            assert request.param == "sandbox", "Define a computer of this kind here."
            need("bwrap")
            spec = SandboxSpec(name="box", prefix="")
        lasts = request.param != "ssh without Python"
        yield lambda: started(spec, Path(tempfile.mkdtemp(dir=folder)), settings=settings, lasts=lasts)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def target(make):
    async with make() as running:
        yield running


@pytest_asyncio.fixture(loop_scope="module")
async def folder(target):
    return (await sh(target, 'mktemp -d "$HOME/XXXXXX"')).out.decode().strip()


async def test_output_errors_and_status_arrive_apart(target):
    assert await sh(target, "echo out; echo err >&2; exit 3") == (b"out\n", b"err\n", Exit(code=3))


async def test_death_by_a_signal_is_not_an_exit_code(target):
    assert (await sh(target, "kill -TERM $$")).exit == Exit(signal=signal.SIGTERM)
    assert (await sh(target, "exit 143")).exit == Exit(code=143)


@pytest.mark.parametrize("pty", [None, PTY])
async def test_arguments_environment_and_folder_arrive_as_written(target, folder, pty):
    odd = "a 'b' \"c\" $HOME `id` \\n %s ! * é测\udce9\t#"
    await target.write(f"{folder}/{odd}/keep", b"")
    argv = ["sh", "-c", 'printf "%s|" "$1" "$2" "$ODD" "$(pwd)"', "sh", odd, ""]
    ran = await finish(await target.spawn(Spawn(argv, cwd=f"{folder}/{odd}", env={"ODD": odd}, pty=pty)))
    assert ran.out.decode(errors="surrogateescape") == f"{odd}||{odd}|{folder}/{odd}|"


async def test_a_long_command_with_many_lines_runs(target):
    text = "it's a line\n" * 9000
    assert (await sh(target, f"cat <<'END'\n{text}END")).out == text.encode()


async def test_it_says_where_home_is_and_which_shells_there_are(target):
    assert (await sh(target, 'echo "$HOME"; pwd')).out.decode().split() == [target.home, target.workdir]
    assert (await sh(target, "pwd", cwd="~")).out.decode().strip() == target.home
    ran = await finish(await target.spawn(Spawn(["printenv", "PWD"], cwd="./")))
    assert ran.out.decode().strip() == target.workdir
    assert target.command_shell.endswith("/bash")
    assert (await target.stat(target.shell)).mode & 0o100


@pytest.mark.parametrize("pty", [None, PTY])
async def test_what_cannot_start_raises_the_errno_and_the_name(target, folder, pty):
    await target.write(f"{folder}/plain", b"")
    for argv, cwd, number, name in [
        (["no-such-program"], None, errno.ENOENT, "no-such-program"),
        ([f"{folder}/plain"], None, errno.EACCES, f"{folder}/plain"),
        (["true"], f"{folder}/nowhere", errno.ENOENT, f"{folder}/nowhere"),
        (["true"], f"{folder}/plain", errno.ENOTDIR, f"{folder}/plain"),
        (["echo", "a\0b"], None, errno.EINVAL, None),
    ]:
        with pytest.raises(OSError) as caught:
            await target.spawn(Spawn(argv, cwd=cwd, pty=pty))
        assert (caught.value.errno, caught.value.filename) == (number, name)


async def test_megabytes_of_arbitrary_bytes_pass_through_both_ways(target):
    data = random.Random(1).randbytes(5_000_000)
    process = await target.spawn(Spawn(["cat"]))
    output = asyncio.create_task(finish(process))
    await process.write(data)
    process.close_stdin()
    assert await output == (data, b"", Exit(code=0))


async def test_many_commands_at_once_each_get_their_own_output(target):
    ran = await asyncio.gather(*(sh(target, f"echo {number}") for number in range(30)))
    assert [int(each.out) for each in ran] == list(range(30))


async def test_unread_output_holds_back_its_program_and_no_other(target, folder):
    flood = await target.spawn(Spawn(["sh", "-c", "head -c 20000000 /dev/zero; touch done"], cwd=folder))
    first = await flood.stdout.read(1)
    for _ in range(10):
        assert (await sh(target, "ls", cwd=folder)).out == b""
    assert len(first + (await finish(flood)).out) == 20_000_000
    assert await target.listdir(folder) == ["done"]


async def test_a_write_waits_for_a_program_that_does_not_read_and_ends_with_it(target, sleepers):
    process = await target.spawn(Spawn(sleepers.command.split()))
    writing = asyncio.create_task(process.write(bytes(20_000_000)))
    await sh(target, "true")
    assert not writing.done()
    await process.kill()
    await writing
    await process.write(b"dropped")
    process.close()


async def test_cancelled_reads_and_waits_lose_nothing(target):
    process = await target.spawn(Spawn(["cat"]))
    for waiting in (process.stdout.read(10), process.wait()):
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0.01):
                await waiting
    await process.write(b"kept")
    process.close_stdin()
    assert await finish(process) == (b"kept", b"", Exit(code=0))


@pytest.mark.parametrize("pty", [None, PTY])
async def test_output_ends_whole_though_a_background_child_holds_it(target, sleepers, pty):
    ran = await sh(
        target, f"trap '' HUP; {sleepers.command} & head -c 3000000 /dev/zero; printf end", pty=pty
    )
    assert (len(ran.out), ran.out[-3:], ran.exit) == (3_000_003, b"end", Exit(code=0))
    await eventually(sleepers.alive)


async def test_output_that_is_read_only_after_the_exit_is_whole(target, sleepers):
    process = await target.spawn(Spawn(["sh", "-c", f"{sleepers.command} & head -c 290000 /dev/zero"]))
    await process.wait()
    await sh(target, f"{sleepers.command} &")  # Its output ends only when its own, later, grace is over.
    assert len((await finish(process)).out) == 290_000


async def test_a_background_child_may_go_on_writing(target, folder):
    child = "until [ -e go ]; do echo waiting; sleep 0.02; done; head -c 3000000 /dev/zero && touch alive"
    assert b"hi\n" in (await sh(target, f"({child}) & echo hi", cwd=folder)).out
    await target.write(f"{folder}/go", b"")

    async def survived():
        return "alive" in await target.listdir(folder)

    await eventually(survived)


async def test_a_flooding_background_child_does_not_keep_the_output_open(target):
    process = await target.spawn(Spawn(["sh", "-c", "yes & exit 4"]))
    while await process.stdout.read(256 * 1024):
        pass
    await process.kill()
    assert (await finish(process)).exit == Exit(code=4)


async def test_kill_ends_a_pipeline_and_its_other_process_groups(target, sleepers):
    sleep = sleepers.command
    command = f"trap '' TERM HUP; (nohup {sleep} &); timeout 900 {sleep} & setsid -w {sleep} & {sleep} | cat"
    process = await target.spawn(Spawn(["sh", "-c", command]))
    await eventually(lambda: len(sleepers.alive()) == 4)
    await process.kill()
    assert sleepers.alive() == []
    assert (await finish(process)).exit == Exit(signal=signal.SIGKILL)


async def test_kill_ends_what_a_finished_process_left_and_nothing_else(target, sleepers):
    other = await target.spawn(Spawn(["cat"]))
    process = await target.spawn(Spawn(["sh", "-c", f"{sleepers.command} >/dev/null 2>&1 &"]))
    await process.wait()
    await eventually(sleepers.alive)
    await process.kill()
    process.close()
    assert sleepers.alive() == []
    other.close_stdin()
    assert (await finish(other)).exit == Exit(code=0)


async def test_a_cancelled_spawn_leaves_no_process(target, sleepers):
    spawning = asyncio.create_task(target.spawn(Spawn(sleepers.command.split())))
    await asyncio.sleep(0)
    spawning.cancel()
    await sh(target, "true")
    await eventually(lambda: not sleepers.alive())


async def test_a_terminal_has_its_size_and_follows_a_resize(target):
    process = await target.spawn(
        Spawn(["sh", "-c", "stty size; read x; stty size; echo $TERM"], pty=(91, 31))
    )
    await read_until(process.stdout, b"31 91")
    process.resize(120, 40)
    await process.write(b"\n")
    assert (await finish(process)).out.split() == [b"40", b"120", b"xterm-256color"]


async def test_interrupt_and_suspend_keys_reach_the_foreground_job(target, sleepers):
    shell = await target.spawn(Spawn(["bash", "--norc"], pty=PTY))
    for key, status in ((b"\x03", b"=130"), (b"\x1a", b"=148")):
        await shell.write(f"{sleepers.command}\n".encode())
        await eventually(sleepers.alive)
        await shell.write(key + b"echo =$?\n")
        await read_until(shell.stdout, status)
    await shell.kill()
    shell.close()
    assert sleepers.alive() == []


async def test_a_password_prompt_is_told_from_other_input(target):
    script = "echo one; read x; stty -echo; echo two; read x; stty -icanon; echo three; read x"
    process = await target.spawn(Spawn(["sh", "-c", script], pty=PTY))
    for word, secret in ((b"one", False), (b"two", True), (b"three", False)):
        await read_until(process.stdout, word)
        assert await process.reads_password() is secret
        await process.write(b"\n")
    await finish(process)


@pytest.mark.parametrize("pty", [None, PTY])
async def test_a_program_starts_with_plain_signals_and_three_descriptors(target, pty):
    status = await finish(await target.spawn(Spawn(["grep", "^Sig[BI]", "/proc/self/status"], pty=pty)))
    # Signals 32 and 33 belong to the C library.
    assert [int(word, 16) & 0x7FFFFFFF for word in status.out.split()[1::2]] == [0, 0]
    assert (await sh(target, "ls -1 /proc/$$/fd; true", pty=pty)).out.split() == [b"0", b"1", b"2"]


async def test_more_than_ten_terminals_work_at_once(target):
    shells = await asyncio.gather(*(target.spawn(Spawn(["cat"], pty=PTY)) for _ in range(23)))
    for number, shell in enumerate(shells):
        await shell.write(b"<%d>\n\x04" % number)
    for number, shell in enumerate(shells):
        assert (await finish(shell)).out == b"<%d>\r\n" % number * 2


async def test_a_file_is_written_with_its_folders_and_read_in_ranges(target, folder):
    data = random.Random(2).randbytes(2_500_000)
    path = f"{folder}/new/er/é\udce9 *"
    await target.write(path, data)
    assert await target.read(path, 0, 10**9) == data
    assert await target.read(path, 1_000_000, 1_200_000) == data[1_000_000:2_200_000]
    assert await target.read(path, len(data) - 3, 100) == data[-3:]
    assert await target.read(path, len(data) + 1, 100) == await target.read(path, 0, 0) == b""
    assert await target.listdir(f"{folder}/new/er") == ["é\udce9 *"]
    info = await target.stat(path)
    assert (info.kind, info.size) == ("file", len(data))
    assert int(info.modified) == int((await sh(target, "stat -c %Y new/er/*", cwd=folder)).out)
    assert (await target.read("/proc/version", 0, 5000)).startswith(b"Linux")


async def test_a_write_keeps_the_mode_and_the_symlink_and_is_atomic(target, folder):
    await sh(target, "echo old >file; chmod 751 file; ln -s file link; ln -s a/b dangling", cwd=folder)
    holder = await target.spawn(Spawn(["sh", "-c", "exec 3<file; echo open; read x; cat <&3"], cwd=folder))
    await read_until(holder.stdout, b"open\n")
    await target.write(f"{folder}/link", b"")
    await target.write(f"{folder}/dangling", b"made")
    holder.close_stdin()
    assert (await finish(holder)).out == b"old\n"
    ran = await sh(target, "stat -c %a:%s file; readlink link dangling; ls -A; cat a/b", cwd=folder)
    assert ran.out.split() == b"751:0 file a/b a dangling file link made".split()


async def test_a_write_counts_the_hard_links_that_it_leaves_behind(target, folder):
    path = f"{folder}/it's $(touch ran)\n\udce9 *"
    assert [await target.write(path, b"old"), await target.write(path, b"old")] == [0, 0]
    await sh(target, "ln it* one; ln one two; ln -s it* link", cwd=folder)
    assert await target.write(f"{folder}/link", b"new") == 2
    assert (await sh(target, "cat it* one two; ls ran", cwd=folder)).out == b"newoldold"


async def test_paths_resolve_through_home_workdir_and_symlinks(target, folder):
    await sh(target, "mkdir -p real/sub; ln -s real/sub link", cwd=folder)
    name = folder.rpartition("/")[2]
    assert await target.realpath(f"~/{name}/link/../x") == f"{folder}/real/x"
    assert await target.realpath(f"{name}/link/not/yet") == f"{folder}/real/sub/not/yet"
    assert (await target.stat(f"{name}/link")).kind == "folder"


async def test_special_files_are_refused_without_hanging(target, folder):
    await sh(target, "mkfifo fifo; ln -s loop loop; touch file", cwd=folder)
    assert [(await target.stat(path)).kind for path in (f"{folder}/fifo", "/dev/zero")] == ["fifo", "device"]
    for path, numbers in {
        f"{folder}/fifo": {errno.EINVAL},
        "/dev/zero": {errno.EINVAL},
        folder: {errno.EISDIR},
        f"{folder}/a\0b": {errno.EINVAL},
        f"{folder}/{'x' * 5000}": {errno.ENAMETOOLONG},
        # SFTP has one code for these and for a missing file.
        f"{folder}/loop": {errno.ELOOP, errno.ENOENT},
        f"{folder}/file/below": {errno.ENOTDIR, errno.ENOENT},
    }.items():
        for attempt in (target.read(path, 0, 10), target.write(path, b"x")):
            with pytest.raises(OSError) as caught:
                await attempt
            assert caught.value.errno in numbers, path
    with pytest.raises(FileNotFoundError):
        await target.stat(f"{folder}/missing")
    with pytest.raises(NotADirectoryError):
        await target.listdir(f"{folder}/fifo")
    assert await target.listdir(folder) == ["fifo", "file", "loop"]


@pytest.mark.parametrize("where", ["AF_INET, ('127.0.0.1', 0)", "AF_UNIX, 'socket'"])
async def test_a_connection_carries_bytes_and_a_half_close(target, folder, where):
    server = await target.spawn(Spawn(["python3", "-c", ECHO_SERVER, where], cwd=folder))
    port = await read_until(server.stdout, b"\n")
    address = int(port) if "INET" in where else f"{folder}/socket"
    stream = await target.connect(address)
    data = random.Random(3).randbytes(5_000_000)
    echoed = asyncio.create_task(read_all(stream))
    await stream.write(data)
    stream.write_eof()
    assert await echoed == data + b"bye"
    stream.close()
    await finish(server)
    with pytest.raises(ConnectionRefusedError):
        await target.connect(address)


async def test_close_leaves_no_process_and_later_calls_say_so(make, sleepers):
    sleep = sleepers.command
    async with make() as target:
        await sh(target, f"nohup {sleep} >/dev/null 2>&1 & (setsid {sleep} &)")
        await target.spawn(Spawn(["sh", "-c", f"trap '' HUP TERM; env -i {sleep} & {sleep}"], pty=PTY))
        running = await target.spawn(Spawn(sleep.split()))
        await eventually(lambda: len(sleepers.alive()) == 5)
        await target.close()
        assert sleepers.alive() == []
        assert (await finish(running)).exit.code is None
        for call in (target.stat("/"), target.spawn(Spawn(["true"])), target.connect("~/socket")):
            with pytest.raises(JumpseatError) as caught:
                await call
            assert caught.value.code == "target_unavailable"
