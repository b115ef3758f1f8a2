/* Brings tensors into the one dense layout that the window loop takes, by maps where they are not in it. */
#ifndef LCTS_ARRANGE_H
#define LCTS_ARRANGE_H

#include "window.h"

/* Gives a shape that has its slides the layout of `model`, if the loop is fast on that; otherwise channels-last. */
void choose_window_layout(window_shape *shape, const lcts_tensor *model, int lanes, bool needs_runs);

/* Dense f32 in that layout. It has no slot yet. */
lcts_tensor arranged_f32(const window_shape *shape, const lcts_tensor *dims);
window_tensor window_temporary(lcts_primitive *self, const window_shape *shape, const lcts_tensor *dims);

/* Whether the loop can use the tensor where it lies. */
bool is_arranged(const lcts_primitive *self, const window_shape *shape, const lcts_tensor *tensor, bool only_f32);

/* The tensor at a slot, or a copy of it. */
verdict window_input(lcts_primitive *self, const window_shape *shape, int slot, bool only_f32, window_tensor *input);

/* Adds the pass, with the tensor at a slot as its target, and then the post-ops. */
verdict add_window_into(lcts_primitive *self, const window_shape *shape, window_pass pass, int slot);

#endif
