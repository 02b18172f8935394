import pytest
from base_projects import Repository


@pytest.fixture(params=["table", "call"])
def repo(request, project):
    return Repository(project, request.param)
