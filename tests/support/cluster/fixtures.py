"""The test cluster as fixtures. It costs a core some of its time, so it runs only for one file's tests."""

import pytest

from jumpseat.providers.kubernetes import KubernetesSpec
from support.cluster import IMAGE, Cluster


@pytest.fixture(scope="module")
def cluster():
    with Cluster() as running:
        yield running


@pytest.fixture
def enter(cluster, monkeypatch):
    """Makes a namespace, and makes it that of kubectl. A daemon in another process must start afterwards."""

    def enter(**options):
        namespace = cluster.namespace(**options)
        for name, value in namespace.environment.items():
            monkeypatch.setenv(name, value)
        return namespace

    return enter


@pytest.fixture
def team(enter):
    """A namespace that enforces Pod Security's `restricted`."""
    return enter()


def pod_spec(name="box", **fields):
    return KubernetesSpec(name=name, prefix=f"{name}_", **{"image": IMAGE, "network": "host", **fields})


@pytest.fixture
def kubernetes_spec(team):
    return pod_spec()
