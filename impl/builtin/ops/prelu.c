/* dst and src's gradient are one map each. The weights' gradient is a map into a matrix, whose rows a product adds. */
#include "checks.h"
#include "layout.h"
#include "primitive.h"

static verdict check_weights(const problem *self) {
    const lcts_tensor *src = self->tensors[LCTS_SRC], *weights = self->tensors[LCTS_WEIGHTS];
    if (!weights) return invalid("the weights are missing");
    if (weights->rank != src->rank) return invalid("the weights have another rank than src");
    for (int dim = 0; dim < src->rank; dim++)
        if (weights->dims[dim] != 1 && weights->dims[dim] != src->dims[dim]) return invalid("the weights do not broadcast to src");
    return ACCEPTED;
}

/* A map from src into `target`, whose first step takes the weights. */
static map *weighted_map(const lcts_primitive *self, int target, int kind) {
    lcts_tensor **tensors = self->problem->tensors;
    map *steps = new_map(self->isa, tensors[target], target, tensors[LCTS_SRC], LCTS_SRC, 2);
    if (steps) add_step(steps, (map_step){.kind = kind, .operand = add_operand(steps, tensors[LCTS_WEIGHTS], LCTS_WEIGHTS)});
    return steps;
}

/* target = min(src, 0) * diff_dst */
static verdict add_terms(lcts_primitive *self, const lcts_tensor *target, int slot) {
    lcts_tensor **tensors = self->problem->tensors, zero = masked_tensor(target, 0, LCTS_F32);
    map *steps = new_map(self->isa, target, slot, tensors[LCTS_SRC], LCTS_SRC, 2);
    if (!steps) return NO_MEMORY;
    add_binary_step(steps, LCTS_MIN, &zero, ZERO);
    add_binary_step(steps, LCTS_MUL, tensors[LCTS_DIFF_DST], LCTS_DIFF_DST);
    return add_map(self, steps);
}

static verdict add_weights_gradient(lcts_primitive *self) {
    const lcts_tensor *src = self->problem->tensors[LCTS_SRC], *gradient = self->problem->tensors[LCTS_DIFF_WEIGHTS];
    int64_t columns = element_count(gradient);
    if (!columns || same_dims(gradient, src)) return columns ? add_terms(self, gradient, LCTS_DIFF_WEIGHTS) : ACCEPTED;
    int by_stride[LCTS_MAX_RANK], order[LCTS_MAX_RANK], count = 0;
    stride_order(src, by_stride);
    for (int kept = 0; kept < 2; kept++)
        for (int place = 0; place < src->rank; place++)
            if ((gradient->dims[by_stride[place]] != 1) == kept) order[count++] = by_stride[place];
    lcts_tensor terms = bare_tensor(src, LCTS_F32), sums = bare_tensor(gradient, LCTS_F32);
    make_dense(&terms, order);
    make_dense(&sums, order);
    int terms_slot = add_temporary(self, &terms), sums_slot = add_temporary(self, &sums);
    REQUIRE(add_terms(self, &terms, terms_slot));
    matrix rows = {.type = LCTS_F32, .row_stride = columns, .column_stride = 1};
    placed_matrix ones = {.matrix.type = LCTS_F32, .argument = ONE};
    add_product(self, 1, columns, element_count(src) / columns, ones, (placed_matrix){.matrix = rows, .argument = terms_slot},
                (placed_matrix){.matrix = rows, .argument = sums_slot}, (finish){0});
    return add_map(self, new_map(self->isa, gradient, LCTS_DIFF_WEIGHTS, &sums, sums_slot, 0));
}

verdict create_prelu(lcts_primitive *self) {
    static const int weights_slots[] = {LCTS_WEIGHTS, LCTS_DIFF_WEIGHTS};
    problem *given = self->problem;
    bool backward = given->fields.variant == LCTS_BACKWARD;
    int slots[] = {LCTS_SRC, backward ? LCTS_DIFF_SRC : LCTS_DST, LCTS_DIFF_DST};
    REQUIRE(check_pass(given));
    REQUIRE(check_alike(given, slots, 2 + backward));
    REQUIRE(check_weights(given));
    REQUIRE(check_alike(given, weights_slots, 1 + backward));
    if (has_attributes(given)) return unimplemented("attributes");
    resolve_alike(given, slots, 2 + backward);
    resolve_like(given->tensors[LCTS_WEIGHTS], given->tensors[LCTS_SRC]);
    resolve_alike(given, weights_slots, 1 + backward);

    map *steps = weighted_map(self, slots[1], backward ? STEP_PRELU_SLOPE : LCTS_POST_PRELU);
    if (!steps) return NO_MEMORY;
    if (backward) add_binary_step(steps, LCTS_MUL, given->tensors[LCTS_DIFF_DST], LCTS_DIFF_DST);
    self->path = map_path(steps);
    REQUIRE(add_map(self, steps));
    return backward ? add_weights_gradient(self) : ACCEPTED;
}
