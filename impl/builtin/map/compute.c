/* Takes the rows of a tile through the map's steps, a cache-resident segment at a time. */
#include "walk.h"

typedef struct {
    tile_plan *plan;
    const kernels *isa;
    int64_t row, start;
    size_t count;
} segment;

INLINE uint8_t *locate(const segment *self, const feed *operand) {
    int64_t size = type_bytes(operand->type);
    if (operand->access == STAGED) {
        int64_t index = self->row * self->plan->row_length + self->start;
        return operand->stage + (operand->period ? index % operand->period : index) * size;
    }
    int64_t first = operand->origin + operand->table[self->row].from;
    return operand->data + (operand->access == CONSTANT ? first : first + self->start) * size;
}

/* Short rows need a value each, so the usual types do without the vector kernels' handling of a tail. */
static float read_value(const kernels *isa, int type, const uint8_t *from) {
    float value;
    if (type == LCTS_U8) return *from;
    if (type == LCTS_S8) return (int8_t)*from;
    if (type == LCTS_F32) memcpy(&value, from, sizeof value);
    else isa->to_f32[type](from, &value, 1);
    return value;
}

static void repeat_value(const kernels *isa, feed *input, const uint8_t *from) {
    float *values = input->repeated;
    input->repeated_from = from;
    if (input->pattern == 1) {
        isa->repeat(read_value(isa, input->type, from), values);
        return;
    }
    isa->to_f32[input->type](from, values, (size_t)input->pattern);
    for (int i = input->pattern; i < MAX_LANES; i++) values[i] = values[i - input->pattern];
}

INLINE floats read_floats(const segment *self, int operand, float *buffer) {
    feed *input = &self->plan->feeds[operand];
    const uint8_t *from = locate(self, input);
    if (input->access == CONSTANT) {
        if (from != input->repeated_from) repeat_value(self->isa, input, from);
        return (floats){input->repeated, 0};
    }
    if (input->type == LCTS_F32) return (floats){(const float *)from, 1};
    self->isa->to_f32[input->type](from, buffer, self->count);
    return (floats){buffer, 1};
}

INLINE void run_step(const segment *self, const map_step *step, floats value, float *out) {
    const kernels *isa = self->isa;
    float *first = self->plan->buffers[1], *second = self->plan->buffers[2];
    if (step->kind == LCTS_POST_ELTWISE || step->kind >= STEP_SLOPE) {
        eltwise_kernel *const *table = step->kind == LCTS_POST_ELTWISE ? isa->eltwise
                                       : step->kind == STEP_SLOPE      ? isa->slope
                                                                       : isa->slope_at_result;
        table[step->algorithm](value, step->alpha, step->beta, out, self->count);
        return;
    }
    floats operand = read_floats(self, step->operand, first);
    if (step->scale) {
        floats scale = read_floats(self, step->scale, second);
        size_t varies = operand.step | scale.step;
        isa->binary[LCTS_MUL](operand, scale, first, varies ? self->count : MAX_LANES);
        operand = (floats){first, varies};
    }
    if (step->kind == LCTS_POST_SUM) isa->sum(value, operand, step->alpha, step->beta, out, self->count);
    else if (step->kind == LCTS_POST_PRELU) isa->prelu(value, operand, out, self->count);
    else if (step->kind == STEP_PRELU_SLOPE) isa->prelu_slope(value, operand, out, self->count);
    else if (step->kind == STEP_WEIGHTED) isa->weighted(value, operand, step->alpha, step->beta, out, self->count);
    else if (step->algorithm != LCTS_SELECT) isa->binary[step->algorithm](value, operand, out, self->count);
    else isa->select(value, operand, read_floats(self, step->condition, second), out, self->count);
}

static void compute_segment(const segment *self) {
    const map *job = self->plan->map;
    const feed *target = &self->plan->feeds[TARGET];
    float *running = self->plan->buffers[0];
    uint8_t *to = locate(self, target);
    floats value = read_floats(self, SOURCE, running);
    for (int i = 0; i < job->step_count; i++) {
        run_step(self, &job->steps[i], value, i == job->step_count - 1 && target->type == LCTS_F32 ? (float *)to : running);
        value = (floats){running, 1};
    }
    if (target->type != LCTS_F32) self->isa->from_f32[target->type](running, to, self->count);
}

/* An s32 that f32 cannot hold overflows every narrow type but these two, however it was rounded. */
static bool needs_sticky(int from, int to) {
    return from == LCTS_F64 || from == LCTS_S64 || (from == LCTS_S32 && (to == LCTS_BF16 || to == LCTS_E8M0));
}

static void convert_segment(const segment *self) {
    const kernels *isa = self->isa;
    const feed *source = &self->plan->feeds[SOURCE], *target = &self->plan->feeds[TARGET];
    int from = source->type, to = target->type;
    convert_kernel *direct = to == LCTS_F32 ? isa->to_f32[from] : from == LCTS_F32 ? isa->from_f32[to] : isa->direct[from][to];
    if (direct) {
        direct(locate(self, source), locate(self, target), self->count);
        return;
    }
    float *between = self->plan->buffers[0];
    (needs_sticky(from, to) ? isa->to_sticky_f32 : isa->to_f32)[from](locate(self, source), between, self->count);
    isa->from_f32[to](between, locate(self, target), self->count);
}

static link_kind link_for(const tile_plan *plan, const map_step *step) {
    static const link_kind binary[LCTS_SELECT + 1] = {[LCTS_ADD] = LINK_ADD, [LCTS_SUB] = LINK_SUB, [LCTS_MUL] = LINK_MUL,
                                                      [LCTS_DIV] = LINK_DIV, [LCTS_MAX] = LINK_MAX, [LCTS_MIN] = LINK_MIN};
    if (step->scale && plan->feeds[step->scale].access != CONSTANT) return NO_LINK;
    if (step->kind == LCTS_POST_BINARY) return binary[step->algorithm];
    if (step->kind == LCTS_POST_SUM) return LINK_SUM;
    if (step->kind != LCTS_POST_ELTWISE) return NO_LINK;
    return step->algorithm == LCTS_RELU ? LINK_RELU : step->algorithm == LCTS_CLIP || step->algorithm == LCTS_CLIP_V2 ? LINK_CLIP : NO_LINK;
}

/* How a segment is computed. The last three are short cuts: two for a single binary step, and one for cheap steps. */
typedef enum { CONVERTS, IN_FLOATS, IN_BYTES, IN_REGISTERS, IN_A_CHAIN } method;

static method choose_method(const tile_plan *plan) {
    const map *job = plan->map;
    const map_step *step = &job->steps[0];
    if (!job->step_count) return CONVERTS;
    uint32_t types = 0;
    for (int i = 0; i < job->operand_count; i++) types |= 1u << plan->feeds[i].type;
    bool is_one_step = job->step_count == 1 && !step->scale;
    if (plan->row_length < job->isa->vector_bytes || types & ~job->isa->mixed_types || (is_one_step && types == 1u << LCTS_F32))
        return IN_FLOATS;
    if (is_one_step && step->kind == LCTS_POST_BINARY) {
        if (job->isa->byte_binary[step->algorithm] && (types == 1u << LCTS_S8 || types == 1u << LCTS_U8)) return IN_BYTES;
        return job->isa->mixed_binary[step->algorithm] ? IN_REGISTERS : IN_FLOATS;
    }
    for (int i = 0; i < job->step_count; i++)
        if (!link_for(plan, &job->steps[i])) return IN_FLOATS;
    return IN_A_CHAIN;
}

INLINE byte_values read_bytes(const segment *self, int operand, uint8_t *repeated) {
    const feed *input = &self->plan->feeds[operand];
    const uint8_t *from = locate(self, input);
    if (input->access != CONSTANT) return (byte_values){from, 1};
    if (input->pattern == 1) memset(repeated, *from, MAX_LANES * sizeof(float));
    else for (int i = 0; i < self->isa->vector_bytes; i++) repeated[i] = from[i & (input->pattern - 1)];
    return (byte_values){repeated, 0};
}

static void combine_bytes(const segment *self) {
    const map_step *step = &self->plan->map->steps[0];
    const feed *target = &self->plan->feeds[TARGET];
    self->isa->byte_binary[step->algorithm](read_bytes(self, SOURCE, (uint8_t *)self->plan->buffers[0]),
                                            read_bytes(self, step->operand, (uint8_t *)self->plan->buffers[1]),
                                            locate(self, target), self->count, target->type == LCTS_S8);
}

INLINE typed_values read_typed(const segment *self, int operand) {
    const feed *input = &self->plan->feeds[operand];
    if (input->access != CONSTANT) return (typed_values){locate(self, input), input->type};
    return (typed_values){(const uint8_t *)read_floats(self, operand, NULL).data, 0};
}

static void combine_mixed(const segment *self) {
    const map_step *step = &self->plan->map->steps[0];
    const feed *target = &self->plan->feeds[TARGET];
    self->isa->mixed_binary[step->algorithm](read_typed(self, SOURCE), read_typed(self, step->operand),
                                             locate(self, target), target->type, self->count);
}

static void run_chain(const segment *self) {
    const map *job = self->plan->map;
    const feed *target = &self->plan->feeds[TARGET];
    chain_link links[MAX_STEPS];
    for (int i = 0; i < job->step_count; i++) {
        const map_step *step = &job->steps[i];
        links[i] = (chain_link){.kind = link_for(self->plan, step), .alpha = step->alpha, .beta = step->beta};
        if (step->kind != LCTS_POST_ELTWISE) links[i].operand = read_typed(self, step->operand);
        if (step->scale) links[i].scale = read_floats(self, step->scale, NULL).data;
    }
    self->isa->mixed_chain(read_typed(self, SOURCE), links, job->step_count, locate(self, target), target->type, self->count);
}

/* Whether a row has to be cut into segments that fit the buffers and the stages of repeating inputs. */
static bool needs_segments(const tile_plan *plan, method way) {
    const map *job = plan->map;
    bool all_f32 = true;
    for (int i = 0; i < job->operand_count; i++) {
        if (plan->feeds[i].period) return true;
        all_f32 &= plan->feeds[i].type == LCTS_F32;
    }
    if (plan->segment_lines) return true;
    int from = plan->feeds[SOURCE].type, to = plan->feeds[TARGET].type;
    if (way == CONVERTS) return from != LCTS_F32 && to != LCTS_F32 && !job->isa->direct[from][to];
    return way == IN_FLOATS && !(all_f32 && job->step_count == 1 && !job->steps[0].scale);
}

void compute_rows(tile_plan *plan) {
    segment self = {plan, plan->map->isa, 0, 0, 0};
    method way = choose_method(plan);
    int64_t longest = needs_segments(plan, way) ? LONGEST_SEGMENT : plan->row_length;
    for (; self.row < plan->row_count; self.row++)
        for (self.start = 0; self.start < plan->row_length; self.start += (int64_t)self.count) {
            int64_t left = plan->row_length - self.start;
            self.count = (size_t)(left <= longest ? left : SEGMENT); /* never leaves less than a vector */
            if (plan->segment_lines) prefetch_some(&plan->upcoming, plan->segment_lines * (int64_t)self.count / SEGMENT);
            if (way == IN_BYTES) combine_bytes(&self);
            else if (way == IN_REGISTERS) combine_mixed(&self);
            else if (way == IN_A_CHAIN) run_chain(&self);
            else if (way == IN_FLOATS) compute_segment(&self);
            else convert_segment(&self);
        }
}
