#ifndef SPARGO_ADAPTERS_OPENFOAM_LDU_SYSTEM_HPP
#define SPARGO_ADAPTERS_OPENFOAM_LDU_SYSTEM_HPP

#include <lduMatrix.H>
#include <processorLduInterface.H>

#include <cstdint>
#include <vector>

namespace spargo_foam {

struct pattern {
  std::vector<int64_t> rows, columns;
};

// An lduMatrix and its coupled patches as triplets: the diagonal, the upper and the lower
// coefficients, and then each patch's. Entries that share a place add up.
class ldu_system {
public:
  // Refuses a patch that couples a face to anything but one cell.
  ldu_system(const Foam::lduMatrix::solver &solver, Foam::direction component);

  Foam::label cells() const { return matrix_.lduAddr().size(); }
  Foam::label communicator() const { return matrix_.mesh().comm(); }

  // Collective. In global indices, given that of this rank's first cell.
  pattern global_pattern(int64_t first_cell) const;

  // Collective. Each overwrites a copy from an earlier system, and says if that changed on any
  // rank. The addressing is all that the pattern depends on.
  bool update_addressing(std::vector<Foam::label> &copy) const;
  bool update_values(std::vector<Foam::solveScalar> &copy) const;

private:
  struct coupled_patch {
    const Foam::labelUList &cells;
    const Foam::processorLduInterface *processor; // null for a cyclic patch
    Foam::label neighbour;                        // a rank, or else the other cyclic patch
    Foam::solveScalarField coefficients;
  };

  const Foam::lduMatrix &matrix_;
  std::vector<coupled_patch> patches_;
};

} // namespace spargo_foam

#endif
