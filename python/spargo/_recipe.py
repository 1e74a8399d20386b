"""What a solver was made from, so that it can be made again once a matrix's pattern has grown."""

from typing import Any

from . import _handles
from ._operator import Applied


def current_objects(*sources: Any) -> tuple[object, ...]:
    """The C objects of those that may be replaced."""
    followed = [source for source in sources if isinstance(source, Applied)]
    for source in followed:
        source._renew()
    return tuple(source._object for source in followed)


def operator_of(source: Any) -> Any:
    return source._operator_in(source.context) if isinstance(source, Applied) else source


def pass_on(solver: _handles.Solver, name: str, inputs: tuple[Any, ...]) -> None:
    if name == "preconditioner":
        solver.set_preconditioner(operator_of(*inputs))
    else:
        solver.call(f"set_{name}", *inputs)


class Recipe:
    def __init__(self, system: Applied | _handles.Operator, text: str) -> None:
        self.system, self.solver = system, _handles.Solver.create(operator_of(system), text)
        self.settings: dict[str, str] = {}
        self.given: dict[str, tuple[Any, ...]] = {}
        self.note_settings(text)
        self.sources = self.current_sources()

    def current_sources(self) -> tuple[object, ...]:
        return current_objects(self.system, *(inputs[0] for inputs in self.given.values()))

    def note_settings(self, text: str) -> None:
        """The solver's own list has no nested parts, and does not tell a default from a choice."""
        for pair in text.split():
            key = pair.partition("=")[0]
            self.settings.pop(key, None)
            self.settings[key] = pair

    def give(self, name: str, *inputs: Any) -> None:
        """Calls spargo_solver_set_NAME. A hint must be a copy, which the caller cannot change."""
        self.given[name] = inputs
        self.sources = self.current_sources()
        pass_on(self.solver, name, inputs)

    def renew(self) -> bool:
        """Returns whether `solver` is new. On an error it is not, and a later call tries again."""
        if (sources := self.current_sources()) == self.sources:
            return False
        solver = _handles.Solver.create(operator_of(self.system), " ".join(self.settings.values()))
        # These came through the C API, or the context's defaults have changed.
        old, new = self.solver.settings, solver.settings
        changed = [key for key in old if key in new and old.text(key) != new.text(key)]
        solver.configure(" ".join(f"{key}={old.text(key)}" for key in changed))
        for name, inputs in self.given.items():
            pass_on(solver, name, inputs)
        self.solver, self.sources = solver, sources
        return True
