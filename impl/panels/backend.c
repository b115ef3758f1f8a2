/* The adapter of kernels.h. The name of the ISA is that of the bug to plant. */
#include "kernels.h"
#include "layoutcts.h"

/* A kernel is known by the address of its name. */
static const char TO_NHWC[] = "to_nhwc", TO_NCHW[] = "to_nchw", PACK[] = "pack", ADD_BIAS[] = "add_bias",
                  SGEMM[] = "sgemm";

static int64_t leading(const lcts_tensor *tensor) { return lcts_leading_dimension(tensor, LCTS_F32); }

static int is_matrix(const lcts_tensor *tensor) { return leading(tensor) && tensor->rank == 2; }

static const char *kernel_for(const lcts_problem *problem) {
    const lcts_tensor *src = problem->tensors[LCTS_SRC], *dst = problem->tensors[LCTS_DST];
    const lcts_tensor *row = problem->tensors[LCTS_SRC1], *weights = problem->tensors[LCTS_WEIGHTS];
    const lcts_tensor *bias = problem->tensors[LCTS_BIAS];
    if (lcts_has_attributes(problem) || problem->tensors[LCTS_SRC2]) return NULL;
    if (problem->operation == LCTS_REORDER && lcts_same_dims(src, dst)) {
        if (lcts_is(src, LCTS_F32, "nchw") && lcts_is(dst, LCTS_F32, "nhwc")) return TO_NHWC;
        if (lcts_is(src, LCTS_F32, "nhwc") && lcts_is(dst, LCTS_F32, "nchw")) return TO_NCHW;
        if (lcts_is(src, LCTS_F32, "nchw") && lcts_is(dst, LCTS_F32, "nChw8c")) return PACK;
    }
    if (!is_matrix(src) || !is_matrix(dst)) return NULL;
    if (problem->operation == LCTS_BINARY && problem->variant == LCTS_ADD && lcts_same_dims(src, dst))
        return is_matrix(row) && row->dims[0] == 1 && row->dims[1] == src->dims[1] ? ADD_BIAS : NULL;
    if (problem->operation != LCTS_INNER_PRODUCT || problem->variant != LCTS_FORWARD) return NULL;
    if (!is_matrix(weights) || !lcts_count(weights, 0, 2) || weights->dims[1] != src->dims[1]) return NULL;
    if (bias && !(leading(bias) && bias->rank == 1 && bias->dims[0] == weights->dims[0])) return NULL;
    return dst->dims[0] == src->dims[0] && dst->dims[1] == weights->dims[0] ? SGEMM : NULL;
}

static lcts_status open_backend(const char *isa, lcts_capabilities *capabilities) {
    capabilities->name = "panels";
    capabilities->version = "1";
    capabilities->isa = isa ? isa : "sound";
    capabilities->operations = 1u << LCTS_REORDER | 1u << LCTS_BINARY | 1u << LCTS_INNER_PRODUCT;
    plant(capabilities->isa);
    return LCTS_SUCCESS;
}

static lcts_status create(const lcts_problem *problem, lcts_creation *creation) {
    return lcts_create_call(problem, creation, kernel_for(problem));
}

static lcts_status execute(lcts_primitive *self, const lcts_buffer *const *buffers, int32_t count) {
    const lcts_call *call = lcts_call_on(self, buffers, count);
    const lcts_tensor *src = call->tensors[LCTS_SRC], *dst = call->tensors[LCTS_DST];
    float *from = call->data[LCTS_SRC], *to = call->data[LCTS_DST];
    int64_t batch = src->dims[0], channels = src->dims[1], pixels = lcts_count(src, 2, src->rank);
    if (call->kernel == TO_NHWC) transpose_images(from, to, batch, channels, pixels);
    if (call->kernel == TO_NCHW) transpose_images(from, to, batch, pixels, channels);
    if (call->kernel == PACK) pack_channels(from, to, batch, channels, pixels);
    if (call->kernel == ADD_BIAS) add_bias(from, leading(src), call->data[LCTS_SRC1], to, leading(dst), batch, channels);
    if (call->kernel == SGEMM)
        sgemm((product){.m = batch, .n = dst->dims[1], .k = channels,
                        .a = from, .b = call->data[LCTS_WEIGHTS], .bias = call->data[LCTS_BIAS], .c = to,
                        .lda = leading(src), .ldb = leading(call->tensors[LCTS_WEIGHTS]), .ldc = leading(dst)},
              call->threads);
    return LCTS_SUCCESS;
}

const lcts_backend *lcts_get_backend(void) {
    static const lcts_backend backend = {.struct_size = sizeof backend, .abi_version = LCTS_ABI_VERSION,
                                         .open = open_backend, .create = create, .execute = execute,
                                         .destroy = lcts_destroy_call};
    return &backend;
}
