#include "history.h"

#include "command.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { LEFT = 80, TOP = 20, WIDTH = 600, HEIGHT = 360, MARGIN = 50, MOST_TICKS = 10 };

void add_point(struct history *history, struct point point) {
  if (history->count == history->capacity) {
    history->capacity = 2 * history->capacity + 1024;
    struct point *grown = realloc(history->points, (size_t)history->capacity * sizeof point);
    if (!grown) abort_for_memory();
    history->points = grown;
  }
  history->points[history->count++] = point;
}

static int compare_points(const void *left, const void *right) {
  const struct point *a = left, *b = right;
  if (a->column != b->column) return a->column - b->column;
  if (a->iteration != b->iteration) return a->iteration < b->iteration ? -1 : 1;
  return (a->residual < b->residual) - (a->residual > b->residual);
}

void sort_by_column(struct history *history) {
  if (history->count)
    qsort(history->points, (size_t)history->count, sizeof *history->points, compare_points);
}

void print_history(FILE *file, const void *contents) {
  const struct history *history = contents;
  fputs("column,iteration,residual\n", file);
  for (int64_t i = 0; i < history->count; i++) {
    struct point point = history->points[i];
    fprintf(file, "%d,%" PRId64 ",%.17g\n", point.column, point.iteration, point.residual);
  }
}

/* Iterations from 0, and powers of ten. */
struct axes {
  double last, lowest, highest;
};

static struct axes fit_axes(const struct history *history) {
  struct axes axes = {1, -1, 0};
  for (int64_t i = 0; i < history->count; i++) {
    double power = log10(history->points[i].residual);
    axes.last = fmax(axes.last, (double)history->points[i].iteration);
    if (!isfinite(power)) continue;
    axes.lowest = fmin(axes.lowest, floor(power));
    axes.highest = fmax(axes.highest, ceil(power));
  }
  return axes;
}

static double x_of(struct axes axes, double iteration) {
  return LEFT + WIDTH * iteration / axes.last;
}

/* Zero lies on the lower edge, and what is not finite on the upper. */
static double y_of(struct axes axes, double power) {
  return TOP + HEIGHT * fmin(fmax((axes.highest - power) / (axes.highest - axes.lowest), 0), 1);
}

/* 1, 2 or 5 times a power of ten. */
static int64_t tick_spacing(double range) {
  int64_t spacing = 1;
  for (int i = 0; range > (double)spacing * MOST_TICKS; i++)
    spacing = i % 3 == 1 ? spacing / 2 * 5 : spacing * 2;
  return spacing;
}

static void print_label(FILE *file, double x, double y, const char *anchor, const char *prefix,
                        int64_t number) {
  fprintf(file, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">%s%" PRId64 "</text>\n", x, y,
          anchor, prefix, number);
}

static void print_axes(FILE *file, struct axes axes) {
  for (int64_t i = 0; i <= (int64_t)axes.last; i += tick_spacing(axes.last)) {
    double x = x_of(axes, (double)i);
    fprintf(file, "<path d=\"M%.1f %dv%d\" stroke=\"#ddd\"/>\n", x, TOP, HEIGHT);
    print_label(file, x, TOP + HEIGHT + 18, "middle", "", i);
  }
  for (int64_t power = (int64_t)axes.highest; power >= (int64_t)axes.lowest;
       power -= tick_spacing(axes.highest - axes.lowest)) {
    double y = y_of(axes, (double)power);
    fprintf(file, "<path d=\"M%d %.1fh%d\" stroke=\"#ddd\"/>\n", LEFT, y, WIDTH);
    print_label(file, LEFT - 6, y + 4, "end", "1e", power);
  }
  fprintf(file,
          "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">iteration</text>\n"
          "<text transform=\"translate(20 %d) rotate(-90)\" text-anchor=\"middle\">"
          "relative residual</text>\n",
          LEFT + WIDTH / 2, TOP + HEIGHT + 40, TOP + HEIGHT / 2);
}

/* One column's points, a few to a pixel at most. Returns where the next column's start. */
static int64_t print_curve(FILE *file, const struct history *history, struct axes axes,
                           int64_t first) {
  static const char *const colours[] = {"#14487f", "#c2571a", "#2a7f3f", "#8a3d91", "#6b6b6b"};
  int column = history->points[first].column;
  int64_t end = first, stride = (int64_t)axes.last / (4 * (int64_t)WIDTH) + 1;
  while (end < history->count && history->points[end].column == column) end++;
  fprintf(file, "<polyline fill=\"none\" stroke=\"%s\" stroke-width=\"1.5\" points=\"",
          colours[(size_t)column % (sizeof colours / sizeof *colours)]);
  for (int64_t i = first; i < end; i++)
    if ((i - first) % stride == 0 || i + 1 == end)
      fprintf(file, "%.1f,%.1f ", x_of(axes, (double)history->points[i].iteration),
              y_of(axes, log10(history->points[i].residual)));
  fprintf(file, "\"><title>column %d</title></polyline>\n", column);
  return end;
}

void print_plot(FILE *file, const void *contents) {
  const struct history *history = contents;
  struct axes axes = fit_axes(history);
  fprintf(file,
          "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
          "font-family=\"sans-serif\" font-size=\"13\">\n"
          "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n",
          LEFT + WIDTH + MARGIN, TOP + HEIGHT + MARGIN);
  print_axes(file, axes);
  for (int64_t first = 0; first < history->count;) first = print_curve(file, history, axes, first);
  fputs("</svg>\n", file);
}
