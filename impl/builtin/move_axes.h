/* What the planners of moves do with lists of axes, whose strides count bytes. */
#ifndef LCTS_MOVE_AXES_H
#define LCTS_MOVE_AXES_H

#include "move.h"

typedef struct {
    move_axis *at;
    int count;
} axis_list;

static inline move_axis take_axis(axis_list *axes, int index) {
    move_axis taken = axes->at[index];
    axes->count--;
    for (int i = index; i < axes->count; i++) axes->at[i] = axes->at[i + 1];
    return taken;
}

/* Writes the offset of every combination of indices, the first axis varying fastest, and returns their number. */
static inline int64_t list_offsets(const move_axis *axes, int count, move_offset *table) {
    int64_t length = 1;
    table[0] = (move_offset){0, 0};
    for (int i = 0; i < count; i++) {
        move_axis axis = axes[i];
        move_offset *next = table + length;
        for (int64_t step = 1; step < axis.count; step++)
            for (int64_t j = 0; j < length; j++)
                *next++ = (move_offset){table[j].from + step * axis.from, table[j].to + step * axis.to};
        length *= axis.count;
    }
    return length;
}

/* The inner loop is the fastest axis that is long enough to pay for starting it, or else the longest. */
static inline void plan_positions(move *plan, axis_list *axes, move_offset *table) {
    int inner = 0;
    for (int i = 1; i < axes->count && axes->at[inner].count < (plan->run >= CACHE_LINE ? 2 : 4); i++)
        if (axes->at[i].count > axes->at[inner].count) inner = i;
    plan->inner = axes->count ? take_axis(axes, inner) : (move_axis){1, 0, 0};
    plan->outer = table;
    plan->outer_count = list_offsets(axes->at, axes->count, table);
}

static inline int find_stride(const axis_list *axes, bool of_source, int64_t stride) {
    for (int i = 0; i < axes->count; i++)
        if ((of_source ? axes->at[i].from : axes->at[i].to) == stride) return i;
    return -1;
}

static inline axis_list copy_axes(const axis_list *axes, move_axis *storage) {
    for (int i = 0; i < axes->count; i++) storage[i] = axes->at[i];
    return (axis_list){storage, axes->count};
}

/* Splits the binary digit with the given stride off its axis. */
static inline bool take_digit(axis_list *axes, bool of_source, int64_t stride, move_axis *digit) {
    int index = find_stride(axes, of_source, stride);
    if (index < 0 || axes->at[index].count % 2) return false;
    move_axis *axis = &axes->at[index];
    *digit = (move_axis){2, axis->from, axis->to};
    *axis = (move_axis){axis->count / 2, axis->from * 2, axis->to * 2};
    if (axis->count == 1) take_axis(axes, index);
    return true;
}

#endif
