import pytest
from logs import refusals

API_SERVER_LOG = [
    "2026-01-01T10:00:10.310810317Z stderr F secure_serving.go:210] Serving securely on [::]:6443",
    "2026-01-01T10:00:30.000000001Z stderr F shared_informer.go:262] Caches are synced for node_authorizer",
]


@pytest.mark.parametrize(("second", "counts"), [(10.2, True), (10.9, False), (15.4, True), (30.5, True)])
def test_a_refusal_counts_unless_an_api_server_has_just_started(second, counts):
    log = [f'2026-01-01T10:00:{second}Z stderr F nodes is forbidden: User "ccm" cannot list resource "nodes"']
    assert refusals(log, API_SERVER_LOG) == (log if counts else [])
    assert refusals(log, []) == log
