#include "settings.hpp"

#include <algorithm>
#include <cctype>
#include <limits>
#include <locale>
#include <sstream>

namespace spargo_foam {
namespace {

// OpenFOAM's norm alone decides. As with its own solvers, a solve that maxIter cuts short keeps its
// iterate. The residual of a singular system holds rounding that no correction can match.
const char DEFAULTS[] = "updates=yes scaled_test=no on_failure=last inconsistent=project";

constexpr size_t LONGEST_NAME = 31; // of a solver

const Foam::wordList RESERVED = {"rtol", "atol", "max_iterations", "guess", "updates"};

std::string value_of(const Foam::entry &setting, const Foam::dictionary &settings) {
  if (setting.isStream() && setting.stream().size() == 1) {
    const Foam::token &value = setting.stream()[0];
    if (value.isLabel()) return std::to_string(value.labelToken());
    if (value.isNumber()) return exact_text(value.number());
    if (value.isStringType()) return value.stringToken();
  }
  FatalIOErrorIn("spargo", settings)
      << "The setting " << setting.keyword() << " needs one word or number, as in "
      << "`precond.smoother ilu;`." << Foam::exit(Foam::FatalIOError);
  return "";
}

// A field may be called alpha.water, and a solver may not.
std::string solver_name(std::string field) {
  std::replace_if(
      field.begin(), field.end(), [](unsigned char letter) { return !std::isalnum(letter); }, '_');
  return field.substr(0, LONGEST_NAME);
}

} // namespace

std::string exact_text(double number) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  text.precision(std::numeric_limits<double>::max_digits10);
  text << number;
  return text.str();
}

std::string settings_of(const Foam::word &field, const Foam::dictionary &controls) {
  std::string text = DEFAULTS + (" name=" + solver_name(field));
  if (!controls.found("spargo", Foam::keyType::LITERAL)) return text;
  const Foam::dictionary &settings = controls.subDict("spargo", Foam::keyType::LITERAL);
  for (const Foam::entry &setting : settings) {
    const std::string &key = setting.keyword();
    if (RESERVED.found(Foam::word(key, false)))
      FatalIOErrorIn("spargo", settings)
          << "The setting " << key.c_str() << " is the adapter's. Use OpenFOAM's tolerance, relTol "
          << "and maxIter." << Foam::exit(Foam::FatalIOError);
    text += " " + key + "=" + value_of(setting, settings);
  }
  return text;
}

} // namespace spargo_foam
