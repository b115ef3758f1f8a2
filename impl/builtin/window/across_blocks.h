/* Local response normalisation across channels that lie in blocks, with the flat loops of the window loop. The squares of
 * a few positions are put channels-last in a buffer, and each block is damped from there. */
#ifndef LCTS_ACROSS_BLOCKS_H
#define LCTS_ACROSS_BLOCKS_H

#include "window.h"

/* Whether src and dst are f32 in one layout such as nChw8c, whose blocks fill vectors. */
bool suits_across_blocks(const lcts_primitive *self);

/* `reach` counts the channels on each side of a window's centre. */
verdict add_across_blocks(lcts_primitive *self, int64_t reach, damping how);

#endif
