// Moves the cache lines that a workload must move, and does nothing else: one load from each line
// that is read, and a constant into each that is written. Its time is the hardware's limit.
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

enum { LINE = 64, STEPS = 4096 };

typedef struct {
  char *start;
  int64_t bytes;
} Span;

// bare.py has the same fields.
typedef struct {
  Span swept[2], written; // each is gone through once, in order
  const char *table;
  const int32_t *rows; // of the table, which are read in this order
  int64_t row_count, row_bytes;
  int64_t distance; // of prefetches, in rows; `rows` has so many more entries
  int32_t streams, threads;
} Traffic;

static Span part_of(Span whole, int64_t step) {
  int64_t lines = whole.bytes / LINE, first = lines * step / STEPS;
  return (Span){whole.start + first * LINE, (lines * (step + 1) / STEPS - first) * LINE};
}

static void write_line(char *line, bool streams) {
#ifdef __x86_64__
  if (streams) {
    for (int at = 0; at < LINE; at += (int)sizeof(__m128i))
      _mm_stream_si128((__m128i *)(line + at), _mm_setzero_si128());
    return;
  }
#endif
  memset(line, 0, LINE);
}

static char read_row(const Traffic *t, int64_t i) {
  const char *row = t->table + t->rows[i] * t->row_bytes;
  const char *ahead = t->table + t->rows[i + t->distance] * t->row_bytes;
  char seen = 0;
  for (int64_t at = 0; at < t->row_bytes; at += LINE) {
    if (t->distance)
      __builtin_prefetch(ahead + at, 0, 2);
    seen = (char)(seen ^ row[at]);
  }
  return seen;
}

// Reads and writes are kept level, so that they overlap as they do in a copy.
static char take_step(const Traffic *t, int64_t step) {
  int64_t first = t->row_count * step / STEPS, rows = t->row_count * (step + 1) / STEPS - first;
  Span swept[] = {part_of(t->swept[0], step), part_of(t->swept[1], step)};
  Span written = part_of(t->written, step);
  int64_t in_a_turn = t->row_bytes < LINE ? LINE : 1, done[] = {0, 0, 0};
  int64_t turns = (rows ? rows / in_a_turn : written.bytes / LINE) + 1;
  int64_t shares[] = {swept[0].bytes / turns + 1, swept[1].bytes / turns + 1,
                      written.bytes / turns + 1};
  char seen = 0;
  for (int64_t turn = 1; turn <= turns; turn++) {
    for (int64_t i = (turn - 1) * in_a_turn; i < turn * in_a_turn && i < rows; i++)
      seen = (char)(seen ^ read_row(t, first + i));
    for (int s = 0; s < 2; s++)
      for (; done[s] < turn * shares[s] && done[s] < swept[s].bytes; done[s] += LINE)
        seen = (char)(seen ^ swept[s].start[done[s]]);
    for (; done[2] < turn * shares[2] && done[2] < written.bytes; done[2] += LINE)
      write_line(written.start + done[2], t->streams);
  }
  return seen;
}

// What it gives only keeps the loads from being removed.
int bare_loop(const Traffic *traffic) {
  int seen = 0;
#pragma omp parallel for num_threads(traffic->threads) reduction(^ : seen) schedule(static)
  for (int64_t step = 0; step < STEPS; step++) {
    Traffic own = *traffic;
    seen ^= take_step(&own, step);
  }
  return seen;
}
