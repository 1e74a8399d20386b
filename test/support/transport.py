"""Checks which transport the halos take, under a mocked or a real CUDA-aware MPI."""

import re

from support.launch import BUILD

PROGRAM = BUILD / "test" / "halo_transport"
REACHABLE = {"SPARGO_CHECKING_AWARE_MPI": "1"}
OVER_TCP = {"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}
# What each setting leads to, where MPI's CUDA support is off and where it is on.
OUTCOMES = [
    ("off", "auto", "host staging: .*support is off"),
    ("off", "direct", "halo_transport=direct would crash: .*support is off"),
    ("on", "auto", "direct: .*arrived intact"),
    ("on", "direct", "direct: .*setting"),
    ("on", "staging", "host staging: .*setting"),
]


def check_outcome(backend, setting, pattern, env, wrapper=(), ranks=2):
    """The program checks the numbers."""
    env = env | (REACHABLE if pattern.startswith("direct") else {})
    settings = f"backend={backend.setting} halo_transport={setting} poison=yes pool_ranks=no"
    status = 3 if pattern.startswith("halo_transport") else 0
    result = backend.run(*wrapper, PROGRAM, settings, ranks=ranks, env=env, status=status)
    assert re.match(pattern, result.stdout), result.stdout
