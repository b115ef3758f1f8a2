#include <stdlib.h>

#include "layout.h"
#include "threads.h"
#include "walk.h"

map *new_map(const kernels *isa, const lcts_tensor *target, int target_argument, const lcts_tensor *source,
             int source_argument, int more_operands) {
    map *self = malloc(sizeof(map) + (size_t)(2 + more_operands) * sizeof(map_operand));
    if (!self) return NULL;
    self->isa = isa;
    self->padding = NULL;
    self->reads_target = false;
    self->step_count = self->operand_count = 0;
    add_operand(self, target, target_argument);
    add_operand(self, source, source_argument);
    return self;
}

int add_operand(map *self, const lcts_tensor *tensor, int argument) {
    if (self->operand_count && argument == self->operands[TARGET].argument) self->reads_target = true;
    self->operands[self->operand_count].tensor = *tensor;
    self->operands[self->operand_count].argument = argument;
    return self->operand_count++;
}

void add_step(map *self, map_step step) { self->steps[self->step_count++] = step; }

void add_binary_step(map *self, int algorithm, const lcts_tensor *operand, int argument) {
    int index = add_operand(self, operand, argument);
    add_step(self, (map_step){.kind = LCTS_POST_BINARY, .algorithm = algorithm, .operand = index});
}

static int64_t owned_count(const lcts_tensor *tensor) {
    int64_t count = 1;
    for (int dim = 0; dim < tensor->rank; dim++) count *= owned_extent(tensor, dim);
    return count;
}

/* A copy wants both its tiles in the first-level cache, unless it has outgrown the second and does not prefetch, when
 * it needs long stretches more. Arithmetic and conversions take some operands where they lie, and always gain from
 * long stretches of those, as long as there are enough tiles to share out. */
static void size_tiles(map *self, int64_t elements, int widest) {
    bool copies = !self->step_count && self->operands[SOURCE].tensor.dtype == self->operands[TARGET].tensor.dtype;
    bool stays_small = self->looks_ahead || (copies && self->prefetches);
    int64_t size = (copies && !stays_small && elements * widest >= LARGE_COPY_BYTES ? LARGE_TILE_BYTES : TILE_BYTES) / widest;
    if (!copies && !stays_small)
        while (size < TILE_BYTES && size * 8 * self->threads <= elements) size *= 2;
    self->tile_elements = smaller(elements, size);
    self->ample_elements = !stays_small ? self->tile_elements : (self->looks_ahead ? SMALL_TILE_BYTES : PREFETCHED_TILE_BYTES) / widest;
    self->district_elements = self->prefetches || self->looks_ahead ? DISTRICT_BYTES / widest : 0;
}

static void size_map(map *self, int64_t elements, int threads) {
    int widest = 1;
    for (int i = 0; i < self->operand_count; i++) widest = (int)larger(widest, type_bytes(self->operands[i].tensor.dtype));
    self->threads = useful_threads(threads, elements, THREAD_ELEMENTS);
    int type = self->operands[TARGET].tensor.dtype;
    bool can_stream = self->isa->move[MOVE_STREAM] && !self->reads_target && !is_nibble(type);
    self->streams = can_stream && elements >= STREAMING_BYTES / type_bytes(type);
    self->may_sweep = can_stream && elements >= SWEPT_BYTES / type_bytes(type);
    self->looks_ahead = self->streams || elements * widest >= LOOKAHEAD_BYTES;
    self->prefetches = !self->looks_ahead && elements * widest >= PREFETCHED_BYTES;
    size_tiles(self, elements, widest);
    self->thread_bytes = SEGMENT_BUFFERS * LONGEST_SEGMENT * sizeof(float);
    for (int i = 0; i < self->operand_count; i++)
        self->thread_bytes += feed_bytes(self->operands[i].tensor.dtype, self->tile_elements);
    self->scratch_bytes = elements ? (size_t)self->threads * self->thread_bytes : 0;
}

bool finish_map(map *self, int threads) {
    const lcts_tensor *target = &self->operands[TARGET].tensor;
    int64_t elements = owned_count(target);
    size_map(self, elements, threads);
    if (elements == element_count(target)) return true;

    lcts_tensor zero = masked_tensor(target, 0, target->dtype);
    self->padding = new_map(self->isa, target, TARGET, &zero, SOURCE, 0);
    if (!self->padding) return false;
    size_map(self->padding, elements, threads);
    self->padding->streams = self->padding->may_sweep = false;
    self->thread_bytes = (size_t)larger((int64_t)self->thread_bytes, (int64_t)self->padding->thread_bytes);
    self->scratch_bytes = (size_t)self->threads * self->thread_bytes;
    return true;
}

void free_map(map *self) {
    if (self) free(self->padding);
    free(self);
}

const char *map_path(const map *self) {
    const lcts_tensor *target = &self->operands[TARGET].tensor;
    bool broadcasts = false;
    for (int i = SOURCE; i < self->operand_count; i++) {
        const map_operand *input = &self->operands[i];
        if (same_dims(&input->tensor, target)) {
            if (fastest_dim(&input->tensor) != fastest_dim(target)) return "transpose";
        } else if (element_count(&input->tensor) > 1 || input->argument < LCTS_TENSOR_ARGS) {
            broadcasts = true;
        }
    }
    if (self->step_count) return broadcasts ? "broadcast" : "elementwise";
    return self->operands[SOURCE].tensor.dtype == target->dtype ? "copy" : "convert";
}

bool map_has_buffers(const map *self, void *const *buffers) {
    if (!element_count(&self->operands[TARGET].tensor)) return true;
    for (int i = 0; i < self->operand_count; i++)
        if (!buffers[self->operands[i].argument]) return false;
    return true;
}

typedef struct {
    const map *map;
    uint8_t *scratch;
    uint8_t *data[MAX_OPERANDS];
    int64_t ends[LCTS_MAX_RANK];      /* of the range to compute */
    int64_t zero_from[LCTS_MAX_RANK]; /* where the padding that is then left to zero starts */
    uint8_t *cleared;                 /* the whole target, if it is to be cleared first */
    int64_t cleared_bytes;
    int last_block_dim; /* whose last block is written whole, and apart from the range; or -1 */
} map_run;

/* Whether every input has elements to read at all the indices below `end`. */
static bool inputs_reach(const map *self, int dim, int64_t end, bool *all_padded) {
    for (int i = SOURCE; i < self->operand_count; i++) {
        const lcts_tensor *input = &self->operands[i].tensor;
        if (input->dims[dim] == 1) *all_padded = false;
        else if (owned_extent(input, dim) < end) return false;
    }
    return true;
}

/* Running on through the padding keeps the loops long, where the inputs are padded too. */
static bool extend_over_padding(map_run *run) {
    const map *self = run->map;
    const lcts_tensor *target = &self->operands[TARGET].tensor;
    int source_type = self->operands[SOURCE].tensor.dtype;
    bool extended = false;
    for (int dim = 0; dim < target->rank; dim++) {
        int64_t end = owned_extent(target, dim);
        bool keeps_zero = !self->step_count &&
                          (source_type == target->dtype || (source_type != LCTS_E8M0 && target->dtype != LCTS_E8M0));
        if (end == target->dims[dim] || end > 2 * target->dims[dim] || !inputs_reach(self, dim, end, &keeps_zero))
            continue;
        run->ends[dim] = end;
        if (keeps_zero) run->zero_from[dim] = end;
        extended = true;
    }
    return extended;
}

/* A large copy from a source without such blocks, where only the target's innermost block has padding. */
static bool plan_last_block(map_run *run) {
    const map *self = run->map;
    const lcts_tensor *target = &self->operands[TARGET].tensor, *source = &self->operands[SOURCE].tensor;
    if (self->step_count || source->dtype != target->dtype || is_nibble(target->dtype) || !target->block_count) return false;
    int dim = target->block_dims[target->block_count - 1];
    int64_t block = target->block_sizes[target->block_count - 1], count = owned_count(target);
    if (dim == SPACER || total_block(target, dim) != block || total_block(source, dim) > 1 || target->pad_lower[dim]) return false;
    int64_t size = target->dims[dim], padded = round_up(size, block);
    if (count != element_count(target) / size * padded || owned_extent(target, dim) != padded) return false;
    if (count * type_bytes(target->dtype) <= CLEARED_BYTES || block > self->tile_elements) return false;
    if (run->data[SOURCE] == run->data[TARGET]) return false;
    run->last_block_dim = dim;
    run->ends[dim] = padded - block;
    return true;
}

static void write_last_block(const map_run *run, worker self) {
    const lcts_tensor *target = &run->map->operands[TARGET].tensor;
    int64_t starts[LCTS_MAX_RANK] = {0};
    int dim = run->last_block_dim;
    starts[dim] = run->ends[dim];
    self.block = total_block(target, dim);
    self.filled = target->dims[dim] - starts[dim];
    walk_range(&self, starts, target->dims);
}

/* A target with no gaps, if it is small or mostly padding, is cleared whole beforehand. */
static void plan_clearing(map_run *run) {
    const map *self = run->map;
    const lcts_tensor *target = &self->operands[TARGET].tensor;
    for (int i = SOURCE; i < self->operand_count; i++)
        if (run->data[i] == run->data[TARGET]) return;
    int64_t count = owned_count(target), span = 1;
    for (int dim = 0; dim < target->rank; dim++) {
        if (target->pad_lower[dim]) return;
        span += dim_offset(target, dim, owned_extent(target, dim) - 1);
    }
    bool nibbles = is_nibble(target->dtype);
    int64_t size = type_bytes(target->dtype), bytes = nibbles ? count / 2 : count * size;
    if (span != count || (nibbles && (count | target->offset) & 1)) return;
    if (bytes > CLEARED_BYTES && count < 2 * element_count(target)) return;
    run->cleared = run->data[TARGET] + (nibbles ? target->offset / 2 : target->offset * size);
    run->cleared_bytes = bytes;
}

static void zero_padding(const map_run *run, worker self) {
    static uint8_t zero[8];
    const lcts_tensor *target = &run->map->operands[TARGET].tensor;
    uint8_t *data[] = {run->data[TARGET], zero};
    self.map = run->map->padding;
    self.data = data;
    int64_t starts[LCTS_MAX_RANK] = {0}, ends[LCTS_MAX_RANK];
    for (int dim = 0; dim < target->rank; dim++) ends[dim] = owned_extent(target, dim);
    for (int dim = 0; dim < target->rank; dim++) {
        if (run->zero_from[dim] == ends[dim]) continue;
        starts[dim] = run->zero_from[dim];
        walk_range(&self, starts, ends);
        ends[dim] = starts[dim];
        starts[dim] = 0;
    }
}

static void run_share(const void *context, int thread, int threads) {
    static const int64_t starts[LCTS_MAX_RANK];
    const map_run *run = context;
    worker self = {run->map, run->data, run->scratch + (size_t)thread * run->map->thread_bytes, thread, .threads = threads};
    if (run->cleared) {
        int64_t start = share_start(run->cleared_bytes, thread, threads);
        memset(run->cleared + start, 0, (size_t)(share_start(run->cleared_bytes, thread + 1, threads) - start));
        wait_for_team(threads);
    }
    walk_range(&self, starts, run->ends);
    if (run->map->streams || run->map->may_sweep) run->map->isa->finish_streaming();
    if (run->last_block_dim >= 0) {
        write_last_block(run, self);
    } else if (run->map->padding && !run->cleared) {
        wait_for_team(threads);
        zero_padding(run, self);
    }
}

void run_map(const map *self, void *const *buffers, void *scratch) {
    const lcts_tensor *target = &self->operands[TARGET].tensor;
    if (!element_count(target)) return;
    map_run run;
    run.map = self;
    run.scratch = scratch;
    run.cleared = NULL;
    run.last_block_dim = -1;
    for (int i = 0; i < self->operand_count; i++) run.data[i] = buffers[self->operands[i].argument];
    memcpy(run.ends, target->dims, sizeof run.ends);
    memcpy(run.zero_from, target->dims, sizeof run.zero_from);
    if (self->padding && !extend_over_padding(&run) && !plan_last_block(&run)) plan_clearing(&run);
    run_team(self->threads, run_share, &run);
}
