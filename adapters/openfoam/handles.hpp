// Spargo's handles and statuses in C++ and OpenFOAM's terms.
#ifndef SPARGO_ADAPTERS_OPENFOAM_HANDLES_HPP
#define SPARGO_ADAPTERS_OPENFOAM_HANDLES_HPP

#include <error.H>
#include <spargo.h>

#include <string>

namespace spargo_foam {

inline void check(spargo_status status) {
  if (status) FatalErrorIn("spargo") << spargo_last_error() << Foam::exit(Foam::FatalError);
}

template <class Object, spargo_status destroy(Object **)>
class handle {
public:
  handle() = default;
  handle(const handle &) = delete;
  handle &operator=(const handle &) = delete;
  ~handle() { reset(); }

  void reset() { destroy(&object_); }
  // For the output of a call that creates one.
  Object **output() {
    reset();
    return &object_;
  }
  operator Object *() const { return object_; }

private:
  Object *object_ = nullptr;
};

inline std::string text_of(const spargo_report *report, const char *key) {
  char text[SPARGO_TEXT_SIZE];
  check(spargo_report_get_text(report, key, sizeof text, text));
  return text;
}

} // namespace spargo_foam

#endif
