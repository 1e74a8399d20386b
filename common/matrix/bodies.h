/* The bodies of common/matrix/kernels.h. */
#include "common/matrix/accuracy_bodies.h"
#include "common/matrix/assembly_bodies.h"
#include "common/matrix/csr_bodies.h"
#include "common/matrix/diagonals_bodies.h"
#include "common/matrix/examination_bodies.h"
#include "common/matrix/slices_bodies.h"
#include "common/matrix/values_bodies.h"
