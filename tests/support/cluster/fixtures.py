"""The test cluster as fixtures. It costs a core some of its time, so it runs only for one file's tests."""

import pytest

from jumpseat.providers.kubernetes import KubernetesSpec
from support.cluster import IMAGE, Cluster


@pytest.fixture(scope="module")
def cluster():
    with Cluster() as running:
        yield running


@pytest.fixture
def new_team(cluster, monkeypatch):
    """Makes a namespace, and makes it that of kubectl. A daemon in another process must start afterwards."""

    def new_team(**options):
        namespace = cluster.namespace(**options)
        for name, value in namespace.environment.items():
            monkeypatch.setenv(name, value)
        return namespace

    return new_team


@pytest.fixture
def team(new_team):
    """A namespace that enforces Pod Security's `restricted`."""
    return new_team()


def pod_spec(name="box", **fields):
    return KubernetesSpec(name=name, prefix=f"{name}_", **{"image": IMAGE, "network": "host", **fields})


@pytest.fixture
def kubernetes_spec(team):
    return pod_spec()
