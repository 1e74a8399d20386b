// From OpenFOAM's communicators to MPI's, if the two libraries share their MPI.
#include "context.hpp"

#include <UPstream.H>

#include <dlfcn.h>
#include <vector>

namespace spargo_foam {
namespace {

const char *file_of(const void *symbol) {
  Dl_info place;
  return symbol && dladdr(symbol, &place) ? place.dli_fname : "an unknown file";
}

// The loader binds every call to OpenFOAM's MPI, which came first. It would misread the handles of
// a library that was built with another. A profiler replaces MPI_Init, but not PMPI_Init.
void require_same_mpi(const void *symbol_of_library) {
  const char *name = file_of(symbol_of_library);
  void *library = dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
  if (!library) return;
  const void *linked = dlsym(library, "PMPI_Init"), *running = dlsym(RTLD_DEFAULT, "PMPI_Init");
  dlclose(library);
  if (linked && linked != running)
    FatalErrorIn("spargo") << "OpenFOAM runs on the MPI of " << file_of(running) << ", but " << name
                           << " was built with that of " << file_of(linked) << "." << Foam::nl
                           << "Configure Spargo with OpenFOAM's mpicc, and build it again."
                           << Foam::exit(Foam::FatalError);
}

} // namespace

void create_context(Foam::label communicator, const std::string &settings,
                    spargo_context **context) {
  using Foam::UPstream;
  if (!UPstream::parRun() || UPstream::nProcs(communicator) == 1)
    return check(spargo_context_create_serial(settings.c_str(), context));
  require_same_mpi(reinterpret_cast<const void *>(&spargo_version));
  require_same_mpi(reinterpret_cast<const void *>(&require_same_mpi));

  std::vector<int> ranks;
  for (int rank : UPstream::allProcs(communicator))
    ranks.push_back(UPstream::baseProcNo(communicator, rank));
  MPI_Group world, members;
  MPI_Comm ours;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, static_cast<int>(ranks.size()), ranks.data(), &members);
  MPI_Comm_create_group(MPI_COMM_WORLD, members, 0, &ours);
  spargo_status status = spargo_context_create(ours, settings.c_str(), context);
  MPI_Comm_free(&ours);
  MPI_Group_free(&members);
  MPI_Group_free(&world);
  check(status);
}

} // namespace spargo_foam
