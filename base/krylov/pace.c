#include "base/krylov/krylov.h"

#include <math.h>

/* The rate is that since the last check, and each check comes half as late again. Krylov methods
 * speed up as they go, so early on a prediction may be well over the budget. */
void pace_note(struct pace *pace, int64_t iterations, double residual) {
  if (!pace->budget || pace->iterations_left) return;
  pace->lowest = iterations ? fmin(pace->lowest, residual) : residual;
  bool is_first_mark = !pace->marked_at && 3 * iterations >= pace->next_check;
  if (iterations && !is_first_mark && iterations < pace->next_check) return;
  if (iterations >= pace->next_check) {
    double budget = (double)pace->budget;
    double rate = log(pace->marked / pace->lowest) / (double)(iterations - pace->marked_at);
    double left = pace->lowest > pace->target ? log(pace->lowest / pace->target) / rate : 0;
    if (left > (iterations < pace->budget ? 1.5 : 0.75) * budget || iterations > 3 * pace->budget)
      pace->iterations_left = fmin(fmax(left, 2 * budget), 1000 * budget);
    pace->next_check = iterations + iterations / 2 + 1;
  }
  pace->marked = pace->lowest;
  pace->marked_at = iterations;
}
