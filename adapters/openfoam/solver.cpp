// `solver spargo;`. Spargo stops on a 2-norm and OpenFOAM on a 1-norm, so a solve is a defect
// correction: OpenFOAM computes the residual and judges it, and Spargo solves for a correction.
// That also brings in the jump of a cyclic patch, which is in the residual and not in the matrix.
#include "cache.hpp"
#include "settings.hpp"

#include <PrecisionAdaptor.H>
#include <Vector2D.H>

#include <algorithm>
#include <cmath>
#include <limits>

namespace spargo_foam {
namespace {

// A correction aims this much below the target, since the two norms do not fall alike.
constexpr double MARGIN = 0.5;
// A correction that gains more digits than this would be lost in its own rounding.
constexpr double LEAST_RTOL = 1e3 * std::numeric_limits<Foam::solveScalar>::epsilon();
// A residual that a converged correction leaves above this share of itself is only rounding.
constexpr double STALLED = 0.9;

struct residual {
  Foam::solveScalarField values;
  double norm_1, norm_2;
};

class solver final : public Foam::lduMatrix::solver {
public:
  static inline const Foam::word typeName = "spargo";
  const Foam::word &type() const override { return typeName; }

  using Foam::lduMatrix::solver::solver;

  Foam::solverPerformance solve(Foam::scalarField &x, const Foam::scalarField &b,
                                Foam::direction component) const override {
    Foam::PrecisionAdaptor<Foam::solveScalar, Foam::scalar> wide_x(x);
    Foam::ConstPrecisionAdaptor<Foam::solveScalar, Foam::scalar> wide_b(b);
    return scalarSolve(wide_x.ref(), wide_b(), component);
  }

  Foam::solverPerformance scalarSolve(Foam::solveScalarField &x, const Foam::solveScalarField &b,
                                      Foam::direction component) const override;

private:
  struct progress {
    Foam::solveScalarField &x;
    const Foam::solveScalarField &b;
    Foam::direction component;
    Foam::solverPerformance performance;
    double normalisation = 1;
    Foam::solveScalarField product{}; // A x
    residual r{};
  };

  Foam::label communicator() const { return matrix_.mesh().comm(); }
  void measure(progress &state) const;
  bool judge(progress &state) const;
  double next_rtol(const progress &state) const;
  bool correct(progress &state, mirror &copy) const;
  void publish(const residual &r, bool is_initial) const;
};

const solver::addsymMatrixConstructorToTable<solver> for_symmetric_matrices;
const solver::addasymMatrixConstructorToTable<solver> for_asymmetric_matrices;

void solver::measure(progress &state) const {
  state.product.resize(state.x.size());
  matrix_.Amul(state.product, state.x, interfaceBouCoeffs_, interfaces_, state.component);
  state.r.values = state.b - state.product;
  Foam::Vector2D<double> sums(0, 0);
  for (double value : state.r.values)
    sums += Foam::Vector2D<double>(std::abs(value), value * value);
  matrix_.mesh().reduce(sums, Foam::sumOp<Foam::Vector2D<double>>());
  if (!std::isfinite(sums.x()))
    FatalErrorIn("spargo") << "The residual of " << fieldName_ << " is not finite."
                           << Foam::exit(Foam::FatalError);
  state.r.norm_1 = sums.x();
  state.r.norm_2 = std::sqrt(sums.y());
}

// Whether to go on. As in OpenFOAM's solvers, minIter outranks maxIter.
bool solver::judge(progress &state) const {
  Foam::solverPerformance &performance = state.performance;
  performance.finalResidual() = state.r.norm_1 / state.normalisation;
  bool has_converged = performance.checkConvergence(tolerance_, relTol_, log_);
  return state.r.norm_1 > 0 &&
         performance.nIterations() < std::max(minIter_, has_converged ? 0 : maxIter_);
}

double solver::next_rtol(const progress &state) const {
  const Foam::solverPerformance &performance = state.performance;
  double target = std::max(tolerance_, relTol_ * performance.initialResidual());
  double now = performance.finalResidual();
  return std::max(MARGIN * (target < now ? target / now : 1), LEAST_RTOL);
}

// Improves x once. Returns false if another correction would not help.
bool solver::correct(progress &state, mirror &copy) const {
  Foam::label &done = state.performance.nIterations();
  Foam::solveScalarField correction(state.x.size());
  bool is_solved =
      copy.solve(state.r.values, next_rtol(state), std::max(minIter_, maxIter_) - done, correction);
  int64_t iterations;
  check(spargo_report_get_integer(copy.report(), "iterations", &iterations));
  done += static_cast<Foam::label>(std::max<int64_t>(iterations, is_solved)); // method=none has 0

  const std::string reason = text_of(copy.report(), "reason");
  if (!is_solved && reason != "limit" && reason != "rounding") {
    WarningIn("spargo") << "The solve for " << fieldName_ << " ended as " << reason.c_str() << ". "
                        << text_of(copy.report(), "advice").c_str() << Foam::endl;
    double left;
    check(spargo_report_get_real(copy.report(), "relative_residual", &left));
    if (!std::isless(left, 1)) return false;
  }
  double before = state.r.norm_2;
  state.x += correction;
  measure(state);
  return (is_solved || reason == "rounding") &&
         (state.r.norm_2 < STALLED * before || (iterations && done < minIter_));
}

// For the solverInfo function object.
void solver::publish(const residual &r, bool is_initial) const {
  Foam::ConstPrecisionAdaptor<Foam::scalar, Foam::solveScalar> narrow(r.values);
  matrix_.setResidualField(narrow(), fieldName_, is_initial);
}

Foam::solverPerformance solver::scalarSolve(Foam::solveScalarField &x,
                                            const Foam::solveScalarField &b,
                                            Foam::direction component) const {
  // Bad patches and settings are refused even while the field needs no solve.
  const ldu_system system(*this, component);
  const auto copy = mirror_for(matrix_.mesh(), fieldName_, settings_of(fieldName_, controlDict_));

  progress state{x, b, component, Foam::solverPerformance(typeName, fieldName_)};
  measure(state);
  publish(state.r, true);
  Foam::solveScalarField scratch(x.size());
  state.normalisation = normFactor(x, b, state.product, scratch);
  state.performance.initialResidual() = state.r.norm_1 / state.normalisation;

  if (judge(state)) {
    copy->update(system);
    for (bool goes_on = true; goes_on;) {
      bool may_improve = correct(state, *copy);
      goes_on = judge(state) && may_improve;
    }
    if (log_ >= 2) copy->describe(Foam::Info.masterStream(communicator()));
  }
  publish(state.r, false);
  return state.performance;
}

} // namespace
} // namespace spargo_foam
