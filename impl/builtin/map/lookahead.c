/* A tile is read in one phase and written in another. Prefetching the next tile throughout keeps memory busy in both,
 * and finds the scattered lines that the hardware's own prefetchers miss. */
#include "walk.h"

/* Appends an address in each cache line that the operand has in a tile; nothing, if they would not fit. */
static void list_lines(tile_plan *plan, const box *region, const int64_t *extents, int operand, bool edges_only) {
    const feed *listed = &plan->feeds[operand];
    const int64_t *strides = region->strides[operand];
    int64_t bits = is_nibble(listed->type) ? 4 : 8 * type_bytes(listed->type), run = 1;
    bool in_run[MAX_AXES] = {0};
    for (bool grew = true; grew;) {
        grew = false;
        for (int axis = 0; axis < region->axis_count; axis++) {
            if (in_run[axis] || extents[axis] == 1 || (strides[axis] - run) * bits >= 8 * CACHE_LINE) continue;
            run += (extents[axis] - 1) * strides[axis];
            grew = in_run[axis] = true;
        }
    }
    uintptr_t first = (uintptr_t)listed->data + (uintptr_t)(listed->origin * bits / 8);
    int64_t bytes = divide_up(run * bits, 8), count = edges_only ? 1 : divide_up(bytes, CACHE_LINE), total = 1;
    bool ragged = (first | (uintptr_t)bytes) % CACHE_LINE;
    for (int axis = 0; axis < region->axis_count; axis++) total *= in_run[axis] ? 1 : extents[axis];
    if ((edges_only && !ragged) || total * (count + 1) > MAX_LINES - plan->line_count) return;

    uintptr_t *lines = plan->lines + plan->line_count;
    for (int64_t i = 0; i < count; i++) lines[i] = first + (uintptr_t)i * CACHE_LINE;
    if (ragged) lines[count++] = first + (uintptr_t)bytes - 1;
    for (int axis = 0; axis < region->axis_count; axis++) {
        if (in_run[axis]) continue;
        for (int64_t i = count; i < count * extents[axis]; i++)
            lines[i] = lines[i - count] + (uintptr_t)(strides[axis] * bits / 8);
        count *= extents[axis];
    }
    plan->line_count += plan->feeds[operand].line_count = count;
}

void plan_lookahead(tile_plan *plan, const box *region, const int64_t *extents) {
    for (int i = 0; i < plan->map->operand_count; i++) {
        plan->feeds[i].line_count = 0;
        plan->feeds[i].listed_origin = plan->feeds[i].origin;
        if (is_large(region, i)) list_lines(plan, region, extents, i, i == TARGET && plan->streams);
    }
    int64_t volume = 1;
    for (int axis = 0; axis < region->axis_count; axis++) volume *= extents[axis];
    plan->upcoming.pace = divide_up(plan->line_count * CACHE_LINE, volume * type_bytes(plan->feeds[TARGET].type));
    plan->segment_lines = plan->line_count * SEGMENT / volume / (plan->streams ? 2 : 1);
}

void look_ahead(tile_plan *plan, const int64_t *origins) {
    uintptr_t *lines = plan->lines;
    for (int i = 0; i < plan->map->operand_count; lines += plan->feeds[i++].line_count) {
        feed *listed = &plan->feeds[i];
        int64_t distance = origins[i] - listed->listed_origin, count = listed->line_count;
        uintptr_t bytes = (uintptr_t)(is_nibble(listed->type) ? origins[i] / 2 - listed->listed_origin / 2
                                                              : distance * type_bytes(listed->type));
        for (int64_t line = 0; line < count; line++) lines[line] += bytes;
        listed->listed_origin = origins[i];
    }
    plan->upcoming.next = plan->lines;
    plan->upcoming.end = lines;
}
