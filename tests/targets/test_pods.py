"""Pods on a real cluster, made and reached with no more rights than the Role that Jumpseat ships."""

import asyncio
import json
import os

import psutil
import pytest
from msgspec.structs import replace

from jumpseat.errors import JumpseatError
from jumpseat.providers.editing import edited
from jumpseat.providers.flags import make_spec
from jumpseat.targets import guest_target
from jumpseat.targets.kubernetes import isolation, status
from jumpseat.targets.kubernetes.place import read_note
from support.cluster import IMAGE, WITHOUT_PYTHON
from support.cluster.fixtures import pod_spec
from support.desktop import PAGE, Desk
from support.parts import need
from support.processes import family, until_gone
from support.projects import Project
from support.restarts import with_box
from support.seated import seated
from support.waiting import eventually, until

UNTIL_GO = "until [ -e ~/go ]; do sleep 0.02; done"


@pytest.fixture
def sh(agent):
    async def sh(command, target="box"):
        result = await agent.ok("compute_exec", command=command, target=target, wait_seconds=120)
        return result["stdout"] + result["stderr"]

    return sh


def own_kubectls(*words):
    found = (
        each for each in psutil.process_iter(["name", "ppid", "cmdline"]) if each.info["ppid"] == os.getpid()
    )
    return [each for each in found if each.info["name"] == "kubectl" and {*words} <= {*each.info["cmdline"]}]


async def refusal(hub, spec):
    with pytest.raises(JumpseatError) as raised:
        await hub.computers.add(spec)
    return raised.value


def with_template(tmp_path, template, **fields):
    (file := tmp_path / f"{os.urandom(4).hex()}.yaml").write_text(json.dumps(template))
    return pod_spec(pod_template=str(file), **fields)


async def test_a_pod_is_confined_labelled_and_shaped_by_its_flags_and_template(
    hub, agent, sh, team, tmp_path
):
    (tmp_path / "pod.yaml").write_text(
        "metadata: {name: mine, labels: {team: blue}}\n"
        "spec:\n  nodeSelector: {kubernetes.io/os: linux}\n"
        "  containers: [{name: sandbox, env: [{name: SHIFT, value: late}], resources: {limits: {cpu: 2}}}]\n"
    )
    flags = {
        "memory": "300m",
        "cpus": 1.5,
        "env": ["TOKEN=open sesame"],
        "pod_template": tmp_path / "pod.yaml",
    }
    await hub.computers.add(
        make_spec("box", sandbox=True, kubernetes=True, image=IMAGE, network="host", **flags)
    )
    [pod] = team.all()
    labels = {"team": "blue", "app.kubernetes.io/managed-by": "jumpseat", "jumpseat.computer": "box"}
    assert labels.items() <= pod["metadata"]["labels"].items()
    assert pod["spec"]["containers"][0]["resources"]["limits"] == {"cpu": "1500m", "memory": "300Mi"}
    assert pod["spec"]["nodeSelector"] == {"kubernetes.io/os": "linux"}
    assert "sesame" not in json.dumps(pod)
    facts = "id -u; hostname; pwd; echo $SHIFT $TOKEN $FROM_IMAGE; cat /sys/fs/*/memory/memory.limit_in_bytes"
    assert (await sh(facts)).splitlines() == [
        *("1000", "box", "/home/agent", "late open sesame yes"),
        str(300 * 2**20),
    ]
    assert (await sh("grep -c serviceaccount /proc/mounts")).strip() == "0"

    # Its programs can neither end the guest, nor call it as a daemon does.
    shell = (await agent.ok("compute_shell", target="box", op="open", chars="x=4$((1+1))\n"))["session_id"]
    calling = (
        "import socket; s = socket.socket(socket.AF_UNIX); "
        f"s.connect('\\0@{pod['metadata']['name']}'); print(s.recv(99))"
    )
    assert await sh(f'timeout 20 python3 -c "{calling}"') == "b''\n"
    await sh("pkill -9 python3; pkill python3")
    typed = {"op": "write", "session_id": shell, "chars": "echo $x\n", "wait_for": "42", "wait_ms": 60_000}
    assert (await agent.ok("compute_shell", **typed))["matched"]


async def test_changes_in_a_pod_are_tracked_and_a_home_outlasts_its_pod_until_a_reset(
    hub, agent, live, sh, team
):
    team.run_pod("theirs")
    box = await hub.computers.add(pod_spec())
    await eventually(lambda: box.info.tracking and box.info.tracking.status == "on")
    await agent.ok("box_compute_write_file", path="notes.txt", content="one\n")
    call = next(entry for entry in reversed(hub.state.log.values()) if entry.kind == "call")
    await eventually(lambda: hub.state.log[call.id].changed)
    await sh("echo spoilt >notes.txt")
    project = Project(hub, live, None)
    await project.undo(project.last_call.id)
    assert await sh("cat notes.txt") == "one\n"
    await sh(
        "mkdir -p a/shut; echo 2 >a/shut/f; ln -s /etc/fonts é; ln notes.txt a/twin; chmod 0 a/shut/f a/shut"
    )
    await sh("head -c 3000000 /dev/urandom >big; touch -d 2001-02-03 big")
    listing = "md5sum big; stat -c '%n %a %h %Y' big notes.txt a a/shut; readlink é"
    before = await sh(listing)

    await hub.computers.stop(box)
    assert team.names() == ["theirs"] and not own_kubectls("--append-server-path")
    await hub.computers.edit(box, edited(box.spec, {"memory": "200m"}))
    assert await sh(listing) == before
    assert await sh("chmod 700 a/shut a/shut/f; cat a/shut/f") == "2\n"

    await hub.computers.reset(box)
    assert await sh("ls -A") == ""
    await hub.computers.remove(box)
    assert team.names() == ["theirs"] and not box.folder.exists()


async def test_a_volume_keeps_the_home_through_a_deleted_pod_and_goes_at_removal(hub, agent, sh, team):
    volume = team.cluster.add_volume()
    box = await hub.computers.add(pod_spec(storage="500m"))
    await sh("echo kept >file")
    shell = (await agent.ok("compute_shell", target="box", op="open"))["session_id"]
    assert (volume / "file").read_text() == "kept\n"
    [claim] = team.all("persistentvolumeclaims")
    assert claim["spec"]["resources"]["requests"] == {"storage": "500Mi"}
    with pytest.raises(JumpseatError, match="is a volume"):
        await hub.computers.edit(box, edited(box.spec, {}, ["storage"]))

    team.delete(f"pods/{team.names()[0]}")
    await eventually(lambda: box.info.cause == "Its pod was deleted. Its home is kept.", lambda: box.info)
    await eventually(lambda: hub.state.shells[shell].status == "lost")
    assert box.info.status == "disconnected"
    result = await agent.ok("box_compute_exec", command="cat file")
    assert result["stdout"] == "kept\n" and "Its pod was deleted" in " ".join(result["notices"])

    team.create("persistentvolumeclaims", "theirs", spec={**claim["spec"], "volumeName": ""})
    await hub.computers.remove(box)
    await eventually(lambda: team.names("persistentvolumeclaims") == ["theirs"])


async def test_eviction_and_running_out_of_memory_are_named(hub, sh, team):
    evicted, greedy = await asyncio.gather(
        hub.computers.add(pod_spec("evicted")),
        hub.computers.add(pod_spec("greedy", memory="80m", no_track=True)),
    )
    name = read_note(evicted.folder).pod
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    # A finalizer keeps the pod to be looked at, as a grace period does on a cluster that is not this quick.
    team.cluster.request("PATCH", f"pods/{name}", team.name, {"metadata": {"finalizers": ["test/kept"]}})
    team.cluster.request("POST", f"pods/{name}/eviction", team.name, eviction)
    # Memory that no process holds, so the kernel ends them all, as it does at once under cgroups v2.
    filling = asyncio.create_task(sh("yes >/dev/shm/full", target="greedy"))
    await eventually(lambda: "was evicted: Eviction API" in (evicted.info.cause or ""), lambda: evicted.info)
    assert "had no --storage" in evicted.info.cause
    team.cluster.request("PATCH", f"pods/{name}", team.name, {"metadata": {"finalizers": None}})
    await eventually(lambda: "ran out of memory" in (greedy.info.cause or ""), lambda: greedy.info)
    await asyncio.gather(filling, return_exceptions=True)
    await eventually(lambda: not team.names())


async def test_cut_streams_an_outage_and_new_credentials_lose_nothing(hub, agent, sh, team, monkeypatch):
    monkeypatch.setattr(guest_target, "REACH_SECONDS", 0)
    box = await hub.computers.add(pod_spec())
    counting = f"for n in 1 2 3 4 5; do seq 100000; until [ -e ~/$n ]; do sleep 0.02; done; done; {UNTIL_GO}"
    running = asyncio.create_task(agent.ok("box_compute_exec", command=counting, wait_seconds=600))

    async def cut():
        for proxy in own_kubectls("--append-server-path"):
            proxy.kill()
        await hub.bus.until(lambda: box.is_away)

    for number in range(1, 6):
        await sh(f"touch {number}")
        await cut()
        await eventually(lambda: box.info.status == "ready")
    with team.cluster.out_of_reach():
        await cut()
        await eventually(lambda: "cannot be reached" in box.info.cause, lambda: box.info)
        assert "Its work goes on" in (await agent.error("box_compute_exec", command="touch no"))["hint"]
    await eventually(lambda: box.info.status == "ready")
    team.sign_in({"token": "expired"})
    await cut()
    await eventually(lambda: "have expired" in box.info.cause, lambda: box.info)
    team.sign_in()
    assert await sh("touch go; ls") == "1\n2\n3\n4\n5\ngo\n"
    result = await running
    page = await agent.ok("compute_exec", output_id=result["output_id"])
    assert result["exit_code"] == 0 and page["size"] == 5 * sum(len(f"{n}\n") for n in range(1, 100_001))


async def test_each_pod_that_cannot_start_has_its_own_cause_and_leaves_nothing(
    hub, team, tmp_path, monkeypatch
):
    monkeypatch.setattr(status, "UNSCHEDULABLE_SECONDS", 3)
    absent = {"spec": {"containers": [{"name": "sandbox", "imagePullPolicy": "Always"}]}}
    cases = {
        "No node can take the pod: 0/1 nodes are available: 1 Insufficient memory": pod_spec(memory="900g"),
        "didn't match Pod's node affinity": with_template(
            tmp_path, {"spec": {"nodeSelector": {"gpu": "yes"}}}
        ),
        "--storage needs a default StorageClass": pod_spec(storage="9g"),
        "The cluster cannot pull localhost/box:1": with_template(tmp_path, absent),
        "An image needs Python 3.9": pod_spec(image=WITHOUT_PYTHON),
        "Pod Security in the namespace": pod_spec(root=True),
        'unknown field "spec.nodeselector"': with_template(tmp_path, {"spec": {"nodeselector": {"a": "b"}}}),
        "With hostPID in its template": with_template(tmp_path, {"spec": {"hostPID": True}}),
        "cannot locate context nowhere": pod_spec(context="nowhere"),
        'cannot get resource "pods"': pod_spec(namespace="default"),
    }
    progress = []
    hub.bus.subscribe(lambda _: progress.extend(each.info.cause or "" for each in hub.computers))
    named = (replace(spec, name=f"c{n}", prefix=f"c{n}_") for n, spec in enumerate(cases.values()))
    failures = await asyncio.gather(*(refusal(hub, spec) for spec in named))
    for words, failure in zip(cases, failures, strict=True):
        assert words in str(failure) and failure.hint
    assert any(line.startswith("No node can take the pod") for line in progress)
    assert not team.names() and not list(hub.paths.computer("any").parent.iterdir())
    await eventually(lambda: not team.names("persistentvolumeclaims"))


async def test_a_pod_that_stays_pending_says_what_it_waits_for(hub, team, configure, tmp_path):
    await configure("kubernetes.start_seconds", 4)
    unscheduled = with_template(tmp_path, {"spec": {"schedulerName": "none"}}, name="a")
    volumes = [{"name": "home", "secret": {"secretName": "absent"}}]
    unmounted = with_template(tmp_path, {"spec": {"volumes": volumes}}, name="b")
    failures = await asyncio.gather(refusal(hub, unscheduled), refusal(hub, unmounted))
    assert failures[0].message == "The pod is still pending after 4.0 s. It waits for a scheduler."
    assert failures[1].message.startswith("The pod is still pending after 4.0 s. Its node")


async def test_a_quota_missing_rights_and_bad_credentials_are_told_apart(hub, new_team, monkeypatch):
    team = new_team(rules=[{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}])
    lacking = await refusal(hub, pod_spec())
    assert lacking.code == "permission_denied" and 'cannot create resource "pods"' in lacking.message
    assert "kubernetes-role.yaml" in lacking.hint

    team = new_team()
    team.create("resourcequotas", "small", spec={"hard": {"pods": "0"}})
    await eventually(lambda: team.get("resourcequotas/small")["status"])
    full = await refusal(hub, pod_spec())
    assert full.code == "limit_exceeded" and "exceeded quota: small" in full.message

    plugin = {"apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never", "command": "sh"}
    team.sign_in({"exec": {**plugin, "args": ["-c", "echo The SSO session has expired >&2; exit 1"]}})
    assert "are not accepted: The SSO session has expired" in str(await refusal(hub, pod_spec()))

    monkeypatch.setenv("KUBECONFIG", str(team.cluster.kubeconfig))
    assert "test has no namespace nowhere" in str(await refusal(hub, pod_spec(namespace="nowhere")))
    monkeypatch.setenv("PATH", "/nowhere")
    assert "A pod needs kubectl" in str(await refusal(hub, pod_spec()))


async def test_no_network_is_refused_where_the_cluster_would_not_keep_to_it(hub, team, monkeypatch):
    monkeypatch.setattr(isolation, "TAKES_HOLD_SECONDS", 3)
    failure = await refusal(hub, pod_spec(network="proxy"))
    assert "does not enforce NetworkPolicy" in failure.message and "--network host" in failure.hint
    assert not team.names() and not team.names("networkpolicies")

    ours = {"matchExpressions": [{"key": "jumpseat.owner", "operator": "Exists"}]}
    team.create(
        "networkpolicies", "all-out", spec={"podSelector": ours, "egress": [{}], "policyTypes": ["Egress"]}
    )
    assert "The NetworkPolicy all-out" in (await refusal(hub, pod_spec(network="none"))).message


async def test_where_policies_hold_a_pod_reaches_only_the_proxy(hub, sh, team):
    team.run_pod("theirs", {"command": ["python3", "-m", "http.server", "8000"]})
    others = {
        "matchExpressions": [{"key": "jumpseat.owner", "operator": "DoesNotExist"}],
        "matchLabels": {"a": "b"},
    }
    team.create(
        "networkpolicies", "theirs", spec={"podSelector": others, "egress": [{}], "policyTypes": ["Egress"]}
    )
    with team.enforcing_policies():
        box, _ = await asyncio.gather(
            hub.computers.add(pod_spec(network="proxy", allow_hosts=("allowed.test",))),
            hub.computers.add(pod_spec("open")),
        )
        address = await eventually(lambda: team.get("pods/theirs")["status"].get("podIP"))
        fetch = f"curl -s -o /dev/null -w '%{{http_code}}' --noproxy '*' --max-time 1 {address}:8000"

        async def is_reached():
            return await sh(fetch, target="open") == "200"

        await eventually(is_reached)
        assert await sh(fetch) == "000"
        assert "other.test" in await sh("curl -s http://other.test/")
        await eventually(lambda: len(team.names()) == 3)
    assert len(own_kubectls("--append-server-path")) == 1 and not own_kubectls("exec")
    await hub.computers.remove(box)
    assert team.names("networkpolicies") == ["theirs"]


async def test_root_and_the_smaller_role_work_where_they_are_allowed(hub, sh, new_team):
    rules = [
        {"apiGroups": [""], "resources": ["pods"], "verbs": ["get", "create", "delete"]},
        {"apiGroups": [""], "resources": ["pods/exec"], "verbs": ["create"]},
    ]
    new_team(security="baseline", rules=rules)
    box = await hub.computers.add(pod_spec(root=True))
    assert await sh("touch /etc/new mine && chown 7 mine && id -u") == "0\n"
    assert any("costs a kubectl process" in entry.summary for entry in hub.state.log.values())
    await hub.computers.restart(box)
    assert await sh("stat -c %u mine") == "7\n" and len(own_kubectls("exec")) == 1


async def test_a_pod_that_exists_is_attached_to_and_never_deleted(hub, agent, sh, team, monkeypatch):
    locked = {
        "allowPrivilegeEscalation": False,
        "capabilities": {"drop": ["ALL"]},
        "readOnlyRootFilesystem": True,
    }
    team.run_pod("theirs", {"name": "bare", "image": WITHOUT_PYTHON}, {"securityContext": locked})
    assert "There is no pod absent" in str(await refusal(hub, make_spec("box", pod="absent")))
    assert "'app'" in str(await refusal(hub, make_spec("box", pod="theirs/ap")))
    assert "An image needs Python" in str(await refusal(hub, make_spec("box", pod="theirs")))
    box = await hub.computers.add(make_spec("box", pod="theirs/app", env=["A=b"]))
    assert await sh("id -u; echo $A; sleep 600 >/dev/null 2>&1 &") == "1234\nb\n"

    config = json.loads(team.kubeconfig.read_text())
    config["contexts"].append({"name": "other", "context": {"cluster": "test", "namespace": "default"}})
    team.kubeconfig.write_text(json.dumps({**config, "current-context": "other"}))
    monkeypatch.delenv("KUBECONFIG")
    await hub.computers.reset(box)
    assert await sh("pgrep -c -x sleep; pgrep -c -f busybox.sleep.3600$") == "0\n1\n"
    await hub.computers.remove(box)
    assert team.get("pods/theirs")["status"]["phase"] == "Running"

    box = await hub.computers.add(replace(box.spec, context="test"))
    team.delete("pods/theirs")
    await eventually(lambda: box.info.cause == "The pod theirs was deleted.", lambda: box.info)


async def test_the_dialog_adds_a_pod_and_says_what_its_start_waits_for(hub, team):
    team.run_pod("theirs", nodeSelector={"disk": "none"})
    async with seated(hub.paths, size=(80, 24)) as seat:
        await seat.press("A")
        await seat.click("○ pod")
        await seat.see("For a new sandbox")
        await seat.press("tab", *IMAGE, "tab", *"theirs", "enter")
        await seat.see("an image or a pod, not both")
        await seat.press("shift+tab", "end", "ctrl+u", "enter")
        await seat.see("Starting pod…", "No node can take the pod")
        team.delete("pods/theirs")
        await seat.see("The pod theirs was deleted.")
        await seat.press(*IMAGE, "tab", "end", "ctrl+u", "tab", "tab", "tab", "tab", "left", "enter")
        await seat.gone("Add a computer")
    assert hub.state.computers["pod"].label == f"pod of {IMAGE}, cluster's network"


async def test_a_pods_vnc_desktop_is_reached_through_the_pod(hub, agent, team):
    server = [need("Xtigervnc"), ":1", "-localhost", "-SecurityTypes", "None", "-geometry", "640x480"]
    team.run_pod("theirs", {"command": server})
    await hub.computers.add(make_spec("box", pod="theirs", vnc="127.0.0.1:5901", prefix=""))

    async def is_up():
        return not (await agent.call("computer_screenshot")).is_error

    await eventually(is_up)
    await agent.ok("computer_pointer_move", x=123, y=45)

    async def has_arrived():
        where = await agent.ok("compute_exec", command="DISPLAY=:1 xdotool getmouselocation")
        return where["stdout"].startswith("x:123 y:45 ")

    await eventually(has_arrived)


async def test_agents_open_pods_up_to_the_persons_limit(agent, sh, team, configure):
    await configure("kubernetes.agent_pods", 2)
    opening = {"op": "open", "kind": "sandbox"}
    assert "kubernetes.image" in (await agent.error("compute_target", **opening))["hint"]
    for key, value in {"image": IMAGE, "network": "host", "memory": "150m"}.items():
        await configure(f"kubernetes.{key}", value)
    names = ("sandbox", "b", "c")
    results = await asyncio.gather(*(agent.call("compute_target", **opening, name=name) for name in names))
    assert [result.structured.get("code") for result in results] == [None, None, "limit_exceeded"]
    assert "The network is the cluster's" in results[0].structured["instructions"]
    assert (await agent.ok("compute_target", **opening, name="b"))["target"] == "b"
    assert [pod["spec"]["containers"][0]["resources"]["limits"] for pod in team.all()] == [
        {"memory": "150Mi"}
    ] * 2
    assert await sh("hostname", target="sandbox") == "sandbox\n"


async def test_the_desktop_and_chromium_work_in_a_restricted_pod(hub, team):
    desk = Desk(hub, await hub.computers.add(replace(pod_spec(no_track=True), prefix="")))
    await desk.show(PAGE)
    await desk.agent.ok("compute_computer", action="click", x=200, y=220)
    await desk.agent.ok("compute_computer", action="type", text="héllo 世界")
    await desk.expect("field.value", "héllo 世界")
    assert "héllo 世界" in (await desk.agent.ok("compute_computer", action="read"))["text"]
    assert int(await desk.sh("df --output=size /dev/shm | tail -1")) > 1_000_000


def test_work_in_a_pod_outlives_the_daemon_and_what_a_crash_leaves_is_removed(team, cli, request):
    mortal = with_box(cli, request, "kubernetes")
    added = cli.run("computer", "add", "other", "--kubernetes", "--image", IMAGE, "--network", "host")
    assert f"in the namespace {team.name} of test." in added.stderr
    mortal.call("other_compute_write_file", path="work", content="unsaved")
    shell = mortal.call("box_compute_shell", op="open", chars="x=4$((1+1)); echo set$x\n", wait_for="set42")
    [proxy] = [each for each in family(cli.json("daemon", "status")["pid"]) if each.name() == "kubectl"]
    mortal.kill()
    until_gone([proxy])
    assert not list(cli.paths.sockets.glob("k*"))

    # The next daemon has neither the person's variables, nor any note of the other computer's guest.
    lines = cli.paths.ledger.read_text().splitlines(keepends=True)
    cli.paths.ledger.write_text("".join(line for line in lines if "computer/other" not in line))
    cli.run("computer", "list", env={"JUMPSEAT_HOME": cli.env["JUMPSEAT_HOME"], "PATH": os.defpath})
    mortal.until_ready()
    typing = {"op": "write", "session_id": shell["session_id"], "chars": "echo is$x\n", "wait_ms": 60_000}
    assert mortal.call("box_compute_shell", **typing, wait_for="is42")["matched"]
    until(lambda: [name.split("-")[1] for name in team.names()] == ["box"], team.names)
    assert mortal.call("other_compute_exec", command="cat work")["stdout"] == "unsaved"
    cli.run("daemon", "stop", "--yes")
    assert not team.names()
