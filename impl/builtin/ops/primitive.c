#include "primitive.h"

#include <stdlib.h>

#include "graph/graph.h"
#include "layout.h"

int add_temporary(lcts_primitive *self, const lcts_tensor *tensor) {
    self->temporaries[self->temporary_count] = reserve(&self->temporary_bytes, (int64_t)tensor->bytes);
    return FIRST_TEMPORARY + self->temporary_count++;
}

void need_work(lcts_primitive *self, size_t bytes) {
    if (bytes > self->work_bytes) self->work_bytes = bytes;
}

verdict add_map(lcts_primitive *self, map *added) {
    if (!added) return NO_MEMORY;
    self->stages[self->stage_count++] = (stage){.map = added};
    if (!finish_map(added, self->problem->fields.threads)) return NO_MEMORY;
    need_work(self, added->scratch_bytes);
    return ACCEPTED;
}

static gemm product_of(const lcts_primitive *self, const stage *step) {
    return (gemm){self->isa, step->m, step->n, step->k, step->a.matrix, step->b.matrix, step->c.matrix, .finish = step->finish};
}

stage *add_product(lcts_primitive *self, int64_t m, int64_t n, int64_t k, placed_matrix a, placed_matrix b, placed_matrix c,
                   finish last) {
    stage *step = &self->stages[self->stage_count++];
    *step = (stage){.m = m, .n = n, .k = k, .a = a, .b = b, .c = c, .finish = last};
    gemm product = product_of(self, step);
    need_work(self, gemm_scratch_bytes(&product, self->problem->fields.threads));
    if (!self->path) self->path = gemm_path(&product);
    return step;
}

verdict add_loop(lcts_primitive *self, loop_runner *run, void *plan, void (*release)(void *plan), size_t work_bytes) {
    if (!plan) return NO_MEMORY;
    self->stages[self->stage_count++] = (stage){.run = run, .plan = plan, .release = release};
    need_work(self, work_bytes);
    return ACCEPTED;
}

void give_workspace(lcts_primitive *self, int64_t bytes) {
    lcts_tensor *workspace = self->problem->tensors[LCTS_WORKSPACE];
    if (!workspace) return;
    workspace->kind = LCTS_OPAQUE;
    workspace->bytes = (uint64_t)bytes;
}

static bool has_every_buffer(const problem *given, void *const *buffers) {
    for (const stored_tensor *stored = given->storage; stored < given->storage + given->stored_count; stored++) {
        const lcts_tensor *tensor = &stored->tensor;
        if (tensor->kind == LCTS_OPAQUE ? !tensor->bytes : !element_count(tensor)) continue;
        if (!buffers[stored->slot] || (has_scales(given, stored->slot) && !buffers[scales_slot(stored->slot)])) return false;
        bool is_shifted = stored->slot < LCTS_TENSOR_ARGS && given->fields.shifted >> stored->slot & 1;
        if (is_shifted && !buffers[LCTS_ZERO_POINTS + stored->slot]) return false;
    }
    return true;
}

static bool has_buffers(const lcts_primitive *self, const stage *step, void *const *buffers) {
    if (step->map) return map_has_buffers(step->map, buffers);
    if (step->run || step->finish.type) return has_every_buffer(self->problem, buffers);
    if (!step->m || !step->n) return true;
    if (step->bias && !buffers[LCTS_BIAS]) return false;
    return buffers[step->c.argument] && (!step->k || (buffers[step->a.argument] && buffers[step->b.argument]));
}

static void *data_of(const placed_matrix *placed, void *const *buffers) {
    uint8_t *buffer = buffers[placed->argument];
    return buffer ? buffer + placed->offset * type_bytes(placed->matrix.type) : NULL;
}

lcts_status run_primitive(const lcts_primitive *self, void **buffers) {
    static float one = 1;
    static int64_t zero;
    uint8_t *scratch = buffers[LCTS_SCRATCH], *work = NULL;
    buffers[ONE] = &one;
    buffers[ZERO] = &zero;
    if (scratch) {
        for (int i = 0; i < self->temporary_count; i++) buffers[FIRST_TEMPORARY + i] = scratch + self->temporaries[i];
        work = scratch + self->temporary_bytes;
    } else if (self->temporary_bytes + self->work_bytes) {
        return LCTS_INVALID_ARGUMENTS;
    }
    const stage *end = self->stages + self->stage_count;
    for (const stage *step = self->stages; step < end; step++)
        if (!has_buffers(self, step, buffers)) return LCTS_INVALID_ARGUMENTS;
    for (const stage *step = self->stages; step < end; step++) {
        if (step->map) {
            run_map(step->map, buffers, work);
            continue;
        }
        if (step->run) {
            step->run(step->plan, buffers, work);
            continue;
        }
        gemm product = product_of(self, step);
        product.a.data = data_of(&step->a, buffers);
        product.b.data = data_of(&step->b, buffers);
        product.c.data = data_of(&step->c, buffers);
        if (step->bias && step->m) product.bias = (const float *)buffers[LCTS_BIAS] + first_offset(step->bias);
        product.finish.buffers = buffers;
        run_gemm(&product, self->problem->fields.threads, work);
    }
    return LCTS_SUCCESS;
}

void free_primitive(lcts_primitive *self) {
    if (!self) return;
    for (int i = 0; i < self->stage_count; i++) {
        free_map(self->stages[i].map);
        if (self->stages[i].release) self->stages[i].release(self->stages[i].plan);
    }
    free(self->stages);
    free_graph(self->graph);
    free_problem(self->problem);
    free(self);
}
