/* A primitive is a list of stages, each a map, a matrix product or a loop, that pass data through scratch memory.
 *
 * To add an operation, write `verdict create_NAME(lcts_primitive *self)` in a file of ops/, and give it a line in
 * creators.def. The creator does four things:
 *  1. It checks self->problem. Its tensors are at tensors[LCTS_SRC], tensors[LCTS_DIFF_DST], tensors[source_slot(i)]
 *     and so on, and parameters.h reads its parameters.
 *  2. It resolves each LCTS_ANY where it lies, as with resolve_like(), and calls give_workspace() if it wants one.
 *  3. It adds stages: add_map(), add_product(), or add_loop() for a loop of its own. A stage finds a tensor's buffer at
 *     the same slot as the tensor, and a temporary's at the slot that add_temporary() gave.
 *  4. It sets self->path, the first half of the kernel's name. */
#ifndef LCTS_PRIMITIVE_H
#define LCTS_PRIMITIVE_H

#include "gemm.h"
#include "map/map.h"
#include "parameters.h"

/* Buffers inside scratch memory take argument numbers that the ABI leaves unused. */
enum { FIRST_TEMPORARY = LCTS_POST_OP_CONDITION + LCTS_MAX_POST_OPS, MAX_TEMPORARIES = 32 };
enum { ONE = FIRST_TEMPORARY + MAX_TEMPORARIES, ZERO }; /* hold the f32 value 1, and 8 bytes of zeros */
enum { MAX_STAGES = 32 };                               /* and one more for each of the problem's `operands` */

/* `buffers` is by slot. Every tensor that has elements has a buffer, and so have its scales and zero points. */
typedef void loop_runner(const void *plan, void *const *buffers, void *work);

/* A matrix whose data starts `offset` elements into a buffer. */
typedef struct {
    matrix matrix;
    int argument;
    int64_t offset;
} placed_matrix;

typedef struct {
    map *map; /* NULL for a product or a loop */
    int64_t m, n, k;
    placed_matrix a, b, c;
    const lcts_tensor *bias; /* NULL, or the row at LCTS_BIAS that the product adds */
    finish finish;
    loop_runner *run; /* NULL but for a loop */
    void *plan;
    void (*release)(void *plan);
} stage;

struct lcts_primitive {
    const kernels *isa;
    problem *problem;
    struct graph_plan *graph; /* instead of stages */
    verdict (*deferred)(lcts_primitive *); /* likewise: it makes them at each execution */
    const char *path;
    char kernel[64];

    int stage_count, temporary_count;
    stage *stages;
    size_t temporaries[MAX_TEMPORARIES];
    size_t temporary_bytes, work_bytes; /* the stages take turns with the work memory, which follows the temporaries */
};

int add_temporary(lcts_primitive *self, const lcts_tensor *tensor);
void need_work(lcts_primitive *self, size_t bytes); /* for a loop that knows only once it has been added */

/* Owns the map from here on. A NULL map, as from a failed new_map(), is reported as out of memory. */
verdict add_map(lcts_primitive *self, map *added);
stage *add_product(lcts_primitive *self, int64_t m, int64_t n, int64_t k, placed_matrix a, placed_matrix b, placed_matrix c,
                   finish last);

/* Owns the plan from here on, and passes it to `release`, such as free(), in the end. A NULL plan is reported as out of
 * memory. The loop starts its own threads, and gets `work_bytes` of uninitialised memory on a cache line's boundary. */
verdict add_loop(lcts_primitive *self, loop_runner *run, void *plan, void (*release)(void *plan), size_t work_bytes);

/* Sizes the buffer at LCTS_WORKSPACE, if the problem has a workspace. It is 0 bytes unless this is called. */
void give_workspace(lcts_primitive *self, int64_t bytes);

/* For a problem with run-time dims: `create` is called at each execution, once the buffers have completed the tensors. */
verdict defer_planning(lcts_primitive *self, verdict (*create)(lcts_primitive *));
lcts_status run_deferred(lcts_primitive *self, const lcts_buffer *const *buffers, int32_t count, void **data);

lcts_status run_primitive(const lcts_primitive *self, void **buffers);
void free_primitive(lcts_primitive *self);

#define CREATOR(operation, function) verdict function(lcts_primitive *self);
#include "creators.def"
#undef CREATOR

#endif
