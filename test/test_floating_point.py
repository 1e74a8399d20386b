"""The caller's floating-point traps, flags and rounding mode."""

import platform
import re

import pytest

from support.launch import BUILD, ROOT, run
from support.solving import HAS_DIRECT

GUARDS = {"floating_point_switch", "context_enter", "call_begin", "call_begin_on_stream"}
ARITHMETIC = re.compile(
    r"\tv?((add|sub|mul|div|sqrt|min|max|cmp\w*|u?comi|round)[sp][sd]|cvt\w+|f[a-z]\w+) "
    r"|<(strto[df]|strtold|\w*mul[sd]c3|hypot|cabs|pow|exp|log|ldexp)(@plt)?>"
)


@pytest.mark.parametrize(("ranks", "workers"), [(1, "early"), (1, "late"), (3, "early")])
def test_no_call_traps_or_leaves_a_trace_on_any_thread(backend, ranks, workers, tmp_path):
    words = BUILD / "test/floating_point", f"backend={backend.setting} threads=2", workers
    solves = ["", "precond=amg", "method=gmres precond=ilu"]
    solves += ["precond=direct precond.ranks=all"] * HAS_DIRECT
    assert backend.run(*words, *solves, ranks=ranks, cwd=tmp_path).stdout == "passed\n" * ranks


def find_unguarded(functions, address, seen):
    """The chain of calls from that function to arithmetic, if no function in it takes the guard."""
    name, code = functions[address]
    callees = re.findall(r"\t(?:call|j\w+) +(\w+) <([\w.]+)>", code)
    if address in seen or GUARDS & {name, *(callee for _, callee in callees)}:
        return None
    seen.add(address)
    if ARITHMETIC.search(code):
        return [name]
    chains = (find_unguarded(functions, callee, seen) for callee, _ in callees)
    return next(([name, *chain] for chain in chains if chain), None)


@pytest.mark.skipif(platform.machine() != "x86_64", reason="it reads x86-64 instructions")
def test_every_public_call_that_computes_takes_the_default_environment():
    """One that fails here needs ENTER or DEFAULT_FLOATING_POINT."""
    listing = run("objdump", "-d", "--no-show-raw-insn", BUILD / "lib/libspargo.so").stdout
    found = re.findall(r"(?m)^0*(\w+) <(.+)>:\n((?:.+\n)*)", listing)
    functions = {address: (name, code) for address, name, code in found}
    public = [address for address, name, _ in found if re.fullmatch(r"spargo_\w+", name)]
    assert len(public) > 100
    assert any(ARITHMETIC.search(code) for _, _, code in found)
    chains = (find_unguarded(functions, address, set()) for address in public)
    unguarded = [" > ".join(chain) for chain in chains if chain]
    assert not unguarded, "\n".join(unguarded)


def test_every_parallel_region_guards_its_workers():
    """One that fails here needs PARALLEL or PARALLEL_FOR."""
    sources = [
        path for top in ("base", "common", "cpu", "env") for path in ROOT.glob(f"{top}/**/*.[ch]")
    ]
    regions = [path for path in sources if "omp parallel" in path.read_text()]
    assert regions == [ROOT / "env/threads.h"]
