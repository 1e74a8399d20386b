"""Times `auto` against each named choice on the members of family.py, writes the figures as JSON
and prints their table. With --page it also fills that page's region `ratios`, as in render.py.

A time is that of set-up plus solve, warm, from a matrix that is already in the backend. A named
choice is cut off once it has taken longer than the best so far, which at first is auto.
"""

import argparse
import functools
import json
import math
import pickle
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

import family
import spargo
from render import table, update_page
from worker import Lost, Overran, Worker

AUTO = "auto"
TOLERANCE = 1e-8  # that of rtol=auto
MOST_RUNS = 3
REPEAT_SECONDS = 0.6  # within which a choice that solves runs again
RETRY_SECONDS = 0.05  # the same for one that was cut off, perhaps only for being cold
GRACE_SECONDS = 2.0  # a shorter overrun costs less than a new worker
FAR = 2  # times the best, from which a forecast rules a choice out
DEAR_SECONDS = 0.5  # a cheaper try is made whatever the forecast
SEQUENTIAL = ("direct", "ilut")  # their set-ups grow at least as the rows do, on any backend


@dataclass
class Run:
    """`outcome` is solved, wrong, failed, cut off, killed, crashed or skipped."""

    outcome: str
    seconds: float = 0
    setup_seconds: float = 0
    residual: float = 1  # by SciPy if there is an answer, and else the least that was heard
    iterations: int = 0
    took: str = ""
    note: str = ""


@dataclass
class Forecast:
    """The least seconds that a choice should need for each row, from a smaller member."""

    setup: float
    total: float


def named_choices(member: family.Member) -> list[str]:
    """Likely winners are first, since they shorten the others' time."""
    if member.is_definite:
        iterative = ["cg amg", "cg jacobi", "cg ic"]
    else:
        pairs = [(m, p) for p in ("amg", "ilu", "jacobi") for m in ("bicgstab", "gmres")]
        iterative = [" ".join(pair) for pair in pairs] + ["minres jacobi"] * member.is_hermitian
    return [iterative[0], "direct", *iterative[1:], "bicgstab ilut", "gmres ilut"]


def precond_of(choice: str) -> str:
    return choice.split()[-1]


def settings_of(choice: str) -> dict[str, Any]:
    if choice == AUTO:
        return {}
    method = choice.split()[0] if " " in choice else AUTO
    return {"method": method, "precond": precond_of(choice), "max_iterations": 10**8}


def check(member: family.Member, x: np.ndarray) -> tuple[str, float]:
    """On a fine plate the rounding of x alone leaves more than the tolerance."""
    size = np.linalg.norm(member.b)
    residual, allowed = float(np.linalg.norm(member.b - member.a @ x) / size), 2 * TOLERANCE
    if residual > allowed:
        floor = np.finfo(float).eps * np.linalg.norm(abs(member.a) @ abs(x)) / size
        allowed += min(4 * float(floor), 1e-3)
    return "solved" if residual <= allowed else "wrong", residual


class System:
    """A member in the backend's memory."""

    def __init__(self, member: family.Member, context: spargo.Context) -> None:
        self.member = member
        self.matrix = spargo.Matrix(member.a, context=context, block_size=member.block_size)
        # The matrix keeps its inspection and its format, so only the first choice would pay.
        self.matrix.inspect()
        self.matrix.matvec(member.b)

    def run(self, choice: str, limit: float) -> Run:
        least, solver, x, note = 1.0, None, None, ""
        hint = self.member.coordinates if precond_of(choice) in (AUTO, "amg") else None

        def monitor(column: int, iteration: int, residual: float) -> bool:
            nonlocal least
            least = min(least, residual)
            return time.perf_counter() - start > limit

        start = time.perf_counter()
        try:
            solver = spargo.Solver(self.matrix, coordinates=hint, **settings_of(choice))
            x = solver.solve(self.member.b, monitor=monitor)
        except spargo.Error as error:
            note = str(error)
        seconds = time.perf_counter() - start
        run = Run("cut off" if seconds > limit else "failed", seconds, residual=least, note=note)
        if x is not None:
            run.outcome, run.residual = check(self.member, x)
        if solver is not None:
            report = solver.report
            run.setup_seconds, run.iterations = report["setup_seconds"], report["iterations"]
            run.took, run.note = report["precond"], report["tried"] if choice == AUTO else note
        return run


# What the worker holds between calls, and the calls that it takes.

loaded: list[System] = []


@functools.cache
def warm_context(backend: str, threads: str) -> spargo.Context:
    """Kernels and modules are loaded at their first use."""
    context = spargo.Context(backend=backend, threads=threads)
    for name in ("elasticity2d", "helmholtz2d", "helmholtz3d"):
        system = System(family.member(name, 300, 1), context)
        for choice in (AUTO, *named_choices(system.member)):
            system.run(choice, limit=0.002)
    return context


def load(path: Path, backend: str, threads: str) -> dict[str, Any]:
    loaded.clear()
    member, context = pickle.loads(path.read_bytes()), warm_context(backend, threads)
    loaded.append(System(member, context))
    machine = {key: context.report[key] for key in ("backend", "name", "threads")}
    sizes = {"rows": member.a.shape[0], "entries": member.a.nnz}
    return {"machine": machine, **sizes, "choices": named_choices(member)}


def run_loaded(choice: str, limit: float) -> Run:
    return loaded[0].run(choice, limit)


class Contest:
    """The choices on one member. It reads the forecasts, and leaves those for the next size."""

    def __init__(
        self,
        worker: Worker,
        path: Path,
        forecasts: dict[str, Forecast],
        options: argparse.Namespace,
    ) -> None:
        self.worker, self.forecasts, self.options = worker, forecasts, options
        self.load = functools.partial(worker.call, load, path, options.backend, options.threads)
        self.facts = self.load()
        self.best: float = options.limit
        self.runs: dict[str, Run] = {}

    def run_once(self, choice: str) -> Run:
        if not self.worker.process:
            self.load()
        seconds = self.best + GRACE_SECONDS
        try:
            return self.worker.call(run_loaded, choice, self.best, seconds=seconds)
        except Overran:
            # The monitor would have stopped a solve, so this was the set-up.
            return Run("killed", seconds, seconds)
        except Lost:
            return Run("crashed")

    def run_warm(self, choice: str) -> Run:
        runs = [self.run_once(choice)]
        patience = {"solved": REPEAT_SECONDS, "cut off": RETRY_SECONDS}
        while len(runs) < MOST_RUNS:
            if sum(run.seconds for run in runs) >= patience.get(runs[-1].outcome, 0):
                break
            runs.append(self.run_once(choice))
        return min(runs, key=lambda run: (run.outcome != "solved", run.seconds))

    def reason_to_skip(self, choice: str) -> str:
        if choice == AUTO or self.options.exhaustive:
            return ""
        for other, run in self.runs.items():
            is_slow = run.setup_seconds > max(FAR * self.best, DEAR_SECONDS)
            if precond_of(other) == precond_of(choice) and (is_slow or run.outcome == "killed"):
                self.foresee(choice, Run("skipped", run.setup_seconds, run.setup_seconds))
                return f"the same set-up took too long for {other}"
        if forecast := self.forecasts.get(choice):
            setup, total = (self.facts["rows"] * each for each in (forecast.setup, forecast.total))
            cost = max(self.best, setup if precond_of(choice) in SEQUENTIAL else 0)
            if cost > DEAR_SECONDS and total > FAR * self.best:
                return f"a smaller size foretells at least {total:.2g} s"
        return ""

    def foresee(self, choice: str, run: Run) -> None:
        """An unfinished solve is carried on at its rate, but to at most 10 times its length."""
        share = math.log(max(run.residual, TOLERANCE)) / math.log(TOLERANCE)
        solving = run.seconds - run.setup_seconds
        if run.outcome in ("cut off", "failed") and run.iterations:
            solving /= max(share, 0.1)
        rows = self.facts["rows"]
        total = run.setup_seconds + solving
        self.forecasts[choice] = Forecast(run.setup_seconds / rows, total / rows)

    def hold(self) -> dict[str, Any]:
        for choice in (AUTO, *self.facts["choices"]):
            if reason := self.reason_to_skip(choice):
                self.runs[choice] = Run("skipped", note=reason)
                continue
            run = self.runs[choice] = self.run_warm(choice)
            self.foresee(choice, run)
            if run.outcome == "solved":
                self.best = min(self.best, run.seconds)
        runs = {choice: asdict(run) for choice, run in self.runs.items()}
        return {"rows": self.facts["rows"], "entries": self.facts["entries"], "runs": runs}


def write_member(path: Path, name: str, size: int, seed: int) -> None:
    with path.open("wb") as file:
        pickle.dump(family.member(name, size, seed), file, protocol=5)


def merged(options: argparse.Namespace, members: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The output's members, with these in place of their namesakes."""
    earlier = json.loads(options.output.read_text())
    if (earlier["seed"], earlier["limit"]) != (options.seed, options.limit):
        raise SystemExit(f"--update needs --seed {earlier['seed']} --limit {earlier['limit']:g}")
    return list(
        {(each["name"], each["size"]): each for each in earlier["members"] + members}.values()
    )


def measure(options: argparse.Namespace, folder: Path) -> None:
    start = time.perf_counter()
    cases = [(name, size) for size in sorted(set(options.sizes)) for name in options.members]
    paths = {(name, size): folder / f"{name}-{size}" for name, size in cases}
    # All are made before the first is timed, since the two would compete for the cores.
    with ProcessPoolExecutor() as pool:
        jobs = [pool.submit(write_member, paths[case], *case, options.seed) for case in cases[::-1]]
        for job in jobs:
            job.result()
    members = [{"name": name, "size": size} for name, size in cases]
    results = {"seed": options.seed, "limit": options.limit, "members": members}
    if options.update:
        results["members"] = merged(options, members)
    forecasts: dict[str, dict[str, Forecast]] = {name: {} for name in options.members}
    with closing(Worker()) as worker:
        for case, each in zip(cases, members, strict=True):
            contest = Contest(worker, paths[case], forecasts[case[0]], options)
            results["machine"] = contest.facts["machine"]
            each |= contest.hold()
            options.output.write_text(json.dumps(results, indent=1) + "\n")
            elapsed = time.perf_counter() - start
            print(f"{elapsed:4.0f} s  {progress(each)}", flush=True)
            if elapsed > options.budget:
                break


def best_named(member: dict[str, Any]) -> tuple[float, str]:
    solved = [
        (run["seconds"], choice)
        for choice, run in member["runs"].items()
        if choice != AUTO and run["outcome"] == "solved"
    ]
    return min(solved, default=(math.inf, "none"))


def ratio(member: dict[str, Any]) -> float:
    """Slower choices are cut off, so 1 is the least that can be known."""
    auto = member["runs"][AUTO]
    if auto["outcome"] != "solved":
        return math.inf
    return max(1, float(auto["seconds"]) / best_named(member)[0])


def cell(member: dict[str, Any]) -> str:
    if "runs" not in member:
        return "not run"
    if ratio(member) == math.inf:
        return "unsolved"
    return f"{ratio(member):.2f} {member['runs'][AUTO]['took']}"


def progress(member: dict[str, Any]) -> str:
    runs, (seconds, choice) = member["runs"], best_named(member)
    line = f"{member['name']} {member['size']:,}: {cell(member)}, {runs[AUTO]['seconds']:.3g} s"
    if seconds < math.inf:
        line += f"; {choice} {seconds:.3g} s"
    for outcome in ("skipped", "killed", "crashed", "wrong"):
        if found := [choice for choice, run in runs.items() if run["outcome"] == outcome]:
            line += f"; {outcome}: {', '.join(found)}"
    return line


def summary(results: dict[str, Any]) -> str:
    members = [each for each in results["members"] if "runs" in each]
    solved = [each for each in members if ratio(each) < math.inf]
    sentences = []
    if worst := max(solved, key=ratio, default=None):
        where = f", on {worst['name']} at {worst['size']:,} rows, against {best_named(worst)[1]}"
        sentences.append(f"The worst ratio is {ratio(worst):.2f}{where * (ratio(worst) > 1)}.")
    limit = f"{results['limit']:g} s"
    sentences.append(f"`auto` solved {len(solved)} of {len(members)}, with a limit of {limit}.")
    outcomes = [run["outcome"] for each in members for run in each["runs"].values()]
    if skipped := outcomes.count("skipped"):
        sentences.append(
            f"Of {len(outcomes) - len(members)} named tries, {skipped} were skipped, since a "
            "smaller size or the same set-up had shown that they would lose."
        )
    if wrong := outcomes.count("wrong"):
        sentences.append(f"Answers that failed SciPy's check of the residual: {wrong}.")
    return " ".join(sentences)


def ratios_table(results: dict[str, Any]) -> str:
    machine, rows = results["machine"], dict[str, list[str]]()
    for each in results["members"]:
        rows.setdefault(each["name"], [each["name"]]).append(cell(each))
    sizes = dict.fromkeys(f"{each['size']:,} rows" for each in results["members"])
    caption = (
        f"{machine['name']}, `--backend {machine['backend']} --threads {machine['threads']} "
        f"--seed {results['seed']}`. Each cell has the time of `auto` over that of the best named "
        "choice, or 1.00 if none was faster, and the preconditioner that `auto` took."
    )
    return "\n\n".join([caption, table(["Member", *sizes], rows.values()), summary(results)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("output", type=Path)
    add("--members", nargs="+", choices=list(family.MEMBERS), default=list(family.MEMBERS))
    add("--sizes", nargs="+", type=lambda text: int(float(text)), default=family.SIZES)
    add("--seed", type=int, default=1)
    add("--backend", choices=["auto", "cpu", "cuda"], default="auto")
    add("--threads", default="auto")
    add("--limit", type=float, default=30, help="seconds, after which a member is unsolved")
    add("--budget", type=float, default=math.inf, help="seconds, after which no member starts")
    add("--exhaustive", action="store_true", help="skip no named choice")
    add("--page", type=Path)
    add("--update", action="store_true", help="keep the output's figures of the other members")
    add("--measured", action="store_true", help="take the figures that the output holds already")
    options = parser.parse_args()
    if not options.measured:
        with tempfile.TemporaryDirectory() as folder:
            measure(options, Path(folder))
    tables = {"ratios": ratios_table(json.loads(options.output.read_text()))}
    print(*tables.values())
    update_page(options.page, options.output, tables)


if __name__ == "__main__":
    main()
