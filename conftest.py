"""The test suite's options. They are here, not in test/, because pytest looks for them beside each
argument that names a folder, as the value in `--backend cuda` does."""


def pytest_addoption(parser):
    add = parser.getgroup("spargo").addoption
    add(
        "--backend",
        action="append",
        choices=["cpu", "checking", "cuda"],
        help="only this backend's tests",
    )
    add("--require-gpu", action="store_true", help="fail GPU tests that would be skipped")
    add("--full", action="store_true", help="whole sweeps, and the tests marked full")
    add("--most-ranks", type=int, default=4, choices=range(1, 5), help="for the sweeps")
    add("--under", default="", metavar="COMMAND", help="run each rank of the sweeps under this")
