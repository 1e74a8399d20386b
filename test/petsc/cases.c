/* A program that knows only PETSc, and checks x as its systems change. Options choose the solver,
 * whose prefix is flow_. Usage: cases -case NAME */
#include <petscksp.h>

#include <string.h>

enum { SIDE = 30, ROWS = SIDE * SIDE };

/* Of the wind's term, so that a transpose differs from an adjoint. */
#ifdef PETSC_USE_COMPLEX
#define PHASE PetscCMPLX(0.8, 0.6)
#else
#define PHASE 1
#endif

struct physics {
  PetscReal shift, wind;
  PetscInt reach; /* of a weak further coupling; 0 for none */
};

static PetscErrorCode couple(Mat a, PetscInt row, PetscInt column, PetscScalar weight) {
  PetscCall(MatSetValue(a, row, column, -weight, ADD_VALUES));
  return MatSetValue(a, row, row, weight, ADD_VALUES);
}

/* Rows sum to the shift. */
static PetscErrorCode fill(Mat a, struct physics physics) {
  PetscInt first, end;
  PetscBool is_assembled;
  PetscCall(MatAssembled(a, &is_assembled));
  if (is_assembled) PetscCall(MatZeroEntries(a));
  PetscCall(MatSetOption(a, MAT_NEW_NONZERO_ALLOCATION_ERR, PETSC_FALSE));
  PetscCall(MatGetOwnershipRange(a, &first, &end));
  for (PetscInt i = first; i < end; i++) {
    PetscCall(MatSetValue(a, i, i, physics.shift, ADD_VALUES));
    if (i % SIDE) PetscCall(couple(a, i, i - 1, 1 + PHASE * physics.wind));
    if ((i + 1) % SIDE) PetscCall(couple(a, i, i + 1, 1));
    if (i >= SIDE) PetscCall(couple(a, i, i - SIDE, 1));
    if (i + SIDE < ROWS) PetscCall(couple(a, i, i + SIDE, 1));
    if (physics.reach && i >= physics.reach) PetscCall(couple(a, i, i - physics.reach, 0.1));
    if (physics.reach && i + physics.reach < ROWS) PetscCall(couple(a, i, i + physics.reach, 0.1));
  }
  PetscCall(MatAssemblyBegin(a, MAT_FINAL_ASSEMBLY));
  return MatAssemblyEnd(a, MAT_FINAL_ASSEMBLY);
}

static PetscErrorCode create(struct physics physics, Mat *a) {
  PetscCall(MatCreate(PETSC_COMM_WORLD, a));
  PetscCall(MatSetSizes(*a, PETSC_DECIDE, PETSC_DECIDE, ROWS, ROWS));
  PetscCall(MatSetBlockSize(*a, 2));
  PetscCall(MatSetFromOptions(*a));
  PetscCall(MatSetUp(*a));
  PetscBool is_triangle;
  PetscCall(PetscObjectTypeCompareAny((PetscObject)*a, &is_triangle, MATSEQSBAIJ, MATMPISBAIJ, ""));
  if (is_triangle) PetscCall(MatSetOption(*a, MAT_IGNORE_LOWER_TRIANGULAR, PETSC_TRUE));
  return fill(*a, physics);
}

#define EXPECT(condition)                                                                          \
  PetscCheck(condition, PETSC_COMM_SELF, PETSC_ERR_PLIB, "failed: %s", #condition)

/* For a random x of mean zero. */
static PetscErrorCode check_solve(KSP ksp) {
  Mat a;
  Vec exact, x, b;
  PetscScalar mean;
  PetscReal error;
  KSPConvergedReason reason;
  PetscCall(KSPGetOperators(ksp, &a, NULL));
  PetscCall(MatCreateVecs(a, &exact, &b));
  PetscCall(VecDuplicate(exact, &x));
  PetscCall(VecSetRandom(exact, NULL));
  PetscCall(VecSum(exact, &mean));
  PetscCall(VecShift(exact, -mean / (PetscReal)ROWS));
  PetscCall(MatMult(a, exact, b));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCall(VecAXPY(x, -1, exact));
  PetscCall(VecNorm(x, NORM_INFINITY, &error));
  EXPECT(reason > 0 && error < 1e-5);
  PetscCall(VecDestroy(&exact));
  PetscCall(VecDestroy(&x));
  return VecDestroy(&b);
}

static PetscErrorCode changes(KSP ksp, Mat a) {
  for (int step = 1; step <= 6; step++) {
    PetscCall(KSPSetReusePreconditioner(ksp, step == 4 ? PETSC_TRUE : PETSC_FALSE));
    PetscCall(fill(a, (struct physics){0.01 * step, .reach = step >= 5 ? 7 : 0}));
    PetscCall(check_solve(ksp));
  }
  return 0;
}

/* Transposing in place gives another pattern of the same size, and the same count of changes. */
static PetscErrorCode turned(KSP ksp, Mat a) {
  PetscInt first, end;
  PetscCall(MatGetOwnershipRange(a, &first, &end));
  for (PetscInt i = first; i < PetscMin(end, ROWS - 7); i++) PetscCall(couple(a, i, i + 7, 0.1));
  PetscCall(MatAssemblyBegin(a, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(a, MAT_FINAL_ASSEMBLY));
  for (int step = 0; step < 6; step++) {
    PetscCall(step == 3 ? MatScale(a, 2) : MatTranspose(a, MAT_INPLACE_MATRIX, &a));
    PetscCall(check_solve(ksp));
  }
  return 0;
}

/* A block changes, and the nest is not told. */
static PetscErrorCode nested(KSP ksp, Mat a) {
  Mat other, blocks[2], nest;
  PetscCall(create((struct physics){.shift = 0.03}, &other));
  PetscCall(MatCreateTranspose(other, &blocks[1]));
  blocks[0] = other;
  for (int k = 0; k < 2; k++) {
    PetscCall(MatCreateNest(PETSC_COMM_WORLD, 2, NULL, 2, NULL, (Mat[]){a, NULL, NULL, blocks[k]},
                            &nest));
    PetscCall(KSPSetOperators(ksp, nest, nest));
    for (int step = 0; step < 3; step++) {
      PetscCall(check_solve(ksp));
      PetscCall(MatScale(other, 2));
    }
    PetscCall(MatDestroy(&nest));
  }
  PetscCall(MatDestroy(&blocks[1]));
  return MatDestroy(&other);
}

static PetscErrorCode switched(KSP ksp, Mat a) {
  PetscInt iterations;
  (void)a;
  PetscCall(check_solve(ksp));
  PetscCall(KSPSetType(ksp, KSPCG));
  PetscCall(check_solve(ksp));
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  EXPECT(iterations > 3); /* a whole solve as the preconditioner would take fewer */
  return 0;
}

static PetscErrorCode multiply(Mat shell, Vec x, Vec y) {
  Mat a;
  PetscCall(MatShellGetContext(shell, &a));
  return MatMult(a, x, y);
}

static PetscErrorCode two_matrices(KSP ksp, Mat a) {
  Mat near, shell;
  PetscInt rows;
  PetscCall(create((struct physics){.shift = 0.03}, &near));
  PetscCall(KSPSetOperators(ksp, a, near));
  PetscCall(check_solve(ksp));
  PetscCall(fill(a, (struct physics){0.02, .wind = 0.1}));
  PetscCall(check_solve(ksp));
  PetscCall(MatGetLocalSize(a, &rows, NULL));
  PetscCall(MatCreateShell(PETSC_COMM_WORLD, rows, rows, ROWS, ROWS, a, &shell));
  PetscCall(MatShellSetOperation(shell, MATOP_MULT, (void (*)(void))multiply));
  PetscCall(KSPSetOperators(ksp, shell, near));
  PetscCall(check_solve(ksp));
  PetscCall(MatDestroy(&shell));
  return MatDestroy(&near);
}

static PetscErrorCode singular(KSP ksp, Mat a) {
  MatNullSpace constants;
  PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, NULL, &constants));
  PetscCall(MatSetNullSpace(a, constants));
  for (int windy = 0; windy < 2; windy++) {
    PetscCall(fill(a, (struct physics){.wind = 0.1 * windy}));
    PetscCall(check_solve(ksp));
  }
  return MatNullSpaceDestroy(&constants);
}

static PetscErrorCode transposed(KSP ksp, Mat a) {
  PC pc;
  Vec u, v, image;
  PetscScalar forward, backward;
  PetscCall(fill(a, (struct physics){0.01, .wind = 1}));
  PetscCall(check_solve(ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(MatCreateVecs(a, &u, &v));
  PetscCall(VecDuplicate(u, &image));
  PetscCall(VecSetRandom(u, NULL));
  PetscCall(MatMult(a, u, v));
  PetscCall(PCApply(pc, u, image));
  PetscCall(VecTDot(v, image, &forward));
  PetscCall(PCApplyTranspose(pc, v, image));
  PetscCall(VecTDot(image, u, &backward));
  EXPECT(PetscAbsScalar(forward - backward) < 1e-4 * PetscAbsScalar(forward));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&v));
  return VecDestroy(&image);
}

static PetscErrorCode limits(KSP ksp, Mat a) {
  Vec x, b;
  PetscInt iterations, count;
  const PetscReal *history;
  KSPConvergedReason reason;
  PetscCall(MatCreateVecs(a, &x, &b));
  PetscCall(VecSetRandom(b, NULL));
  PetscCall(KSPSetResidualHistory(ksp, NULL, PETSC_DECIDE, PETSC_TRUE));
  PetscCall(KSPSetTolerances(ksp, 1e-10, PETSC_DEFAULT, PETSC_DEFAULT, 3));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCall(KSPGetResidualHistory(ksp, &history, &count));
  EXPECT(reason == KSP_DIVERGED_ITS && count == 4 && history[3] < history[0]);
  PetscCall(KSPSetTolerances(ksp, 1e-10, PETSC_DEFAULT, PETSC_DEFAULT, 1000));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPSetInitialGuessNonzero(ksp, PETSC_TRUE));
  PetscCall(KSPSetTolerances(ksp, 1e-6, PETSC_DEFAULT, PETSC_DEFAULT, 1000));
  PetscCall(KSPSolve(ksp, b, x));
  PetscCall(KSPGetConvergedReason(ksp, &reason));
  PetscCall(KSPGetIterationNumber(ksp, &iterations));
  EXPECT(reason == KSP_CONVERGED_RTOL && iterations == 0);
  PetscCall(VecDestroy(&x));
  return VecDestroy(&b);
}

static PetscErrorCode run(const char *name) {
  static const struct {
    const char *name;
    PetscErrorCode (*work)(KSP, Mat);
  } cases[] = {{"changes", changes},
               {"turned", turned},
               {"nested", nested},
               {"switched", switched},
               {"two_matrices", two_matrices},
               {"singular", singular},
               {"transposed", transposed},
               {"limits", limits}};
  Mat a;
  KSP ksp;
  size_t chosen = 0;
  while (strcmp(cases[chosen].name, name) != 0) EXPECT(++chosen < sizeof cases / sizeof *cases);
  PetscCall(create((struct physics){.shift = 0.01}, &a));
  PetscCall(KSPCreate(PETSC_COMM_WORLD, &ksp));
  PetscCall(KSPSetOptionsPrefix(ksp, "flow_"));
  PetscCall(KSPSetOperators(ksp, a, a));
  PetscCall(KSPSetTolerances(ksp, 1e-10, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT));
  PetscCall(KSPSetFromOptions(ksp));
  PetscCall(cases[chosen].work(ksp, a));
  PetscCall(KSPDestroy(&ksp));
  return MatDestroy(&a);
}

int main(int count, char **arguments) {
  char name[32] = "";
  PetscCall(PetscInitialize(&count, &arguments, NULL, NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-case", name, sizeof name, NULL));
  PetscCall(run(name));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "passed\n"));
  return PetscFinalize();
}
