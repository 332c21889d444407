import pytest
from support.testbed import Testbed, wait_for


@pytest.fixture(scope="session")
def testbed():
    with Testbed() as bed:
        yield bed


@pytest.fixture
def bed(testbed):
    """Three nodes. No actor may be left on any."""
    testbed.grow_to(3)
    yield testbed
    try:
        wait_for(lambda: not any(node.actors() for node in testbed.nodes), 20)
    except AssertionError:
        testbed.destroy_cluster()
        raise


@pytest.fixture
def bucket(testbed, request):
    testbed.start_store()
    return f"s3://runs/{request.node.originalname}"
