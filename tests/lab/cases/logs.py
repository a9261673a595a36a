"""Reads containerd's log files, where each line begins with its time."""

import re
from datetime import datetime

# An API server opens its port before it has read its RBAC objects, and until then refuses even cluster-admin.
# On a busy machine that took 0.7 s.
WARM_UP_SECONDS = 5


def time_of(line):
    return datetime.fromisoformat(line.split()[0]).timestamp()


def refusals(ccm_log, api_server_log):
    """The lines that show a missing permission."""
    starts = [time_of(line) for line in api_server_log if "Serving securely on" in line]

    def is_excused(line):
        # A CCM that cannot start exits with its usage text, which has the word too.
        return re.search(r" F +--", line) or any(0 <= time_of(line) - start <= WARM_UP_SECONDS for start in starts)

    return [line for line in ccm_log if "forbidden" in line.lower() and not is_excused(line)]
