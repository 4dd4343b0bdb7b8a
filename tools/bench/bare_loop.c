// Moves the cache lines that a workload must move, and does nothing else: one load from each line
// that is read, and a constant into each that is written. Its time is the hardware's limit.
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

enum { LINE = 64, STEPS = 256, FILLER = 0x5a };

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
  int64_t distance;       // of prefetches, in rows; `rows` has so many more entries
  int64_t rows_in_a_turn; // before the other spans catch up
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
      _mm_stream_si128((__m128i *)(line + at), _mm_set1_epi8(FILLER));
    return;
  }
#endif
  memset(line, FILLER, LINE);
}

static inline int read_rows_of(const Traffic *t, int64_t from, int64_t to, int64_t lines) {
  int seen = 0;
  for (int64_t i = from; i < to; i++) {
    const char *row = t->table + t->rows[i] * t->row_bytes;
    const char *ahead = t->table + t->rows[i + t->distance] * t->row_bytes;
#pragma GCC unroll 4
    for (int64_t line = 0; line < lines; line++) {
      if (t->distance)
        __builtin_prefetch(ahead + line * LINE, 0, 2);
      seen ^= row[line * LINE];
    }
  }
  return seen;
}

// A short row must not pay for a loop of its own.
static int read_rows(const Traffic *t, int64_t from, int64_t to) {
  int64_t lines = (t->row_bytes + LINE - 1) / LINE;
  return lines == 1   ? read_rows_of(t, from, to, 1)
         : lines == 4 ? read_rows_of(t, from, to, 4)
                      : read_rows_of(t, from, to, lines);
}

// Reads and writes are kept level, so that they overlap as they do in a copy.
static int take_step(const Traffic *t, int64_t step) {
  int64_t first = t->row_count * step / STEPS, rows = t->row_count * (step + 1) / STEPS - first;
  Span swept[] = {part_of(t->swept[0], step), part_of(t->swept[1], step)};
  Span written = part_of(t->written, step);
  int64_t in_a_turn = t->rows_in_a_turn, done[] = {0, 0, 0};
  int64_t turns = (rows ? rows / in_a_turn : written.bytes / LINE) + 1;
  int64_t shares[] = {swept[0].bytes / turns + 1, swept[1].bytes / turns + 1,
                      written.bytes / turns + 1};
  int seen = 0;
  for (int64_t turn = 1; turn <= turns; turn++) {
    int64_t end = turn * in_a_turn < rows ? turn * in_a_turn : rows;
    seen ^= read_rows(t, first + (turn - 1) * in_a_turn, first + end);
    for (int s = 0; s < 2; s++)
      for (; done[s] < turn * shares[s] && done[s] < swept[s].bytes; done[s] += LINE)
        seen ^= swept[s].start[done[s]];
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
