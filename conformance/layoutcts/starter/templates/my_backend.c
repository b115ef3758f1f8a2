/* A layoutcts backend to start from: reorder between any two layouts of one type, of 8 bits or more.
 * include/layoutcts.h describes the ABI. Put your own kernels behind create() and execute(). */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "layoutcts.h"

struct lcts_primitive {
    lcts_tensor src, dst; /* copies, since the problem lives only until create() returns */
    size_t element_bytes;
    int64_t owned[LCTS_MAX_RANK]; /* dst's dims with their block padding, which must be zeroed */
    /* What each index along each dim adds to an element's offset. */
    int64_t *src_steps[LCTS_MAX_RANK], *dst_steps[LCTS_MAX_RANK];
};

/* 0 for a type that this backend does not move. */
static size_t bytes_of(int32_t dtype) {
    switch (dtype) {
    case LCTS_S8: case LCTS_U8: case LCTS_BOOLEAN: case LCTS_F8_E5M2: case LCTS_F8_E4M3: case LCTS_E8M0: return 1;
    case LCTS_F16: case LCTS_BF16: return 2;
    case LCTS_F32: case LCTS_S32: return 4;
    case LCTS_F64: case LCTS_S64: return 8;
    default: return 0;
    }
}

static int64_t owned_size(const lcts_tensor *tensor, int dim) {
    int64_t size = tensor->dims[dim], lower = tensor->pad_lower[dim], block = 1;
    for (int i = 0; i < tensor->block_count; i++)
        if (tensor->block_dims[i] == dim) block *= tensor->block_sizes[i];
    return tensor->pad_upper[dim] || !size ? size : (lower + size + block - 1) / block * block - lower;
}

static int64_t *steps_along(const lcts_tensor *tensor, int dim, int64_t count) {
    int64_t *steps = calloc((size_t)count + 1, sizeof *steps);
    for (int64_t index = 0; steps && index < count; index++) {
        int64_t position = index + tensor->pad_lower[dim], weight = 1;
        for (int i = tensor->block_count - 1; i >= 0; i--) {
            if (tensor->block_dims[i] == dim) {
                steps[index] += position % tensor->block_sizes[i] * weight;
                position /= tensor->block_sizes[i];
            }
            weight *= tensor->block_sizes[i];
        }
        steps[index] += position * tensor->strides[dim];
    }
    return steps;
}

static lcts_status open_backend(const char *isa, lcts_capabilities *capabilities) {
    if (isa && strcmp(isa, "portable") != 0) {
        capabilities->message = "the only ISA is portable";
        return LCTS_INVALID_ARGUMENTS;
    }
    capabilities->name = "my_backend";
    capabilities->version = "0.1";
    capabilities->isa = "portable";
    capabilities->operations = 1u << LCTS_REORDER; /* create() sees no others */
    return LCTS_SUCCESS;
}

static void destroy(lcts_primitive *self) {
    for (int dim = 0; dim < LCTS_MAX_RANK; dim++) {
        free(self->src_steps[dim]);
        free(self->dst_steps[dim]);
    }
    free(self);
}

static lcts_status refuse(lcts_creation *creation, lcts_status status, const char *why) {
    creation->message = why;
    return status;
}

/* A problem that is wrong on any backend is invalid. One that you merely lack is unimplemented. */
static lcts_status check(const lcts_problem *problem, lcts_creation *creation) {
    const lcts_tensor *src = problem->tensors[LCTS_SRC], *dst = problem->tensors[LCTS_DST];
    if (!src || !dst) return refuse(creation, LCTS_INVALID_ARGUMENTS, "a tensor is missing");
    if (src->kind == LCTS_RUNTIME || dst->kind == LCTS_RUNTIME)
        return refuse(creation, LCTS_UNIMPLEMENTED, "run-time dims");
    if (src->kind != LCTS_LAYOUT || dst->kind != LCTS_LAYOUT)
        return refuse(creation, LCTS_INVALID_ARGUMENTS, "a reorder needs both layouts");
    if (src->rank != dst->rank || memcmp(src->dims, dst->dims, (size_t)src->rank * sizeof *src->dims) != 0)
        return refuse(creation, LCTS_INVALID_ARGUMENTS, "the dims differ");
    if (problem->scaled || problem->shifted || problem->post_op_count)
        return refuse(creation, LCTS_UNIMPLEMENTED, "attributes");
    if (src->dtype != dst->dtype) return refuse(creation, LCTS_UNIMPLEMENTED, "conversions");
    if (!bytes_of(src->dtype)) return refuse(creation, LCTS_UNIMPLEMENTED, "this element type");
    return LCTS_SUCCESS;
}

static lcts_status create(const lcts_problem *problem, lcts_creation *creation) {
    lcts_status status = check(problem, creation);
    if (status != LCTS_SUCCESS) return status;
    lcts_primitive *self = calloc(1, sizeof *self);
    if (!self) return LCTS_OUT_OF_MEMORY;
    self->src = *problem->tensors[LCTS_SRC];
    self->dst = *problem->tensors[LCTS_DST];
    self->element_bytes = bytes_of(self->dst.dtype);
    for (int dim = 0; dim < self->dst.rank; dim++) {
        self->owned[dim] = owned_size(&self->dst, dim);
        self->src_steps[dim] = steps_along(&self->src, dim, self->src.dims[dim]);
        self->dst_steps[dim] = steps_along(&self->dst, dim, self->owned[dim]);
        if (!self->src_steps[dim] || !self->dst_steps[dim]) {
            destroy(self);
            return LCTS_OUT_OF_MEMORY;
        }
    }
    creation->primitive = self;
    creation->kernel = "any_layout"; /* reports count cases by this name */
    return LCTS_SUCCESS;
}

/* Writes all of dst from `dim` inwards. In block padding `src` is NULL, and zeros are written. */
static void copy(const lcts_primitive *self, int dim, const char *src, char *dst) {
    size_t size = self->element_bytes;
    for (int64_t index = 0; index < self->owned[dim]; index++) {
        bool is_data = src && index < self->dst.dims[dim];
        const char *from = is_data ? src + self->src_steps[dim][index] * size : NULL;
        char *to = dst + self->dst_steps[dim][index] * size;
        if (dim + 1 < self->dst.rank) copy(self, dim + 1, from, to);
        else if (is_data) memcpy(to, from, size);
        else memset(to, 0, size);
    }
}

static lcts_status execute(lcts_primitive *self, const lcts_buffer *const *buffers, int32_t count) {
    char *data[LCTS_TENSOR_ARGS] = {0};
    for (int32_t i = 0; i < count; i++)
        if (buffers[i]->argument < LCTS_TENSOR_ARGS)
            data[buffers[i]->argument] = (char *)buffers[i]->allocation + buffers[i]->offset;
    if (!data[LCTS_SRC] || !data[LCTS_DST]) return LCTS_INVALID_ARGUMENTS;
    size_t size = self->element_bytes;
    copy(self, 0, data[LCTS_SRC] + self->src.offset * size, data[LCTS_DST] + self->dst.offset * size);
    return LCTS_SUCCESS;
}

const lcts_backend *lcts_get_backend(void) {
    static const lcts_backend backend = {
        .struct_size = sizeof backend,
        .abi_version = LCTS_ABI_VERSION,
        .open = open_backend,
        .create = create,
        .execute = execute,
        .destroy = destroy,
    };
    return &backend;
}
