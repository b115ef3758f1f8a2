#include "attributes.h"

#include "layout.h"

void add_scale_step(map *steps, const problem *self, int argument, int algorithm, uint32_t mask) {
    if (!has_scales(self, argument)) return;
    lcts_tensor scales = masked_tensor(&steps->operands[TARGET].tensor, mask, LCTS_F32);
    add_binary_step(steps, algorithm, &scales, scales_slot(argument));
}

void add_zero_point_step(map *steps, const problem *self, int argument, int algorithm) {
    if (!has_zero_points(self, argument)) return;
    lcts_tensor points = masked_tensor(&steps->operands[TARGET].tensor, self->fields.zero_point_masks[argument], LCTS_S32);
    add_binary_step(steps, algorithm, &points, LCTS_ZERO_POINTS + argument);
}

static bool selects(const lcts_post_op *post_op) {
    return post_op->kind == LCTS_POST_BINARY && post_op->algorithm == LCTS_SELECT;
}

static verdict check_operand(const lcts_tensor *operand, const lcts_tensor *dst) {
    if (!operand) return invalid("a post-op lacks an operand");
    if (operand->kind == LCTS_HOST_SCALAR) return invalid("a post-op operand is a host scalar");
    if (operand->rank != dst->rank) return invalid("a post-op operand has another rank than dst");
    if (operand->kind == LCTS_RUNTIME) return unimplemented("a post-op operand has run-time dims");
    for (int dim = 0; dim < dst->rank; dim++)
        if (operand->dims[dim] != 1 && operand->dims[dim] != dst->dims[dim])
            return invalid("a post-op operand does not broadcast to dst");
    return ACCEPTED;
}

verdict check_post_ops(const problem *self) {
    const lcts_tensor *dst = self->tensors[LCTS_DST];
    for (int i = 0; i < self->fields.post_op_count; i++) {
        const lcts_post_op *post_op = &self->post_ops[i];
        int kind = post_op->kind, algorithm = post_op->algorithm;
        int last_algorithm = kind == LCTS_POST_ELTWISE ? LCTS_HARDSWISH : kind == LCTS_POST_BINARY ? LCTS_SELECT : 0;
        if (kind < LCTS_POST_SUM || kind > LCTS_POST_PRELU) return unimplemented("unknown kind of post-op");
        if (last_algorithm && (algorithm < 1 || algorithm > last_algorithm)) return invalid("unknown post-op algorithm");
        bool clips = kind == LCTS_POST_ELTWISE && (algorithm == LCTS_CLIP || algorithm == LCTS_CLIP_V2);
        if (clips && post_op->alpha > post_op->beta) return invalid("clip has alpha above beta");
        if (kind == LCTS_POST_BINARY || kind == LCTS_POST_PRELU)
            REQUIRE(check_operand(self->tensors[LCTS_POST_OP_OPERAND + i], dst));
        if (selects(post_op)) REQUIRE(check_operand(self->tensors[LCTS_POST_OP_CONDITION + i], dst));
    }
    return ACCEPTED;
}

static int add_side_operand(map *steps, problem *self, int argument) {
    resolve_like(self->tensors[argument], self->tensors[LCTS_DST]);
    return add_operand(steps, self->tensors[argument], argument);
}

void add_post_op_steps(map *steps, problem *self) {
    int old_dst = 0;
    for (int i = 0; i < self->fields.post_op_count; i++) {
        const lcts_post_op *post_op = &self->post_ops[i];
        map_step step = {.kind = post_op->kind, .algorithm = post_op->algorithm, .alpha = post_op->alpha, .beta = post_op->beta};
        if (step.kind == LCTS_POST_SUM) {
            if (!old_dst) old_dst = add_operand(steps, self->tensors[LCTS_DST], LCTS_DST);
            step.operand = old_dst;
            step.beta = (float)post_op->zero_point;
        } else if (step.kind != LCTS_POST_ELTWISE) {
            step.operand = add_side_operand(steps, self, LCTS_POST_OP_OPERAND + i);
            if (selects(post_op)) step.condition = add_side_operand(steps, self, LCTS_POST_OP_CONDITION + i);
        }
        add_step(steps, step);
    }
}
