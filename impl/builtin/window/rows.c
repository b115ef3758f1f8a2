#include "rows.h"

#include "tuning.h"

/* The dims outside the slowest one that has taps only move the lists along. */
static void find_period(row_plan *self, int threads) {
    int plain = self->dim_count;
    while (plain && !self->dims[plain - 1].taps) plain--;
    int64_t period = 1;
    for (int dim = 0; dim < plain; dim++) period *= self->dims[dim].count;
    int64_t listed = period + self->batch;
    if (2 * listed > self->count / threads || listed > REPEATED_TAPS / self->widest) return;
    self->period = period;
    self->period_stride = self->dims[plain].stride;
}

void finish_row_plan(row_plan *self, int threads, size_t *thread_bytes) {
    find_period(self, threads);
    int64_t rows = self->period + self->batch, entries = (self->dim_count + rows) * self->widest;
    self->starts_at = reserve(thread_bytes, (rows + 1) * (int64_t)sizeof(int64_t));
    self->positions_at = reserve(thread_bytes, entries * (int64_t)sizeof(int64_t));
    self->weights_at = reserve(thread_bytes, entries * (int64_t)sizeof(float));
}

/* Appends the rows that a dim's taps at an index make of each row of a list. */
static inline void append_rows(row_list *list, row_list slower, outer_dim dim, int64_t index) {
    static const float one = 1;
    int64_t first = dim.taps ? dim.taps->starts[index] : 0, width = dim.taps ? dim.taps->starts[index + 1] - first : 1;
    const int64_t *places = dim.taps ? dim.taps->positions + first : &index;
    const float *factors = dim.taps ? dim.taps->weights + first : &one;
    int64_t *positions = list->positions + list->count;
    float *weights = list->weights + list->count;
    list->count += slower.count * width;
    for (int64_t i = 0; i < slower.count; i++) {
        int64_t position = slower.positions[i];
        float weight = slower.weights[i];
        for (int64_t tap = 0; tap < width; tap++) {
            *positions++ = position + places[tap] * dim.stride;
            *weights++ = weight * factors[tap];
        }
    }
}

static void list_rows(row_cursor *self, int64_t count) {
    const row_plan *plan = self->plan;
    row_list batch = self->lists[0];
    int64_t *starts = self->starts;
    batch.count = starts[0] = 0;
    for (int64_t row = 0; row < count; row++) {
        for (int dim = self->stale; dim > 0; dim--) {
            self->lists[dim].count = 0;
            append_rows(&self->lists[dim], self->lists[dim + 1], plan->dims[dim], self->index[dim]);
        }
        append_rows(&batch, self->lists[1], plan->dims[0], self->index[0]);
        starts[row + 1] = batch.count;
        int dim = 0;
        while (++self->index[dim] == plan->dims[dim].count && dim + 1 < plan->dim_count) self->index[dim++] = 0;
        self->stale = dim;
    }
}

void start_rows(row_cursor *self, const row_plan *plan, int64_t row, uint8_t *work) {
    *self = (row_cursor){.plan = plan, .starts = (int64_t *)(work + plan->starts_at), .stale = plan->dim_count - 1};
    int64_t *positions = (int64_t *)(work + plan->positions_at);
    float *weights = (float *)(work + plan->weights_at);
    positions[0] = 0;
    weights[0] = 1;
    for (int dim = plan->dim_count; dim >= 0; dim--, positions += plan->widest, weights += plan->widest)
        self->lists[dim] = (row_list){1, positions, weights};
    if (plan->period) {
        /* A batch may start at the last row of a period. */
        list_rows(self, plan->period + plan->batch);
        self->place = row % plan->period;
        self->origin = row / plan->period * plan->period_stride;
    } else {
        for (int dim = 0; dim < plan->dim_count; row /= plan->dims[dim++].count) self->index[dim] = row % plan->dims[dim].count;
    }
}

taps next_rows(row_cursor *self, int64_t count, int64_t *origin) {
    const row_plan *plan = self->plan;
    taps rows = {count, plan->widest, self->starts + self->place, self->lists[0].positions, self->lists[0].weights};
    *origin = self->origin;
    if (plan->period) {
        self->origin += (self->place + count) / plan->period * plan->period_stride;
        self->place = (self->place + count) % plan->period;
    } else {
        list_rows(self, count);
    }
    return rows;
}
