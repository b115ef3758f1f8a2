/* Decides how each operand of a tile gets to or from the arithmetic, and does the moving. */
#include "walk.h"

enum {
    SHORTEST_ROW = 32,
    ROW_COST = 64,    /* starting a row costs about as much as staging this many elements, or twice as many narrow ones */
    STREAMED_RUN = 128, /* bytes; or a single cache line, if it is known to be a whole one */
};

/* The axes along which a tile has more than one element. The first `row_axes` make up a row. */
typedef struct {
    const box *region;
    int count, row_axes;
    int axes[MAX_MOVE_AXES];
    int64_t extents[MAX_MOVE_AXES], dense[MAX_MOVE_AXES + 1];
} tile_shape;

static size_t table_bytes(int64_t tile_elements) {
    return (size_t)round_up(move_table_length(tile_elements) * (int64_t)sizeof(move_offset), CACHE_LINE);
}

/* The spare line is for transposes that load more than they keep. */
static size_t stage_bytes(int type, int64_t tile_elements) {
    return (size_t)round_up(tile_elements * type_bytes(type), CACHE_LINE) + CACHE_LINE;
}

/* Nibbles are unpacked in their own order and arranged as bytes, which takes two of everything. */
size_t feed_bytes(int type, int64_t tile_elements) {
    return (table_bytes(tile_elements) + stage_bytes(type, tile_elements)) * (is_nibble(type) ? 2 : 1);
}

static int64_t stride_of(const tile_shape *shape, int operand, int index) {
    return shape->region->strides[operand][shape->axes[index]];
}

/* The length of the fastest axis, if the operand is contiguous along it and it divides a vector; otherwise 1. */
static int pattern_length(const map *self, const tile_shape *shape, int operand) {
    bool fits = shape->count && stride_of(shape, operand, 0) == 1 && self->isa->vector_bytes / 4 % shape->extents[0] == 0;
    return fits ? (int)shape->extents[0] : 1;
}

static access_kind access_for(const map *self, const tile_shape *shape, int operand, int row_axes) {
    if (is_nibble(self->operands[operand].tensor.dtype)) return STAGED;
    bool contiguous = true, constant = operand != TARGET && self->step_count;
    for (int i = 0; i < row_axes; i++) {
        contiguous &= stride_of(shape, operand, i) == shape->dense[i];
        constant = constant && (stride_of(shape, operand, i) == 0 || (i == 0 && pattern_length(self, shape, operand) > 1));
    }
    return contiguous ? IN_PLACE : constant ? CONSTANT : STAGED;
}

/* Shorter rows leave more operands in place, but there are more of them to start. */
static int choose_row_axes(const map *self, const tile_shape *shape) {
    int best = shape->count;
    int64_t least = INT64_MAX, volume = shape->dense[shape->count];
    for (int row_axes = shape->count; row_axes > 0 && shape->dense[row_axes] >= SHORTEST_ROW; row_axes--) {
        int64_t cost = volume / shape->dense[row_axes] * ROW_COST * (self->operand_count - 1);
        for (int i = 0; i < self->operand_count; i++) {
            bool narrow = type_bytes(self->operands[i].tensor.dtype) < 4;
            if (access_for(self, shape, i, row_axes) == STAGED) cost += narrow ? volume / 2 : volume;
        }
        if (cost < least) best = row_axes, least = cost;
    }
    return best;
}

static void list_rows(feed *self, const tile_shape *shape, int operand) {
    int64_t length = 1;
    self->table[0].from = 0;
    for (int i = shape->row_axes; i < shape->count; length *= shape->extents[i++])
        for (int64_t j = length; j < length * shape->extents[i]; j++)
            self->table[j].from = self->table[j - length].from + stride_of(shape, operand, i);
}

/* `from` and `to` are strides by tile axis. */
static void plan_arranging(const map *self, feed *moved, const tile_shape *shape, const int64_t *from,
                           const int64_t *to) {
    move_axis axes[MAX_MOVE_AXES];
    for (int i = 0; i < shape->count; i++) axes[i] = (move_axis){shape->extents[i], from[i], to[i]};
    plan_move(&moved->arrange, axes, shape->count, type_bytes(moved->type), self->isa, moved->table);
}

/* Lists the axes along which an operand moves, from its fastest, and returns their number. */
static int own_order(const tile_shape *shape, const int64_t *strides, int *order) {
    int count = 0;
    for (int i = 0; i < shape->count; i++) {
        if (!strides[i]) continue;
        int place = count++;
        for (; place > 0 && strides[order[place - 1]] > strides[i]; place--) order[place] = order[place - 1];
        order[place] = i;
    }
    return count;
}

static void plan_unpacking(const map *self, feed *input, const tile_shape *shape, const int64_t *strides) {
    int order[MAX_MOVE_AXES], count = own_order(shape, strides, order);
    move_axis axes[MAX_MOVE_AXES];
    int64_t unpacked[MAX_MOVE_AXES] = {0}, step = 1;
    input->arranges = count < shape->count;
    for (int place = 0; place < count; step *= axes[place++].count) {
        int i = order[place];
        axes[place] = (move_axis){shape->extents[i], strides[i], unpacked[i] = step};
        input->arranges |= i != place;
    }
    move_offset *table = (move_offset *)((uint8_t *)input->table + feed_bytes(LCTS_U8, self->tile_elements));
    plan_nibble_move(&input->nibbles, MOVE_UNPACK, axes, count, self->isa, table);
    if (input->arranges) plan_arranging(self, input, shape, unpacked, shape->dense);
}

static void plan_packing(const map *self, feed *target, const tile_shape *shape, const int64_t *strides) {
    move_axis axes[MAX_MOVE_AXES];
    for (int i = 0; i < shape->count; i++) axes[i] = (move_axis){shape->extents[i], shape->dense[i], strides[i]};
    plan_nibble_move(&target->nibbles, MOVE_PACK, axes, shape->count, self->isa, target->table);
}

static void tile_strides(const tile_shape *shape, int operand, int64_t *strides) {
    for (int i = 0; i < shape->count; i++) strides[i] = stride_of(shape, operand, i);
}

/* An input that is broadcast along the slowest axes needs only enough repeats for a segment to start anywhere. */
static bool shorten_to_period(feed *input, const tile_shape *shape, const int64_t *strides, tile_shape *shortened) {
    int moving = shape->count;
    while (moving && !strides[moving - 1]) moving--;
    int64_t period = shape->dense[moving], row = shape->dense[shape->row_axes];
    int64_t repeats = period % row == 0 ? 1 : 1 + divide_up(smaller(row, LONGEST_SEGMENT), period);
    if (repeats * period >= shape->dense[shape->count]) return false;
    *shortened = *shape;
    shortened->count = moving + 1;
    shortened->extents[moving] = repeats;
    input->period = period;
    return true;
}

static void plan_staging(const map *self, feed *staged, const tile_shape *shape, int operand) {
    int64_t strides[MAX_MOVE_AXES];
    tile_shape shortened;
    tile_strides(shape, operand, strides);
    if (operand != TARGET && self->step_count && shorten_to_period(staged, shape, strides, &shortened)) shape = &shortened;
    if (is_nibble(staged->type) && operand == TARGET) plan_packing(self, staged, shape, strides);
    else if (is_nibble(staged->type)) plan_unpacking(self, staged, shape, strides);
    else if (operand == TARGET) plan_arranging(self, staged, shape, shape->dense, strides);
    else plan_arranging(self, staged, shape, strides, shape->dense);
}

/* A transposition comes back to each line of its rows, and finds it gone if too many share a set of the cache. */
static bool rows_crowd(const move *plan) {
    if (plan->kind != MOVE_TRANSPOSE || !plan->rows[1].from) return false;
    int64_t stride = plan->rows[1].from, most = smaller(plan->row_count, plan->isa->vector_bytes / plan->element_bytes), rows = 2;
    while (rows < most && plan->rows[rows].from == rows * stride) rows++;
    int64_t sets = larger(1, CACHE_WAY_BYTES / larger(CACHE_LINE, stride & -stride));
    return rows > CACHE_WAYS * sets;
}

/* Copies the source's tile to a stage in its own order, and rearranges it from there. */
static void plan_detour(tile_plan *plan, const tile_shape *shape, const int64_t *from, const int64_t *to) {
    feed *target = &plan->feeds[TARGET], *source = &plan->feeds[SOURCE];
    int order[MAX_MOVE_AXES], count = own_order(shape, from, order);
    move_axis axes[MAX_MOVE_AXES];
    int64_t staged[MAX_MOVE_AXES] = {0}, step = 1;
    for (int place = 0; place < count; step *= axes[place++].count) {
        int i = order[place];
        axes[place] = (move_axis){shape->extents[i], from[i], staged[i] = step};
    }
    plan_move(&source->arrange, axes, count, type_bytes(source->type), plan->map->isa, source->table);
    plan_arranging(plan->map, target, shape, staged, to);
    target->stage = source->stage;
    target->access = source->access = STAGED;
    plan->moves_only = false;
    plan->row_length = plan->row_count = 0;
}

/* The elements go into a stage of whole blocks whose padding stays zero, so the target is written once and in runs. */
static void plan_padded_blocks(tile_plan *plan, const worker *self, const tile_shape *shape, const int64_t *from, const int64_t *to) {
    feed *target = &plan->feeds[TARGET], *source = &plan->feeds[SOURCE];
    move_axis axes[MAX_MOVE_AXES] = {{self->block, 1, 1}};
    int64_t staged[MAX_MOVE_AXES] = {1}, step = self->block;
    int count = 1;
    for (int i = self->filled > 1; i < shape->count; step *= shape->extents[i++])
        axes[count++] = (move_axis){shape->extents[i], staged[i] = step, to[i]};
    plan_arranging(plan->map, source, shape, from, staged);
    plan_move(&target->arrange, axes, count, type_bytes(target->type), plan->map->isa, target->table);
    target->stage = memset(source->stage, 0, (size_t)(step * type_bytes(target->type)));
    target->access = source->access = STAGED;
    plan->moves_only = plan->streams = false;
    plan->row_length = plan->row_count = 0;
}

static bool can_stream(const move *plan, bool sweeps) {
    return plan->kind == MOVE_RUN && plan->run >= (sweeps ? CACHE_LINE : STREAMED_RUN);
}

/* A core that would rather sweep loses more on the ends of short runs than it gains, unless they are whole lines. */
static bool target_streams(const map *self, const tile_shape *shape, const feed *target) {
    int axes = 0;
    while (axes < shape->count && stride_of(shape, TARGET, axes) == shape->dense[axes]) axes++;
    int64_t size = type_bytes(target->type), run = shape->dense[axes] * size;
    uintptr_t places = ((uintptr_t)target->data + (uintptr_t)(target->origin * size)) | (uintptr_t)run;
    for (int axis = 0; axis < shape->region->axis_count; axis++) {
        int64_t stride = shape->region->strides[TARGET][axis] * size;
        if (stride >= run) places |= (uintptr_t)stride;
    }
    return self->streams && run >= (self->may_sweep && places % CACHE_LINE ? RAGGED_RUN_BYTES : STREAMED_RUN);
}

static void start_feeds(tile_plan *plan, const worker *self, const box *region) {
    const map *job = self->map;
    uint8_t *scratch = self->scratch;
    for (int i = 0; i < SEGMENT_BUFFERS; i++, scratch += LONGEST_SEGMENT * sizeof(float)) plan->buffers[i] = (float *)scratch;
    for (int i = 0; i < job->operand_count; i++) {
        feed *operand = &plan->feeds[i];
        operand->type = job->operands[i].tensor.dtype;
        operand->data = self->data[i];
        operand->bytes = (int64_t)job->operands[i].tensor.bytes;
        operand->origin = region->origins[i];
        operand->staged_origin = -1;
        operand->ahead = operand->period = 0;
        operand->repeated_from = NULL;
        operand->table = (move_offset *)scratch;
        operand->stage = scratch + table_bytes(job->tile_elements);
        scratch += feed_bytes(operand->type, job->tile_elements);
    }
}

void plan_tile(tile_plan *plan, const worker *self, const box *region, const int64_t *extents, bool sweeps) {
    const map *job = plan->map = self->map;
    tile_shape shape;
    shape.region = region;
    shape.count = 0;
    shape.dense[0] = 1;
    for (int axis = 0; axis < region->axis_count; axis++) {
        if (extents[axis] == 1) continue;
        shape.axes[shape.count] = axis;
        shape.extents[shape.count] = extents[axis];
        shape.dense[shape.count + 1] = shape.dense[shape.count] * extents[axis];
        shape.count++;
    }
    start_feeds(plan, self, region);
    feed *target = &plan->feeds[TARGET], *source = &plan->feeds[SOURCE];
    bool streams = plan->streams = (sweeps || target_streams(job, &shape, target)) && target->data != source->data;
    plan->prefetches = job->prefetches || (job->looks_ahead && job->may_sweep && !streams);
    plan->upcoming = (prefetch_queue){plan->lines, plan->lines, 0};
    plan->line_count = plan->segment_lines = 0;
    target->arrange.upcoming = source->arrange.upcoming = &plan->upcoming;
    bool copies = !job->step_count && source->type == target->type;

    plan->moves_only = copies && !is_nibble(target->type);
    if (plan->moves_only) {
        int64_t from[MAX_MOVE_AXES], to[MAX_MOVE_AXES];
        tile_strides(&shape, SOURCE, from);
        tile_strides(&shape, TARGET, to);
        if (self->block) {
            plan_padded_blocks(plan, self, &shape, from, to);
            return;
        }
        plan_arranging(job, source, &shape, from, to);
        move *only = &source->arrange;
        if (!streams) {
            if (only->kind == MOVE_RUN && only->run >= LONG_RUN_BYTES && !plan->prefetches) only->kind = MOVE_LONG_RUN;
            if (rows_crowd(only)) plan_detour(plan, &shape, from, to);
            return;
        }
        if (can_stream(only, sweeps)) {
            only->kind = MOVE_STREAM;
            return;
        }
        if (sweeps && only->kind == MOVE_PERMUTE && (only->source_mask & only->target_mask) == UINT64_MAX) {
            only->streams = plan->prefetches = true;
            return;
        }
        plan->moves_only = false;
    }

    shape.row_axes = copies ? shape.count : choose_row_axes(job, &shape);
    plan->row_length = shape.dense[shape.row_axes];
    plan->row_count = copies ? 0 : shape.dense[shape.count] / plan->row_length;
    if (copies) target->stage = source->stage;
    for (int i = 0; i < job->operand_count; i++) {
        feed *operand = &plan->feeds[i];
        operand->access = copies || (i == TARGET && streams) ? STAGED : access_for(job, &shape, i, shape.row_axes);
        if (operand->access == CONSTANT) operand->pattern = pattern_length(job, &shape, i);
        if (operand->access == STAGED) plan_staging(job, operand, &shape, i);
        else list_rows(operand, &shape, i);
    }
    if (streams && can_stream(&target->arrange, sweeps)) target->arrange.kind = MOVE_STREAM;
}

static void arrange_input(feed *input, uint8_t *to) {
    int64_t start = input->origin * type_bytes(input->type);
    move *plan = &input->arrange;
    plan->ahead.from = input->ahead * type_bytes(input->type);
    plan->prefetches |= input->ahead != 0;
    run_move(plan, input->data + start, to, plan->reach && start + plan->reach > input->bytes);
}

static void stage_input(const map *self, feed *input) {
    if (input->staged_origin == input->origin) return;
    input->staged_origin = input->origin;
    if (!is_nibble(input->type)) {
        arrange_input(input, input->stage);
        return;
    }
    uint8_t *unpacked = input->stage + (input->arranges ? feed_bytes(LCTS_U8, self->tile_elements) : 0);
    run_move(&input->nibbles, input->data + input->origin / 2, unpacked, input->origin & 1);
    if (input->arranges) run_move(&input->arrange, unpacked, input->stage, 0);
}

void run_tile(tile_plan *plan) {
    const map *self = plan->map;
    feed *target = &plan->feeds[TARGET];
    bool nibbles = is_nibble(target->type);
    uint8_t *to = target->data + (nibbles ? target->origin / 2 : target->origin * type_bytes(target->type));
    move *last = &plan->feeds[plan->moves_only ? SOURCE : TARGET].arrange;
    last->prefetches = plan->prefetches;
    last->ahead.to = target->ahead * type_bytes(target->type);
    if (plan->moves_only) {
        arrange_input(&plan->feeds[SOURCE], to);
        return;
    }
    for (int i = SOURCE; i < self->operand_count; i++)
        if (plan->feeds[i].access == STAGED) stage_input(self, &plan->feeds[i]);
    compute_rows(plan);
    if (target->access != STAGED) return;
    run_move(nibbles ? &target->nibbles : &target->arrange, target->stage, to, nibbles && target->origin & 1);
}
