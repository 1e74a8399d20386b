#ifndef SPARGO_ADAPTERS_OPENFOAM_CACHE_HPP
#define SPARGO_ADAPTERS_OPENFOAM_CACHE_HPP

#include "mirror.hpp"

#include <memory>

namespace spargo_foam {

// Collective. The mirror that last served this field with these settings, or else a new one.
std::shared_ptr<mirror> mirror_for(const Foam::lduMesh &mesh, const Foam::word &field,
                                   const std::string &settings);

} // namespace spargo_foam

#endif
