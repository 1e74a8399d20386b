/* The built-in problems: finite volumes on a square or cubic grid, with zero beyond its edge. */
#ifndef SPARGO_CLI_PROBLEMS_H
#define SPARGO_CLI_PROBLEMS_H

#include "command.h"

#define PROBLEM_NAMES "poisson2d, poisson3d, diffusion3d or convection3d"

enum { LONGEST_PROBLEM_ROW = 7 };

struct problem {
  int dimensions;
  int64_t side, rows;
  double wind;
  /* The conductivity is a product of one factor for each axis, held at centres and faces. */
  double *factors;
};

/* Collective. `text` is NAME:SIDE. */
void create_problem(const char *text, struct problem *problem);
void destroy_problem(struct problem *problem);

/* Gives a row by ascending columns, and returns its length. */
int problem_row(const struct problem *problem, int64_t row, int64_t *columns, double *values);

/* Collective. Each rank generates its own rows. */
spargo_matrix *assemble_problem(const struct command *command, const struct problem *problem,
                                const char *settings);

#endif
