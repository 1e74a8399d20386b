/* Every setting. A context holds them all, and its matrices and solvers start from a copy. */
#ifndef SPARGO_ENV_SETTINGS_H
#define SPARGO_ENV_SETTINGS_H

#include "env/report.h"

enum { AUTOMATIC = -1, DEVICE_CURRENT = -2 };

#define BACKEND_CHOICES "auto|cpu|cuda"
enum { BACKEND_AUTO, BACKEND_CPU, BACKEND_CUDA };

#define FORMAT_CHOICES                                                                             \
  "auto|csr|hot_columns|ell|hll|hdia|tiles|dia|symmetric_dia|repeated_rows|cusparse_csr|cusparse_" \
  "csr_alg1|"                                                                                      \
  "cusparse_coo|cusparse_sell|cusparse_bsr"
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

#define METHOD_CHOICES "auto|cg|bicgstab|gmres"
enum { METHOD_AUTO, METHOD_CG, METHOD_BICGSTAB, METHOD_GMRES };

#define PRECOND_CHOICES "auto|none|jacobi"
enum { PRECOND_AUTO, PRECOND_NONE, PRECOND_JACOBI };

enum { GUESS_ZERO, GUESS_GIVEN };
enum { REUSE_KEEP, REUSE_REFRESH, REUSE_REBUILD };

struct settings {
  int backend;
  int64_t device;
  int64_t threads;
  bool free_halo_buffers;
  bool profile;
  int64_t fail_allocation;
  bool poison;

  int format;
  int scalar;
  int64_t block_size;
  int symmetric;
  bool hermitian;

  int method;
  int precond;
  double rtol;
  double atol;
  int64_t max_iterations;
  int64_t restart;
  int guess;
  int reuse;
  bool scaled_test;
};

extern const struct field settings_fields[];

void settings_initialize(struct settings *settings);

/* Applies the text and then SPARGO_OPTIONS, for the given objects (FOR_...). Local. */
spargo_status settings_parse(struct settings *settings, int objects, const char *text);

/* Collective. Fails, naming the difference, unless the ranks hold the same settings. */
spargo_status settings_compare(spargo_context *context, const struct settings *settings);

#endif
