/* Any lines, as the command's arguments. They are parsed, and no command is run. */
#include "fuzz.h"

#include "cli/command.h"

#include <getopt.h>
#include <setjmp.h>
#include <stdarg.h>

enum { MOST_ARGUMENTS = 64 };

static jmp_buf refused;

/* The linker sends the parser's calls of `quit` here. */
_Noreturn void refuse(int exit_status, const char *format, ...) __asm__("__wrap_quit");

void refuse(int exit_status, const char *format, ...) {
  char message[4096];
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  INSIST(exit_status == EXIT_BAD_INPUT && length > 0);
  longjmp(refused, 1);
}

static void parse(int count, char **arguments, struct command *command) {
  /* getopt keeps a place in the last input until it is started afresh. */
  optind = 0;
  (void)getopt(1, arguments, "");
  if (setjmp(refused)) return;
  parse_arguments(count, arguments, command);
  if (!command->run) return;
  INSIST(command->run == run_devices || !command->input != !command->problem);
  INSIST(command->run != run_convert || command->output);
  INSIST(command->repeat >= 1 && command->columns >= 1);
  spargo_context *context;
  spargo_status status = spargo_context_create_serial(command->settings, &context);
  INSIST(!status == (context != NULL));
  spargo_context_destroy(&context);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  char *text = text_of(data, size), *rest = text, *arguments[MOST_ARGUMENTS + 1] = {"spargo"};
  int count = 1;
  while (rest && count < MOST_ARGUMENTS) arguments[count++] = strsep(&rest, "\n");
  struct command command = {.repeat = 1, .columns = 1, .rank = 1}; /* a rank that prints no help */
  parse(count, arguments, &command);
  free(command.settings);
  free(text);
  return 0;
}
