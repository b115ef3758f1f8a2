/* Brings tensors to a reducer and back. One that is a dense f32 nest is used where it lies, and a map copies any other. */
#ifndef LCTS_REDUCING_H
#define LCTS_REDUCING_H

#include "attributes.h"
#include "reduce/reducer.h"

/* What a routine asks of a nest. */
typedef enum {
    ANY_NEST,
    ORDERED_CELLS, /* in the row-major order of the dims that are kept, and not grouped */
    ORDERED_ROWS,  /* one slab, and no groups */
} nest_kind;

/* The f32 layouts in which a reducer sees its data and its results, which are 1 in the folded dims. */
typedef struct {
    lcts_tensor data, results;
    nest nest;
} arrangement;

/* As near to the layout of `model` as can be. Bit d of `axes` is set if dim d is folded. */
arrangement arrange(const lcts_tensor *model, uint32_t axes, nest_kind kind);

/* Whether a tensor differs from a dense f32 layout of its dims only by an offset. */
bool lies_as(const lcts_tensor *tensor, const lcts_tensor *wanted);

/* The tensor's own buffer if it is laid out as `wanted`, or else a temporary. Absent if the tensor is. */
placed_array place_array(lcts_primitive *self, int slot, const lcts_tensor *wanted);

/* The same, and fills that temporary. */
verdict fetch_array(lcts_primitive *self, int slot, const lcts_tensor *wanted, placed_array *found);

/* The same for src, which may keep a narrow type. The plan needs only its routine and its nest. */
verdict fetch_source(lcts_primitive *self, const lcts_tensor *wanted, const reducer *plan, placed_array *found);

/* Places dst as the plan's ARRAY_OUT. If that keeps a narrow type, the reducer applies the scales, and dst is done. */
placed_array place_result(lcts_primitive *self, const lcts_tensor *wanted, reducer *plan, bool has_later_steps);

/* A map to the tensor in `slot` from an array, or NULL if memory has run out. */
map *map_from_array(lcts_primitive *self, int slot, placed_array array, const lcts_tensor *layout);

/* Copies an array to its tensor, unless it lies there. */
verdict deliver_array(lcts_primitive *self, int slot, placed_array array, const lcts_tensor *layout);

/* Ends a map to dst with the scales and post-ops. It is dropped if that leaves it nothing to do. */
verdict deliver_result(lcts_primitive *self, map *steps);

static inline void add_eltwise_step(map *steps, int algorithm, float alpha, float beta) {
    add_step(steps, (map_step){.kind = LCTS_POST_ELTWISE, .algorithm = algorithm, .alpha = alpha, .beta = beta});
}

verdict add_reducer(lcts_primitive *self, reducer plan, bool has_one_pass);

/* Folds an f32 array in the arrangement's layout into an array of its results. */
verdict add_reduction(lcts_primitive *self, const arrangement *layouts, placed_array from, placed_array to, cell_pass pass, bool averages);

/* Refuses all but one scale each on src and dst, and post-ops; a sum only if `takes_sum`. */
verdict check_reducer_attributes(const problem *self, bool takes_sum);

/* All there is to do for an empty source: resolves every LCTS_ANY, and zeroes these tensors, where present. */
verdict finish_empty(lcts_primitive *self, const int *outputs, int count);

#endif
