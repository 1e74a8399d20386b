/* PETSc's binary form. All is big-endian, and integers have 32 bits or 64 throughout.
 *
 *   vector:  VECTOR_ID, rows, values
 *   sparse:  MATRIX_ID, rows, columns, entries, each row's length, column indices, values
 *   dense:   MATRIX_ID, rows, columns, DENSE, values by rows */
#ifndef SPARGO_BASE_IO_PETSC_H
#define SPARGO_BASE_IO_PETSC_H

enum { PETSC_VECTOR_ID = 1211214, PETSC_MATRIX_ID = 1211216, PETSC_DENSE = -1 };

#endif
