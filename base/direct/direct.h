/* What `auto` needs to know of the direct solver before it sets one up. */
#ifndef SPARGO_BASE_DIRECT_H
#define SPARGO_BASE_DIRECT_H

#include "env/context.h"

/* Collective. Whether every rank has the module. It loads nothing, so a module whose own libraries
 * are missing counts until a set-up has failed on it, with SPARGO_UNSUPPORTED. */
bool direct_is_available(spargo_context *context);

/* Modelled times of real double precision on one core. */
double direct_analysis_seconds(double rows, double entries);
/* What nested dissection, and the analysis after it, add to that. */
double direct_dissection_seconds(double rows, double entries);
double direct_factor_seconds(double rows, double factor_entries, double flops);
double direct_apply_seconds(double rows, double factor_entries);

#endif
