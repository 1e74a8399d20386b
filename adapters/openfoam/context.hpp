#ifndef SPARGO_ADAPTERS_OPENFOAM_CONTEXT_HPP
#define SPARGO_ADAPTERS_OPENFOAM_CONTEXT_HPP

#include "handles.hpp"

namespace spargo_foam {

// Collective. A context over the ranks of one of OpenFOAM's communicators, in their order.
void create_context(Foam::label communicator, const std::string &settings,
                    spargo_context **context);

} // namespace spargo_foam

#endif
