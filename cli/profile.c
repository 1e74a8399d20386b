/* --profile: a row for each of the library's phases. */
#include "command.h"

void add_profile(struct command *command) {
  int count;
  check(spargo_profile_collect(command->context, &count));
  begin_list(&command->results, "profile");
  for (int i = 0; i < count; i++) {
    const spargo_report *phase;
    check(spargo_profile_get_phase(command->context, i, &phase));
    begin_item(&command->results);
    add_from_report(&command->results, phase, NULL);
  }
  end_list(&command->results);
}
