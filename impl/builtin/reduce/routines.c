/* What each operation does with a unit. The coefficients a to d start at 0, and keep their values from unit to unit. */
#include <float.h>

#include "unit.h"

static floats each(const float *cells) { return (floats){cells, 1}; }

/* The arrays of cells have room for whole vectors, which are quicker than a part of one. */
static size_t padded_count(const reducer_unit *self) { return (size_t)round_up(self->count, MAX_LANES); }

/* cells = cells OP value, or the other way round. */
static void apply(const reducer_unit *self, float *cells, int algorithm, float value, bool value_first) {
    float repeated[MAX_LANES];
    self->plan->isa->repeat(value, repeated);
    floats constant = {repeated, 0};
    self->plan->isa->binary[algorithm](value_first ? constant : each(cells), value_first ? each(cells) : constant, cells, padded_count(self));
}

static void fold_groups(const reducer_unit *self, cell_pass pass, float *totals) {
    fold_pass(self, pass, totals);
    merge_groups(self, pass, totals);
}

static float group_elements(const reducer_unit *self) {
    nest all = self->plan->nest;
    return (float)(all.slabs * all.rows * all.group);
}

static void average_groups(const reducer_unit *self, cell_pass pass, float *averages) {
    fold_groups(self, pass, averages);
    apply(self, averages, LCTS_DIV, group_elements(self), false);
}

void reduce_unit(reducer_unit *self) {
    (self->plan->averages ? average_groups : fold_groups)(self, self->plan->pass, self->b);
    write_groups(self, ARRAY_RESULT, self->b);
}

/* The peak's own exponential is 1, so a total below that is a fully masked row's, which comes out as zeros. */
void softmax_unit(reducer_unit *self) {
    const reducer *plan = self->plan;
    float *peaks = self->a, *totals = self->b, *logarithms = self->c;
    fold_groups(self, TOTAL_MAX, peaks);
    apply(self, peaks, LCTS_MAX, -FLT_MAX, true);
    fold_groups(self, plan->logarithmic ? TOTAL_EXPONENTIALS : STORE_EXPONENTIALS, totals);
    if (self->arrays[ARRAY_RESULT]) {
        for (int64_t i = 0; i < self->count; i++) logarithms[i] = totals[i] == 0 ? 0 : peaks[i] + logf(totals[i]);
        write_groups(self, ARRAY_RESULT, logarithms);
    }
    apply(self, totals, LCTS_MAX, 1, true);
    if (plan->logarithmic) {
        plan->isa->eltwise[LCTS_LOG](each(totals), 0, 0, logarithms, (size_t)self->count);
        apply(self, logarithms, LCTS_SUB, 0, true);
        fill_cells(self, self->b, 1);
        store_pass(self, STORE_AFFINE);
    } else {
        apply(self, totals, LCTS_DIV, 1, true);
        self->block.x = self->block.out;
        store_pass(self, STORE_SCALED);
    }
}

static void sum_y(reducer_unit *self, float *totals) {
    const float *x = self->block.x;
    self->block.x = self->block.y;
    fold_pass(self, TOTAL_SUM, totals);
    self->block.x = x;
}

/* x is the result, and y its gradient. */
void softmax_gradient_unit(reducer_unit *self) {
    self->block.a = self->d;
    if (self->plan->logarithmic) sum_y(self, self->a);
    else fold_pass(self, TOTAL_PRODUCTS, self->a);
    merge_groups(self, TOTAL_SUM, self->a);
    self->block.a = self->a;
    store_pass(self, self->plan->logarithmic ? STORE_LOG_GRADIENT : STORE_SOFTMAX_GRADIENT);
}

/* From sums and sums of squares to means and variances. Returns false if a difference has cancelled over four bits. */
static bool average_moments(float *restrict sums, float *restrict squares, float elements, size_t count) {
    int is_accurate = 1;
    for (size_t first = 0; first < count; first += MAX_LANES, sums += MAX_LANES, squares += MAX_LANES)
        for (int i = 0; i < MAX_LANES; i++) {
            float mean = sums[i] / elements, mean_square = squares[i] / elements;
            sums[i] = mean;
            squares[i] = mean_square - mean * mean;
            is_accurate &= 16 * squares[i] - mean_square >= 0; /* false if the squares have overflowed */
        }
    return is_accurate;
}

/* One pass gives both, unless a mean is large beside its deviation. */
static void find_mean_and_variance(const reducer_unit *self) {
    fold_groups(self, TOTAL_MOMENTS, self->a);
    merge_groups(self, TOTAL_SUM, self->b);
    if (!average_moments(self->a, self->b, group_elements(self), padded_count(self))) average_groups(self, TOTAL_SQUARES, self->b);
}

/* Leaves the mean in a, and 1 / sqrt(variance + eps) in b. */
static void find_statistics(const reducer_unit *self, bool are_given) {
    const reducer *plan = self->plan;
    if (are_given) {
        if (!plan->is_rms) read_groups(self, ARRAY_MEAN, self->a);
        read_groups(self, ARRAY_VARIANCE, self->b);
    } else {
        if (plan->is_rms) average_groups(self, TOTAL_SQUARES, self->b);
        else find_mean_and_variance(self);
        write_groups(self, ARRAY_MEAN, self->a);
        write_groups(self, ARRAY_VARIANCE, self->b);
    }
    apply(self, self->b, LCTS_ADD, plan->eps, false);
    plan->isa->eltwise[LCTS_SQRT](each(self->b), 0, 0, self->b, padded_count(self));
    apply(self, self->b, LCTS_DIV, 1, true);
}

/* cells = cells OP the value of their channel, if there is such an array. */
static void apply_channels(const reducer_unit *self, float *cells, int algorithm, int array) {
    int64_t channels = self->plan->channels;
    for (int64_t done = 0, count; self->arrays[array] && done < self->count; done += count) {
        int64_t channel = (self->first + done) % channels;
        count = smaller(channels - channel, self->count - done);
        self->plan->isa->binary[algorithm](each(cells + done), each(self->arrays[array] + channel), cells + done, (size_t)count);
    }
}

void normalize_unit(reducer_unit *self) {
    find_statistics(self, self->plan->has_given_statistics);
    if (!self->plan->channels) {
        store_pass(self, self->arrays[ARRAY_SCALE] || self->arrays[ARRAY_SHIFT] ? STORE_AFFINE_BY_ROW : STORE_AFFINE);
        return;
    }
    apply_channels(self, self->b, LCTS_MUL, ARRAY_SCALE);
    fill_cells(self, self->c, 0);
    apply_channels(self, self->c, LCTS_ADD, ARRAY_SHIFT);
    store_pass(self, STORE_AFFINE);
}

static void write_cells(const reducer_unit *self, int array, const float *cells) {
    if (!self->part && self->arrays[array]) memcpy(self->arrays[array] + self->first, cells, (size_t)self->count * sizeof(float));
}

/* x is the source, and y the result's gradient. Where each row is a channel, y has been scaled already. */
void normalize_gradient_unit(reducer_unit *self) {
    const reducer *plan = self->plan;
    float *factors = self->b, *products = self->c, *sums = self->d;
    find_statistics(self, true);
    fold_pass(self, TOTAL_PRODUCTS, products);
    plan->isa->binary[LCTS_MUL](each(products), each(factors), products, (size_t)self->count);
    if (!plan->is_rms) sum_y(self, sums);
    write_cells(self, ARRAY_DIFF_SCALE, products);
    write_cells(self, ARRAY_DIFF_SHIFT, sums);
    apply_channels(self, products, LCTS_MUL, ARRAY_SCALE);
    apply_channels(self, sums, LCTS_MUL, ARRAY_SCALE);
    merge_groups(self, TOTAL_SUM, products);
    merge_groups(self, TOTAL_SUM, sums);
    float share = plan->has_given_statistics ? 0 : -1 / group_elements(self);
    for (int64_t i = 0; i < self->count; i++) {
        products[i] *= share * factors[i] * factors[i];
        sums[i] *= share * factors[i];
    }
    apply_channels(self, factors, LCTS_MUL, ARRAY_SCALE);
    store_pass(self, STORE_NORM_GRADIENT);
}
