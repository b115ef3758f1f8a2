/* A vendor's backend from the time of ABI 1: f32 reorder and subtraction. Never edit it, or the header beside it. */
#include <stdlib.h>
#include <string.h>

#include "layoutcts_v1.h"

struct lcts_primitive {
    lcts_tensor tensors[LCTS_TENSOR_ARGS];
    int subtracts;
};

static int64_t place_of(const lcts_tensor *tensor, const int64_t *index) {
    int64_t position[LCTS_MAX_RANK], place = tensor->offset, weight = 1;
    for (int dim = 0; dim < tensor->rank; dim++) position[dim] = index[dim] + tensor->pad_lower[dim];
    for (int i = tensor->block_count; i--; weight *= tensor->block_sizes[i]) {
        place += position[tensor->block_dims[i]] % tensor->block_sizes[i] * weight;
        position[tensor->block_dims[i]] /= tensor->block_sizes[i];
    }
    for (int dim = 0; dim < tensor->rank; dim++) place += position[dim] * tensor->strides[dim];
    return place;
}

static lcts_status open_backend(const char *isa, lcts_capabilities *capabilities) {
    *capabilities = (lcts_capabilities){
        .struct_size = capabilities->struct_size,
        .alignment = 32,
        .name = "frozen",
        .version = "1",
        .isa = isa ? "named" : "best",
        .operations = 1u << LCTS_REORDER | 1u << LCTS_BINARY,
        .allowances = LCTS_ALLOW_ZERO_SIGN,
        .max_jobs = 3,
    };
    return LCTS_SUCCESS;
}

static lcts_status create(const lcts_problem *problem, lcts_creation *creation) {
    lcts_primitive made = {.subtracts = problem->operation == LCTS_BINARY};
    creation->message = "not in version 1";
    if ((made.subtracts && problem->variant != LCTS_SUB) || problem->scaled || problem->shifted || problem->post_op_count)
        return LCTS_UNIMPLEMENTED;
    for (int argument = 0; argument < LCTS_TENSOR_ARGS; argument++) {
        if (!problem->tensors[argument]) continue;
        made.tensors[argument] = *problem->tensors[argument];
        if (made.tensors[argument].dtype != LCTS_F32) return LCTS_UNIMPLEMENTED;
    }
    if (made.tensors[LCTS_DST].kind == LCTS_ANY) made.tensors[LCTS_DST] = made.tensors[LCTS_SRC];
    creation->primitive = memcpy(malloc(sizeof made), &made, sizeof made);
    creation->kernel = "by_element";
    creation->scratch_bytes = made.tensors[LCTS_DST].bytes;
    return LCTS_SUCCESS;
}

/* dst is made in scratch, all zeros at first, so it may have block padding but no gaps. */
static lcts_status execute(lcts_primitive *self, const lcts_buffer *const *buffers, int32_t count) {
    float *data[LCTS_SCRATCH + 1] = {0};
    while (count--) data[buffers[count]->argument] = (float *)((char *)buffers[count]->allocation + buffers[count]->offset);
    const lcts_tensor *dst = &self->tensors[LCTS_DST];
    memset(data[LCTS_SCRATCH], 0, dst->bytes);
    int64_t index[LCTS_MAX_RANK] = {0};
    for (int dim = 0; dim >= 0;) {
        float value = data[LCTS_SRC][place_of(&self->tensors[LCTS_SRC], index)];
        if (self->subtracts) value -= data[LCTS_SRC1][place_of(&self->tensors[LCTS_SRC1], index)];
        data[LCTS_SCRATCH][place_of(dst, index)] = value;
        for (dim = dst->rank - 1; dim >= 0 && ++index[dim] == dst->dims[dim]; dim--) index[dim] = 0;
    }
    memcpy(data[LCTS_DST], data[LCTS_SCRATCH], dst->bytes);
    return LCTS_SUCCESS;
}

static void destroy(lcts_primitive *self) { free(self); }

static lcts_status resolve(const lcts_primitive *self, int32_t argument, lcts_tensor *tensor) {
    *tensor = self->tensors[argument];
    return LCTS_SUCCESS;
}

const lcts_backend *lcts_get_backend(void) {
    static const lcts_backend backend = {sizeof backend, LCTS_ABI_VERSION, open_backend, create, execute, destroy, resolve, 0};
    return &backend;
}
