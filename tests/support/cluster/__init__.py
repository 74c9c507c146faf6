"""A real one-node Kubernetes that a test or a benchmark starts and removes, and ways to look into it."""

import contextlib
import hashlib
import io
import itertools
import json
import os
import platform
import subprocess
import sys
import tarfile
import tempfile
import threading
from pathlib import Path

import httpx
import yaml

from support.cluster.node import FIRST_USER, IMAGE
from support.parts import ROOT, missing, need, peer
from support.waiting import until

WITHOUT_PYTHON = "localhost/bare:1"
ROLE = ROOT / "docs" / "kubernetes-role.yaml"
_GROUPS = {
    "networkpolicies": "apis/networking.k8s.io",
    "roles": "apis/rbac.authorization.k8s.io",
    "rolebindings": "apis/rbac.authorization.k8s.io",
}


def _archive(entries):
    """`entries` are bytes for a program or file, and None for what this machine has at that path."""
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for path, content in entries.items():
            if content is not None:
                info = tarfile.TarInfo(path)
                info.size, info.mode = len(content), 0o755
                tar.addfile(info, io.BytesIO(content))
            elif os.path.lexists(path):
                tar.add(path, recursive=False)
    return archive.getvalue()


def _images(busybox):
    """Both sleep. The machine's /usr is mounted into them, which only `IMAGE` has on its PATH."""
    skeleton = dict.fromkeys(("/bin", "/sbin", "/lib", "/lib64", "/tmp", "/home", "/etc", "/usr"))
    layer = _archive({**skeleton, "static/busybox": busybox.read_bytes()})
    files, manifest = {"layer.tar": layer}, []
    for number, (name, path) in enumerate({IMAGE: "/usr/bin:/bin", WITHOUT_PYTHON: "/static"}.items()):
        sleep = ["/static/busybox", "sh", "-c", "trap exit TERM; /static/busybox sleep 3600 & wait"]
        config = {
            "os": "linux",
            "architecture": {"x86_64": "amd64", "aarch64": "arm64"}[platform.machine()],
            "config": {"Env": [f"PATH={path}", "FROM_IMAGE=yes"], "Cmd": sleep},
            "rootfs": {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]},
        }
        files[f"{number}.json"] = json.dumps(config).encode()
        manifest.append({"Config": f"{number}.json", "RepoTags": [name], "Layers": ["layer.tar"]})
    return _archive({**files, "manifest.json": json.dumps(manifest).encode()})


class Cluster:
    """`bin` has a kubectl that reaches it. Its network is its own, so nothing else does."""

    def __init__(self):
        self._numbers = itertools.count(1)
        self._stack = contextlib.ExitStack()

    def __enter__(self):
        if os.getuid() or not os.path.exists("/sys/fs/cgroup/memory"):
            missing("what the test cluster needs, which is root on Linux with cgroups v1,")
        programs = peer("kubernetes/.recipe").parent
        for program in ("runc", "nft", "ip", "openssl", "nsenter"):
            need(program)
        try:
            self._start(programs)
        except BaseException:
            self._stack.close()
            raise
        return self

    def __exit__(self, *_):
        self._stack.close()

    def _start(self, programs):
        self.folder = Path(tempfile.mkdtemp(prefix="js-cluster-", dir="/tmp"))
        (self.folder / "images.tar").write_bytes(_images(programs / "debian/bin/busybox"))
        command = [sys.executable, Path(__file__).with_name("node.py"), self.folder, programs]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "start_new_session": True}
        node = self._stack.enter_context(subprocess.Popen(command, text=True, **pipes))
        self.inside = ["nsenter", "--net", "--target", node.stdout.readline().strip()]
        assert node.stdout.readline() == "ready\n", "The cluster did not start."
        self.bin, self.kubeconfig = self.folder / "bin", self.folder / "kubeconfig"
        self.bin.mkdir()
        kubectl = f"{' '.join(self.inside)} {programs}/env/bin/kubectl --cache-dir={self.folder}/cache"
        (self.bin / "kubectl").write_text(f'#!/bin/sh\nexec {kubectl} "$@"\n')
        (self.bin / "kubectl").chmod(0o755)
        socket = self.folder / "admin.sock"
        command = [self.bin / "kubectl", "--kubeconfig", self.kubeconfig, "proxy", "--unix-socket", socket]
        proxy = self._stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE))
        self._stack.callback(proxy.kill)
        proxy.stdout.readline()
        transport = httpx.HTTPTransport(uds=str(socket))
        self._http = httpx.Client(transport=transport, base_url="http://localhost", timeout=60)
        self._stack.enter_context(self._http)

    def request(self, method, resource, namespace=None, body=None, **query):
        """As its administrator. `resource` may go on with a name. None if there is no such thing."""
        group = _GROUPS.get(resource.partition("/")[0], "api")
        path = f"/{group}/v1/{f'namespaces/{namespace}/' if namespace else ''}{resource}"
        kind = {"content-type": "application/merge-patch+json"} if method == "PATCH" else {}
        response = self._http.request(method, path, json=body, params=query, headers=kind)
        assert response.is_success or response.status_code == 404, response.text
        return response.json() if response.is_success else None

    def namespace(self, security="restricted", rules=None):
        return Namespace(self, f"team-{next(self._numbers)}", security, rules)

    def add_volume(self):
        """It has no provisioner, so each claim needs one of these. Returns its folder."""
        folder = self.folder / "volumes" / f"volume-{next(self._numbers)}"
        folder.mkdir()
        folder.chmod(0o777)
        os.chown(folder, FIRST_USER, FIRST_USER)
        spec = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"]}
        volume = {"metadata": {"name": folder.name}, "spec": {**spec, "hostPath": {"path": str(folder)}}}
        self.request("POST", "persistentvolumes", body=volume)
        return folder

    def filter(self, rules):
        """Replaces the packet filter's table of that name in the cluster's network."""
        subprocess.run([*self.inside, need("nft"), "-f", "-"], input=rules, text=True, check=True)

    @contextlib.contextmanager
    def out_of_reach(self):
        """Its API server resets the connections of all but its own parts, which run as its root."""
        chain = "type filter hook output priority 0; tcp dport 6443 meta skuid != 0 reject with tcp reset;"
        self.filter(f"table inet outage {{ chain out {{ {chain} }}; }}")
        try:
            yield
        finally:
            self.filter("delete table inet outage")


class Namespace:
    """One of its own for a test, with a user who has only the Role that Jumpseat ships, or else `rules`."""

    def __init__(self, cluster, name, security, rules):
        self.cluster, self.name = cluster, name
        labels = {"pod-security.kubernetes.io/enforce": security}
        cluster.request("POST", "namespaces", body={"metadata": {"name": name, "labels": labels}})
        role = yaml.safe_load(ROLE.read_text())
        self.create("roles", role["metadata"]["name"], rules=role["rules"] if rules is None else rules)
        self.create("serviceaccounts", "person")
        self.create(
            "rolebindings",
            "person",
            roleRef={"kind": "Role", "name": role["metadata"]["name"]},
            subjects=[{"kind": "ServiceAccount", "name": "person", "namespace": name}],
        )
        until(lambda: self.get("serviceaccounts/default"))
        self.kubeconfig = cluster.folder / f"{name}.kubeconfig"
        self.sign_in()

    def sign_in(self, user=None):
        """Writes its kubeconfig, with a new token unless another `user` is given."""
        token = self.cluster.request("POST", "serviceaccounts/person/token", self.name, {"spec": {}})
        config = json.loads(self.cluster.kubeconfig.read_text())
        config["users"] = [{"name": "person", "user": user or {"token": token["status"]["token"]}}]
        config["contexts"][0]["context"] = {"cluster": "test", "user": "person", "namespace": self.name}
        self.kubeconfig.write_text(json.dumps(config))

    @property
    def environment(self):
        return {"PATH": f"{self.cluster.bin}:{os.environ['PATH']}", "KUBECONFIG": str(self.kubeconfig)}

    def get(self, resource):
        return self.cluster.request("GET", resource, self.name)

    def all(self, resource="pods"):
        return self.get(resource)["items"]

    def names(self, resource="pods"):
        return [item["metadata"]["name"] for item in self.all(resource)]

    def create(self, resource, name, labels=None, **fields):
        body = {"metadata": {"name": name, "labels": labels or {}}, **fields}
        return self.cluster.request("POST", resource, self.name, body)

    def delete(self, resource):
        self.cluster.request("DELETE", resource, self.name)

    def run_pod(self, name, *containers, **spec):
        """One that is not Jumpseat's. Each of `containers` adds to a sleeping one."""
        locked = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
        plain = {"name": "app", "image": IMAGE, "env": [{"name": "HOME", "value": "/tmp"}]}
        user = {"runAsNonRoot": True, "runAsUser": 1234, "seccompProfile": {"type": "RuntimeDefault"}}
        containers = [{**plain, "securityContext": locked, **each} for each in containers or [{}]]
        spec = {"containers": containers, "securityContext": user, "terminationGracePeriodSeconds": 1, **spec}
        self.create("pods", name, spec=spec)

    @contextlib.contextmanager
    def enforcing_policies(self):
        """Stands in for a network plugin: the kernel drops the packets of each pod that a policy selects."""
        table, is_over = f"table bridge {self.name.replace('-', '_')}", threading.Event()

        def enforce():
            shut = set()
            while not is_over.wait(0.2):
                selectors = [
                    p["spec"]["podSelector"].get("matchLabels", {}) for p in self.all("networkpolicies")
                ]
                now = {
                    pod["status"]["podIP"]
                    for pod in self.all()
                    if "podIP" in pod["status"]
                    and any(each.items() <= pod["metadata"].get("labels", {}).items() for each in selectors)
                }
                if now != shut:
                    drops = "".join(f"ip saddr {address} drop; " for address in now)
                    chain = f"chain out {{ type filter hook prerouting priority 0; {drops}}}"
                    self.cluster.filter(f"{table}; delete {table}; {table} {{ {chain}; }}")
                    shut = now

        (thread := threading.Thread(target=enforce)).start()
        try:
            yield
        finally:
            is_over.set()
            thread.join()
            self.cluster.filter(f"{table}; delete {table}")
