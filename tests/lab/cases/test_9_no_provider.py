import json

import pytest
from harness import SSH, ccmctl


@pytest.mark.on("bare")
def test_a_cluster_that_never_had_a_provider_gets_no_finding(cluster):
    for access in ([], SSH):
        audit = json.loads(ccmctl("audit", "-o", "json", *access).stdout)
        assert (audit["findings"], audit["unknown"], audit["cluster"]["provider"]) == ([], [], None)
        assert {group["state"] for group in audit["components"]} == {"none"}
