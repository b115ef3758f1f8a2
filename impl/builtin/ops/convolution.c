/* Each pass of a convolution or a deconvolution is one listed product, on images with their channels last and weights in
 * panels. Maps bring the tensors that it cannot use as they are to and from scratch memory. */
#include "convolution.h"

#include <stdlib.h>

#include "layout.h"
#include "threads.h"
#include "tuning.h"

/* A tensor as the product uses it. */
typedef struct {
    lcts_tensor tensor;
    int slot, bytes; /* of an element */
} placed;

typedef struct {
    lcts_primitive *self;
    problem *given;
    layer layer;
    listed_kind kind;
    bool depthwise; /* the groups are then the columns of a single product */
    int64_t width;  /* of a panel */
} planner;

static placed as_given(const planner *plan, int slot) {
    const lcts_tensor *tensor = plan->given->tensors[slot];
    return (placed){*tensor, slot, type_bytes(tensor->dtype)};
}

/* With room after it for the whole of a last panel, or of a last word. */
static placed in_scratch(const planner *plan, lcts_tensor tensor) {
    lcts_tensor roomy = {.bytes = tensor.bytes + (uint64_t)plan->width * 4};
    return (placed){tensor, add_temporary(plan->self, &roomy), type_bytes(tensor.dtype)};
}

/* A single zero point is left to the product. */
static bool has_varying_zero_points(const planner *plan) {
    return has_zero_points(plan->given, LCTS_SRC) && (plan->given->fields.zero_point_masks[LCTS_SRC] || !plan->layer.integers);
}

/* VNNI multiplies u8 by s8, so an s8 src is read from a copy that is 128 higher. */
static bool offsets_source(const planner *plan) {
    return (plan->kind == LISTED_U8_S8 || plan->kind == LISTED_U8_S8_LANES) && plan->given->tensors[LCTS_SRC]->dtype == LCTS_S8;
}

/* Also subtracts src's zero points, if they vary. */
static verdict copy_in(const planner *plan, int slot, lcts_tensor layout, placed *copy) {
    *copy = in_scratch(plan, layout);
    map *steps = new_map(plan->self->isa, &layout, copy->slot, plan->given->tensors[slot], slot, 1);
    if (steps && slot == LCTS_SRC && has_varying_zero_points(plan)) add_zero_point_step(steps, plan->given, slot, LCTS_SUB);
    return add_map(plan->self, steps);
}

static verdict copy_out(const planner *plan, const placed *sums, int slot) {
    if (sums->slot == slot) return ACCEPTED;
    return add_map(plan->self, new_map(plan->self->isa, plan->given->tensors[slot], slot, &sums->tensor, sums->slot, 0));
}

/* Channels last, or in blocks of channels if `block` is above 1. */
static lcts_tensor image_layout(const lcts_tensor *shape, int type, int64_t block) {
    lcts_tensor tensor = bare_tensor(shape, type);
    int order[LCTS_MAX_RANK] = {0};
    for (int dim = 2; dim < shape->rank; dim++) order[dim - 1] = dim;
    order[shape->rank - 1] = 1;
    add_block(&tensor, 1, block);
    make_dense(&tensor, block > 1 ? NULL : order);
    return tensor;
}

static bool has_channels_last(const lcts_tensor *tensor, int type) {
    return tensor->dtype == type && !tensor->block_count && (tensor->dims[1] == 1 || tensor->strides[1] == 1);
}

/* The dim of the weights that gives the columns of the product; the other dim of channels is summed. */
static int column_dim(const planner *plan) {
    return plan->depthwise ? 0 : plan->layer.grouped + (plan->layer.pass == LCTS_BACKWARD_DATA);
}
static int summed_dim(const planner *plan) { return plan->layer.grouped + (plan->layer.pass != LCTS_BACKWARD_DATA); }

/* The channels that a word of the sum holds. */
static int channels_in_word(listed_kind kind) { return kind == LISTED_U8_S8 ? 4 : kind == LISTED_S16_S8 ? 2 : 1; }

static bool has_byte_weights(listed_kind kind) { return channels_in_word(kind) > 1 || kind >= LISTED_U8_LANES; }

static lcts_tensor weights_layout(const planner *plan, int type) {
    lcts_tensor tensor = bare_tensor(plan->given->tensors[LCTS_WEIGHTS], type);
    int order[LCTS_MAX_RANK], count = 0;
    for (int dim = 0; dim < tensor.rank; dim++)
        if (dim != summed_dim(plan)) order[count++] = dim;
    order[count] = summed_dim(plan);
    add_block(&tensor, column_dim(plan), plan->width);
    add_block(&tensor, summed_dim(plan), channels_in_word(plan->kind));
    make_dense(&tensor, order);
    return tensor;
}

static bool is_laid_out_as(const lcts_tensor *tensor, const lcts_tensor *dense) {
    return tensor->dtype == dense->dtype && same_addresses(tensor, dense);
}

static image image_of(const planner *plan, const placed *from, int role) {
    const lcts_tensor *tensor = &from->tensor;
    image found = {role == plan->layer.wide, tensor->dims[0], {1, 1, 1}, tensor->strides[0] * from->bytes, from->bytes, {0}};
    for (int dim = 2; dim < tensor->rank; dim++) {
        found.sizes[SPATIAL_DIMS + dim - tensor->rank] = tensor->dims[dim];
        found.strides[SPATIAL_DIMS + dim - tensor->rank] = tensor->strides[dim] * from->bytes;
    }
    return found;
}

/* `channels` are those of a group. */
static listed_operand image_operand(const planner *plan, const placed *from, int64_t channels, bool has_panels) {
    int64_t panel = from->tensor.block_count ? from->tensor.strides[1] : plan->width;
    int64_t group = from->tensor.block_count ? channels / plan->width * panel : channels;
    return (listed_operand){from->slot, first_offset(&from->tensor) * from->bytes, group * from->bytes,
                            has_panels ? panel * from->bytes : 0};
}

static filter filter_of(const planner *plan, const placed *weights) {
    const lcts_tensor *tensor = &weights->tensor;
    int summed = summed_dim(plan);
    filter found = {.words = divide_up(tensor->dims[summed], total_block(tensor, summed)),
                    .word_stride = tensor->strides[summed] * weights->bytes};
    memcpy(found.axes, plan->layer.axes, sizeof found.axes);
    for (int dim = plan->layer.grouped + 2; dim < tensor->rank; dim++)
        found.tap_strides[SPATIAL_DIMS + dim - tensor->rank] = tensor->strides[dim] * weights->bytes;
    return found;
}

static listed_operand weights_operand(const planner *plan, const placed *weights) {
    const int64_t *strides = weights->tensor.strides, bytes = weights->bytes;
    return (listed_operand){weights->slot, weights->tensor.offset * bytes, strides[0] * bytes, strides[column_dim(plan)] * bytes};
}

/* The primitive owns it already; its operands and lists are still to come. NULL when out of memory. */
static listed_product *new_product(const planner *plan, listed_kind kind, int64_t groups, int64_t columns) {
    lcts_tensor **tensors = plan->given->tensors;
    const lcts_tensor *narrow = tensors[plan->layer.wide == LCTS_SRC ? LCTS_DST : LCTS_SRC];
    int64_t work;
    if (__builtin_mul_overflow(element_count(narrow) / narrow->dims[1], element_count(tensors[LCTS_WEIGHTS]), &work))
        work = INT64_MAX;
    listed_product *product = malloc(sizeof *product);
    if (add_loop(plan->self, run_listed_product, product, free_listed_product, 0).status) return NULL;
    *product = (listed_product){.isa = plan->self->isa, .kind = kind, .groups = groups, .columns = columns, .bias.slot = -1, .b_sums.slot = -1,
                                .threads = useful_threads(plan->given->fields.threads, work, THREAD_PRODUCTS)};
    return product;
}

static listed_product *layer_product(const planner *plan, int64_t columns) {
    int64_t groups = plan->layer.groups;
    return plan->depthwise ? new_product(plan, plan->kind, 1, groups) : new_product(plan, plan->kind, groups, columns);
}

typedef struct {
    convert_kernel *widen;
    int from, to, bytes, threads; /* the bytes of an element that it writes */
    int64_t offset, count;
} widening;

typedef struct {
    const widening *plan;
    void *const *buffers;
} widening_call;

static void widen_share(const void *context, int thread, int threads) {
    const widening_call *call = context;
    const widening *plan = call->plan;
    int64_t first = share_start(plan->count, thread, threads), end = share_start(plan->count, thread + 1, threads);
    if (first == end) return;
    plan->widen((uint8_t *)call->buffers[plan->from] + plan->offset + first, (uint8_t *)call->buffers[plan->to] + first * plan->bytes,
                (size_t)(end - first));
}

static void run_widening(const void *plan, void *const *buffers, void *work) {
    (void)work;
    run_team(((const widening *)plan)->threads, widen_share, &(widening_call){plan, buffers});
}

/* No map can make s16, which is not a type of the ABI; nor offset bytes without a detour through f32. */
static verdict widened_source(const planner *plan, placed *source) {
    placed bytes = as_given(plan, LCTS_SRC);
    lcts_tensor dense = image_layout(&bytes.tensor, bytes.tensor.dtype, 1);
    if (!is_laid_out_as(&bytes.tensor, &dense)) REQUIRE(copy_in(plan, LCTS_SRC, dense, &bytes));
    *source = in_scratch(plan, image_layout(&dense, offsets_source(plan) ? LCTS_U8 : LCTS_F16, 1));
    const kernels *isa = plan->self->isa;
    int64_t count = element_count(&dense);
    widening *step = malloc(sizeof *step);
    convert_kernel *kernel = offsets_source(plan) ? isa->s8_to_offset_u8 : dense.dtype == LCTS_U8 ? isa->u8_to_s16 : isa->s8_to_s16;
    if (step)
        *step = (widening){kernel, bytes.slot, source->slot, source->bytes,
                           useful_threads(plan->given->fields.threads, count, THREAD_ELEMENTS), bytes.tensor.offset, count};
    return add_loop(plan->self, run_widening, step, free, 0);
}

static verdict place_source(const planner *plan, int slot, placed *source) {
    if (plan->kind == LISTED_S16_S8 || offsets_source(plan)) return widened_source(plan, source);
    *source = as_given(plan, slot);
    int type = has_byte_weights(plan->kind) ? source->tensor.dtype : plan->layer.integers ? LCTS_S32 : LCTS_F32;
    int lanes = plan->self->isa->vector_bytes / 4;
    bool overreads = plan->depthwise ? plan->layer.groups % lanes : plan->layer.inputs % channels_in_word(plan->kind);
    bool is_shifted = slot == LCTS_SRC && has_varying_zero_points(plan);
    if (has_channels_last(&source->tensor, type) && !overreads && !is_shifted) return ACCEPTED;
    return copy_in(plan, slot, image_layout(&source->tensor, type, 1), source);
}

static verdict place_weights(const planner *plan, placed *weights) {
    lcts_tensor wanted = weights_layout(plan, has_byte_weights(plan->kind) ? LCTS_S8 : plan->layer.integers ? LCTS_S32 : LCTS_F32);
    if (!is_laid_out_as(plan->given->tensors[LCTS_WEIGHTS], &wanted)) return copy_in(plan, LCTS_WEIGHTS, wanted, weights);
    wanted.offset = plan->given->tensors[LCTS_WEIGHTS]->offset;
    *weights = (placed){wanted, LCTS_WEIGHTS, type_bytes(wanted.dtype)};
    return ACCEPTED;
}

/* The bias with dst's rank. */
static lcts_tensor along_channels(const lcts_tensor *bias, const lcts_tensor *dst) {
    lcts_tensor tensor = masked_tensor(dst, 2, bias->dtype);
    tensor.offset = bias->offset, tensor.bytes = bias->bytes, tensor.block_count = bias->block_count;
    tensor.strides[1] = bias->strides[0], tensor.pad_lower[1] = bias->pad_lower[0], tensor.pad_upper[1] = bias->pad_upper[0];
    for (int i = 0; i < bias->block_count; i++) tensor.block_dims[i] = 1, tensor.block_sizes[i] = bias->block_sizes[i];
    return tensor;
}

static verdict add_epilogue(const planner *plan, const placed *sums, const lcts_tensor *bias) {
    problem *given = plan->given;
    const lcts_tensor *dst = given->tensors[LCTS_DST];
    map *steps = new_map(plan->self->isa, dst, LCTS_DST, &sums->tensor, sums->slot, attribute_operands(given));
    if (!steps) return NO_MEMORY;
    add_scale_step(steps, given, LCTS_SRC, LCTS_MUL, 0);
    add_scale_step(steps, given, LCTS_WEIGHTS, LCTS_MUL, scale_mask(given, LCTS_WEIGHTS) ? 2 : 0);
    if (bias) {
        lcts_tensor spread = along_channels(bias, dst);
        add_binary_step(steps, LCTS_ADD, &spread, LCTS_BIAS);
    }
    add_post_op_steps(steps, given);
    add_scale_step(steps, given, LCTS_DST, LCTS_DIV, 0);
    add_zero_point_step(steps, given, LCTS_DST, LCTS_ADD);
    /* Integer sums pass through f32 with or without attributes. */
    if (!steps->step_count && plan->layer.integers) {
        lcts_tensor one = masked_tensor(dst, 0, LCTS_F32);
        add_binary_step(steps, LCTS_MUL, &one, ONE);
    }
    return add_map(plan->self, steps);
}

/* The rows of dst must be evenly spaced. The sums have the zero points of src subtracted already. */
static finish layer_finish(const planner *plan) {
    const lcts_tensor *dst = plan->given->tensors[LCTS_DST];
    lcts_tensor dense = image_layout(dst, dst->dtype, 1);
    bool has_work = plan->layer.integers || has_attributes(plan->given) || dst->dtype != LCTS_F32;
    if (plan->layer.pass != LCTS_FORWARD || !has_work || !is_laid_out_as(dst, &dense)) return (finish){0};
    finish found = plan_finish(plan->given, dst->dims[1]);
    found.sums_floats = !plan->layer.integers;
    found.shifted &= ~(1u << LCTS_SRC);
    return found;
}

/* The forward pass and the data gradient, each of which makes one image from the other. */
static verdict create_image(const planner *plan, int from, int to) {
    problem *given = plan->given;
    const layer *shape = &plan->layer;
    int64_t columns = to == LCTS_DST ? shape->outputs : shape->inputs, depth = to == LCTS_DST ? shape->inputs : shape->outputs;
    const lcts_tensor *bias = to == LCTS_DST ? given->tensors[LCTS_BIAS] : NULL;
    finish last = layer_finish(plan);
    bool starts_at_bias = !last.type && !shape->integers && !given->fields.scaled && is_f32_row(bias, shape->groups * columns);
    bool has_epilogue = !last.type && (shape->integers || has_attributes(given) || (bias && !starts_at_bias));
    placed source, weights, sums = as_given(plan, to);
    REQUIRE(place_source(plan, from, &source));
    REQUIRE(place_weights(plan, &weights));
    if (has_epilogue || (!last.type && !has_channels_last(&sums.tensor, LCTS_F32)))
        sums = in_scratch(plan, image_layout(&sums.tensor, shape->integers ? LCTS_S32 : LCTS_F32, 1));

    listed_product *product = layer_product(plan, columns);
    if (!product) return NO_MEMORY;
    product->a = image_operand(plan, &source, depth, plan->depthwise);
    product->b = weights_operand(plan, &weights);
    product->c = image_operand(plan, &sums, columns, true);
    product->shift = offsets_source(plan) ? 128 : 0;
    product->has_zero_point = has_zero_points(given, LCTS_SRC) && !has_varying_zero_points(plan);
    product->finish = last;
    product->row_bytes = shape->groups * columns * sums.bytes;
    if (starts_at_bias) product->bias = (listed_operand){LCTS_BIAS, first_offset(bias) * 4, columns * 4, plan->width * 4};
    image read = image_of(plan, &source, from), written = image_of(plan, &sums, to);
    /* A panel of weights that many rows use is widened once for them all. */
    bool has_many_rows = element_count(&sums.tensor) / sums.tensor.dims[1] >= WIDENING_ROWS;
    if (plan->kind == LISTED_S16_S8 && has_many_rows && product->b.panel_step <= WEIGHTS_SLICE_BYTES) {
        product->kind = LISTED_S16;
        weights.bytes = 2;
    }
    filter taps = filter_of(plan, &weights);
    list_positions(product, &read, &taps, &written);
    if (product->lacks_memory) return NO_MEMORY;
    need_work(plan->self, listed_work_bytes(product));
    return has_epilogue ? add_epilogue(plan, &sums, starts_at_bias ? NULL : bias) : copy_out(plan, &sums, to);
}

static placed bias_sums(const planner *plan) { return in_scratch(plan, masked_tensor(plan->given->tensors[LCTS_BIAS], 1, LCTS_F32)); }

/* The gradient of the weights of a kernel of one tap, over a source of ones. */
static verdict create_bias_gradient(const planner *plan, const placed *gradient) {
    placed sums = bias_sums(plan);
    listed_product *product = new_product(plan, LISTED_F32, 1, sums.tensor.dims[0]);
    if (!product) return NO_MEMORY;
    product->a = (listed_operand){.slot = ONE};
    product->b = image_operand(plan, gradient, 0, true);
    product->c = (listed_operand){.slot = sums.slot, .panel_step = plan->width * 4};
    product->c_bytes = product->columns * 4;
    image read = image_of(plan, gradient, LCTS_DST), ones = {.is_wide = !read.is_wide, .batch = read.batch};
    memcpy(ones.sizes, read.sizes, sizeof ones.sizes);
    list_taps(product, &ones, &read, &(filter){.axes = {{1, 1, 1, 0}, {1, 1, 1, 0}, {1, 1, 1, 0}}, .words = 1});
    need_work(plan->self, listed_work_bytes(product));
    return product->lacks_memory ? NO_MEMORY : copy_out(plan, &sums, LCTS_BIAS);
}

/* Whether each position of dst reads just the same position of src, both are dense, and the panels are whole. */
static bool is_one_matrix_product(const planner *plan) {
    const lcts_tensor *src = plan->given->tensors[LCTS_SRC], *dst = plan->given->tensors[LCTS_DST];
    lcts_tensor dense_src = image_layout(src, LCTS_F32, 1), dense_dst = image_layout(dst, LCTS_F32, 1);
    bool fits = plan->layer.groups == 1 && plan->layer.outputs % plan->width == 0 && is_laid_out_as(src, &dense_src) &&
                is_laid_out_as(dst, &dense_dst);
    for (int dim = 0; dim < SPATIAL_DIMS; dim++) {
        kernel_axis axis = plan->layer.axes[dim];
        fits &= axis.taps == 1 && axis.stride == 1 && !axis.padding;
    }
    for (int dim = 2; dim < src->rank; dim++) fits &= src->dims[dim] == dst->dims[dim];
    return fits;
}

/* The matrix product packs src, which the listed one would read a few channels at a time. */
static verdict multiply_images(const planner *plan) {
    const layer *shape = &plan->layer;
    placed source = as_given(plan, LCTS_SRC), gradient = as_given(plan, LCTS_DST), sums = {weights_layout(plan, LCTS_F32), LCTS_WEIGHTS, 4};
    if (is_laid_out_as(plan->given->tensors[LCTS_WEIGHTS], &sums.tensor)) sums.tensor.offset = plan->given->tensors[LCTS_WEIGHTS]->offset;
    else sums = in_scratch(plan, sums.tensor);
    add_product(plan->self, shape->inputs, shape->outputs, element_count(&source.tensor) / shape->inputs,
                (placed_matrix){{NULL, LCTS_F32, 1, shape->inputs, 0}, LCTS_SRC, first_offset(&source.tensor)},
                (placed_matrix){{NULL, LCTS_F32, shape->outputs, 1, 0}, LCTS_DST, first_offset(&gradient.tensor)},
                (placed_matrix){{NULL, LCTS_F32, 0, 1, shape->inputs * plan->width}, sums.slot, sums.tensor.offset}, (finish){0});
    REQUIRE(copy_out(plan, &sums, LCTS_WEIGHTS));
    return plan->given->tensors[LCTS_BIAS] ? create_bias_gradient(plan, &gradient) : ACCEPTED;
}

static verdict create_weights_gradient(const planner *plan) {
    const layer *shape = &plan->layer;
    lcts_tensor **tensors = plan->given->tensors;
    if (is_one_matrix_product(plan)) return multiply_images(plan);
    placed source, gradient;
    REQUIRE(place_source(plan, LCTS_SRC, &source));
    /* In blocks, a panel's positions lie together; but each group must then start a block. */
    bool is_narrow = shape->groups == 1 && shape->outputs < 2 * plan->width;
    int64_t block = !is_narrow && (shape->groups == 1 || shape->outputs % plan->width == 0) ? plan->width : 1;
    bool has_whole_vectors = shape->outputs * 4 % plan->self->isa->vector_bytes == 0;
    if (plan->depthwise || (is_narrow && has_whole_vectors)) REQUIRE(place_source(plan, LCTS_DST, &gradient));
    else REQUIRE(copy_in(plan, LCTS_DST, image_layout(tensors[LCTS_DST], LCTS_F32, block), &gradient));

    placed sums = {weights_layout(plan, LCTS_F32), LCTS_WEIGHTS, 4};
    /* The product leaves the rest of a last panel unwritten, so that is a gap and not block padding. */
    int64_t columns = sums.tensor.dims[column_dim(plan)], unwritten = round_up(columns, plan->width) - columns;
    sums.tensor.pad_upper[column_dim(plan)] = unwritten;
    if (unwritten || !is_laid_out_as(tensors[LCTS_WEIGHTS], &sums.tensor)) sums = in_scratch(plan, sums.tensor);
    else sums.tensor.offset = tensors[LCTS_WEIGHTS]->offset;

    listed_product *product = layer_product(plan, shape->outputs);
    if (!product) return NO_MEMORY;
    product->a = image_operand(plan, &source, shape->inputs, plan->depthwise);
    product->b = image_operand(plan, &gradient, shape->outputs, true);
    product->c = weights_operand(plan, &sums);
    product->c_bytes = element_count(&sums.tensor) / columns * (columns + unwritten) * 4;
    image a = image_of(plan, &source, LCTS_SRC), b = image_of(plan, &gradient, LCTS_DST);
    filter taps = filter_of(plan, &sums);
    /* By lane, the two factors play the same part, and the taps can share a tile only if they move in A. */
    bool swaps = plan->depthwise && b.is_wide;
    if (swaps) {
        listed_operand first = product->a;
        product->a = product->b, product->b = first;
    }
    /* The bias's gradient is summed while each band is in cache. A deconvolution's bands overlap in dst. */
    placed bias = {.slot = -1};
    if (tensors[LCTS_BIAS] && !b.is_wide) bias = bias_sums(plan);
    product->b_sums.slot = bias.slot;
    list_taps(product, swaps ? &b : &a, swaps ? &a : &b, &taps);
    if (product->lacks_memory) return NO_MEMORY;
    need_work(plan->self, listed_work_bytes(product));
    REQUIRE(copy_out(plan, &sums, LCTS_WEIGHTS));
    if (bias.slot >= 0) return copy_out(plan, &bias, LCTS_BIAS);
    return tensors[LCTS_BIAS] ? create_bias_gradient(plan, &gradient) : ACCEPTED;
}

static void resolve_layouts(const planner *plan) {
    for (int slot = 0; slot < LCTS_TENSOR_ARGS; slot++) {
        lcts_tensor *tensor = plan->given->tensors[slot];
        if (!has_kind(tensor, LCTS_ANY)) continue;
        if (slot == LCTS_WEIGHTS) *tensor = weights_layout(plan, tensor->dtype);
        else if (slot == LCTS_BIAS) *tensor = masked_tensor(tensor, 1, tensor->dtype);
        else if (slot == LCTS_SRC || slot == LCTS_DST) *tensor = image_layout(tensor, tensor->dtype, 1);
    }
}

static listed_kind choose_kind(const planner *plan) {
    if (!plan->layer.integers) return plan->depthwise ? LISTED_F32_LANES : LISTED_F32;
    /* Less its zero point, a value may outgrow s16. */
    if (has_varying_zero_points(plan)) return plan->depthwise ? LISTED_S32_LANES : LISTED_S32;
    bool is_unsigned = plan->given->tensors[LCTS_SRC]->dtype == LCTS_U8;
    if (plan->self->isa->tile[DOT_U8_S8]) return plan->depthwise ? LISTED_U8_S8_LANES : LISTED_U8_S8;
    return !plan->depthwise ? LISTED_S16_S8 : is_unsigned ? LISTED_U8_LANES : LISTED_S8_LANES;
}

verdict create_convolution(lcts_primitive *self) {
    static const char *const paths[LISTED_COUNT] = {
        [LISTED_F32] = "conv_f32", [LISTED_S32] = "conv_s32", [LISTED_S16_S8] = "conv_s16", [LISTED_U8_S8] = "conv_bytes",
        [LISTED_F32_LANES] = "depthwise_f32", [LISTED_S32_LANES] = "depthwise_s32", [LISTED_U8_LANES] = "depthwise_s16",
        [LISTED_S8_LANES] = "depthwise_s16", [LISTED_U8_S8_LANES] = "depthwise_bytes",
    };
    planner plan = {.self = self, .given = self->problem, .width = self->isa->panel_width};
    REQUIRE(check_layer(plan.given, &plan.layer));
    plan.depthwise = plan.layer.groups > 1 && plan.layer.inputs == 1 && plan.layer.outputs == 1;
    plan.kind = choose_kind(&plan);
    self->path = paths[plan.kind];
    resolve_layouts(&plan);
    switch (plan.layer.pass) {
    case LCTS_FORWARD: return create_image(&plan, LCTS_SRC, LCTS_DST);
    case LCTS_BACKWARD_DATA: return create_image(&plan, LCTS_DST, LCTS_SRC);
    default: return create_weights_gradient(&plan);
    }
}

verdict create_deconvolution(lcts_primitive *self) { return create_convolution(self); }
