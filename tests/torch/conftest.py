import pytest
from tensors import PATHS, taking


@pytest.fixture(scope="module", params=PATHS)
def device(request):
    with taking(request.param) as device:
        yield device
