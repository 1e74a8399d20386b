/* The settings of a matrix. env/settings.h says how to read the list. */
#ifndef SPARGO_ENV_SETTINGS_MATRIX_H
#define SPARGO_ENV_SETTINGS_MATRIX_H

#define FORMAT_CHOICES                                                                             \
  "auto|csr|hot_columns|ell|hll|hdia|tiles|dia|symmetric_dia|repeated_rows|"                       \
  "cusparse_csr|cusparse_csr_alg1|cusparse_coo|cusparse_sell|cusparse_bsr"
enum format_name {
  FORMAT_AUTO,
  FORMAT_CSR,
  FORMAT_HOT_COLUMNS,
  FORMAT_ELL,
  FORMAT_HLL,
  FORMAT_HDIA,
  FORMAT_TILES,
  FORMAT_DIA,
  FORMAT_SYMMETRIC_DIA,
  FORMAT_REPEATED_ROWS,
  FORMAT_CUSPARSE_CSR,
  FORMAT_CUSPARSE_CSR_ALG1,
  FORMAT_CUSPARSE_COO,
  FORMAT_CUSPARSE_SELL,
  FORMAT_CUSPARSE_BSR,
  FORMAT_COUNT
};

enum { SCALAR_AUTO }; /* any other choice is a spargo_type plus one */
enum { SYMMETRIC_NO, SYMMETRIC_UPPER, SYMMETRIC_LOWER, SYMMETRIC_AVERAGE };
enum { PETSC_PRECISION_AUTO, PETSC_PRECISION_SINGLE, PETSC_PRECISION_DOUBLE };
enum { TRIANGULAR_AUTO, TRIANGULAR_YES, TRIANGULAR_NO };
enum { REORDER_NONE, REORDER_RCM };

#define MATRIX_SETTINGS(X)                                                                         \
  X(format, "format", CHOICE, "auto", .choices = FORMAT_CHOICES,                                   \
    .help = "How the matrix is stored for products. auto moves the fewest bytes.")                 \
  X(reorder, "reorder", CHOICE, "none", .choices = "none|rcm",                                     \
    .help = "Renumber each rank's block inside its products. rcm is reverse Cuthill-McKee.")       \
  X(updates, "updates", FLAG, "no",                                                                \
    .help = "Keep the maps that make new values cheap. spargo_matrix_set_values needs them.")      \
  X(scalar, "scalar", CHOICE, "auto", .choices = "auto|" TYPE_CHOICES,                             \
    .help = "The type of a matrix from a file or from Python. auto follows its values.")           \
  X(block_size, "block_size", INTEGER, "1", .least = 1, .most = 1024,                              \
    .help = "Unknowns at each node of a matrix from a file or from Python.")                       \
  X(petsc_precision, "petsc_precision", CHOICE, "auto", .choices = "auto|single|double",           \
    .help = "The precision in a PETSc file. Complex singles need it, having the size of real "     \
            "doubles.")                                                                            \
  X(petsc_triangular, "petsc_triangular", CHOICE, "auto", .choices = "auto|yes|no",                \
    .help =                                                                                        \
        "Whether a lone triangle, in a PETSc file or in triplets, is the whole matrix. auto is "   \
        "yes, except in `spargo solve`.")                                                          \
  X(symmetric, "symmetric", CHOICE, "no", .choices = "no|upper|lower|average",                     \
    .help = "At assembly, mirror one triangle and ignore the other, or average the two.")          \
  X(hermitian, "hermitian", FLAG, "no", .help = "Conjugate the values that `symmetric` mirrors.")

#endif
