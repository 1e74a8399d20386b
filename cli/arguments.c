/* The commands and their flags, defined once for both parsing and --help. */
#include "command.h"
#include "problems.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEVICES = 1, SOLVE = 2, SPMV = 4, INFO = 8, CONVERT = 16, FIT = 32, EIGEN = 64, ALL = 127 };

static const struct verb {
  const char *name, *operands;
  int bit, files;
  void (*run)(struct command *);
  const char *help;
} verbs[] = {
    {"solve", "MATRIX", SOLVE, 1, run_solve, "Solve A x = b."},
    {"least-squares", "MATRIX", FIT, 1, run_least_squares,
     "Find the least |A x - b|, for a matrix of any shape."},
    {"eigen", "MATRIX", EIGEN, 1, run_eigen, "Find eigenpairs of A x = lambda B x."},
    {"spmv", "MATRIX", SPMV, 1, run_spmv, "Time and check y = A x in one or more formats."},
    {"info", "MATRIX", INFO, 1, run_info, "Describe a matrix."},
    {"convert", "MATRIX OUTPUT", CONVERT, 2, run_convert,
     "Write a matrix as .mtx or .petsc, or either with .gz."},
    {"devices", "", DEVICES, 0, run_devices, "Show the device that each rank takes."},
};

enum action {
  STORE_TEXT,
  STORE_COUNT,
  STORE_TRUE,
  SET_KEY,
  SET_TEXT,
  SHOW_HELP,
  SHOW_SETTINGS,
  SHOW_VERSION
};

#define AT(member) .offset = offsetof(struct command, member)

static const struct flag {
  const char *name, *value;
  int verbs;
  enum action action;
  const char *help;
  size_t offset;
  const char *key;
} flags[] = {
    {"problem", "NAME:SIDE", ALL & ~DEVICES, STORE_TEXT, "A built-in problem in place of MATRIX.",
     AT(problem)},
    {"rhs", "FILE|ones|rowsums", SOLVE | FIT, STORE_TEXT,
     "b. By default the matrix file's own, else ones.", AT(rhs)},
    {"guess", "FILE", SOLVE | EIGEN, STORE_TEXT, "The x to start from.", AT(guess)},
    {"null-space", "FILE|ones", SOLVE, STORE_TEXT,
     "Vectors that A and its conjugate transpose map to zero.", AT(null_space)},
    {"near-null-space", "FILE", SOLVE | EIGEN, STORE_TEXT,
     "For amg: vectors that A nearly maps to zero.", AT(near_null_space)},
    {"coordinates", "FILE", SOLVE | EIGEN, STORE_TEXT,
     "Each node's x, y and z, for elasticity or --gradient. Or three files: X,Y,Z.",
     AT(coordinates)},
    {"fields", "FILE", SOLVE | EIGEN, STORE_TEXT, "Each unknown's field, as a label from 0.",
     AT(fields)},
    {"gradient", "FILE", SOLVE | EIGEN, STORE_TEXT, "For edge elements: the discrete gradient.",
     AT(gradient)},
    {"schur-complement", "FILE", SOLVE, STORE_TEXT,
     "For a saddle point: such as the pressure mass matrix.", AT(schur_complement)},
    {"method", "NAME", SOLVE, SET_KEY, "The Krylov method.", .key = "method"},
    {"precond", "NAME", SOLVE | EIGEN, SET_KEY, "The preconditioner.", .key = "precond"},
    {"rtol", "NUMBER", SOLVE | FIT, SET_KEY, "The residual to reach, over |b|.", .key = "rtol"},
    {"max-iterations", "N", SOLVE | FIT | EIGEN, SET_KEY, "The most iterations.",
     .key = "max_iterations"},
    {"output", "FILE", SOLVE | FIT | EIGEN, STORE_TEXT, "Write x, as .mtx, .petsc, .csv or .txt.",
     AT(output)},
    {"history", "FILE.csv", SOLVE | EIGEN, STORE_TEXT, "Write the residual of each iteration.",
     AT(history)},
    {"plot", "FILE.svg", SOLVE | EIGEN, STORE_TEXT, "Draw those residuals.", AT(plot)},
    {"repeat", "N", SOLVE, STORE_COUNT, "Set up and solve N times, and report the last.",
     AT(repeat)},
    {"format", "NAME", SOLVE | EIGEN, SET_KEY, "How the matrix is stored.", .key = "format"},
    {"count", "K", EIGEN, STORE_COUNT, "The number of eigenpairs.", AT(count)},
    {"mass", "FILE", EIGEN, STORE_TEXT, "B. By default the identity.", AT(mass)},
    {"highest", NULL, EIGEN, STORE_TRUE, "Find the highest, and not the lowest.", AT(highest)},
    {"shift", "NUMBER", EIGEN, STORE_TEXT, "Find those nearest to this number.", AT(shift)},
    {"constraints", "FILE|ones", EIGEN, STORE_TEXT, "Vectors to which x must be B-orthogonal.",
     AT(constraints)},
    {"rtol", "NUMBER", EIGEN, SET_KEY, "The residual to reach, over |lambda B x|.", .key = "rtol"},
    {"values", "FILE.csv", EIGEN, STORE_TEXT, "Write the eigenvalues.", AT(values)},
    {"format", "NAME,...|all", SPMV, STORE_TEXT, "The formats to time.", AT(formats)},
    {"damping", "NUMBER", FIT, STORE_TEXT, "Add its square times |x|^2 to |A x - b|^2.",
     AT(damping)},
    {"columns", "K", SPMV, STORE_COUNT, "Multiply K vectors at once.", AT(columns)},
    {"spy", "FILE.svg", INFO, STORE_TEXT, "Draw the pattern.", AT(spy)},
    {"rhs-output", "FILE", CONVERT, STORE_TEXT, "Write the matrix file's right-hand side.",
     AT(rhs_output)},
    {"measure", NULL, DEVICES, STORE_TRUE, "Measure copy bandwidth.", AT(measure)},
    {"scalar", "TYPE", ALL & ~DEVICES, SET_KEY, "The matrix's scalar type.", .key = "scalar"},
    {"backend", "auto|cpu|cuda", ALL, SET_KEY, "Where to compute.", .key = "backend"},
    {"device", "N", ALL, SET_KEY, "The GPU's number.", .key = "device"},
    {"set", "KEY=VALUE", ALL, SET_TEXT, "Any setting. May be repeated.", .key = NULL},
    {"profile", NULL, ALL, SET_KEY, "Add the time of each phase.", .key = "profile"},
    {"json", NULL, ALL, STORE_TRUE, "Print one JSON object.", AT(json)},
    {"help", NULL, ALL, SHOW_HELP, "Print this help.", .key = NULL},
    {"help-settings", NULL, ALL, SHOW_SETTINGS, "List the settings, with their defaults.",
     .key = NULL},
    {"version", NULL, ALL, SHOW_VERSION, "Print the version.", .key = NULL},
};

enum { VERB_COUNT = sizeof verbs / sizeof *verbs, FLAG_COUNT = sizeof flags / sizeof *flags };
enum { FIRST_CODE = 256, HELP_INDENT = 28 };

static void print_entry(const char *help, int width) {
  printf("%*s%s\n", width < HELP_INDENT ? HELP_INDENT - width : 2, "", help);
}

static void print_flags(const char *title, int bit) {
  printf("\nFlags of %s:\n", title);
  for (const struct flag *flag = flags; flag < flags + FLAG_COUNT; flag++)
    if ((flag->verbs == ALL) == (bit == ALL) && flag->verbs & bit)
      print_entry(flag->help, printf("  --%s %s", flag->name, flag->value ? flag->value : ""));
}

static void print_settings(void) {
  printf("Settings, with their defaults, for --set or SPARGO_OPTIONS:\n");
  int count = 0;
  spargo_settings_count(&count);
  for (int i = 0; i < count; i++) {
    const char *key, *initial, *choices, *help;
    spargo_settings_describe(i, NULL, &key, &initial, &choices, &help);
    print_entry(help, printf("  %s=%s", key, initial));
    if (strchr(choices, '|')) print_entry(choices, 0);
  }
}

static void print_help(int bits) {
  printf("Usage: [mpirun -n RANKS] spargo COMMAND [FLAG]...\n\n");
  for (const struct verb *verb = verbs; verb < verbs + VERB_COUNT; verb++)
    if (verb->bit & bits) print_entry(verb->help, printf("  %s %s", verb->name, verb->operands));
  if (bits != DEVICES)
    printf("\nMATRIX is a Matrix Market, Boeing, PETSc binary, hypre IJ or AmgX file, or triplets, "
           "which may\nbe gzipped; or --problem NAME:SIDE, with " PROBLEM_NAMES ".\n");
  for (const struct verb *verb = verbs; verb < verbs + VERB_COUNT; verb++)
    if (verb->bit & bits) print_flags(verb->name, verb->bit);
  print_flags("every command", ALL);
  printf("\nExit status: 0 done, 1 not converged, 2 bad input or usage, 3 out of resources or "
         "device failure.\n");
}

static void add_setting(struct command *command, const char *key, const char *value) {
  const char *old = command->settings ? command->settings : "";
  size_t size = strlen(old) + (key ? strlen(key) : 0) + strlen(value) + 3;
  char *settings = malloc(size);
  if (!settings) abort_for_memory();
  snprintf(settings, size, "%s %s%s%s", old, key ? key : "", key ? "=" : "", value);
  free(command->settings);
  command->settings = settings;
}

static void apply_flag(const struct flag *flag, const char *value, struct command *command) {
  void *member = (char *)command + flag->offset;
  if (!*value) quit(EXIT_BAD_INPUT, "--%s needs %s", flag->name, flag->value);
  if (flag->action == STORE_TEXT) {
    *(const char **)member = value;
  } else if (flag->action == STORE_TRUE) {
    *(bool *)member = true;
  } else if (flag->action == STORE_COUNT) {
    *(int *)member = (int)parse_count(value, 1000000);
    if (!*(int *)member)
      quit(EXIT_BAD_INPUT, "--%s cannot be '%s'; give a whole number from 1 to 1000000", flag->name,
           value);
  } else {
    if (flag->key && strpbrk(value, " \t\r\n"))
      quit(EXIT_BAD_INPUT, "--%s cannot be '%s'; give one word", flag->name, value);
    add_setting(command, flag->key, value);
  }
}

/* getopt takes any unique start of a flag, which a later flag could make ambiguous. */
static void require_in_full(const char *word, const struct flag *flag) {
  if (strcspn(word + 2, "=") != strlen(flag->name))
    quit(EXIT_BAD_INPUT, "unknown flag '%s'; did you mean --%s?", word, flag->name);
}

/* Returns false once it has printed help, the settings or the version. */
static bool parse_flags(int count, char **arguments, const struct verb *verb,
                        struct command *command) {
  int bits = verb ? verb->bit : ALL, used = 0;
  struct option options[FLAG_COUNT + 1] = {{0}};
  for (int i = 0; i < FLAG_COUNT; i++)
    if (flags[i].verbs & bits)
      options[used++] =
          (struct option){flags[i].name, flags[i].value != NULL, NULL, FIRST_CODE + i};
  /* The leading colon keeps getopt from printing on every rank. */
  for (int code; (code = getopt_long(count, arguments, ":h", options, NULL)) != -1;) {
    if (code == ':')
      quit(EXIT_BAD_INPUT, "%s needs %s", arguments[optind - 1], flags[optopt - FIRST_CODE].value);
    if (code == '?') {
      char letter[] = {'-', (char)optopt, '\0'};
      quit(EXIT_BAD_INPUT, "unknown flag '%s'; see `spargo %s%s--help`",
           optopt && optopt < FIRST_CODE ? letter : arguments[optind - 1], verb ? verb->name : "",
           verb ? " " : "");
    }
    if (code != 'h')
      require_in_full(arguments[optind - 1 - (optarg == arguments[optind - 1])],
                      &flags[code - FIRST_CODE]);
    enum action action = code == 'h' ? SHOW_HELP : flags[code - FIRST_CODE].action;
    if (action == SHOW_HELP && command->rank == 0) print_help(bits);
    if (action == SHOW_VERSION && command->rank == 0) printf("spargo %s\n", spargo_version());
    if (action == SHOW_SETTINGS && command->rank == 0) print_settings();
    if (action >= SHOW_HELP) return false;
    apply_flag(&flags[code - FIRST_CODE], optarg ? optarg : "yes", command);
  }
  return true;
}

void parse_arguments(int count, char **arguments, struct command *command) {
  const struct verb *verb = NULL;
  for (int i = 0; i < VERB_COUNT && count > 1; i++)
    if (!strcmp(arguments[1], verbs[i].name)) verb = &verbs[i];
  if (!verb && count > 1 && arguments[1][0] != '-')
    quit(EXIT_BAD_INPUT,
         "unknown command '%s'; choose from solve, least-squares, eigen, spmv, info, convert, "
         "devices",
         arguments[1]);
  optind = verb ? 2 : 1;
  if (!parse_flags(count, arguments, verb, command)) return;
  if (!verb)
    quit(EXIT_BAD_INPUT,
         "start with a command: solve, least-squares, eigen, spmv, info, convert or "
         "devices; see `spargo --help`");

  int files = verb->files - (command->problem != NULL);
  if (count - optind > files)
    quit(EXIT_BAD_INPUT, "unexpected argument '%s'; see `spargo %s --help`",
         arguments[optind + files], verb->name);
  if (count - optind < files)
    quit(EXIT_BAD_INPUT, "usage: spargo %s %s, where MATRIX is a file or --problem NAME:SIDE",
         verb->name, verb->operands);
  if (verb->files && !command->problem) command->input = arguments[optind];
  if (verb->files == 2) command->output = arguments[count - 1];
  if (command->guess) add_setting(command, "guess", "given");
  command->run = verb->run;
}
