/* Each pass is one matrix product. Maps bring the tensors that it cannot use as they are to and from scratch memory. */
#include "attributes.h"
#include "layout.h"
#include "matrix_view.h"

static verdict check_tensors(const problem *self) {
    const lcts_tensor *src = self->tensors[LCTS_SRC], *weights = self->tensors[LCTS_WEIGHTS];
    const lcts_tensor *bias = self->tensors[LCTS_BIAS], *dst = self->tensors[LCTS_DST];
    if (self->fields.variant < LCTS_FORWARD || self->fields.variant > LCTS_BACKWARD_WEIGHTS) return invalid("unknown pass");
    if (!src || !weights || !dst) return invalid("src, weights or dst is missing");
    if (any_has_kind(self, LCTS_HOST_SCALAR)) return invalid("a tensor is a host scalar");
    if (any_has_kind(self, LCTS_RUNTIME)) return unimplemented("run-time dims");
    if (src->rank < 2 || src->rank > 5 || weights->rank != src->rank || dst->rank != 2 || (bias && bias->rank != 1))
        return invalid("the ranks do not fit an inner product");
    bool fits = dst->dims[0] == src->dims[0] && dst->dims[1] == weights->dims[0] && (!bias || bias->dims[0] == dst->dims[1]);
    for (int dim = 1; dim < src->rank; dim++) fits &= src->dims[dim] == weights->dims[dim];
    if (!fits) return invalid("the dims do not fit an inner product");
    return element_count(weights) ? ACCEPTED : invalid("the weights are empty");
}

static bool is_float_input(int type) {
    return type == LCTS_F32 || type == LCTS_BF16 || type == LCTS_F16 || type == LCTS_F8_E5M2 || type == LCTS_F8_E4M3;
}

static verdict check_types(const problem *self) {
    int pass = self->fields.variant;
    int first = self->tensors[pass == LCTS_BACKWARD_DATA ? LCTS_DST : LCTS_SRC]->dtype;
    int second = self->tensors[pass == LCTS_BACKWARD_WEIGHTS ? LCTS_DST : LCTS_WEIGHTS]->dtype;
    bool integers = pass == LCTS_FORWARD && (first == LCTS_U8 || first == LCTS_S8) && second == LCTS_S8;
    return integers || (is_float_input(first) && is_float_input(second)) ? ACCEPTED : unimplemented("this mix of types");
}

static verdict check_attributes(const problem *self) {
    const lcts_problem *fields = &self->fields;
    if (fields->shifted) return unimplemented("zero points");
    if (fields->variant != LCTS_FORWARD && (fields->scaled || fields->post_op_count))
        return unimplemented("attributes on a backward pass");
    if (fields->scaled & ~(1u << LCTS_SRC | 1u << LCTS_WEIGHTS | 1u << LCTS_DST))
        return unimplemented("only src, weights and dst take scales");
    for (int argument = 0; argument < LCTS_TENSOR_ARGS; argument++)
        if (has_scales(self, argument) && fields->scale_masks[argument] > (argument == LCTS_WEIGHTS ? 1u : 0u))
            return unimplemented("this mask of scales");
    for (int i = 0; i < fields->post_op_count; i++)
        if (self->post_ops[i].kind == LCTS_POST_SUM && self->post_ops[i].dtype) return unimplemented("a sum has a type");
    return check_post_ops(self);
}

/* The dims after the first are flattened as the larger given tensor has them, or else with channels last. */
static void choose_order(const problem *self, int order[LCTS_MAX_RANK]) {
    const lcts_tensor *src = self->tensors[LCTS_SRC], *weights = self->tensors[LCTS_WEIGHTS];
    const lcts_tensor *model = src->kind == LCTS_ANY || (weights->kind != LCTS_ANY && weights->dims[0] >= src->dims[0]) ? weights : src;
    int by_stride[LCTS_MAX_RANK], count = 0, last = model->kind == LCTS_ANY ? 1 : 0;
    for (int dim = 0; dim < model->rank; dim++) by_stride[dim] = dim;
    if (model->kind != LCTS_ANY) {
        stride_order(model, by_stride);
        for (int i = 0; i < model->block_count; i++)
            if (model->block_dims[i]) last = model->block_dims[i];
    }
    order[count++] = 0;
    for (int place = 0; place < model->rank; place++)
        if (by_stride[place] && by_stride[place] != last) order[count++] = by_stride[place];
    if (last) order[count] = last;
}

static lcts_tensor *resolved(lcts_primitive *self, int argument, matrix_format format) {
    lcts_tensor *tensor = self->problem->tensors[argument];
    if (tensor->kind == LCTS_ANY) *tensor = formatted_tensor(tensor, tensor->dtype, format);
    return tensor;
}

static verdict input_matrix(lcts_primitive *self, int argument, matrix_format format, placed_matrix *view) {
    const lcts_tensor *tensor = resolved(self, argument, format);
    if (view_as_matrix(tensor, argument, format, view)) return ACCEPTED;
    lcts_tensor copy = formatted_tensor(tensor, tensor->dtype, format);
    int temporary = add_temporary(self, &copy);
    view_as_matrix(&copy, temporary, format, view);
    return add_map(self, new_map(self->isa, &copy, temporary, tensor, argument, 0));
}

/* The bias as a row of dst. */
static lcts_tensor as_row(const lcts_tensor *bias) {
    lcts_tensor row = *bias;
    row.rank = 2;
    row.dims[1] = bias->dims[0], row.dims[0] = 1;
    row.strides[1] = bias->strides[0], row.strides[0] = 0;
    row.pad_lower[1] = bias->pad_lower[0], row.pad_lower[0] = 0;
    row.pad_upper[1] = bias->pad_upper[0], row.pad_upper[0] = 0;
    for (int i = 0; i < row.block_count; i++) row.block_dims[i] = 1;
    return row;
}

static void add_epilogue(map *steps, problem *self, const lcts_tensor *bias) {
    add_scale_step(steps, self, LCTS_SRC, LCTS_MUL, 0);
    add_scale_step(steps, self, LCTS_WEIGHTS, LCTS_MUL, self->fields.scale_masks[LCTS_WEIGHTS] << 1);
    if (bias) {
        lcts_tensor row = as_row(bias);
        add_binary_step(steps, LCTS_ADD, &row, LCTS_BIAS);
    }
    add_post_op_steps(steps, self);
    add_scale_step(steps, self, LCTS_DST, LCTS_DIV, 0);
    /* Integer sums pass through f32 with or without attributes. */
    if (!steps->step_count && steps->operands[SOURCE].tensor.dtype == LCTS_S32) {
        lcts_tensor one = masked_tensor(self->tensors[LCTS_DST], 0, LCTS_F32);
        add_binary_step(steps, LCTS_MUL, &one, ONE);
    }
}

/* output = a b, summed over `depth`. */
static verdict multiply(lcts_primitive *self, placed_matrix a, placed_matrix b, int64_t depth, const lcts_tensor *output,
                        int argument, matrix_format format) {
    problem *given = self->problem;
    int64_t rows = output->dims[0], columns = rows ? element_count(output) / rows : 0;
    bool integers = b.matrix.type == LCTS_S8;
    gemm shape = {.isa = self->isa, .k = depth, .a = a.matrix, .b = b.matrix};
    const lcts_tensor *bias = given->fields.variant == LCTS_FORWARD ? given->tensors[LCTS_BIAS] : NULL;
    bool adds_bias = !integers && !given->fields.scaled && is_f32_row(bias, columns);
    bool has_epilogue = (bias && !adds_bias) || given->fields.scaled || given->fields.post_op_count;
    bool storable = output->dtype == LCTS_F32 || (output->dtype != LCTS_E8M0 && gemm_converts(&shape) && !bias);
    finish last = integers ? plan_finish(given, columns) : (finish){0};
    placed_matrix c;
    if ((integers ? last.type : storable && !has_epilogue) && view_as_matrix(output, argument, format, &c) &&
        (c.matrix.panel_stride || c.matrix.column_stride == 1)) {
        add_product(self, rows, columns, depth, a, b, c, last)->bias = integers ? NULL : bias;
        return ACCEPTED;
    }
    lcts_tensor sums = formatted_tensor(output, integers ? LCTS_S32 : LCTS_F32, format);
    int temporary = add_temporary(self, &sums);
    view_as_matrix(&sums, temporary, format, &c);
    add_product(self, rows, columns, depth, a, b, c, (finish){0})->bias = adds_bias ? bias : NULL;
    map *steps = new_map(self->isa, output, argument, &sums, temporary, attribute_operands(given));
    if (steps && given->fields.variant == LCTS_FORWARD) add_epilogue(steps, given, adds_bias ? NULL : bias);
    return add_map(self, steps);
}

static const int rows_first[] = {0, 1};
static const matrix_format dst_format = {.order = rows_first};

static verdict create_forward(lcts_primitive *self, const int *order) {
    lcts_tensor **tensors = self->problem->tensors;
    int group = gemm_group(self->isa, tensors[LCTS_SRC]->dtype, tensors[LCTS_WEIGHTS]->dtype);
    placed_matrix src, weights;
    REQUIRE(input_matrix(self, LCTS_SRC, (matrix_format){.order = order}, &src));
    REQUIRE(input_matrix(self, LCTS_WEIGHTS, (matrix_format){order, ROW_PANELS, self->isa->panel_width, group}, &weights));
    int64_t depth = element_count(tensors[LCTS_WEIGHTS]) / tensors[LCTS_WEIGHTS]->dims[0];
    return multiply(self, src, transposed(weights), depth, resolved(self, LCTS_DST, dst_format), LCTS_DST, dst_format);
}

static verdict create_backward_data(lcts_primitive *self, const int *order) {
    lcts_tensor **tensors = self->problem->tensors;
    int group = gemm_group(self->isa, tensors[LCTS_DST]->dtype, tensors[LCTS_WEIGHTS]->dtype);
    placed_matrix dst, weights;
    REQUIRE(input_matrix(self, LCTS_DST, dst_format, &dst));
    REQUIRE(input_matrix(self, LCTS_WEIGHTS, (matrix_format){order, COLUMN_PANELS, self->isa->panel_width, group}, &weights));
    matrix_format format = {.order = order};
    return multiply(self, dst, weights, tensors[LCTS_DST]->dims[1], resolved(self, LCTS_SRC, format), LCTS_SRC, format);
}

static verdict create_backward_weights(lcts_primitive *self, const int *order) {
    lcts_tensor **tensors = self->problem->tensors;
    placed_matrix dst, src, ones = {{.type = LCTS_F32}, ONE, 0};
    REQUIRE(input_matrix(self, LCTS_DST, dst_format, &dst));
    REQUIRE(input_matrix(self, LCTS_SRC, (matrix_format){.order = order}, &src));
    int64_t batch = tensors[LCTS_DST]->dims[0];
    matrix_format format = {order, COLUMN_PANELS, self->isa->panel_width, 1};
    REQUIRE(multiply(self, transposed(dst), src, batch, resolved(self, LCTS_WEIGHTS, format), LCTS_WEIGHTS, format));
    if (!tensors[LCTS_BIAS]) return ACCEPTED;
    lcts_tensor bias = as_row(tensors[LCTS_BIAS]);
    return multiply(self, ones, dst, batch, &bias, LCTS_BIAS, dst_format);
}

verdict create_inner_product(lcts_primitive *self) {
    problem *given = self->problem;
    REQUIRE(check_tensors(given));
    REQUIRE(check_attributes(given));
    REQUIRE(check_types(given));
    lcts_tensor *bias = given->tensors[LCTS_BIAS];
    if (has_kind(bias, LCTS_ANY)) *bias = masked_tensor(bias, 1, bias->dtype);
    int order[LCTS_MAX_RANK];
    choose_order(given, order);
    switch (given->fields.variant) {
    case LCTS_FORWARD: return create_forward(self, order);
    case LCTS_BACKWARD_DATA: return create_backward_data(self, order);
    default: return create_backward_weights(self, order);
    }
}
