#include "taps.h"

#include <stdlib.h>

static bool is_window(const slide *along) { return along->rule >= WINDOW && along->rule <= AVERAGE_INSIDE; }

bool changes_nothing(const slide *along) {
    return along->size == along->outputs && (!is_window(along) || (along->kernel == 1 && along->stride == 1 && !along->pad_left));
}

/* How many positions of an output's window lie in the source, and the first of those. */
static int64_t inside(const slide *along, int64_t output, int64_t *first) {
    int64_t start = output * along->stride - along->pad_left, step = along->dilation + 1;
    int64_t skipped = divide_up(larger(-start, 0), step);
    *first = start + skipped * step;
    return larger(smaller(along->kernel, divide_up(larger(along->size - start, 0), step)) - skipped, 0);
}

bool misses_the_source(const slide *along) {
    for (int64_t output = 0, first; is_window(along) && output < along->outputs; output++)
        if (!inside(along, output, &first)) return true;
    return false;
}

static taps *empty_taps(int64_t outputs, int64_t room) {
    taps *self = calloc(1, sizeof(taps) + (size_t)(outputs + 2 + room) * sizeof(int64_t) + (size_t)room * sizeof(float));
    if (!self) return NULL;
    self->outputs = outputs;
    self->starts = (int64_t *)(self + 1);
    self->positions = self->starts + outputs + 2;
    self->weights = (float *)(self->positions + room);
    return self;
}

static void append(taps *self, int64_t output, int64_t position, double weight) {
    int64_t entry = self->starts[output + 1]++;
    self->positions[entry] = position;
    self->weights[entry] = (float)weight;
}

static void append_window(taps *self, const slide *along, int64_t output) {
    int64_t first, count = inside(along, output, &first);
    int64_t divisor = along->rule == AVERAGE_OF_ALL ? along->kernel : along->rule == AVERAGE_INSIDE ? count : 1;
    for (int64_t i = 0; i < count; i++) append(self, output, first + i * (along->dilation + 1), 1 / (double)divisor);
}

/* Positions are worked out in whole numbers of `parts`, so they are exact at any size. */
static void append_sample(taps *self, const slide *along, int64_t output) {
    int64_t parts = 2 * along->outputs, middle = (2 * output + 1) * along->size;
    int64_t place = smaller(larger(middle - along->outputs, 0), (along->size - 1) * parts);
    double fraction = along->rule == LINEAR_SAMPLE ? (double)(place % parts) / (double)parts : 0;
    append(self, output, (along->rule == LINEAR_SAMPLE ? place : middle) / parts, 1 - fraction);
    if (fraction > 0) append(self, output, place / parts + 1, fraction);
}

static taps *transposed(const taps *forward, int64_t size) {
    int64_t total = forward->starts[forward->outputs];
    taps *self = empty_taps(size, total);
    if (!self) return NULL;
    /* The counts go one place further on, so that appending leaves each start where it belongs. */
    for (int64_t entry = 0; entry < total; entry++) self->starts[forward->positions[entry] + 2]++;
    for (int64_t i = 2; i < size + 2; i++) self->starts[i] += self->starts[i - 1];
    for (int64_t output = 0; output < forward->outputs; output++)
        for (int64_t entry = forward->starts[output]; entry < forward->starts[output + 1]; entry++)
            append(self, forward->positions[entry], output, forward->weights[entry]);
    return self;
}

taps *new_taps(const slide *along, bool backward) {
    taps *self = empty_taps(along->outputs, along->outputs * (is_window(along) ? smaller(along->kernel, along->size) : 2));
    for (int64_t output = 0; self && output < along->outputs; output++) {
        self->starts[output + 1] = self->starts[output];
        (is_window(along) ? append_window : append_sample)(self, along, output);
    }
    if (self && backward) {
        taps *forward = self;
        self = transposed(forward, along->size);
        free(forward);
    }
    for (int64_t output = 0; self && output < self->outputs; output++)
        self->widest = larger(self->widest, self->starts[output + 1] - self->starts[output]);
    return self;
}

/* Tap number `tap` of each of the results from `start` on. Returns false if none has so many. */
static bool fill_lanes(const taps *along, int64_t run, int lanes, int64_t start, int64_t tap, lane_taps *self, int64_t at) {
    int64_t places[lanes], lowest = INT64_MAX, highest = 0;
    float *weights = self->weights + at * lanes;
    bool in_order = true;
    for (int lane = 0; lane < lanes; lane++) {
        int64_t output = (start + lane) / run, entry = output < along->outputs ? along->starts[output] + tap : -1;
        bool is_used = entry >= 0 && entry < along->starts[output + 1];
        weights[lane] = is_used ? along->weights[entry] : 0;
        places[lane] = is_used ? along->positions[entry] * run + (start + lane) % run : -1;
        in_order = in_order && is_used && places[lane] == places[0] + lane;
        if (is_used) lowest = smaller(lowest, places[lane]);
        highest = larger(highest, places[lane]);
    }
    if (lowest == INT64_MAX) return false;
    for (int lane = 0; lane < lanes; lane++) self->offsets[at * lanes + lane] = (int32_t)larger(places[lane] - lowest, 0);
    self->entries[at] = (lane_tap){in_order ? LANES_IN_ORDER : highest - lowest < 2 * lanes ? LANES_NEAR : LANES_FAR, lowest};
    self->has_far_lanes |= self->entries[at].spread == LANES_FAR;
    return true;
}

lane_taps *new_lane_taps(const taps *along, int64_t run, int lanes) {
    int64_t vectors = divide_up(along->outputs * run, lanes), room = vectors * along->widest + 1;
    size_t entry_bytes = sizeof(lane_tap) + (size_t)lanes * (sizeof(int32_t) + sizeof(float));
    lane_taps *self = malloc(sizeof(lane_taps) + (size_t)(vectors + 1) * sizeof(int64_t) + (size_t)room * entry_bytes + CACHE_LINE);
    if (!self) return NULL;
    self->starts = (int64_t *)(self + 1);
    self->entries = (lane_tap *)(self->starts + vectors + 1);
    uint8_t *end = (uint8_t *)(self->entries + room);
    self->has_far_lanes = false;
    self->offsets = (int32_t *)(end + -(uintptr_t)end % CACHE_LINE);
    self->weights = (float *)(self->offsets + room * lanes);
    int64_t count = self->starts[0] = 0;
    for (int64_t vector = 0; vector < vectors; vector++) {
        for (int64_t tap = 0; fill_lanes(along, run, lanes, vector * lanes, tap, self, count); tap++) count++;
        self->starts[vector + 1] = count;
    }
    return self;
}
