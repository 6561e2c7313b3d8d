import pytest

import astrosheep


@pytest.fixture(scope="session")
def table():
    """Simulated sources all over the sky, with gaps and a few rows that cannot be classified."""
    table = astrosheep.simulate(600)
    table["ra"][:], table["dec"][:] = table["id"] * 137.5 % 360, table["id"] / 4 - 75
    for column in table.columns[3:-2].values():
        column[::50] = -9999
    return table


@pytest.fixture(scope="package")
def cluster():
    """Two worker processes, which are restarted if they die, on loopback."""
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": 0}
    with LocalCluster(
        n_workers=2, threads_per_worker=1, scheduler_kwargs={"dashboard": False}, **options
    ) as cluster:
        yield cluster


@pytest.fixture
def client(cluster):
    with cluster.get_client() as client:
        client.wait_for_workers(2)
        yield client
