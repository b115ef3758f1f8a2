/* Cuts a box into tiles that fit in cache and use whole cache lines of every large operand. */
#include "walk.h"

/* The axes along which an operand moves, from its fastest. */
typedef struct {
    int count;
    uint8_t axes[MAX_AXES];
} axis_order;

static void sort_axes(axis_order *order, const box *region, int operand) {
    const int64_t *strides = region->strides[operand];
    order->count = 0;
    for (int axis = 0; axis < region->axis_count; axis++) {
        if (!strides[axis]) continue;
        int place = order->count++;
        for (; place > 0 && strides[order->axes[place - 1]] > strides[axis]; place--) order->axes[place] = order->axes[place - 1];
        order->axes[place] = (uint8_t)axis;
    }
}

/* The fastest axis of an operand that the extents do not yet span (-1 if none), and how many half-bytes of the
 * operand lie on it and on the faster ones. */
static int axis_to_grow(const axis_order *order, int type, const box *region, const int64_t *extents, int64_t *covered) {
    *covered = is_nibble(type) ? 1 : 2 * type_bytes(type);
    for (int place = 0; place < order->count; place++) {
        int axis = order->axes[place];
        *covered *= extents[axis];
        if (extents[axis] < region->counts[axis]) return axis;
    }
    return -1;
}

/* Doubles the extents, each time for the operand whose stretches of memory are shortest. They stop at `most` elements,
 * or at `ample` ones that lie in long stretches. */
static void grow_extents(const map *self, const box *region, int64_t *extents, int64_t most, int64_t ample) {
    int64_t volume = 1;
    bool whole = footprint(region, TARGET) <= most;
    for (int axis = 0; axis < region->axis_count; axis++) volume *= extents[axis] = whole ? region->counts[axis] : extents[axis];
    if (whole) return;
    axis_order orders[MAX_OPERANDS]; /* empty for an operand that has no say */
    for (int i = 0; i < self->operand_count; i++)
        if (is_large(region, i)) sort_axes(&orders[i], region, i);
        else orders[i].count = 0;
    for (;;) {
        int neediest = -1, axis = -1;
        int64_t least = INT64_MAX, covered = 0;
        for (int i = 0; i < self->operand_count; i++) {
            int next = axis_to_grow(&orders[i], self->operands[i].tensor.dtype, region, extents, &covered);
            if (next >= 0 && covered < least) neediest = i, axis = next, least = covered;
        }
        if (neediest < 0 || (volume >= ample && least >= 2 * LONG_STRETCH)) return;
        int64_t others = volume / extents[axis], count = region->counts[axis];
        /* Taking a whole axis leaves no remainder, which is worth a somewhat smaller or larger step. */
        int64_t extent = count < 4 * extents[axis] && others * count <= most ? count : 2 * extents[axis];
        if (extent > count || others * extent > most) {
            orders[neediest].count = 0;
        } else {
            extents[axis] = extent;
            volume = others * extent;
        }
    }
}

/* The extents of `bytes` adjacent bytes of the target. False unless such pieces are whole cache lines that cover the box,
 * and each comes from no more than `most` stretches of the source. */
static bool cut_target(const box *region, int64_t size, int64_t bytes, int64_t most, int64_t *extents) {
    const int64_t length = bytes / size, *strides = region->strides[TARGET];
    int64_t filled = 1, stretches = 1;
    for (int axis = 0; axis < region->axis_count; axis++) {
        extents[axis] = strides[axis] == filled ? smaller(region->counts[axis], length / filled) : 1;
        filled *= extents[axis];
        if (region->counts[axis] % extents[axis] || length % filled) return false;
        if (extents[axis] < region->counts[axis] && extents[axis] * strides[axis] * size % CACHE_LINE) return false;
        if (region->strides[SOURCE][axis] * size > 4 * LONG_STRETCH) stretches *= extents[axis];
    }
    return filled == length && stretches <= most;
}

/* A core can ask for few lines at once, and streaming stores need all of those. The hardware's prefetcher can ask for many
 * more, but follows only a few long stretches. So a sweep goes along as few stretches of the source as fill a line or two
 * of the target. This gives the extents of those lines, if the box is a transposition that suits it. */
static bool start_sweep(const worker *self, const box *region, int64_t *extents) {
    const map *job = self->map;
    const int64_t size = type_bytes(job->operands[TARGET].tensor.dtype);
    if (!job->may_sweep || !region->axis_count || region->strides[SOURCE][0] == 1) return false;
    if (((uintptr_t)self->data[TARGET] + (uintptr_t)(region->origins[TARGET] * size)) % CACHE_LINE) return false;
    for (int i = SOURCE; i < job->operand_count; i++)
        if (is_large(region, i) != (i == SOURCE)) return false;
    return cut_target(region, size, 2 * CACHE_LINE, MOST_STRETCHES / 2, extents) ||
           cut_target(region, size, CACHE_LINE, MOST_STRETCHES, extents);
}

/* Multiplies the extents in the source's order, while the target has at most `bytes` in them. */
static void grow_along_source(const map *self, const box *region, int64_t *extents, int64_t bytes) {
    axis_order order;
    sort_axes(&order, region, SOURCE);
    int64_t volume = type_bytes(self->operands[TARGET].tensor.dtype);
    for (int axis = 0; axis < region->axis_count; axis++) volume *= extents[axis];
    for (int place = 0; place < order.count; place++) {
        int axis = order.axes[place];
        int64_t steps = region->counts[axis] / extents[axis], taken = 1;
        if (steps * volume <= bytes) taken = steps;
        while (taken < steps && 2 * taken * volume <= bytes) taken *= 2;
        extents[axis] *= taken;
        volume *= taken;
        if (taken < steps) return;
    }
}

/* Two threads must never write the two halves of one byte. */
static bool splits_bytes(const map *self, const box *region) {
    if (!is_nibble(self->operands[TARGET].tensor.dtype)) return false;
    if (!region->axis_count || region->strides[TARGET][0] != 1) return true;
    int64_t odd = region->origins[TARGET] | region->counts[0];
    for (int axis = 1; axis < region->axis_count; axis++) odd |= region->strides[TARGET][axis];
    return odd & 1;
}

/* The tiles of a box are visited a district at a time. A district has stretches of memory long enough for the TLB and
 * for the rows of main memory. Counts and places are in tiles, along the axes that have several. */
typedef struct {
    int axis_count, axes[MAX_AXES];
    int within[MAX_AXES]; /* the order of those axes inside a district */
    int64_t counts[MAX_AXES], district[MAX_AXES];
    int64_t corner[MAX_AXES], place[MAX_AXES]; /* of the current district, and of the current tile */
    int64_t districts_left;
    int64_t origins[MAX_OPERANDS];
} tour;

static void go_to(tour *self, int operands, const box *region, const int64_t *extents, int index, int64_t place) {
    int axis = self->axes[index];
    for (int i = 0; i < operands; i++) self->origins[i] += (place - self->place[index]) * extents[axis] * region->strides[i][axis];
    self->place[index] = place;
}

/* False if this thread has no share. */
static bool start_tour(tour *self, const worker *walker, const box *region, const int64_t *extents, bool sweeps) {
    const map *job = walker->map;
    int threads = walker->threads > 1 && splits_bytes(job, region) ? 1 : walker->threads;
    if (walker->thread >= threads) return false;
    int64_t district[MAX_AXES], total = 1;
    int64_t most = smaller(job->district_elements, footprint(region, TARGET) / (threads > 1 ? 16 * threads : 1));
    memcpy(district, extents, (size_t)region->axis_count * sizeof *extents);
    if (sweeps) grow_along_source(job, region, district, SWEPT_DISTRICT_BYTES);
    else if (most > job->tile_elements) grow_extents(job, region, district, most, most);
    int count = 0;
    for (int axis = 0; axis < region->axis_count; axis++) {
        if (extents[axis] == region->counts[axis]) continue;
        self->axes[count] = axis;
        self->counts[count] = region->counts[axis] / extents[axis];
        self->district[count] = district[axis] / extents[axis];
        total *= divide_up(self->counts[count], self->district[count]);
        int place = count;
        for (; sweeps && place && region->strides[SOURCE][self->axes[self->within[place - 1]]] > region->strides[SOURCE][axis]; place--)
            self->within[place] = self->within[place - 1];
        self->within[place] = count++;
    }
    self->axis_count = count;
    int64_t first = share_start(total, walker->thread, threads);
    self->districts_left = share_start(total, walker->thread + 1, threads) - first;
    for (int i = 0; i < job->operand_count; i++) self->origins[i] = region->origins[i];
    for (int k = 0; k < count; k++) {
        int64_t districts = divide_up(self->counts[k], self->district[k]);
        self->place[k] = 0;
        go_to(self, job->operand_count, region, extents, k, self->corner[k] = first % districts * self->district[k]);
        first /= districts;
    }
    return self->districts_left > 0;
}

/* False after the last tile. */
static bool next_tile(tour *self, int operands, const box *region, const int64_t *extents) {
    for (int place = 0; place < self->axis_count; place++) {
        int k = self->within[place];
        bool goes_on = self->place[k] + 1 < smaller(self->counts[k], self->corner[k] + self->district[k]);
        go_to(self, operands, region, extents, k, goes_on ? self->place[k] + 1 : self->corner[k]);
        if (goes_on) return true;
    }
    if (!--self->districts_left) return false;
    for (int k = 0;; k++) {
        bool goes_on = self->corner[k] + self->district[k] < self->counts[k];
        go_to(self, operands, region, extents, k, self->corner[k] = goes_on ? self->corner[k] + self->district[k] : 0);
        if (goes_on) return true;
    }
}

static __attribute__((noinline)) void walk_tiles(const worker *self, const box *region, const int64_t *extents, bool sweeps) {
    const map *job = self->map;
    int operands = job->operand_count;
    tour route;
    if (!start_tour(&route, self, region, extents, sweeps)) return;
    tile_plan plan;
    plan_tile(&plan, self, region, extents, sweeps);
    bool looks_ahead = job->looks_ahead && !plan.prefetches && route.axis_count;
    if (looks_ahead) plan_lookahead(&plan, region, extents);
    for (bool goes_on = true; goes_on;) {
        for (int i = 0; i < operands; i++) plan.feeds[i].origin = route.origins[i];
        goes_on = next_tile(&route, operands, region, extents);
        for (int i = 0; i < operands && plan.prefetches; i++) plan.feeds[i].ahead = goes_on ? route.origins[i] - plan.feeds[i].origin : 0;
        if (looks_ahead) look_ahead(&plan, route.origins);
        run_tile(&plan);
        prefetch_some(&plan.upcoming, MAX_LINES);
    }
}

/* What whole tiles leave over on an axis is a box of its own. */
void walk_box(const worker *self, box *region) {
    int64_t extents[MAX_AXES], counts[MAX_AXES];
    int operands = self->map->operand_count, axis_count = region->axis_count;
    bool sweeps = !self->block && start_sweep(self, region, extents);
    if (self->block) {
        for (int axis = 0; axis < axis_count; axis++) extents[axis] = axis == 0 ? self->filled : 1;
        int64_t most = self->map->tile_elements / self->block * self->filled;
        grow_extents(self->map, region, extents, most, most);
    } else if (sweeps) {
        int64_t room = self->map->tile_elements * type_bytes(self->map->operands[TARGET].tensor.dtype);
        grow_along_source(self->map, region, extents, smaller(room, SWEPT_TILE_BYTES));
    } else {
        for (int axis = 0; axis < axis_count; axis++) extents[axis] = 1;
        grow_extents(self->map, region, extents, self->map->tile_elements, self->map->ample_elements);
    }
    for (int axis = 0; axis < axis_count; axis++) {
        counts[axis] = region->counts[axis];
        int64_t rest = counts[axis] % extents[axis], kept = counts[axis] - rest;
        if (!rest) continue;
        region->counts[axis] = rest;
        for (int i = 0; i < operands; i++) region->origins[i] += kept * region->strides[i][axis];
        walk_box(self, region);
        for (int i = 0; i < operands; i++) region->origins[i] -= kept * region->strides[i][axis];
        region->counts[axis] = kept;
    }
    walk_tiles(self, region, extents, sweeps);
    for (int axis = 0; axis < axis_count; axis++) region->counts[axis] = counts[axis];
}
