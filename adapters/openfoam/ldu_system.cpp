#include "ldu_system.hpp"

#include <PstreamReduceOps.H>
#include <cyclicLduInterface.H>
#include <cyclicLduInterfaceField.H>
#include <polyMesh.H>
#include <processorLduInterfaceField.H>

#include <algorithm>
#include <cstring>

namespace spargo_foam {
namespace {

// Writes lists one after another over a vector, and notices any difference.
template <class Stored>
class overwriter {
public:
  explicit overwriter(std::vector<Stored> &copy) : copy_(copy) {}

  template <class Given>
  void append(const Foam::UList<Given> &list) {
    size_t end = used_ + static_cast<size_t>(list.size());
    if (end > copy_.size()) {
      copy_.resize(end);
      differs_ = true;
    }
    auto place = copy_.begin() + used_;
    // Bits are compared, since a NaN may trap.
    differs_ = differs_ || !std::equal(list.begin(), list.end(), place, [](Stored a, Stored b) {
                 return !std::memcmp(&a, &b, sizeof a);
               });
    if (differs_) std::copy(list.begin(), list.end(), place);
    used_ = end;
  }

  // Collective. Whether the copy has changed on any rank.
  bool finish(Foam::label communicator) {
    bool differs = differs_ || used_ != copy_.size();
    copy_.resize(used_);
    return Foam::returnReduce(differs, Foam::orOp<bool>(), Foam::UPstream::msgType(), communicator);
  }

private:
  std::vector<Stored> &copy_;
  size_t used_ = 0;
  bool differs_ = false;
};

void append_cells(std::vector<int64_t> &indices, const Foam::labelUList &cells, int64_t first) {
  for (Foam::label cell : cells) indices.push_back(first + cell);
}

// Only a polyMesh names its patches.
Foam::word patch_name(const Foam::lduMesh &mesh, Foam::label index) {
  const auto *named = dynamic_cast<const Foam::polyMesh *>(&mesh);
  return named && index < named->boundaryMesh().size() ? named->boundaryMesh()[index].name()
                                                       : Foam::name(index);
}

} // namespace

ldu_system::ldu_system(const Foam::lduMatrix::solver &solver, Foam::direction component)
    : matrix_(solver.matrix()) {
  for (Foam::label index = 0; index < solver.interfaces().size(); index++) {
    const Foam::lduInterfaceField *field = solver.interfaces().get(index);
    if (!field) continue;
    const auto *processor = dynamic_cast<const Foam::processorLduInterface *>(&field->interface());
    const auto *cyclic = dynamic_cast<const Foam::cyclicLduInterface *>(&field->interface());
    const auto *processor_field = dynamic_cast<const Foam::processorLduInterfaceField *>(field);
    const auto *cyclic_field = dynamic_cast<const Foam::cyclicLduInterfaceField *>(field);

    // OpenFOAM signs them as terms of the source. A rotation scales each component's own.
    const Foam::scalarField &given = solver.interfaceBouCoeffs()[index];
    Foam::solveScalarField coefficients(given.size());
    std::transform(given.begin(), given.end(), coefficients.begin(), std::negate<>());
    Foam::label neighbour = -1;
    if (processor && processor_field) {
      processor_field->transformCoupleField(coefficients, component);
      neighbour = processor->neighbProcNo();
    } else if (cyclic && cyclic_field) {
      cyclic_field->transformCoupleField(coefficients, component);
      neighbour = cyclic->neighbPatchID();
    } else {
      FatalErrorIn("spargo") << "Spargo cannot couple the " << field->type() << " condition of "
                             << solver.fieldName() << " on patch "
                             << patch_name(matrix_.mesh(), index) << "." << Foam::nl
                             << "It takes processor, cyclic and processorCyclic patches. "
                             << "Choose another solver for this field."
                             << Foam::exit(Foam::FatalError);
    }
    patches_.push_back(
        {matrix_.lduAddr().patchAddr(index), processor, neighbour, std::move(coefficients)});
  }
}

pattern ldu_system::global_pattern(int64_t first_cell) const {
  const Foam::lduAddressing &addressing = matrix_.lduAddr();
  const Foam::labelList diagonal = Foam::identity(cells());
  pattern entries;
  auto append = [&](const Foam::labelUList &rows, const Foam::labelUList &columns) {
    append_cells(entries.rows, rows, first_cell);
    append_cells(entries.columns, columns, first_cell);
  };
  append(diagonal, diagonal);
  append(addressing.lowerAddr(), addressing.upperAddr());
  append(addressing.upperAddr(), addressing.lowerAddr());

  // Global indices travel in 64 bits, since they may outgrow a label.
  const auto transfer = Foam::UPstream::commsTypes::nonBlocking;
  const Foam::label first_request = Foam::UPstream::nRequests();
  for (const coupled_patch &patch : patches_) {
    if (!patch.processor) continue;
    std::vector<int64_t> own;
    append_cells(own, patch.cells, first_cell);
    patch.processor->send(transfer, Foam::UList<int64_t>(own.data(), patch.cells.size()));
  }
  Foam::UPstream::waitRequests(first_request);

  for (const coupled_patch &patch : patches_) {
    if (patch.processor) {
      Foam::List<int64_t> theirs(patch.cells.size());
      patch.processor->receive(transfer, theirs);
      append_cells(entries.rows, patch.cells, first_cell);
      entries.columns.insert(entries.columns.end(), theirs.begin(), theirs.end());
    } else {
      append(patch.cells, addressing.patchAddr(patch.neighbour));
    }
  }
  return entries;
}

bool ldu_system::update_addressing(std::vector<Foam::label> &copy) const {
  const Foam::lduAddressing &addressing = matrix_.lduAddr();
  overwriter<Foam::label> writer(copy);
  writer.append(Foam::labelList({cells(), addressing.lowerAddr().size()}));
  writer.append(addressing.lowerAddr());
  writer.append(addressing.upperAddr());
  for (const coupled_patch &patch : patches_) {
    writer.append(Foam::labelList({patch.processor ? 1 : 0, patch.neighbour, patch.cells.size()}));
    writer.append(patch.cells);
  }
  return writer.finish(communicator());
}

bool ldu_system::update_values(std::vector<Foam::solveScalar> &copy) const {
  overwriter<Foam::solveScalar> writer(copy);
  writer.append(matrix_.diag());
  writer.append(matrix_.upper());
  writer.append(matrix_.lower());
  for (const coupled_patch &patch : patches_) writer.append(patch.coefficients);
  return writer.finish(communicator());
}

} // namespace spargo_foam
