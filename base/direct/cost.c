/* The direct solver's model of time, fitted on the systems that docs/direct.md names. */
#include "base/direct/direct.h"

double direct_analysis_seconds(double rows, double entries) {
  return 2e-4 + 8e-7 * rows + 3e-8 * entries;
}

double direct_dissection_seconds(double rows, double entries) {
  return 2e-4 + 5e-6 * rows + 2e-7 * entries;
}

double direct_factor_seconds(double rows, double factor_entries, double flops) {
  return 2e-4 + 1e-6 * rows + 2e-8 * factor_entries + 4e-11 * flops;
}

double direct_apply_seconds(double rows, double factor_entries) {
  return 5e-5 + 2e-7 * rows + 2e-9 * factor_entries;
}
