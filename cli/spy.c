/* Draws a pattern on a grid of cells, each darker the more entries it covers. */
#include "spy.h"

#include "save.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_CELLS = 300, SHADES = 4, PIXELS = 600, MARGIN = 30 };

struct grid {
  int64_t rows, columns, entries; /* of the matrix */
  int64_t cell_rows, cell_columns;
  int height, width;
  int64_t *counts;
};

static int64_t divide_up(int64_t a, int64_t b) { return a ? (a + b - 1) / b : 1; }

static int shade_of(int64_t count, int64_t fullest) {
  return (int)ceil(SHADES * log1p((double)count) / log1p((double)fullest) - 1e-9);
}

static void print_shade(FILE *file, const struct grid *grid, int64_t fullest, int shade) {
  fprintf(file, "<path fill=\"#14487f\" fill-opacity=\"%g\" d=\"", (shade + 1.0) / (SHADES + 1));
  for (int y = 0; y < grid->height; y++)
    for (int x = 0, run = 0; x <= grid->width; x++) {
      if (x < grid->width && shade_of(grid->counts[y * grid->width + x], fullest) == shade) {
        run++;
      } else if (run) {
        fprintf(file, "M%d %dh%dv1h-%dz", x - run, y, run, run);
        run = 0;
      }
    }
  fprintf(file, "\"/>\n");
}

static void print_drawing(FILE *file, const void *contents) {
  const struct grid *grid = contents;
  int64_t fullest = 1;
  for (int i = 0; i < grid->height * grid->width; i++)
    if (grid->counts[i] > fullest) fullest = grid->counts[i];
  /* True to the matrix's shape, unless that would be a sliver. */
  double longer = fmax((double)(grid->rows > grid->columns ? grid->rows : grid->columns), 1);
  double width = PIXELS * fmax((double)grid->columns / longer, 0.1);
  double height = PIXELS * fmax((double)grid->rows / longer, 0.1);
  fprintf(file,
          "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%.0f\">\n"
          "<rect width=\"100%%\" height=\"100%%\" fill=\"white\"/>\n"
          "<text x=\"%d\" y=\"20\" font-family=\"sans-serif\" font-size=\"14\">%" PRId64
          " by %" PRId64 ", %" PRId64 " entries</text>\n"
          "<g transform=\"translate(%d %d) scale(%g %g)\" shape-rendering=\"crispEdges\">\n",
          PIXELS + 2 * MARGIN, height + 2 * MARGIN, MARGIN, grid->rows, grid->columns,
          grid->entries, MARGIN, MARGIN, width / grid->width, height / grid->height);
  for (int shade = 1; shade <= SHADES; shade++) print_shade(file, grid, fullest, shade);
  fprintf(file,
          "</g>\n<rect x=\"%d\" y=\"%d\" width=\"%g\" height=\"%g\" fill=\"none\" "
          "stroke=\"gray\"/>\n</svg>\n",
          MARGIN, MARGIN, width, height);
}

void draw_pattern(const struct command *command, const spargo_report *report,
                  const struct rows *rows) {
  struct grid grid = {.rows = integer_at(report, "rows"),
                      .columns = integer_at(report, "cols"),
                      .entries = integer_at(report, "entries")};
  grid.cell_rows = divide_up(grid.rows, MOST_CELLS);
  grid.cell_columns = divide_up(grid.columns, MOST_CELLS);
  grid.height = (int)divide_up(grid.rows, grid.cell_rows);
  grid.width = (int)divide_up(grid.columns, grid.cell_columns);
  int cells = grid.height * grid.width;
  grid.counts = allocate(cells, sizeof *grid.counts);
  for (int64_t row = 0; row < rows->count; row++) {
    int64_t *line = grid.counts + (rows->first + row) / grid.cell_rows * grid.width;
    for (int64_t entry = rows->offsets[row]; entry < rows->offsets[row + 1]; entry++)
      line[rows->columns[entry] / grid.cell_columns]++;
  }
  MPI_Allreduce(MPI_IN_PLACE, grid.counts, cells, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
  save_file(command, command->spy, print_drawing, &grid);
  free(grid.counts);
}
