"""Runs a one-node Kubernetes in namespaces and cgroups of its own, as an unused user, until stdin closes.

Root starts it with a state folder and the folder of the programs. It prints the pid whose network has the
cluster, then "ready". It changes nothing on the machine, and keeps to the standard library.
"""

import contextlib
import ctypes
import json
import os
import select
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

FIRST_USER = 700_000
IMAGE = "localhost/box:1"
_MOUNTS, _THE_REST = 0x20000, 0x7E020000  # the user, network, pid, uts, ipc and cgroup namespaces
_CONTROLLERS = ("cpu", "cpuacct", "cpuset", "memory", "devices", "freezer", "blkio", "pids")
# An image is a skeleton. These are mounted into every container, which saves copying gigabytes.
_BORROWED = (
    "/usr",
    "/etc/alternatives",
    "/etc/chromium.d",
    "/etc/ld.so.cache",
    "/etc/fonts",
    "/var/cache/fontconfig",
)
_libc = ctypes.CDLL(None, use_errno=True)


def run(line, **options):
    return subprocess.run(line.split(), check=True, capture_output=True, **options).stdout


def unshare(flags):
    if _libc.unshare(flags):
        raise OSError(ctypes.get_errno(), "unshare")


@contextlib.contextmanager
def own_cgroups():
    """Below those of this process, so that its limits still hold."""
    groups = []
    try:
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, name, path = line.split(":", 2)
            parent = Path(f"/sys/fs/cgroup/{name.removeprefix('name=') or 'unified'}{path}")
            (group := parent / f"jumpseat-cluster-{os.getpid()}").mkdir()
            groups.append(group)
            for file in ("cpuset.cpus", "cpuset.mems") if name == "cpuset" else ():
                (group / file).write_text((parent / file).read_text())
            for entry in (group, *group.iterdir()):
                os.chown(entry, FIRST_USER, FIRST_USER)
        yield groups
    finally:
        for group in groups:
            for folder, _, _ in os.walk(group, topdown=False):
                os.rmdir(folder)


def supervise(state, programs):
    (state / "programs").mkdir()
    os.chown(state, FIRST_USER, FIRST_USER)
    with own_cgroups() as groups:
        (from_child, to_parent), (from_parent, to_child) = os.pipe(), os.pipe()
        if not (child := os.fork()):
            try:
                enter(state, programs, groups, to_parent, from_parent)
            except BaseException:
                sys.excepthook(*sys.exc_info())
            os._exit(1)
        os.close(to_parent)
        os.read(from_child, 1)
        for file in ("uid_map", "gid_map"):
            Path(f"/proc/{child}/{file}").write_text(f"0 {FIRST_USER} 65536")
        os.write(to_child, b".")
        first = int(os.read(from_child, 16))
        print(first, flush=True)
        signal.signal(signal.SIGTERM, lambda *_: os.kill(first, signal.SIGKILL))
        if 0 in select.select([0, from_child], [], [])[0]:
            os.kill(first, signal.SIGKILL)  # With its first process, the kernel ends the whole namespace.
        os.waitpid(child, 0)


def enter(state, programs, groups, to_parent, from_parent):
    for group in groups:
        (group / "cgroup.procs").write_text("0")
    unshare(_MOUNTS)  # The unused user may not be able to enter the folder that the programs are in.
    run("mount --make-rprivate /")
    subprocess.run(["mount", "--bind", programs, state / "programs"], check=True)
    unshare(_THE_REST)
    os.write(to_parent, b".")
    os.read(from_parent, 1)
    os.setgroups([])
    os.setresgid(0, 0, 0)
    os.setresuid(0, 0, 0)
    _libc.prctl(1, signal.SIGKILL)  # when the parent dies
    if first := os.fork():
        os.write(to_parent, b"%d" % first)
        os.wait()
        os._exit(0)
    _libc.prctl(1, signal.SIGKILL)
    os.chdir(state)
    path = f"{state}/programs/env/bin:{state}/programs/debian/usr/bin:/usr/sbin:/usr/bin:/sbin:/bin"
    os.environ.clear()
    os.environ.update(PATH=path, HOME=str(state), KUBECONFIG=f"{state}/kubeconfig")
    furnish()
    configure(state)
    start(state)
    print("ready", flush=True)
    while True:
        os.wait()


def furnish():
    for folder in ("lib", "log", "cni", "volumes"):
        os.mkdir(folder)
    for mount in ("-t proc proc /proc", "-t sysfs sys /sys", "-t tmpfs groups /sys/fs/cgroup"):
        run(f"mount {mount}")
    hierarchies = {name: f"cgroup -o {name}" for name in _CONTROLLERS}
    for name, kind in {**hierarchies, "systemd": "cgroup -o none,name=systemd", "unified": "cgroup2"}.items():
        os.mkdir(f"/sys/fs/cgroup/{name}")
        run(f"mount -t {kind} group /sys/fs/cgroup/{name}")
    for mount in ("--bind lib /var/lib", "--bind log /var/log", "-t tmpfs run /run", "--make-rshared /"):
        run(f"mount {mount}")
    run("hostname 127.0.0.1")
    run("ip link set lo up")


def configure(state):
    run("openssl ecparam -name prime256v1 -genkey -noout -out key.pem")
    signed = "-subj /O=system:masters/CN=admin -addext subjectAltName=IP:127.0.0.1"
    run(f"openssl req -x509 -key key.pem -out cert.pem -days 2 {signed}")
    cert, key = f"{state}/cert.pem", f"{state}/key.pem"
    container = json.loads(run("ctr oci spec"))
    del container["process"]["rlimits"]
    container["mounts"] = [mount for mount in container["mounts"] if mount["destination"] != "/run"] + [
        {"destination": path, "source": path, "type": "bind", "options": ["rbind", "ro"]}
        for path in _BORROWED
        if os.path.exists(path)
    ]
    bridge = {"type": "bridge", "bridge": "pods", "ipam": {"type": "host-local", "subnet": "10.88.0.0/24"}}
    files = {
        "container.json": container,
        "cni/10.conflist": {"cniVersion": "1.0.0", "name": "pods", "plugins": [bridge]},
        "kubeconfig": {
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
            "clusters": [
                {
                    "name": "test",
                    "cluster": {"server": "https://127.0.0.1:6443", "certificate-authority": cert},
                }
            ],
            "users": [{"name": "admin", "user": {"client-certificate": cert, "client-key": key}}],
        },
        "kubelet.json": {
            "apiVersion": "kubelet.config.k8s.io/v1beta1",
            "kind": "KubeletConfiguration",
            "featureGates": {"KubeletInUserNamespace": True},
            "address": "127.0.0.1",
            "readOnlyPort": 0,
            "healthzPort": 0,
            "oomScoreAdj": 0,
            "makeIPTablesUtilChains": False,
            "failSwapOn": False,
            "failCgroupV1": False,
            "resolvConf": "/dev/null",
            "volumePluginDir": f"{state}/plugins",
            "imageGCHighThresholdPercent": 100,
            "evictionHard": {"memory.available": "100Mi"},
            "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
            "authentication": {"x509": {"clientCAFile": cert}},
        },
    }
    for name, content in files.items():
        Path(name).write_text(json.dumps(content))
    Path("containerd.toml").write_text(f"""version = 2
disabled_plugins = ["io.containerd.internal.v1.opt", "io.containerd.snapshotter.v1.aufs"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{IMAGE}"
restrict_oom_score_adj = true
disable_apparmor = true
cni = {{ bin_dir = "/usr/lib/cni", conf_dir = "{state}/cni" }}
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
base_runtime_spec = "{state}/container.json"
""")


def start(state):
    def serve(line):
        with open(f"log/{line.split()[0]}.log", "wb") as log:
            subprocess.Popen(line.split(), stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def until_it_works(line):
        deadline = time.monotonic() + 120
        while (done := subprocess.run(line.split(), capture_output=True)).returncode:
            assert time.monotonic() < deadline, f"{line}: {done.stderr.decode()}"
            time.sleep(0.25)

    store = "http://127.0.0.1:2379"
    serve(
        f"etcd --data-dir /run/etcd --listen-client-urls {store} --advertise-client-urls {store}"
        " --listen-peer-urls http://127.0.0.1:2380"
    )
    serve("containerd --config containerd.toml")
    serve(
        f"kube-apiserver --etcd-servers {store} --bind-address 127.0.0.1 --advertise-address 127.0.0.1"
        " --endpoint-reconciler-type none --service-cluster-ip-range 10.96.0.0/24 --authorization-mode RBAC"
        " --tls-cert-file cert.pem --tls-private-key-file key.pem --client-ca-file cert.pem"
        " --kubelet-client-certificate cert.pem --kubelet-client-key key.pem"
        " --kubelet-preferred-address-types Hostname --service-account-issuer test"
        " --service-account-key-file key.pem --service-account-signing-key-file key.pem"
    )
    until_it_works("ctr --namespace k8s.io images import images.tar")
    until_it_works("kubectl get --raw /readyz")
    alone = "--kubeconfig kubeconfig --secure-port 0 --leader-elect=false"
    serve("kubelet --config kubelet.json --kubeconfig kubeconfig")
    serve(f"kube-scheduler {alone}")
    serve(
        f"kube-controller-manager {alone} --root-ca-file cert.pem --flex-volume-plugin-dir plugins"
        " --service-account-private-key-file key.pem"
    )
    until_it_works("kubectl get serviceaccount default")
    until_it_works("kubectl wait --for condition=Ready node/127.0.0.1 --timeout 5s")


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    try:
        supervise(folder, sys.argv[2])
    finally:
        shutil.rmtree(folder, ignore_errors=True)
