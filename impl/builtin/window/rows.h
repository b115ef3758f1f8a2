/* Lists, a batch at a time, the rows of the source that make each row of a window loop's target. */
#ifndef LCTS_ROWS_H
#define LCTS_ROWS_H

#include "taps.h"

enum { WINDOW_RANK = 5 };

/* A dim outside the rows. It has no taps if nothing slides along it. */
typedef struct {
    int64_t count, stride; /* of the rows that are made; in the source */
    taps *taps;
} outer_dim;

typedef struct {
    int dim_count;
    outer_dim dims[WINDOW_RANK + 1]; /* the fastest first */
    int64_t count, widest;           /* of the rows; the most rows of the source that make one */
    int64_t batch;                   /* rows that are made together */
    /* Not 0 if the lists repeat after so many rows, `period_stride` further on in the source, and so are made only once. */
    int64_t period, period_stride;
    size_t starts_at, positions_at, weights_at; /* in a thread's work memory */
} row_plan;

/* Sets the fields after `batch`, and reserves work memory. */
void finish_row_plan(row_plan *self, int threads, size_t *thread_bytes);

typedef struct {
    int64_t count, *positions;
    float *weights;
} row_list;

/* Each outer dim has the list that it and the slower ones give. That of the fastest goes on from row to row of a batch. */
typedef struct {
    const row_plan *plan;
    int64_t index[WINDOW_RANK + 1], *starts;
    row_list lists[WINDOW_RANK + 2];
    int stale; /* the slowest dim whose index has changed */
    int64_t place, origin; /* of the next row in its period; and of that period in the source */
} row_cursor;

void start_rows(row_cursor *self, const row_plan *plan, int64_t row, uint8_t *work);

/* Gives the next rows as the outputs of one table of taps, whose positions count from `*origin`. */
taps next_rows(row_cursor *self, int64_t count, int64_t *origin);

#endif
