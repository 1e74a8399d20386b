#include "mirror.hpp"

#include "context.hpp"
#include "settings.hpp"

namespace spargo_foam {
namespace {

constexpr spargo_type SCALAR_TYPE =
    sizeof(Foam::solveScalar) == sizeof(float) ? SPARGO_REAL32 : SPARGO_REAL64;

} // namespace

mirror::mirror(Foam::label communicator, const std::string &settings) {
  create_context(communicator, settings, context_.output());
}

void mirror::create(const ldu_system &system) {
  // The old set-up goes first, so that memory never holds two.
  solver_.reset();
  matrix_.reset();
  handle<spargo_layout, spargo_layout_destroy> layout;
  int64_t first_cell, end;
  check(spargo_layout_create_from_count(context_, system.cells(), 1, layout.output()));
  check(spargo_layout_get_range(layout, &first_cell, &end));
  check(spargo_matrix_create(layout, layout, SCALAR_TYPE, nullptr, matrix_.output()));
  const pattern entries = system.global_pattern(first_cell);
  check(spargo_matrix_insert_triplets(matrix_, static_cast<int64_t>(values_.size()),
                                      spargo_host_array(entries.rows.data(), SPARGO_INT64),
                                      spargo_host_array(entries.columns.data(), SPARGO_INT64),
                                      spargo_host_array(values_.data(), SCALAR_TYPE)));
  check(spargo_matrix_assemble(matrix_));
  check(spargo_matrix_create_vectors(matrix_, correction_.output(), residual_.output()));
  check(spargo_solver_create(spargo_matrix_operator(matrix_), nullptr, solver_.output()));
  patterns_++;
}

void mirror::update(const ldu_system &system) {
  bool has_new_pattern = system.update_addressing(addressing_);
  bool has_new_values = system.update_values(values_);
  if (has_new_pattern || !solver_)
    create(system);
  else if (has_new_values)
    check(spargo_matrix_set_values(matrix_, static_cast<int64_t>(values_.size()),
                                   spargo_host_array(values_.data(), SCALAR_TYPE)));
}

bool mirror::solve(const Foam::solveScalarField &residual, double rtol, Foam::label max_iterations,
                   Foam::solveScalarField &correction) {
  std::string goal =
      "rtol=" + exact_text(rtol) + " max_iterations=" + std::to_string(max_iterations);
  check(spargo_solver_configure(solver_, goal.c_str()));
  check(spargo_vector_set_values(residual_, spargo_host_array(residual.cdata(), SCALAR_TYPE)));
  spargo_status status = spargo_solver_solve(solver_, residual_, correction_);
  if (status != SPARGO_NOT_CONVERGED) check(status);
  check(spargo_vector_get_values(correction_, spargo_host_array(correction.data(), SCALAR_TYPE)));
  return !status;
}

void mirror::describe(Foam::Ostream &stream) const {
  stream << "    backend: " << text_of(spargo_context_report(context_), "backend").c_str()
         << Foam::nl << "    patterns: " << patterns_ << Foam::nl;
  for (const char *key : {"chosen", "tried", "unused_settings", "setups", "setup_reason", "advice"})
    if (std::string text = text_of(report(), key); !text.empty())
      stream << "    " << key << ": " << text.c_str() << Foam::nl;
}

} // namespace spargo_foam
