// OpenFOAM makes a new solver object for each solve, so set-ups live in the mesh's registry.
#include "cache.hpp"

#include <objectRegistry.H>

#include <map>

namespace spargo_foam {
namespace {

class cache final : public Foam::regIOobject {
public:
  static cache &of(const Foam::objectRegistry &registry) {
    if (auto *found = registry.getObjectPtr<cache>(NAME)) return *found;
    return store(new cache(registry));
  }

  std::shared_ptr<mirror> find(Foam::label communicator, const Foam::word &field,
                               const std::string &settings) {
    auto &[latest, earlier] = fields_[{communicator, field}];
    if (latest.settings != settings) std::swap(latest, earlier);
    if (latest.settings != settings)
      latest = {settings, std::make_shared<mirror>(communicator, settings)};
    return latest.kept;
  }

  bool writeData(Foam::Ostream &) const override { return true; }

private:
  static constexpr char NAME[] = "spargoSolvers";

  struct slot {
    std::string settings;
    std::shared_ptr<mirror> kept;
  };

  explicit cache(const Foam::objectRegistry &registry)
      : regIOobject(Foam::IOobject(NAME, registry.instance(), registry)) {}

  // A field has two, since the settings of p and pFinal may differ, and they take turns.
  std::map<std::pair<Foam::label, std::string>, std::pair<slot, slot>> fields_;
};

} // namespace

std::shared_ptr<mirror> mirror_for(const Foam::lduMesh &mesh, const Foam::word &field,
                                   const std::string &settings) {
  // GAMG's coarsest level has no registry.
  if (!mesh.hasDb()) return std::make_shared<mirror>(mesh.comm(), settings);
  return cache::of(mesh.thisDb()).find(mesh.comm(), field, settings);
}

} // namespace spargo_foam
