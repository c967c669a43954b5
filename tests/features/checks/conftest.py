from types import SimpleNamespace

import pytest

from fixtures import audit
from fixtures.server import Server


@pytest.fixture
def planted(serve):
    """The two sites, and `short` for their URLs as the planted faults have them."""
    with Server({}) as gone:
        closed = gone.url
    other = serve(audit.other_site())
    own = serve(audit.own_site(other.url, closed))

    def short(url):
        for origin, name in ((own.url, ""), (other.url, "other"), (closed, "closed")):
            url = url.replace(origin + "/", name + "/")
        return url

    return SimpleNamespace(own=own, other=other, short=short)
