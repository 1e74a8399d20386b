"""CuPy's and PyTorch's arrays and sparse matrices. Tests skip where their library is missing."""

import json

import numpy as np
import pytest
from scipy.sparse.linalg import splu

import spargo
from spargo import capi
from support.public import Bare, assert_solves, skewed
from support.world import SCALARS, random_values

pytestmark = pytest.mark.filterwarnings("ignore:Sparse .*(beta state|invariant)")


class CuPy:
    def __init__(self):
        self.module = pytest.importorskip("cupy")
        self.sparse = pytest.importorskip("cupyx.scipy.sparse")
        self.array, self.numpy = self.module.asarray, self.module.asnumpy

    def matrices(self, a):
        ours = self.sparse.csr_matrix(a)
        return [ours, ours.tocsc(), ours.tocoo(), self.array(a.toarray())]

    def rows(self, a):
        return self.sparse.csr_matrix(a)

    def new_stream(self):
        stream = self.module.cuda.Stream(non_blocking=True)
        return stream, stream.ptr

    def delay(self):
        code = """extern "C" __global__ void wait() {
          for (long long start = clock64(); clock64() - start < 200000000;) {} }"""
        self.module.RawKernel(code, "wait")((1,), (1,), ())


class PyTorch:
    device = "cuda"

    def __init__(self):
        self.module = pytest.importorskip("torch")

    def array(self, values):
        return self.module.as_tensor(values, device=self.device)

    def numpy(self, values):
        assert values.device.type == self.device
        return values.cpu().numpy()

    def matrices(self, a):
        dense = self.array(a.toarray())
        forms = dense.to_sparse_csc(), dense.to_sparse_coo(), dense.to_sparse_bsr((2, 2))
        return [dense.to_sparse_csr(), *forms, dense]

    def rows(self, a):
        arrays = [self.array(each) for each in (a.indptr, a.indices, a.data)]
        return self.module.sparse_csr_tensor(*arrays, a.shape)

    def new_stream(self):
        stream = self.module.cuda.Stream()
        return self.module.cuda.stream(stream), stream.cuda_stream

    def delay(self):
        self.module.cuda._sleep(200_000_000)


class PyTorchOnHost(PyTorch):
    device = "cpu"


ON_GPU = [pytest.param(kind, marks=pytest.mark.gpu) for kind in (CuPy, PyTorch)]


@pytest.fixture(params=[*ON_GPU, PyTorchOnHost])
def library(request):
    return request.param()


def test_every_format_and_type_is_solved_in_its_own_library(library):
    for scalar in SCALARS:
        a, b = skewed(30, scalar), random_values((30, 3), scalar)
        ours = library.array(b)
        for form in library.matrices(a):
            x = spargo.solve(form, ours, rtol=1e-5)
            assert (type(x), x.dtype, x.device) == (type(ours), ours.dtype, ours.device)
            assert_solves(a, b, library.numpy(x), 1.1e-5)
        assert (library.numpy(ours) == b).all()


def test_views_products_guesses_and_new_values(library):
    a, b = skewed(30, np.complex128), random_values((30, 2), np.complex128)
    solver = spargo.Solver(library.matrices(a)[0], method="gmres", precond="none")
    view, expected = library.array(b).conj()[:, 1], b[:, 1].conj()
    np.testing.assert_allclose(library.numpy(solver.matrix @ view), a @ expected, 1e-12)
    np.testing.assert_allclose(library.numpy(solver.matrix.rmatvec(view)), a.conj().T @ expected)
    x = solver @ view
    assert_solves(a, expected, library.numpy(x))
    solver.matrix.update(library.matrices(2 * a)[0])
    solver.configure(rtol=1e-8)
    solver.solve(view, x / 2)
    assert solver.report["iterations"] == 0
    solver.configure(max_iterations=1)
    with pytest.raises(spargo.NotConverged) as caught:
        solver.solve(view)
    assert np.isfinite(library.numpy(caught.value.x)).all()


def test_scipys_matrix_and_a_python_preconditioner_meet_the_librarys_arrays(library):
    a, b = skewed(30), np.ones(30)
    inverse = library.array(np.linalg.inv(a.toarray()))
    solver = spargo.Solver(a, M=lambda r: inverse @ r)
    assert_solves(a, b, library.numpy(solver.solve(library.array(b))))
    assert solver.report["iterations"] == 1
    x = spargo.solve(a, library.array(b), M=splu(a.tocsc()), max_iterations=1)
    assert_solves(a, b, library.numpy(x))


@pytest.mark.parametrize("kind", ON_GPU)
def test_work_follows_the_current_stream(kind):
    library, a = kind(), skewed(500)
    solver = spargo.Solver(library.matrices(a)[0], method="bicgstab", precond="jacobi")
    for value in (1, 2, 3):
        stream, native = library.new_stream()
        with stream:
            b = library.array(np.zeros(500))
            library.delay()
            b += value
            x = library.numpy(solver.solve(b))
            library.delay()
            b += value
            y = library.numpy(solver.matrix @ b)
        assert_solves(a, np.full(500, value), x)
        np.testing.assert_allclose(y, a @ np.full(500, 2 * value), 1e-12)
        ours = capi.context_get_stream(solver.context)
        assert capi.stream_get_native(ours, capi.NATIVE_STREAM) == native


@pytest.mark.gpu
def test_nothing_large_passes_through_the_host(tmp_path):
    library, size = PyTorch(), 1 << 20
    torch = library.module

    def bytes_across(size, place):
        a, b = skewed(size), place(np.ones(size))
        ours = library.rows(a)
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            spargo.solve(ours, b, method="bicgstab", precond="jacobi")
        profile.export_chrome_trace(str(tmp_path / "trace.json"))
        events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
        crossing = ("Memcpy HtoD", "Memcpy DtoH")
        return sum(each["args"]["bytes"] for each in events if each["name"].startswith(crossing))

    # The choice of format reads back tables of a fixed size.
    fixed = bytes_across(size, library.array)
    assert bytes_across(2 * size, library.array) - fixed < size / 100
    assert bytes_across(size, np.asarray) - fixed >= 16 * size  # so the profiler sees our copies


@pytest.mark.gpu
def test_dlpack_alone_keeps_an_array_on_the_gpu():
    library, a, b = CuPy(), skewed(30), random_values((30, 2), np.float64)
    solver = spargo.Solver(library.rows(a), updates=True)
    solver.matrix.update(Bare(library.array(2 * a.data)))
    x = solver.solve(Bare(library.array(b)), Bare(library.array(b)))
    assert isinstance(x, library.module.ndarray)
    assert_solves(2 * a, b, library.numpy(x))


@pytest.mark.parametrize("kind", ON_GPU)
def test_a_cpu_context_refuses_a_gpus_array(kind):
    with pytest.raises(spargo.BadInput, match="on GPU 0, but the context is on the CPU"):
        spargo.solve(skewed(5), kind().array(np.ones(5)), backend="cpu")


def test_a_bare_array_follows_the_order_of_csr(library):
    a = skewed(30)
    by_rows, by_columns, *_ = library.matrices(a)
    with pytest.raises(spargo.BadInput, match="CSR"):
        spargo.Matrix(by_columns, updates=True).update(library.array(a.data))
    matrix = spargo.Matrix(by_rows, updates=True)
    matrix.update(library.array(2 * a.sorted_indices().data))
    assert (matrix.to_scipy() != 2 * a).nnz == 0


def test_a_pattern_grows_and_a_submatrix_follows(library):
    a = skewed(30)
    solver = spargo.Solver(library.rows(a), near_null_space=library.array(np.ones(30)))
    part = solver.matrix.submatrix(library.array(np.arange(9)))
    solver.matrix.update(library.rows(a := (a + a.T).tocsr()))
    solver.matrix.refresh_submatrix(part)
    assert (part.to_scipy() != a[:9, :9]).nnz == 0
    assert_solves(a, np.ones(30), library.numpy(solver.solve(library.array(np.ones(30)))))


def test_masks_ranges_and_stored_zeros_are_seen(library):
    a, b = skewed(30), library.array(np.ones(30))
    solver = spargo.Solver(library.matrices(a)[0], scalar="real32")
    with pytest.raises(spargo.BadInput, match="`x0` has masked entries"):
        solver.solve(b, np.ma.masked_less(np.arange(30.0), 1))
    for scale, words in ((1e39, "too large"), (1e-44, "too small")):
        with pytest.raises(spargo.BadInput, match=words):
            solver.matrix.update(library.matrices(scale * a)[0])
    padded = a.tobsr((2, 2)).tocsr()
    assert padded.nnz > a.nnz
    solver.matrix.update(library.rows(2 * padded))
    assert (solver.matrix.to_scipy() != 2 * a.astype(np.float32)).nnz == 0


@pytest.mark.gpu
def test_cupys_diagonals_keep_their_stored_zeros():
    library = CuPy()

    def diagonals(below):
        data = library.array(np.array([[below] * 4, [2.0] * 4]))
        return library.sparse.dia_matrix((data, library.array(np.array([-1, 0]))), shape=(4, 4))

    matrix = spargo.Matrix(diagonals(0.0))
    matrix.update(diagonals(1.0))
    assert (matrix.to_scipy() == 2 * np.eye(4) + np.eye(4, k=-1)).all()
