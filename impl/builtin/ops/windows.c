/* Pooling, resampling and local response normalisation. */
#include "attributes.h"
#include "checks.h"
#include "layout.h"
#include "window/across_blocks.h"
#include "window/arrange.h"

/* Positions within a row fit 32 bits, and their products 64. */
enum { LARGEST_DIM = 1 << 26 };

/* The two sides of the forward pass, or their gradients. */
typedef struct {
    bool backward;
    int src, dst, read, written;
    window_shape shape;
} sides;

static verdict check_sides(const problem *self, bool backward_reads_src, int lowest_rank, sides *found_sides) {
    REQUIRE(check_pass(self));
    bool backward = self->fields.variant == LCTS_BACKWARD, reads_src = !backward || backward_reads_src;
    int src_slot = backward ? LCTS_DIFF_SRC : LCTS_SRC, dst_slot = backward ? LCTS_DIFF_DST : LCTS_DST;
    const lcts_tensor *src = self->tensors[src_slot], *dst = self->tensors[dst_slot], *data = self->tensors[LCTS_SRC];
    if (!src || !dst || (reads_src && !data)) return invalid("a tensor is missing");
    if (any_has_kind(self, LCTS_HOST_SCALAR)) return invalid("a tensor is a host scalar");
    if (has_kind(data, LCTS_ANY)) return invalid("src needs a layout");
    if (any_has_kind(self, LCTS_RUNTIME)) return unimplemented("run-time dims");
    if (src->rank < lowest_rank || dst->rank != src->rank) return invalid("the ranks are too low, or differ");
    if (src->rank > WINDOW_RANK) return self->fields.operation == LCTS_LRN ? unimplemented("a rank above 5") : invalid("a rank above 5");
    if (src->dims[0] != dst->dims[0] || src->dims[1] != dst->dims[1] || (data && !same_dims(data, src)))
        return invalid("the tensors differ in dims");
    *found_sides = (sides){backward, src_slot, dst_slot, backward ? dst_slot : src_slot, backward ? src_slot : dst_slot, {.rank = src->rank}};
    for (int dim = 0; dim < src->rank; dim++) {
        if (larger(src->dims[dim], dst->dims[dim]) > LARGEST_DIM) return unimplemented("a dim is above 2^26");
        found_sides->shape.slides[dim] = (slide){.size = src->dims[dim], .outputs = dst->dims[dim]};
    }
    return ACCEPTED;
}

/* `kinds` has a bit for each kind of post-op that the operation takes. */
static verdict check_attributes(const problem *self, unsigned kinds) {
    if (self->fields.variant == LCTS_BACKWARD && has_attributes(self)) return unimplemented("a backward pass has attributes");
    if (has_any_scales(self) || self->fields.shifted) return unimplemented("scales or zero points");
    for (int i = 0; i < self->fields.post_op_count; i++) {
        const lcts_post_op *post_op = &self->post_ops[i];
        if (post_op->kind < 0 || post_op->kind > LCTS_POST_PRELU || !(kinds >> post_op->kind & 1) || post_op->dtype)
            return unimplemented("the operation takes no such post-op");
    }
    return self->fields.post_op_count ? check_post_ops(self) : ACCEPTED;
}

/* Resolves `any` and chooses the loop's layout. Sets the path if there is nothing to compute. */
static verdict prepare(lcts_primitive *self, sides *both, bool needs_runs) {
    problem *given = self->problem;
    int slots[] = {both->read, both->written, LCTS_SRC};
    resolve_alike(given, slots, given->tensors[LCTS_SRC] ? 3 : 2);
    for (int i = 0; i < given->stored_count; i++)
        if (given->storage[i].slot != LCTS_WORKSPACE) resolve_like(&given->storage[i].tensor, given->tensors[both->written]);
    if (!element_count(given->tensors[both->written])) self->path = "empty";
    else if (!element_count(given->tensors[both->read])) return unimplemented("only one of the tensors is empty");
    choose_window_layout(&both->shape, given->tensors[both->src], self->isa->vector_bytes / (int)sizeof(float), needs_runs);
    return ACCEPTED;
}

static verdict add_fold(lcts_primitive *self, sides *both, fold_kind kind) {
    REQUIRE(prepare(self, both, kind == FOLD_WINNER));
    if (self->path) return ACCEPTED;
    window_tensor read, src;
    REQUIRE(window_input(self, &both->shape, both->read, kind == FOLD_WINNER, &read));
    window_pass pass = {.kind = kind, .backward = both->backward, .from = &read};
    if (kind == FOLD_WINNER) {
        REQUIRE(window_input(self, &both->shape, LCTS_SRC, false, &src));
        pass = (window_pass){.kind = kind, .from = &src, .factors = &read};
    }
    return add_window_into(self, &both->shape, pass, both->written);
}

static verdict read_windows(const problem *self, tap_rule rule, window_shape *shape) {
    static const char *const names[] = {"kernel", "strides", "dilation", "pad_left", "pad_right"};
    int64_t values[5][WINDOW_RANK];
    for (int i = 0; i < 5; i++) REQUIRE(read_integers(self, names[i], shape->rank - 2, values[i] + 2));
    for (int dim = 2; dim < shape->rank; dim++) {
        for (int i = 0; i < 5; i++)
            if (values[i][dim] > LARGEST_DIM) return unimplemented("a parameter is above 2^26");
        slide *along = &shape->slides[dim];
        *along = (slide){rule, along->size, along->outputs, values[0][dim], values[1][dim], values[2][dim], values[3][dim]};
        if (along->kernel < 1 || along->stride < 1 || along->dilation < 0 || along->pad_left < 0)
            return invalid("a parameter is out of range");
        int64_t room = along->size + along->pad_left + values[4][dim] - ((along->kernel - 1) * (along->dilation + 1) + 1);
        if (room < 0 || along->outputs != room / along->stride + 1) return invalid("dst does not have the windows' number");
    }
    return ACCEPTED;
}

verdict create_pooling(lcts_primitive *self) {
    static const char *const algorithms[] = {"max", "avg_include_padding", "avg_exclude_padding", NULL};
    static const tap_rule rules[] = {WINDOW, AVERAGE_OF_ALL, AVERAGE_INSIDE};
    int algorithm;
    sides both;
    REQUIRE(read_word(self->problem, "algorithm", algorithms, &algorithm));
    bool is_max = rules[algorithm] == WINDOW;
    REQUIRE(check_sides(self->problem, is_max, 3, &both));
    REQUIRE(read_windows(self->problem, rules[algorithm], &both.shape));
    for (int dim = 2; dim < both.shape.rank; dim++)
        if (misses_the_source(&both.shape.slides[dim])) return unimplemented("a window lies wholly in the padding");
    REQUIRE(check_attributes(self->problem, 1 << LCTS_POST_ELTWISE | 1 << LCTS_POST_BINARY));
    return add_fold(self, &both, !is_max ? FOLD_SUM : both.backward ? FOLD_WINNER : FOLD_LARGEST);
}

verdict create_resampling(lcts_primitive *self) {
    static const char *const algorithms[] = {"nearest", "linear", NULL};
    int is_linear;
    sides both;
    REQUIRE(read_word(self->problem, "algorithm", algorithms, &is_linear));
    REQUIRE(check_sides(self->problem, false, 3, &both));
    REQUIRE(check_attributes(self->problem, 1 << LCTS_POST_SUM | 1 << LCTS_POST_ELTWISE | 1 << LCTS_POST_BINARY));
    for (int dim = 2; dim < both.shape.rank; dim++) both.shape.slides[dim].rule = is_linear ? LINEAR_SAMPLE : NEAREST_SAMPLE;
    return add_fold(self, &both, FOLD_SUM);
}

/* With B the base of the power, diff_src = diff_dst B^-beta - 2 beta scale src sum(diff_dst src B^(-beta - 1)). */
static verdict add_lrn_backward(lcts_primitive *self, const window_shape *shape, const window_tensor *src, damping how) {
    const lcts_tensor *target = self->problem->tensors[LCTS_DIFF_SRC];
    window_tensor gradient, own = {arranged_f32(shape, target), LCTS_WORKSPACE};
    if (self->problem->tensors[LCTS_WORKSPACE]) give_workspace(self, (int64_t)own.tensor.bytes);
    else own = window_temporary(self, shape, target);
    window_tensor terms = window_temporary(self, shape, target), sums = window_temporary(self, shape, target);
    REQUIRE(window_input(self, shape, LCTS_DIFF_DST, false, &gradient));
    REQUIRE(add_window(self, shape, (window_pass){FOLD_SQUARES, false, src, &own, &gradient, how}));
    REQUIRE(add_window(self, shape, (window_pass){FOLD_SQUARES, false, src, &sums, &own, {how.k, how.scale, 1}}));

    map *steps = new_map(self->isa, &terms.tensor, terms.slot, &sums.tensor, sums.slot, 1);
    if (steps) add_binary_step(steps, LCTS_MUL, &src->tensor, src->slot);
    REQUIRE(add_map(self, steps));
    REQUIRE(add_window(self, shape, (window_pass){.kind = FOLD_SUM, .from = &terms, .to = &sums}));

    steps = new_map(self->isa, target, LCTS_DIFF_SRC, &sums.tensor, sums.slot, 2);
    if (!steps) return NO_MEMORY;
    add_binary_step(steps, LCTS_MUL, &src->tensor, src->slot);
    add_step(steps, (map_step){.kind = LCTS_POST_ELTWISE, .algorithm = LCTS_LINEAR, .alpha = -2 * how.exponent * how.scale});
    add_binary_step(steps, LCTS_ADD, &own.tensor, own.slot);
    return add_map(self, steps);
}

verdict create_lrn(lcts_primitive *self) {
    static const char *const algorithms[] = {"across_channels", "within_channel", NULL};
    const problem *given = self->problem;
    int is_within;
    int64_t size;
    double alpha, beta, k;
    sides both;
    REQUIRE(read_word(given, "algorithm", algorithms, &is_within));
    REQUIRE(check_sides(given, true, 2, &both));
    if (!same_dims(given->tensors[both.src], given->tensors[both.dst])) return invalid("the tensors differ in dims");
    REQUIRE(read_integer(given, "size", &size));
    REQUIRE(read_number(given, "alpha", &alpha));
    REQUIRE(read_number(given, "beta", &beta));
    REQUIRE(read_number(given, "k", &k));
    if (size < 1) return invalid("the size is below 1");
    REQUIRE(check_attributes(given, 0));
    alpha = (float)alpha;
    for (int dim = is_within ? 2 : 1; dim < (is_within ? both.shape.rank : 2); dim++, alpha /= (double)size) {
        int64_t extent = both.shape.slides[dim].size, reach = smaller((size - 1) / 2, larger(extent - 1, 0));
        both.shape.slides[dim] = (slide){WINDOW, extent, extent, 2 * reach + 1, 1, 0, reach};
    }
    REQUIRE(prepare(self, &both, false));
    if (self->path) return ACCEPTED;
    damping how = {(float)k, (float)alpha, (float)beta};
    if (!both.backward && !is_within && suits_across_blocks(self)) return add_across_blocks(self, both.shape.slides[1].pad_left, how);
    window_tensor src;
    REQUIRE(window_input(self, &both.shape, LCTS_SRC, false, &src));
    if (both.backward) return add_lrn_backward(self, &both.shape, &src, how);
    return add_window_into(self, &both.shape, (window_pass){FOLD_SQUARES, false, &src, NULL, &src, how}, LCTS_DST);
}
