"""Coupled systems: saddle points and edge elements that scikit-fem assembles, and reservoirs."""

from dataclasses import dataclass, field

import numpy as np
import scipy.ndimage
import scipy.sparse as sp
import scipy.sparse.linalg as linalg
import skfem
from skfem.helpers import curl, ddot, div, dot, grad, mul, sym_grad

from support.public import attempt, share, solver_for
from support.structures import canonical


@dataclass
class System:
    a: sp.csr_array
    b: np.ndarray
    hints: dict = field(default_factory=dict)
    pressure_mass: sp.csr_array | None = None
    null_vector: np.ndarray | None = None


def solver_of(world, system, scalar=None, **settings):
    """With this rank's share of the hints. A setting may replace one."""
    hints = {name: settings.pop(name, hint) for name, hint in system.hints.items()}
    hints |= {name: settings.pop(name) for name in ["schur_complement"] if name in settings}
    shares = {name: share(world, hint) for name, hint in hints.items() if hint is not None}
    return solver_for(world, system.a.astype(scalar or system.a.dtype), **shares, **settings)


def exact_solution(system):
    a, b = system.a, system.b
    if system.null_vector is not None:
        pinned = bordered(a, b, system.null_vector[None] * (np.arange(len(b)) == len(b) - 1))
        return exact_solution(pinned)[:-1]
    factors = linalg.splu(a.tocsc())
    x = factors.solve(b)
    wide = np.clongdouble if np.iscomplexobj(x) else np.longdouble
    return x + factors.solve((b - a.astype(wide) @ x.astype(wide)).astype(x.dtype))


def check_answer(system, x, error):
    """Each field is measured against its own size."""
    exact = exact_solution(system)
    if (null := system.null_vector) is not None:
        x, exact = (each - null * (null @ each) / (null @ null) for each in (x, exact))
    labels = system.hints.get("fields", np.zeros(len(x)))
    for label in np.unique(labels):
        assert abs(x - exact)[labels == label].max() <= error * abs(exact[labels == label]).max()


def solved(world, system, error=None, **settings):
    """The report of a first try that converged, and if asked to that error."""
    x, report = attempt(
        world,
        solver_of(world, system, **settings),
        system.b.astype(settings.get("scalar") or system.a.dtype),
    )
    assert report["converged"] and report["tried"].count(" after ") <= 1, report
    assert not report["unused_settings"]
    if error:
        check_answer(system, x, error)
    return report


def shuffled(system):
    order = np.random.default_rng(2).permutation(len(system.b))
    hints = {name: hint[order] for name, hint in system.hints.items()}
    null = None if system.null_vector is None else system.null_vector[order]
    return System(canonical(system.a[order][:, order]), system.b[order], hints, null_vector=null)


def assembled(form, *bases):
    return sp.csr_array(skfem.BilinearForm(form).assemble(*bases))


def box(cells, dimensions, length=1):
    """Simplices, whose inner nodes are moved a little."""
    sides = [np.linspace(0, length, length * cells + 1)]
    sides += [np.linspace(0, 1, cells + 1)] * (dimensions - 1)
    mesh = (skfem.MeshTri if dimensions == 2 else skfem.MeshTet).init_tensor(*sides)
    points, inner = mesh.p.copy(), mesh.interior_nodes()
    points[:, inner] += (
        np.random.default_rng(0).uniform(-1, 1, (dimensions, len(inner))) / 8 / cells
    )
    return type(mesh)(points, mesh.t)


def layered_tetrahedra(cells, barrier):
    """Conduction on linear elements, of which the third layer has that conductivity."""
    basis = skfem.Basis(box(cells, 3), skfem.ElementTetP1())
    layers = np.rint(cells * basis.mesh.p[0, basis.mesh.t]).min(0)
    conductivity = np.where(layers == 2, barrier, 1)[:, None]
    a = assembled(lambda u, v, _: conductivity * dot(grad(u), grad(v)), basis)
    return canonical(a + sp.diags_array(1.0 * (basis.doflocs[0] == 0)))


def saddle(primal, constraint, free, force, corner=None, mass=None):
    """The fixed unknowns are left out."""
    constraint = constraint[:, free]
    a = sp.block_array([[primal[free][:, free], constraint.T], [constraint, corner]])
    fields = np.repeat([0, 1], constraint.shape[::-1])
    return System(
        canonical(a), np.r_[force[free], np.zeros(fields.sum())], {"fields": fields}, mass
    )


def lagrange_bases(mesh, degree):
    linear, quadratic = {
        2: (skfem.ElementTriP1, skfem.ElementTriP2),
        3: (skfem.ElementTetP1, skfem.ElementTetP2),
    }[mesh.dim()]
    element = skfem.ElementVector((linear if degree == 1 else quadratic)())
    velocity = skfem.Basis(mesh, element, intorder=2 * degree)
    return velocity, velocity.with_element(linear())


def stirring(basis):
    form = skfem.LinearForm(lambda v, w: (1 + np.sin(5 * w.x[1])) * v[0] + w.x[0] ** 2 * v[1])
    return form.assemble(basis)


def vortex(x):
    """At most 1, and along the walls."""
    p, q = 2 * x[0] - 1, 2 * x[1] - 1
    return np.array([q * (1 - p * p), -p * (1 - q * q), *0 * x[2:]])


def flow(cells, dimensions=2, *, length=1, degree=2, contrast=1, reynolds=0):
    """Stokes or Oseen flow: in a cavity, or with a length through a channel with open ends.
    Degree 2 is Taylor-Hood, and 1 is stabilised as by Brezzi and Pitkaranta."""
    mesh = box(cells, dimensions, length)
    velocity, pressure = lagrange_bases(mesh, degree)

    def viscosity(w):
        return contrast ** np.exp(-20 * ((w.x - 0.4) ** 2).sum(0))

    def momentum(u, v, w):
        strain = grad if contrast == 1 else sym_grad
        convection = reynolds * dot(mul(grad(u), vortex(w.x)), v) if reynolds else 0
        return viscosity(w) * ddot(strain(u), strain(v)) + convection

    stabilisation = assembled(lambda p, q, w: -(w.h**2) / 12 * dot(grad(p), grad(q)), pressure)
    sides = mesh.facets_satisfying(lambda x: (x[0] > 0) & (x[0] < length), boundaries_only=True)
    walls = velocity.get_dofs(None if length == 1 else sides)
    system = saddle(
        assembled(momentum, velocity),
        assembled(lambda u, q, _: -div(u) * q, velocity, pressure),
        velocity.complement_dofs(walls),
        stirring(velocity),
        stabilisation if degree == 1 else None,
        assembled(lambda p, q, w: p * q / viscosity(w), pressure),
    )
    system.null_vector = 1.0 * system.hints["fields"] if length == 1 else None
    return system


def darcy(cells, dimensions=3, contrast=100):
    """Raviart-Thomas fluxes and constant pressures, in layers."""
    mesh = box(cells, dimensions)
    elements = {
        2: (skfem.ElementTriRT0, skfem.ElementTriP0),
        3: (skfem.ElementTetRT0, skfem.ElementTetP0),
    }[dimensions]
    flux = skfem.Basis(mesh, elements[0](), intorder=2)
    mass = assembled(lambda u, v, w: contrast ** (np.sin(9 * w.x[1]) / 2) * dot(u, v), flux)
    divergence = assembled(lambda u, q, _: -div(u) * q, flux, flux.with_element(elements[1]()))
    return saddle(mass, divergence, np.arange(flux.N), stirring(flux))


def rubber(cells, dimensions=2, poisson_ratio=0.4999):
    """A clamped bar, with its displacement and its pressure."""
    shift, pressure = lagrange_bases(box(cells, dimensions, 2), 2)
    mass = assembled(lambda p, q, _: p * q, pressure)
    free = shift.complement_dofs(shift.get_dofs(lambda x: x[0] == 0))
    system = saddle(
        assembled(lambda u, v, _: 2 * ddot(sym_grad(u), sym_grad(v)), shift),
        assembled(lambda u, q, _: -div(u) * q, shift, pressure),
        free,
        stirring(shift),
        -mass * (1 - 2 * poisson_ratio) / (2 * poisson_ratio),
        mass,
    )
    system.hints["fields"] = np.r_[free % dimensions, np.full(pressure.N, dimensions)]
    system.hints["coordinates"] = np.r_[shift.doflocs.T[free], pressure.doflocs.T]
    return system


def bordered(a, b, rows):
    """With a Lagrange multiplier for each dense row."""
    rows = sp.csr_array(rows)
    return System(
        canonical(sp.block_array([[a, rows.T], [rows, None]])), np.r_[b, [0] * rows.shape[0]]
    )


def floating(cells, multipliers=1):
    """A Neumann problem, whose mean and further moments are held at zero."""
    basis = skfem.Basis(box(cells, 2), skfem.ElementTriP1())
    mass, x = assembled(lambda p, q, _: p * q, basis), basis.doflocs
    moments = np.array([mass @ np.cos(k * np.pi * x[k % 2]) for k in range(multipliers)])
    laplacian = assembled(lambda p, q, _: dot(grad(p), grad(q)), basis)
    return bordered(laplacian, mass @ np.exp(x[0] * x[1]), moments)


def cavity_with_mean_pressure(cells):
    system = flow(cells)
    mean = system.null_vector.copy()
    mean[mean > 0] = system.pressure_mass.sum(0)
    return bordered(system.a, system.b, mean[None])


def eddy_currents(cells, dimensions=3, *, outside=0.1, harmonic=False, permeability=1):
    """Edge elements, with a conductor in the middle. `outside` is the conductivity elsewhere."""
    mesh = box(cells, dimensions)
    element = skfem.ElementTetN0() if dimensions == 3 else skfem.ElementTriN1()
    basis = skfem.Basis(mesh, element, intorder=2)
    is_inside = (abs(mesh.p[:, mesh.t].mean(1) - 0.5) < 0.25).all(0)
    conductivity = np.where(is_inside, 100, outside)[:, None]
    reluctivity = np.where(is_inside, 1 / permeability, 1)[:, None]
    product = dot if dimensions == 3 else np.multiply
    curls = assembled(lambda u, v, _: reluctivity * product(curl(u), curl(v)), basis)
    a = curls + (1j if harmonic else 1) * assembled(lambda u, v, _: conductivity * dot(u, v), basis)
    ends = mesh.edges if dimensions == 3 else mesh.facets
    signs, starts = np.tile([-1.0, 1.0], basis.N), 2 * np.arange(basis.N + 1)
    gradient = sp.csr_array((signs, ends.T.ravel(), starts))
    assert abs(curls @ gradient).max() < 1e-10 * abs(curls).max()
    free = basis.complement_dofs(basis.get_dofs())
    a = canonical(a[free][:, free])
    b = a @ (stirring(basis)[free] * cells ** (dimensions - 2))  # so that the current has no source
    return System(a, b, {"gradient": gradient[free], "coordinates": mesh.p.T})


def phase_fluxes(left, right, conductance, drop, mobility, slopes):
    """Triplets of one phase's balance, by cell, cell and unknown. The phase flows down its own drop
    of potential, with the mobility of the cell that it leaves."""
    upstream = np.where(drop > 0, left, right)
    by_pressure = conductance * mobility[upstream]
    terms = [(left, 0, by_pressure), (right, 0, -by_pressure)]
    terms += [(upstream, 1 + k, conductance * drop * slope[upstream]) for k, slope in slopes]
    for cell, unknown, derivative in terms:
        yield left, cell, unknown, derivative
        yield right, cell, unknown, -derivative


def reservoir(side, phases=2, *, gravity=0.0, wells=0, seal=1.0):
    """A fully implicit Jacobian. A cell's unknowns are its pressure, and the saturations of all
    phases but the first. Each well has a given rate, and adds a row for its pressure at the end."""
    rng, shape = np.random.default_rng(1), (side // 2, side, side)
    rock = scipy.ndimage.uniform_filter(rng.standard_normal(shape), (1, 5, 3))
    permeability, cells = 10 ** (rock / rock.std()).clip(-3, 3).ravel(), np.arange(rock.size)
    depth, y, x = np.indices(shape).reshape(3, -1) / side
    shares = np.array(
        [1.3 + np.sin((4 + k) * x + k) * np.cos(3 * y + depth) for k in range(phases)]
    )
    saturations, number = shares / shares.sum(0), cells.reshape(shape)
    left, right = (
        np.concatenate([np.delete(number, end, axis).ravel() for axis in range(3)])
        for end in (-1, 0)
    )
    conductance = 2 / (1 / permeability[left] + 1 / permeability[right])
    conductance[(x[left] < 0.5) != (x[right] < 0.5)] *= seal
    entries = []
    for phase, viscosity in zip(range(phases), [3, 1, 0.1, 2], strict=False):
        potential = np.cos(4 * x) + np.sin(2 * y) - gravity * [0.8, 1, 0.1, 0.5][phase] * depth
        changes = [(phase - 1, 1)] if phase else [(k, -1) for k in range(phases - 1)]
        slopes = [(k, 2 * sign * saturations[phase] / viscosity) for k, sign in changes]
        drop, mobility = potential[left] - potential[right], saturations[phase] ** 2 / viscosity
        terms = [*phase_fluxes(left, right, conductance, drop, mobility, slopes)]
        terms += [(cells, cells, 1 + k, np.full(rock.size, 0.02 * sign)) for k, sign in changes]
        terms += [(cells, cells, 0, 1e-5 * seal + (x == 0) * (y == 0) * permeability / 4)]
        entries += [(phases * i + phase, phases * j + u, values) for i, j, u, values in terms]
    size = phases * rock.size
    for well in range(wells):
        column = number[:, rng.integers(side), rng.integers(side)]
        row, index = np.full(len(column), size + well), permeability[column]
        entries += [(row, row, index), (row, phases * column, -index)]
        entries += [
            (phases * column + 1, phases * column, index),
            (phases * column + 1, row, -index),
        ]
    rows, columns, values = map(np.concatenate, zip(*entries, strict=True))
    fields = np.r_[np.arange(size) % phases, [phases] * wells].astype(int)
    b = np.r_[np.repeat(np.sin(7 * x) * y, phases) / 100, np.ones(wells)]
    return System(canonical(sp.coo_array((values, (rows, columns)))), b, {"fields": fields})
