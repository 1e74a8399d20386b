/* Arithmetic on assembled matrices. */
#ifndef SPARGO_ALGEBRA_H
#define SPARGO_ALGEBRA_H

#include "types.h"

#endif
