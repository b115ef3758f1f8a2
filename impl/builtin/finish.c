#include "finish.h"

#include <math.h>

#include "layout.h"

/* A relu makes NaN of minus infinity, where a clamp gives 0; but an integer may stand for NaN in any way. */
static bool read_activation(finish *self, const lcts_post_op *post_op) {
    if (post_op->kind != LCTS_POST_ELTWISE) return false;
    if (post_op->algorithm == LCTS_RELU && post_op->alpha == 0 && is_integer(self->type)) self->low = 0;
    else if (post_op->algorithm == LCTS_RELU) self->relu = post_op;
    else if (post_op->algorithm == LCTS_CLIP || post_op->algorithm == LCTS_CLIP_V2) self->low = post_op->alpha, self->high = post_op->beta;
    else return false;
    return true;
}

finish plan_finish(const problem *given, int64_t columns) {
    const lcts_problem *fields = &given->fields;
    const lcts_tensor *bias = given->tensors[LCTS_BIAS];
    int type = given->tensors[LCTS_DST]->dtype;
    finish self = {.type = type, .scaled = fields->scaled, .shifted = fields->shifted, .has_bias = bias, .low = -INFINITY, .high = INFINITY,
                   .scales_columns = has_scales(given, LCTS_WEIGHTS) && fields->scale_masks[LCTS_WEIGHTS]};
    bool fits = type == LCTS_U8 || type == LCTS_S8 || type == LCTS_S32 || type == LCTS_F32 || type == LCTS_BF16;
    fits &= !(fields->shifted >> LCTS_WEIGHTS & 1) && (!bias || is_f32_row(bias, columns));
    const lcts_post_op *next = given->post_ops, *end = next + fields->post_op_count;
    if (next < end && next->kind == LCTS_POST_SUM && !next->dtype) self.sum = next++;
    if (next < end && read_activation(&self, next)) next++;
    fits &= next == end;
    static const int images[] = {LCTS_SRC, LCTS_DST};
    for (int i = 0; i < 2; i++) {
        if (fields->scaled >> images[i] & 1) fits &= !fields->scale_masks[images[i]];
        if (fields->shifted >> images[i] & 1) fits &= !fields->zero_point_masks[images[i]];
    }
    if (!fits) return (finish){0};
    if (bias) self.bias_offset = first_offset(bias);
    return self;
}

static float scale_of(const finish *self, int argument) {
    return self->scaled >> argument & 1 ? *(const float *)self->buffers[LCTS_SCALES + argument] : 1;
}

static int32_t zero_point_of(const finish *self, int argument) {
    return self->shifted >> argument & 1 ? *(const int32_t *)self->buffers[LCTS_ZERO_POINTS + argument] : 0;
}

void finish_panel(const kernels *isa, const finish *self, int64_t column, finished_panel panel) {
    panel.type = self->type, panel.sums_floats = self->sums_floats;
    panel.src_zero_point = zero_point_of(self, LCTS_SRC);
    panel.scale = scale_of(self, LCTS_SRC);
    if (self->scales_columns) panel.scales = (const float *)self->buffers[LCTS_SCALES + LCTS_WEIGHTS] + column;
    else panel.scale *= scale_of(self, LCTS_WEIGHTS);
    if (self->has_bias) panel.bias = (const float *)self->buffers[LCTS_BIAS] + self->bias_offset + column;
    if (self->sum) panel.adds_old = true, panel.old_scale = self->sum->alpha, panel.old_zero_point = (float)self->sum->zero_point;
    if (self->relu) panel.has_relu = true, panel.slope = self->relu->alpha;
    panel.low = self->low, panel.high = self->high;
    panel.divisor = scale_of(self, LCTS_DST);
    panel.zero_point = (float)zero_point_of(self, LCTS_DST);
    isa->finish(&panel);
}
