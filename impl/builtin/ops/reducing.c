#include "reducing.h"

#include <stdlib.h>

#include "layout.h"

enum { MAX_RUNS = 5 };

/* A dense tensor's axes from the fastest, with neighbours joined: kept and folded runs take turns, kept ones first. */
typedef struct {
    int64_t sizes[MAX_RUNS];
    int last, kept_dim;
    bool is_ordered;
} runs;

static bool add_axis(runs *self, int dim, int64_t size, uint32_t axes) {
    bool folded = axes >> dim & 1;
    if (size == 1) return true;
    if (folded != (self->last & 1) && ++self->last == MAX_RUNS) return false;
    self->sizes[self->last] *= size;
    if (folded) return true;
    self->is_ordered &= dim <= self->kept_dim;
    self->kept_dim = dim;
    return true;
}

static bool find_runs(const lcts_tensor *dense, uint32_t axes, runs *found) {
    int order[LCTS_MAX_RANK];
    stride_order(dense, order);
    *found = (runs){{1, 1, 1, 1, 1}, 0, LCTS_MAX_RANK, true};
    for (int i = dense->block_count - 1; i >= 0; i--)
        if (!add_axis(found, dense->block_dims[i], dense->block_sizes[i], axes)) return false;
    for (int i = dense->rank - 1; i >= 0; i--) {
        int64_t size = dense->dims[order[i]], block = total_block(dense, order[i]);
        if (size % block || !add_axis(found, order[i], size / block, axes)) return false;
    }
    return true;
}

/* Whether the layout is a nest of that kind which fills vectors. */
static bool find_nest(const lcts_tensor *dense, uint32_t axes, nest_kind kind, nest *found) {
    runs axis;
    if (!find_runs(dense, axes, &axis)) return false;
    const int64_t *size = axis.sizes;
    /* A short folded run inside a kept one, as a block of channels is, becomes a group of cells. */
    if (kind == ANY_NEST && size[0] == 1 && axis.last >= 3 && (axis.last == 4 || size[1] <= MAX_LANES)) {
        *found = (nest){1, size[4], size[3], size[2] * size[1], size[1]};
        return true;
    }
    *found = (nest){size[3], size[2], size[1], size[0], 1};
    bool is_awkward = found->width < 8 && found->width & (found->width - 1) && found->rows >= MAX_LANES;
    return axis.last < 4 && !is_awkward && (kind != ORDERED_CELLS || axis.is_ordered) && (kind != ORDERED_ROWS || found->slabs == 1);
}

/* Without blocks: the dims of `order` that are not in the mask, and then those that are. */
static lcts_tensor plain_with_last(const lcts_tensor *shape, const int *order, uint32_t last) {
    int moved[LCTS_MAX_RANK], count = 0;
    for (uint32_t is_last = 0; is_last < 2; is_last++)
        for (int i = 0; i < shape->rank; i++) {
            int dim = order ? order[i] : i;
            if ((last >> dim & 1) == is_last) moved[count++] = dim;
        }
    lcts_tensor plain = bare_tensor(shape, LCTS_F32);
    make_dense(&plain, moved);
    return plain;
}

static lcts_tensor f32_like(const lcts_tensor *shape, const lcts_tensor *model) {
    lcts_tensor found = bare_tensor(shape, LCTS_F32);
    found.kind = LCTS_ANY;
    resolve_like(&found, model);
    return found;
}

arrangement arrange(const lcts_tensor *model, uint32_t axes, nest_kind kind) {
    int order[LCTS_MAX_RANK], fastest = (int)larger(0, fastest_dim(model));
    stride_order(model, order);
    arrangement self = {.data = f32_like(model, model)};
    if (!find_nest(&self.data, axes, kind, &self.nest)) {
        self.data = plain_with_last(model, order, 1u << fastest);
        if (!find_nest(&self.data, axes, kind, &self.nest)) {
            self.data = plain_with_last(model, NULL, axes);
            find_nest(&self.data, axes, kind, &self.nest);
        }
    }
    lcts_tensor kept = masked_tensor(model, ~axes, LCTS_F32);
    self.results = f32_like(&kept, &self.data);
    return self;
}

static bool has_layout_of(const lcts_tensor *tensor, const lcts_tensor *wanted) {
    if (tensor->block_count != wanted->block_count) return false;
    for (int i = 0; i < wanted->block_count; i++)
        if (tensor->block_dims[i] != wanted->block_dims[i] || tensor->block_sizes[i] != wanted->block_sizes[i]) return false;
    for (int dim = 0; dim < wanted->rank; dim++) {
        bool steps = wanted->dims[dim] > total_block(wanted, dim);
        if (tensor->pad_lower[dim] || owned_extent(tensor, dim) != owned_extent(wanted, dim)) return false;
        if (steps && tensor->strides[dim] != wanted->strides[dim]) return false;
    }
    return true;
}

bool lies_as(const lcts_tensor *tensor, const lcts_tensor *wanted) { return tensor->dtype == LCTS_F32 && has_layout_of(tensor, wanted); }

/* The tensor's own buffer, if the reducer can convert it as it goes. Otherwise absent. */
static placed_array narrow_array(lcts_primitive *self, int slot, const lcts_tensor *wanted, const reducer *plan) {
    lcts_tensor *tensor = self->problem->tensors[slot];
    int type = tensor->dtype;
    resolve_like(tensor, wanted);
    bool is_usual = type == LCTS_BF16 || type == LCTS_F16 || type == LCTS_S8 || type == LCTS_U8;
    return is_usual && can_convert(plan) && has_layout_of(tensor, wanted) ? (placed_array){true, slot, tensor->offset, type}
                                                                          : (placed_array){0};
}

verdict fetch_source(lcts_primitive *self, const lcts_tensor *wanted, const reducer *plan, placed_array *found) {
    *found = narrow_array(self, LCTS_SRC, wanted, plan);
    return found->present ? ACCEPTED : fetch_array(self, LCTS_SRC, wanted, found);
}

placed_array place_result(lcts_primitive *self, const lcts_tensor *wanted, reducer *plan, bool has_later_steps) {
    const problem *given = self->problem;
    placed_array narrow = narrow_array(self, LCTS_DST, wanted, plan);
    /* A scale that is not finite would spoil the zeros of block padding. */
    bool scales_padding = has_any_scales(given) && wanted->block_count;
    if (!narrow.present || has_later_steps || scales_padding) return plan->arrays[ARRAY_OUT] = place_array(self, LCTS_DST, wanted);
    if (has_scales(given, LCTS_SRC)) plan->arrays[ARRAY_SRC_SCALE] = array_at(scales_slot(LCTS_SRC), 0);
    if (has_scales(given, LCTS_DST)) plan->arrays[ARRAY_DST_SCALE] = array_at(scales_slot(LCTS_DST), 0);
    return plan->arrays[ARRAY_OUT] = narrow;
}

placed_array place_array(lcts_primitive *self, int slot, const lcts_tensor *wanted) {
    lcts_tensor *tensor = self->problem->tensors[slot];
    if (!tensor) return (placed_array){0};
    resolve_like(tensor, wanted);
    return lies_as(tensor, wanted) ? array_at(slot, tensor->offset) : array_at(add_temporary(self, wanted), 0);
}

verdict fetch_array(lcts_primitive *self, int slot, const lcts_tensor *wanted, placed_array *found) {
    *found = place_array(self, slot, wanted);
    if (!found->present || found->slot == slot) return ACCEPTED;
    return add_map(self, new_map(self->isa, wanted, found->slot, self->problem->tensors[slot], slot, 0));
}

map *map_from_array(lcts_primitive *self, int slot, placed_array array, const lcts_tensor *layout) {
    const lcts_tensor *target = self->problem->tensors[slot];
    return new_map(self->isa, target, slot, array.slot == slot ? target : layout, array.slot, attribute_operands(self->problem));
}

verdict deliver_array(lcts_primitive *self, int slot, placed_array array, const lcts_tensor *layout) {
    return !array.present || array.slot == slot ? ACCEPTED : add_map(self, map_from_array(self, slot, array, layout));
}

verdict deliver_result(lcts_primitive *self, map *steps) {
    if (!steps) return NO_MEMORY;
    add_scale_step(steps, self->problem, LCTS_SRC, LCTS_MUL, 0);
    add_post_op_steps(steps, self->problem);
    add_scale_step(steps, self->problem, LCTS_DST, LCTS_DIV, 0);
    if (steps->step_count || steps->operands[SOURCE].argument != LCTS_DST) return add_map(self, steps);
    free_map(steps);
    return ACCEPTED;
}

verdict add_reducer(lcts_primitive *self, reducer plan, bool has_one_pass) {
    plan.isa = self->isa;
    size_t work_bytes = finish_reducer(&plan, self->problem->fields.threads, has_one_pass);
    reducer *kept = malloc(sizeof plan);
    if (kept) *kept = plan;
    self->path = plan.nest.width == 1 ? "reduce_rows" : "reduce_columns";
    return add_loop(self, run_reducer, kept, free, work_bytes);
}

verdict add_reduction(lcts_primitive *self, const arrangement *layouts, placed_array from, placed_array to, cell_pass pass, bool averages) {
    reducer plan = {.routine = reduce_unit, .nest = layouts->nest, .pass = pass, .averages = averages};
    plan.arrays[ARRAY_X] = from;
    plan.arrays[ARRAY_RESULT] = to;
    return add_reducer(self, plan, true);
}

verdict check_reducer_attributes(const problem *self, bool takes_sum) {
    const lcts_problem *fields = &self->fields;
    if (fields->variant == LCTS_BACKWARD) return has_attributes(self) ? unimplemented("a backward pass has attributes") : ACCEPTED;
    if (fields->shifted) return unimplemented("zero points");
    if (fields->scaled & ~(1u << LCTS_SRC | 1u << LCTS_DST)) return unimplemented("only src and dst take scales");
    if ((has_scales(self, LCTS_SRC) && scale_mask(self, LCTS_SRC)) || (has_scales(self, LCTS_DST) && scale_mask(self, LCTS_DST)))
        return unimplemented("a scale's mask is not 0");
    for (int i = 0; i < fields->post_op_count; i++)
        if (self->post_ops[i].kind == LCTS_POST_SUM && (!takes_sum || self->post_ops[i].dtype))
            return unimplemented("this operation takes no such sum");
    return check_post_ops(self);
}

verdict finish_empty(lcts_primitive *self, const int *outputs, int count) {
    problem *given = self->problem;
    for (int i = 0; i < given->stored_count; i++) {
        lcts_tensor *tensor = &given->storage[i].tensor;
        if (tensor->kind == LCTS_ANY && given->storage[i].slot != LCTS_WORKSPACE) *tensor = masked_tensor(tensor, UINT32_MAX, tensor->dtype);
    }
    for (int i = 0; i < count; i++) {
        const lcts_tensor *target = given->tensors[outputs[i]];
        if (!target) continue;
        lcts_tensor one = masked_tensor(target, 0, LCTS_F32);
        map *zeros = new_map(self->isa, target, outputs[i], &one, ONE, 0);
        if (zeros) add_eltwise_step(zeros, LCTS_LINEAR, 0, 0);
        REQUIRE(add_map(self, zeros));
    }
    self->path = "empty";
    return ACCEPTED;
}
