#ifndef SPARGO_ADAPTERS_OPENFOAM_MIRROR_HPP
#define SPARGO_ADAPTERS_OPENFOAM_MIRROR_HPP

#include "handles.hpp"
#include "ldu_system.hpp"

namespace spargo_foam {

// Spargo's copy of one field's matrix, and its solver. All calls are collective.
class mirror {
public:
  mirror(Foam::label communicator, const std::string &settings);

  // Sends what differs from the last system: nothing, the values, or the pattern too.
  void update(const ldu_system &system);

  // Solves A correction = residual from zero. Returns false if that stopped short.
  bool solve(const Foam::solveScalarField &residual, double rtol, Foam::label max_iterations,
             Foam::solveScalarField &correction);

  const spargo_report *report() const { return spargo_solver_report(solver_); }
  void describe(Foam::Ostream &stream) const;

private:
  void create(const ldu_system &system);

  std::vector<Foam::label> addressing_;
  std::vector<Foam::solveScalar> values_;
  int64_t patterns_ = 0; // that it has had
  handle<spargo_context, spargo_context_destroy> context_;
  handle<spargo_matrix, spargo_matrix_destroy> matrix_;
  handle<spargo_vector, spargo_vector_destroy> residual_, correction_;
  handle<spargo_solver, spargo_solver_destroy> solver_;
};

} // namespace spargo_foam

#endif
