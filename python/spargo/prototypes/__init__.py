"""The C functions, without their `spargo_` prefix.

Each is the kinds of its arguments. `*kind` is an output that `library.call` returns. The result is
a status unless `-> kind` says otherwise.
"""

from importlib import import_module
from pkgutil import iter_modules

PROTOTYPES: dict[str, str] = {
    name: prototype
    for module in iter_modules(__path__)
    for name, prototype in import_module(f".{module.name}", __name__).PROTOTYPES.items()
}
