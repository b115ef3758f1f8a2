/* The stages of the three normalisations. */
#include "normalization.h"

#include <float.h>

#include "reducing.h"
#include "layout.h"

/* A normalisation, once its source has been brought to a reducer. */
typedef struct {
    lcts_primitive *primitive;
    normalization norm;
    arrangement layouts;
    lcts_tensor statistics; /* as the reducer has them */
    reducer plan;
} staging;

static lcts_tensor placed_at(lcts_tensor layout, placed_array array) {
    layout.offset = array.offset;
    return layout;
}

static void add_array_step(map *steps, int algorithm, const lcts_tensor *layout, placed_array array) {
    lcts_tensor operand = placed_at(*layout, array);
    if (array.present) add_binary_step(steps, algorithm, &operand, array.slot);
}

/* A map from an array to a new temporary of the same layout. */
static map *map_to_temporary(staging *self, const lcts_tensor *layout, placed_array from, placed_array *to) {
    lcts_tensor source = placed_at(*layout, from);
    *to = array_at(add_temporary(self->primitive, layout), 0);
    return new_map(self->primitive->isa, layout, to->slot, &source, from.slot, 3);
}

static bool ends_in_relu(const problem *given) {
    const lcts_post_op *first = given->post_ops;
    return given->fields.post_op_count == 1 && !has_any_scales(given) && first->kind == LCTS_POST_ELTWISE &&
           first->algorithm == LCTS_RELU && first->alpha == 0;
}

static void add_fused_steps(const staging *self, map *steps) {
    if (self->norm.fused != FUSED_ADD_RELU) return;
    add_binary_step(steps, LCTS_ADD, self->primitive->problem->tensors[LCTS_SRC1], LCTS_SRC1);
    add_eltwise_step(steps, LCTS_RELU, 0, 0);
}

static verdict add_forward(staging *self) {
    lcts_primitive *primitive = self->primitive;
    reducer *plan = &self->plan;
    const lcts_tensor *data = &self->layouts.data;
    bool takes_post_op = plan->channels && self->norm.fused != FUSED_ADD_RELU && ends_in_relu(primitive->problem);
    plan->has_relu |= takes_post_op;
    if (!plan->has_given_statistics) {
        plan->arrays[ARRAY_MEAN] = place_array(primitive, LCTS_MEAN, &self->statistics);
        plan->arrays[ARRAY_VARIANCE] = place_array(primitive, LCTS_VARIANCE, &self->statistics);
    }
    bool has_later_steps = self->norm.fused == FUSED_ADD_RELU || (primitive->problem->fields.post_op_count && !takes_post_op);
    placed_array result = place_result(primitive, data, plan, has_later_steps);
    REQUIRE(add_reducer(primitive, *plan, plan->has_given_statistics));
    if (!plan->has_given_statistics) {
        REQUIRE(deliver_array(primitive, LCTS_MEAN, plan->arrays[ARRAY_MEAN], &self->statistics));
        REQUIRE(deliver_array(primitive, LCTS_VARIANCE, plan->arrays[ARRAY_VARIANCE], &self->statistics));
    }
    if (takes_post_op || result.narrow_type) return deliver_array(primitive, LCTS_DST, result, data);
    map *steps = map_from_array(primitive, LCTS_DST, result, data);
    if (steps) add_fused_steps(self, steps);
    return deliver_result(primitive, steps);
}

/* Runs the forward pass again, and keeps the gradient where that is not 0. So no workspace is needed. */
static verdict cut_gradient(staging *self) {
    lcts_primitive *primitive = self->primitive;
    const lcts_tensor *data = &self->layouts.data;
    reducer forward = self->plan;
    placed_array result, *gradient = &self->plan.arrays[ARRAY_Y];
    forward.has_given_statistics = true;
    forward.arrays[ARRAY_OUT] = result = array_at(add_temporary(primitive, data), 0);
    REQUIRE(add_reducer(primitive, forward, true));
    if (self->norm.fused == FUSED_ADD_RELU) {
        map *sums = new_map(primitive->isa, data, result.slot, data, result.slot, 1);
        if (sums) add_fused_steps(self, sums);
        REQUIRE(add_map(primitive, sums));
    }
    map *cut = map_to_temporary(self, data, *gradient, gradient);
    if (!cut) return NO_MEMORY;
    map_step step = {.kind = LCTS_POST_BINARY, .algorithm = LCTS_SELECT, .operand = add_operand(cut, data, result.slot)};
    step.condition = add_operand(cut, data, result.slot);
    add_step(cut, step);
    REQUIRE(add_map(primitive, cut));
    return primitive->problem->tensors[LCTS_DIFF_SRC1] ? deliver_array(primitive, LCTS_DIFF_SRC1, *gradient, data) : ACCEPTED;
}

/* Sums an array over all but the channels, into the gradient of the scale or of the shift. */
static verdict sum_for_channels(staging *self, int slot, const lcts_tensor *layout, placed_array terms) {
    lcts_primitive *primitive = self->primitive;
    if (!primitive->problem->tensors[slot]) return ACCEPTED;
    arrangement sums = arrange(layout, ~(1u << self->norm.channel_dim), ORDERED_CELLS);
    if (!lies_as(layout, &sums.data)) {
        lcts_tensor source = placed_at(*layout, terms);
        int copy = add_temporary(primitive, &sums.data);
        REQUIRE(add_map(primitive, new_map(primitive->isa, &sums.data, copy, &source, terms.slot, 0)));
        terms = array_at(copy, 0);
    }
    placed_array result = place_array(primitive, slot, &self->norm.channels);
    REQUIRE(add_reduction(primitive, &sums, terms, result, TOTAL_SUM, false));
    return deliver_array(primitive, slot, result, &self->norm.channels);
}

/* Where each row is a channel, a cell knows nothing of channels. So maps find their gradients, and apply their scale. */
static verdict add_row_channels(staging *self) {
    lcts_primitive *primitive = self->primitive;
    const lcts_tensor *data = &self->layouts.data, *cells = &self->layouts.results;
    placed_array *arrays = self->plan.arrays, deviations, terms;
    REQUIRE(sum_for_channels(self, LCTS_DIFF_SHIFT, data, arrays[ARRAY_Y]));
    if (primitive->problem->tensors[LCTS_DIFF_SCALE]) {
        map *steps = map_to_temporary(self, cells, arrays[ARRAY_VARIANCE], &deviations);
        if (!steps) return NO_MEMORY;
        add_eltwise_step(steps, LCTS_LINEAR, 1, self->norm.eps);
        add_eltwise_step(steps, LCTS_SQRT, 0, 0);
        REQUIRE(add_map(primitive, steps));
        if (!(steps = map_to_temporary(self, data, arrays[ARRAY_X], &terms))) return NO_MEMORY;
        add_array_step(steps, LCTS_SUB, cells, arrays[ARRAY_MEAN]);
        add_array_step(steps, LCTS_DIV, cells, deviations);
        add_array_step(steps, LCTS_MUL, data, arrays[ARRAY_Y]);
        REQUIRE(add_map(primitive, steps));
        REQUIRE(sum_for_channels(self, LCTS_DIFF_SCALE, data, terms));
    }
    if (!arrays[ARRAY_SCALE].present) return ACCEPTED;
    lcts_tensor row = masked_tensor(data, self->norm.axes, LCTS_F32);
    map *scaled = map_to_temporary(self, data, arrays[ARRAY_Y], &arrays[ARRAY_Y]);
    if (scaled) add_array_step(scaled, LCTS_MUL, &row, arrays[ARRAY_SCALE]);
    arrays[ARRAY_SCALE].present = false;
    return add_map(primitive, scaled);
}

static verdict add_backward(staging *self) {
    lcts_primitive *primitive = self->primitive;
    reducer *plan = &self->plan;
    lcts_tensor cells = masked_tensor(&self->layouts.data, ~self->norm.axes, LCTS_F32);
    REQUIRE(fetch_array(primitive, LCTS_DIFF_DST, &self->layouts.data, &plan->arrays[ARRAY_Y]));
    if (self->norm.fused) REQUIRE(cut_gradient(self));
    if (!plan->channels) REQUIRE(add_row_channels(self));
    for (int array = ARRAY_DIFF_SCALE; plan->channels && array <= ARRAY_DIFF_SHIFT; array++)
        plan->arrays[array] = array_at(add_temporary(primitive, &cells), 0);
    plan->routine = normalize_gradient_unit;
    plan->arrays[ARRAY_OUT] = place_array(primitive, LCTS_DIFF_SRC, &self->layouts.data);
    REQUIRE(add_reducer(primitive, *plan, false));
    REQUIRE(deliver_array(primitive, LCTS_DIFF_SRC, plan->arrays[ARRAY_OUT], &self->layouts.data));
    if (!plan->channels) return ACCEPTED;
    REQUIRE(sum_for_channels(self, LCTS_DIFF_SCALE, &cells, plan->arrays[ARRAY_DIFF_SCALE]));
    return sum_for_channels(self, LCTS_DIFF_SHIFT, &cells, plan->arrays[ARRAY_DIFF_SHIFT]);
}

static verdict add_empty(lcts_primitive *primitive, const normalization *norm) {
    if (norm->is_backward) return finish_empty(primitive, (int[]){LCTS_DIFF_SCALE, LCTS_DIFF_SHIFT}, 2);
    return finish_empty(primitive, (int[]){LCTS_MEAN, LCTS_VARIANCE}, norm->has_global_stats ? 0 : 2);
}

/* Batch normalisation can take the padding of a block of channels for more channels. Their values, statistics, scale and
 * shift are all zeros, and so then are their results. */
static void take_in_padding(staging *self, const lcts_tensor *src) {
    normalization *norm = &self->norm;
    lcts_tensor whole = *src;
    int64_t block = total_block(src, 1);
    whole.dims[1] = round_up(src->dims[1], block);
    if (norm->is_backward || whole.dims[1] == src->dims[1] || !(norm->eps >= FLT_MIN)) return;
    arrangement padded = arrange(&whole, norm->axes, ORDERED_CELLS);
    if (total_block(&padded.data, 1) != block) return;
    self->layouts = padded;
    self->layouts.data.dims[1] = src->dims[1];
    add_block(&norm->channels, 0, block);
    make_dense(&norm->channels, NULL);
    norm->statistics = norm->channels;
}

static verdict create_normalization(lcts_primitive *primitive, bool rows_are_channels) {
    staging self = {.primitive = primitive};
    const normalization *norm = &self.norm;
    REQUIRE(read_normalization(primitive->problem, &self.norm));
    const lcts_tensor *src = primitive->problem->tensors[LCTS_SRC];
    if (!element_count(src)) return add_empty(primitive, norm);

    self.layouts = arrange(src, norm->axes, rows_are_channels ? ORDERED_ROWS : ORDERED_CELLS);
    if (primitive->problem->fields.operation == LCTS_BATCH_NORM) take_in_padding(&self, src);
    self.statistics = rows_are_channels ? self.layouts.results : norm->statistics;
    self.statistics.rank = norm->statistics.rank;
    self.plan = (reducer){
        .routine = normalize_unit, .nest = self.layouts.nest, .eps = norm->eps,
        .channels = rows_are_channels ? 0 : owned_extent(&norm->channels, 0),
        .has_given_statistics = norm->has_global_stats, .is_rms = norm->is_rms, .has_relu = norm->fused == FUSED_RELU,
    };
    self.plan.nest.group = norm->group;
    placed_array *arrays = self.plan.arrays;
    if (norm->is_backward) REQUIRE(fetch_array(primitive, LCTS_SRC, &self.layouts.data, &arrays[ARRAY_X]));
    else REQUIRE(fetch_source(primitive, &self.layouts.data, &self.plan, &arrays[ARRAY_X]));
    REQUIRE(fetch_array(primitive, LCTS_SCALE, &norm->channels, &arrays[ARRAY_SCALE]));
    REQUIRE(fetch_array(primitive, LCTS_SHIFT, &norm->channels, &arrays[ARRAY_SHIFT]));
    if (norm->is_backward || norm->has_global_stats) {
        REQUIRE(fetch_array(primitive, LCTS_MEAN, &self.statistics, &arrays[ARRAY_MEAN]));
        REQUIRE(fetch_array(primitive, LCTS_VARIANCE, &self.statistics, &arrays[ARRAY_VARIANCE]));
    }
    return norm->is_backward ? add_backward(&self) : add_forward(&self);
}

verdict create_layer_norm(lcts_primitive *self) { return create_normalization(self, true); }
verdict create_channel_norm(lcts_primitive *self) { return create_normalization(self, false); }
