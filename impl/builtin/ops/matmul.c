/* Maps bring each factor to a form that the product can read, unless it has one, and take the sums to dst. */
#include "batch_product.h"
#include "layout.h"

static verdict check_ranks(const problem *self) {
    if (!self->tensors[LCTS_SRC] || !self->tensors[LCTS_WEIGHTS] || !self->tensors[LCTS_DST])
        return invalid("src, weights or dst is missing");
    if (any_has_kind(self, LCTS_HOST_SCALAR)) return invalid("a tensor is a host scalar");
    static const int arguments[] = {LCTS_SRC, LCTS_WEIGHTS, LCTS_BIAS, LCTS_SCALE};
    int rank = self->tensors[LCTS_DST]->rank;
    for (size_t i = 0; i < sizeof arguments / sizeof *arguments; i++)
        if (self->tensors[arguments[i]] && self->tensors[arguments[i]]->rank != rank) return invalid("the ranks differ");
    return rank < 2 ? invalid("the rank is below 2") : ACCEPTED;
}

static verdict check_dims(const problem *self) {
    const lcts_tensor *bias = self->tensors[LCTS_BIAS];
    const int64_t *src = self->tensors[LCTS_SRC]->dims, *weights = self->tensors[LCTS_WEIGHTS]->dims, *dst = self->tensors[LCTS_DST]->dims;
    int rows = self->tensors[LCTS_DST]->rank - 2, columns = rows + 1;
    if (src[rows] != dst[rows] || src[columns] != weights[rows] || weights[columns] != dst[columns])
        return invalid("the tensors disagree on m, n or k");
    for (int dim = 0; dim < rows; dim++)
        if (dst[dim] != (src[dim] == 1 ? weights[dim] : src[dim]) || (weights[dim] != 1 && weights[dim] != dst[dim]))
            return invalid("the batch dims do not broadcast to those of dst");
    for (int dim = 0; bias && dim <= columns; dim++)
        if (bias->dims[dim] != 1 && bias->dims[dim] != dst[dim]) return invalid("the bias does not broadcast to dst");
    return ACCEPTED;
}

static bool is_byte(int type) { return type == LCTS_S8 || type == LCTS_U8; }
static bool is_small_integer(int type) { return is_byte(type) || type == LCTS_S4 || type == LCTS_U4; }
static bool is_small_float(int type) { return type == LCTS_F8_E4M3 || type == LCTS_F8_E5M2 || (is_nibble(type) && !is_integer(type)); }
static bool is_float(int type) { return type == LCTS_F32 || type == LCTS_BF16 || type == LCTS_F16 || is_small_float(type); }

static verdict check_limits(const problem *self) {
    const lcts_problem *fields = &self->fields;
    const lcts_tensor *dynamic = self->tensors[LCTS_SCALE];
    int src = self->tensors[LCTS_SRC]->dtype, weights = self->tensors[LCTS_WEIGHTS]->dtype;
    if (is_small_integer(weights) ? !is_float(src) && !is_byte(src) : !is_float(src) || !is_float(weights))
        return unimplemented("this mix of types");
    if ((fields->scaled | fields->shifted) & ~(1u << LCTS_SRC | 1u << LCTS_WEIGHTS | 1u << LCTS_DST))
        return unimplemented("only src, weights and dst take scales and zero points");
    if ((has_zero_points(self, LCTS_SRC) && is_float(src)) || (has_zero_points(self, LCTS_WEIGHTS) && is_float(weights)))
        return unimplemented("a float factor has a zero point");
    if (dynamic && (!is_small_float(self->tensors[LCTS_DST]->dtype) || (dynamic->dtype != LCTS_E8M0 && dynamic->dtype != LCTS_F8_E4M3) ||
                    has_scales(self, LCTS_DST) || has_zero_points(self, LCTS_DST)))
        return unimplemented("these dynamic scales");
    for (int i = 0; i < fields->post_op_count; i++)
        if (self->post_ops[i].kind == LCTS_POST_SUM && self->post_ops[i].dtype) return unimplemented("a sum has a type");
    return ACCEPTED;
}

static verdict read_operand(const problem *self, int argument, batch_operand *operand) {
    *operand = (batch_operand){.tensor = *self->tensors[argument], .slot = argument};
    REQUIRE(read_quantization(self, LCTS_SCALES, argument, &operand->scales));
    return read_quantization(self, LCTS_ZERO_POINTS, argument, &operand->zero_points);
}

static bool has_groups(const quantization *values) { return values->groups[0] > 1 || values->groups[1] > 1; }

/* Whether its scales and zero points can wait until after the sum, which runs along `dim`. */
static bool can_wait(const batch_operand *factor, int dim) {
    return !((factor->scales.mask | factor->zero_points.mask) >> dim & 1) && !has_groups(&factor->scales) &&
           !has_groups(&factor->zero_points);
}

static lcts_tensor dense_like(const lcts_tensor *shape, int type) { return masked_tensor(shape, UINT32_MAX, type); }

static lcts_tensor in_panels(const kernels *isa, const lcts_tensor *shape, int a_type, int type) {
    lcts_tensor tensor = bare_tensor(shape, type);
    int order[LCTS_MAX_RANK], rows = shape->rank - 2, columns = rows + 1;
    for (int dim = 0; dim < rows; dim++) order[dim] = dim;
    order[rows] = columns, order[columns] = rows;
    add_block(&tensor, columns, isa->panel_width);
    add_block(&tensor, rows, is_nibble(type) ? 2 : gemm_group(isa, a_type, type));
    make_dense(&tensor, order);
    return tensor;
}

static bool is_same_layout(const lcts_tensor *tensor, const lcts_tensor *dense) {
    bool same = tensor->dtype == dense->dtype && tensor->block_count == dense->block_count && !tensor->offset;
    for (int i = 0; same && i < dense->block_count; i++)
        same = tensor->block_dims[i] == dense->block_dims[i] && tensor->block_sizes[i] == dense->block_sizes[i];
    for (int dim = 0; same && dim < dense->rank; dim++)
        same = tensor->strides[dim] == dense->strides[dim] && !tensor->pad_lower[dim] && !tensor->pad_upper[dim];
    return same;
}

/* Replaces an operand by a copy in scratch memory, whose values are moved by the operand's shift. */
static verdict copy_into(lcts_primitive *self, batch_operand *operand, lcts_tensor copy) {
    int slot = add_temporary(self, &copy);
    map *steps = new_map(self->isa, &copy, slot, &operand->tensor, operand->slot, 0);
    if (steps && operand->shift)
        add_step(steps, (map_step){.kind = LCTS_POST_ELTWISE, .algorithm = LCTS_LINEAR, .alpha = 1, .beta = (float)operand->shift});
    operand->tensor = copy, operand->slot = slot;
    return add_map(self, steps);
}

static verdict prepare_src(lcts_primitive *self, batch_operand *src, bool dequantizes) {
    int type = src->tensor.dtype;
    if (src->tensor.kind == LCTS_ANY) src->tensor = *self->problem->tensors[LCTS_SRC] = dense_like(&src->tensor, type);
    if (dequantizes && (is_integer(type) || src->scales.present)) {
        REQUIRE(copy_into(self, src, dense_like(&src->tensor, LCTS_F32)));
        REQUIRE(add_grouped_step(self, &src->tensor, src->slot, LCTS_SUB, src->zero_points));
        REQUIRE(add_grouped_step(self, &src->tensor, src->slot, LCTS_MUL, src->scales));
        src->scales = src->zero_points = (quantization){0};
    } else if (is_nibble(type) || src->tensor.block_count) {
        REQUIRE(copy_into(self, src, dense_like(&src->tensor, is_nibble(type) ? LCTS_F32 : type)));
    }
    return convert_quantization(self, &src->zero_points, LCTS_S32);
}

static verdict prepare_weights(lcts_primitive *self, batch_operand *weights, int a_type, bool dequantizes) {
    int type = weights->tensor.dtype, read_as = is_integer(a_type) ? LCTS_S8 : is_nibble(type) && !is_integer(type) ? LCTS_F32 : type;
    if (dequantizes && type == LCTS_BF16 && a_type == LCTS_BF16) read_as = LCTS_F32; /* scaled weights are no longer bf16 */
    lcts_tensor panels = in_panels(self->isa, &weights->tensor, a_type, read_as);
    if (weights->tensor.kind == LCTS_ANY)
        weights->tensor = *self->problem->tensors[LCTS_WEIGHTS] = type == read_as ? panels : dense_like(&weights->tensor, type);
    if (type == LCTS_U8 && read_as == LCTS_S8) weights->shift = -128;
    bool is_strided = type == read_as && !is_nibble(type) && !weights->tensor.block_count;
    if (!is_strided && !is_same_layout(&weights->tensor, &panels)) {
        if (is_nibble(read_as)) panels = in_panels(self->isa, &weights->tensor, a_type, LCTS_S8);
        REQUIRE(copy_into(self, weights, panels));
    }
    if (dequantizes) REQUIRE(convert_quantization(self, &weights->scales, LCTS_F32));
    return convert_quantization(self, &weights->zero_points, dequantizes ? LCTS_F32 : LCTS_S32);
}

static void add_quantization_step(map *steps, int algorithm, const quantization *values) {
    if (values->present) add_binary_step(steps, algorithm, &values->values, values->slot);
}

typedef struct {
    quantization src_scales, weights_scales, dynamic_scales; /* the first two only if they have waited for the sum */
    const lcts_tensor *bias; /* NULL if there is none, or the product adds it */
    batch_operand dst;
} epilogue;

static bool has_steps(const problem *self, const epilogue *last) {
    return last->src_scales.present || last->weights_scales.present || last->bias || self->fields.post_op_count ||
           last->dst.scales.present || last->dst.zero_points.present || last->dynamic_scales.present;
}

static verdict add_epilogue(lcts_primitive *self, const epilogue *last, const batch_operand *sums) {
    problem *given = self->problem;
    const batch_operand *dst = &last->dst;
    bool scales_groups = has_groups(&dst->scales) || last->dynamic_scales.present;
    lcts_tensor target = scales_groups ? dense_like(&dst->tensor, LCTS_F32) : dst->tensor;
    int slot = scales_groups ? add_temporary(self, &target) : LCTS_DST;
    map *steps = new_map(self->isa, &target, slot, &sums->tensor, sums->slot, attribute_operands(given));
    if (!steps) return NO_MEMORY;
    add_quantization_step(steps, LCTS_MUL, &last->src_scales);
    add_quantization_step(steps, LCTS_MUL, &last->weights_scales);
    if (last->bias) add_binary_step(steps, LCTS_ADD, last->bias, LCTS_BIAS);
    add_post_op_steps(steps, given);
    if (scales_groups) {
        REQUIRE(add_map(self, steps));
        REQUIRE(add_grouped_step(self, &target, slot, LCTS_DIV, dst->scales));
        if (last->dynamic_scales.present) REQUIRE(add_dynamic_scaling(self, &target, slot, last->dynamic_scales));
        if (!(steps = new_map(self->isa, &dst->tensor, LCTS_DST, &target, slot, 1))) return NO_MEMORY;
    } else {
        add_quantization_step(steps, LCTS_DIV, &dst->scales);
    }
    add_quantization_step(steps, LCTS_ADD, &dst->zero_points);
    /* Integer sums pass through f32 with or without attributes. */
    if (!steps->step_count && !scales_groups && sums->tensor.dtype == LCTS_S32)
        add_step(steps, (map_step){.kind = LCTS_POST_ELTWISE, .algorithm = LCTS_LINEAR, .alpha = 1});
    return add_map(self, steps);
}

static bool reads_old_dst(const problem *self) {
    for (int i = 0; i < self->fields.post_op_count; i++)
        if (self->post_ops[i].kind == LCTS_POST_SUM) return true;
    return false;
}

static bool has_adjacent_columns(const lcts_tensor *tensor) {
    return !tensor->block_count && (tensor->strides[tensor->rank - 1] == 1 || tensor->dims[tensor->rank - 1] == 1);
}

static bool is_as_given(const quantization *values, int slot, int type) {
    return !values->present || (values->slot == slot && values->values.dtype == type && !has_groups(values));
}

static finish matmul_finish(const problem *self, const batch_operand *src, const batch_operand *weights, const epilogue *last) {
    const lcts_tensor *dst = &last->dst.tensor;
    int columns = dst->rank - 1;
    bool fits = is_integer(src->tensor.dtype) && src->tensor.dims[columns] && !weights->shift && !last->dynamic_scales.present &&
                has_adjacent_columns(dst) && !(last->weights_scales.mask & ~(1u << columns)) &&
                is_as_given(&last->src_scales, LCTS_SCALES + LCTS_SRC, LCTS_F32) &&
                is_as_given(&last->weights_scales, LCTS_SCALES + LCTS_WEIGHTS, LCTS_F32) &&
                is_as_given(&last->dst.scales, LCTS_SCALES + LCTS_DST, LCTS_F32) &&
                is_as_given(&src->zero_points, LCTS_ZERO_POINTS + LCTS_SRC, LCTS_S32) &&
                is_as_given(&last->dst.zero_points, LCTS_ZERO_POINTS + LCTS_DST, LCTS_S32);
    return fits ? plan_finish(self, dst->dims[columns]) : (finish){0};
}

static verdict multiply(lcts_primitive *self, const batch_operand *src, const batch_operand *weights, epilogue *last) {
    const lcts_tensor *dst = &last->dst.tensor, *bias = self->problem->tensors[LCTS_BIAS];
    int columns = dst->rank - 1, sum_type = is_integer(src->tensor.dtype) ? LCTS_S32 : LCTS_F32;
    gemm shape = {.isa = self->isa, .k = src->tensor.dims[columns], .a.type = src->tensor.dtype, .b.type = weights->tensor.dtype};
    bool adds_bias = sum_type == LCTS_F32 && dst->dtype == LCTS_F32 && shape.k && !last->src_scales.present &&
                     !last->weights_scales.present && is_f32_row(bias, dst->dims[columns]);
    last->bias = adds_bias ? NULL : bias;
    bool finishes = has_steps(self->problem, last);
    bool converts = sum_type == LCTS_F32 && !finishes && (dst->dtype == LCTS_BF16 || dst->dtype == LCTS_F16) && gemm_converts(&shape);
    bool is_direct = (dst->dtype == sum_type || converts) && has_adjacent_columns(dst) && !reads_old_dst(self->problem);
    finish in_cache = is_direct && !finishes ? (finish){0} : matmul_finish(self->problem, src, weights, last);
    if (in_cache.type) return add_batch_product(self, src, weights, &last->dst, NULL, in_cache);
    batch_operand sums = {.tensor = is_direct ? *dst : dense_like(dst, sum_type), .slot = LCTS_DST};
    if (!is_direct) sums.slot = add_temporary(self, &sums.tensor);
    REQUIRE(add_batch_product(self, src, weights, &sums, adds_bias ? bias : NULL, (finish){0}));
    return is_direct && !finishes ? ACCEPTED : add_epilogue(self, last, &sums);
}

verdict create_matmul(lcts_primitive *self) {
    problem *given = self->problem;
    REQUIRE(check_ranks(given));
    if (any_has_kind(given, LCTS_RUNTIME)) {
        REQUIRE(check_limits(given));
        return defer_planning(self, create_matmul);
    }
    REQUIRE(check_dims(given));
    lcts_tensor *dst = given->tensors[LCTS_DST], *bias = given->tensors[LCTS_BIAS];
    if (dst->kind == LCTS_ANY) *dst = dense_like(dst, dst->dtype);
    if (has_kind(bias, LCTS_ANY)) *bias = dense_like(bias, bias->dtype);

    batch_operand src, weights;
    epilogue last = {0};
    REQUIRE(read_operand(given, LCTS_SRC, &src));
    REQUIRE(read_operand(given, LCTS_WEIGHTS, &weights));
    REQUIRE(read_operand(given, LCTS_DST, &last.dst));
    REQUIRE(read_dynamic_scales(given, &last.dynamic_scales));
    REQUIRE(check_post_ops(given));
    REQUIRE(check_limits(given));

    bool decompresses = is_float(src.tensor.dtype) && is_integer(weights.tensor.dtype);
    bool dequantizes = decompresses || !can_wait(&src, dst->rank - 1) || !can_wait(&weights, dst->rank - 2);
    if (!dequantizes) {
        last.src_scales = src.scales, last.weights_scales = weights.scales;
        src.scales = weights.scales = (quantization){0};
    }
    REQUIRE(prepare_src(self, &src, dequantizes));
    REQUIRE(prepare_weights(self, &weights, src.tensor.dtype, dequantizes));
    return multiply(self, &src, &weights, &last);
}
