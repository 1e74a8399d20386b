#ifndef SPARGO_ADAPTERS_OPENFOAM_SETTINGS_HPP
#define SPARGO_ADAPTERS_OPENFOAM_SETTINGS_HPP

#include <dictionary.H>

#include <string>

namespace spargo_foam {

// The adapter's defaults, and then the entries of the `spargo` subdictionary, as Spargo's text.
std::string settings_of(const Foam::word &field, const Foam::dictionary &controls);

// Reads back as the same number, in any locale.
std::string exact_text(double number);

} // namespace spargo_foam

#endif
