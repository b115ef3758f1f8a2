#include "arrange.h"

#include "layout.h"
#include "ops/attributes.h"

/* Whether the innermost dim that anything slides along makes rows too short for a vector. */
static bool has_short_rows(const window_shape *shape, int lanes, bool needs_runs) {
    int64_t run = shape->block;
    for (int place = shape->rank - 1; place >= 0 && run < lanes; place--) {
        const slide *along = &shape->slides[shape->order[place]];
        if (!changes_nothing(along)) return needs_runs || run * larger(along->size, along->outputs) < lanes;
        run *= along->size;
    }
    return false;
}

void choose_window_layout(window_shape *shape, const lcts_tensor *model, int lanes, bool needs_runs) {
    stride_order(model, shape->order);
    shape->block_dim = model->block_count ? model->block_dims[0] : 0;
    shape->block = model->block_count ? model->block_sizes[0] : 1;
    bool has_usable_blocks = !model->block_count || (model->block_count == 1 && changes_nothing(&shape->slides[shape->block_dim]));
    if (has_usable_blocks && !has_short_rows(shape, lanes, needs_runs)) return;
    shape->block = 1;
    for (int place = 0; place < shape->rank; place++) shape->order[place] = !place ? 0 : place == shape->rank - 1 ? 1 : place + 1;
}

lcts_tensor arranged_f32(const window_shape *shape, const lcts_tensor *dims) {
    lcts_tensor tensor = bare_tensor(dims, LCTS_F32);
    add_block(&tensor, shape->block_dim, shape->block);
    make_dense(&tensor, shape->order);
    return tensor;
}

window_tensor window_temporary(lcts_primitive *self, const window_shape *shape, const lcts_tensor *dims) {
    lcts_tensor tensor = arranged_f32(shape, dims);
    return (window_tensor){tensor, add_temporary(self, &tensor)};
}

bool is_arranged(const lcts_primitive *self, const window_shape *shape, const lcts_tensor *tensor, bool only_f32) {
    lcts_tensor wanted = arranged_f32(shape, tensor);
    if (only_f32 ? tensor->dtype != LCTS_F32 : !self->isa->fold[tensor->dtype]) return false;
    if (tensor->block_count != wanted.block_count) return false;
    for (int dim = 0; dim < tensor->rank; dim++) {
        int64_t block = total_block(&wanted, dim);
        if (tensor->pad_lower[dim] || tensor->pad_upper[dim] || total_block(tensor, dim) != block) return false;
        if (tensor->dims[dim] > block && tensor->strides[dim] != wanted.strides[dim]) return false;
    }
    return true;
}

verdict window_input(lcts_primitive *self, const window_shape *shape, int slot, bool only_f32, window_tensor *input) {
    const lcts_tensor *given = self->problem->tensors[slot];
    *input = (window_tensor){*given, slot};
    if (is_arranged(self, shape, given, only_f32)) return ACCEPTED;
    *input = window_temporary(self, shape, given);
    return add_map(self, new_map(self->isa, &input->tensor, input->slot, given, slot, 0));
}

verdict add_window_into(lcts_primitive *self, const window_shape *shape, window_pass pass, int slot) {
    problem *given = self->problem;
    const lcts_tensor *target = given->tensors[slot];
    bool is_direct = !given->fields.post_op_count && is_arranged(self, shape, target, pass.kind == FOLD_WINNER);
    window_tensor to = is_direct ? (window_tensor){*target, slot} : window_temporary(self, shape, target);
    pass.to = &to;
    REQUIRE(add_window(self, shape, pass));
    if (is_direct) return ACCEPTED;
    map *steps = new_map(self->isa, target, slot, &to.tensor, to.slot, attribute_operands(given));
    if (steps) add_post_op_steps(steps, given);
    return add_map(self, steps);
}
