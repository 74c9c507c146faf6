"""What is settled about a pod before any cluster is asked: its flags, its template and its note."""

import json

import pytest

from jumpseat.errors import JumpseatError
from jumpseat.providers.editing import edited
from jumpseat.providers.flags import make_spec
from jumpseat.targets.kubernetes import template
from jumpseat.targets.kubernetes.manifests import Manifests, PodOptions
from jumpseat.targets.kubernetes.place import read_note
from jumpseat.targets.layout import Layout
from support.parts import ROOT

POD = {"sandbox": True, "kubernetes": True, "image": "python:3.12"}
TEMPLATE = "# café\nmetadata:\n  labels: {since: 2026-01-02}\nspec:\n  runtimeClassName: gvisor\n"
BOMB = "spec:\n  a0: &a0 [1]\n" + "".join(f"  a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


def pod_from(tmp_path, content):
    (file := tmp_path / "pod.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
    options = PodOptions("python:3.12", memory=2**30, cpus=None, storage=0, as_root=False, template=str(file))
    inside = Layout(name="box", network="none", variables={})
    given = template.read(str(file))
    return Manifests(name="p", owner="me", inside=inside, options=options, template=given).pod(None)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({**POD, "image": None}, "needs an image"),
        ({**POD, "mount": ["/usr:/work"]}, "--mount does not go with --kubernetes"),
        ({**POD, "storage": "much"}, "not a volume's size"),
        ({**POD, "namespace": "../other"}, "not a namespace's name"),
        ({**POD, "track": ["/srv"]}, "keeps only its home"),
        ({**POD, "vnc": "localhost:5901"}, "one kind"),
        ({"sandbox": True, "storage": "5g"}, "--storage goes only with --kubernetes"),
        ({"pod": "--all"}, "not a pod's name"),
        ({"pod": "a/b/c"}, "not a pod's name"),
    ],
)
def test_a_definition_that_could_not_work_is_refused(flags, words):
    with pytest.raises(JumpseatError, match=words):
        make_spec("box", **flags).check()


def test_an_edit_cannot_part_a_pod_from_its_volume():
    old = make_spec("box", **POD, storage="5g")
    edited(old, {"memory": "1g", "storage": "5Gi"}).check_follows(old)
    with pytest.raises(JumpseatError, match="must stay"):
        edited(old, {"namespace": "other"}).check_follows(old)


@pytest.mark.parametrize(
    "content",
    [
        TEMPLATE,
        TEMPLATE.replace("\n", "\r\n").encode("utf-8-sig"),
        TEMPLATE.encode("utf-16"),
        f"---\napiVersion: v1\nkind: Pod\n{TEMPLATE}status: {{}}\n---\n",
        json.dumps(
            {"metadata": {"labels": {"since": "2026-01-02"}}, "spec": {"runtimeClassName": "gvisor"}},
            indent="\t",
        ),
    ],
)
def test_a_template_is_read_as_people_save_it(tmp_path, content):
    pod = pod_from(tmp_path, content)
    assert (pod["metadata"]["labels"]["since"], pod["spec"]["runtimeClassName"]) == ("2026-01-02", "gvisor")


def test_a_template_goes_over_the_defaults_and_under_the_flags(tmp_path):
    own = {
        "name": "sandbox",
        "image": "other",
        "args": ["x"],
        "resources": {"limits": {"memory": "5Gi", "gpu": 1}},
    }
    spec = {"containers": [{"name": "db"}, own], "securityContext": {"runAsUser": None}}
    pod = pod_from(tmp_path, json.dumps({"metadata": {"labels": {"jumpseat.owner": "you"}}, "spec": spec}))
    sandbox, sidecar = pod["spec"]["containers"]
    assert (sandbox["image"], sidecar, pod["metadata"]["labels"]["jumpseat.owner"]) == (
        "python:3.12",
        {"name": "db"},
        "me",
    )
    assert "args" not in sandbox and sandbox["resources"] == {"limits": {"memory": "1024Mi", "gpu": 1}}
    assert (
        "runAsUser" not in pod["spec"]["securityContext"] and pod["spec"]["securityContext"]["runAsNonRoot"]
    )


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "is empty"),
        ("spec: [", "is not YAML"),
        ("kind: Deployment", "holds a Deployment"),
        ("nodeSelector: {a: b}", "nodeSelector at its top"),
        ("spec: {}\n---\nspec: {}", "does not hold one Pod"),
        ("spec: {hostNetwork: true}", "would not be a sandbox"),
        ("spec: {hostPID: true}", "would not be a sandbox"),
        ("metadata: {labels: [a]}", "labels"),
        ("spec: {containers: [{env: []}]}", "container without a name"),
        ("spec: {a: .inf}", "is not YAML"),
        (b"spec: \xff", "is not text"),
        ('spec: {a: "\\ud800"}', "is not text"),
        ("spec: {a: !!bool maybe}", "does not fit its"),
        ("spec: {a: !!timestamp soon}", "does not fit its"),
        ('spec: {a: !!int ""}', "does not fit its"),
        pytest.param(f"spec: {{a: &a {'x' * 30_000}, b: [{'*a,' * 100}]}}", "MB of text", id="long text"),
        pytest.param("[" * 5000, "nested too deeply", id="deep"),
        pytest.param(BOMB, "more than 20,000 values", id="bomb"),
        pytest.param("#" * 70_000, "is larger than", id="large"),
    ],
)
def test_a_bad_template_is_refused_with_its_cause(tmp_path, content, words):
    with pytest.raises(JumpseatError, match=words) as caught:
        pod_from(tmp_path, content)
    assert caught.value.hint


def test_a_note_of_version_1_is_read_and_a_later_one_is_refused(tmp_path):
    note = read_note(folder := ROOT / "tests/fixtures/cluster-1")
    assert (note.place.namespace, note.pod, note.has_policy) == ("agents", "jumpseat-dev-a1b2c3", True)
    later = (folder / "cluster.json").read_text().replace('"version": 1', '"version": 2')
    (tmp_path / "cluster.json").write_text(later)
    with pytest.raises(JumpseatError, match="later format"):
        read_note(tmp_path)
