/* Some digits of a byte's place in a vector are in a vector on both sides. The source's others number the columns of
 * a block, and the target's others its rows. A row is loaded, a column is stored, and each stage in between exchanges
 * a digit of the one for a digit of the other. */
#include "permute.h"

/* A digit stands for one of these, plus its number. */
enum { SHARED = 0, ROW = VECTOR_DIGITS, COLUMN = 2 * VECTOR_DIGITS };

static int64_t stride_on(move_axis axis, bool of_source) { return of_source ? axis.from : axis.to; }

static void add_to_span(span *self, move_axis axis, int64_t filled) {
    self->filled[self->axis_count] = filled;
    self->axes[self->axis_count++] = axis;
    self->bytes *= axis.count;
    self->length *= axis.count;
}

static int64_t stride_above(const move_axis *axes, int count, bool of_source, int64_t stride, int64_t limit) {
    for (int i = 0; i < count; i++)
        if (stride_on(axes[i], of_source) > stride) limit = smaller(limit, stride_on(axes[i], of_source));
    return limit;
}

/* Takes a digit; or else an axis, which may be missing, with the gap between its end and the next stride. */
static bool take_digits(span *self, axis_list *rest, bool of_source, int64_t next_stride) {
    move_axis axis = {1, 0, 0};
    int64_t filled = 2;
    if (!take_digit(rest, of_source, self->bytes, &axis)) {
        next_stride = stride_above(rest->at, rest->count, of_source, self->bytes, next_stride);
        int index = find_stride(rest, of_source, self->bytes);
        filled = index < 0 ? 1 : rest->at[index].count;
        if (next_stride == CACHE_LINE || next_stride & (next_stride - 1) || filled * self->bytes > next_stride) return false;
        if (index >= 0) axis = take_axis(rest, index);
        axis.count = next_stride / self->bytes;
    }
    add_to_span(self, axis, filled);
    return true;
}

/* Where the source has a whole digit at this stride of the target, or -1. */
static int find_shared(const span *source, int64_t stride) {
    for (int i = 0; i < source->axis_count; i++)
        if (source->axes[i].to == stride && source->filled[i] == 2 && source->axes[i].count == 2) return i;
    return -1;
}

static void share_digit(permutation *self, int index) {
    span *source = &self->source, *target = &self->target;
    int in_source = __builtin_ctzll((uint64_t)source->axes[index].from), in_target = __builtin_ctzll((uint64_t)target->bytes);
    source->digits[in_source] = target->digits[in_target] = SHARED + in_source;
    target->bytes *= 2;
    source->length /= 2;
    source->axis_count--;
    for (int i = index; i < source->axis_count; i++) source->axes[i] = source->axes[i + 1], source->filled[i] = source->filled[i + 1];
    self->stages--;
}

/* A span that is no whole number of vectors goes on along further axes, so that less of its last block is wasted. */
static bool extend(span *self, axis_list *rest, bool of_source) {
    int index = self->bytes % CACHE_LINE ? find_stride(rest, of_source, self->bytes) : -1;
    if (index < 0) return false;
    move_axis axis = take_axis(rest, index);
    add_to_span(self, axis, axis.count);
    return true;
}

static void start_span(span *self) {
    for (int i = 0; i < VECTOR_DIGITS; i++) self->digits[i] = -1;
    self->axis_count = 0;
    self->bytes = self->length = 1;
}

static void number_digits(span *self, int first) {
    for (int i = 0; i < VECTOR_DIGITS; i++)
        if (self->digits[i] < 0) self->digits[i] = first++;
}

bool find_permutation(permutation *self, const axis_list *axes, int64_t run, int64_t table_length) {
    span *source = &self->source, *target = &self->target;
    axis_list rest = {self->others, 0};
    if (run > 1) rest.at[rest.count++] = (move_axis){run, 1, 1};
    for (int i = 0; i < axes->count; i++) rest.at[rest.count++] = axes->at[i];
    start_span(source);
    start_span(target);
    self->stages = VECTOR_DIGITS;
    while (source->bytes < CACHE_LINE && take_digits(source, &rest, true, CACHE_LINE)) {}
    while (target->bytes < CACHE_LINE) {
        int shared = find_shared(source, target->bytes);
        if (shared >= 0) share_digit(self, shared);
        else if (!take_digits(target, &rest, false, stride_above(source->axes, source->axis_count, false, target->bytes, CACHE_LINE))) break;
    }
    if (self->stages > MOST_STAGES) return false;
    for (bool grew = true; grew;)
        grew = source->bytes < target->bytes ? extend(source, &rest, true) || extend(target, &rest, false)
                                             : extend(target, &rest, false) || extend(source, &rest, true);
    number_digits(source, COLUMN);
    number_digits(target, ROW);
    self->other_count = rest.count;
    int64_t side = 1 << self->stages, positions = 1;
    for (int i = 0; i < rest.count; i++) positions *= rest.at[i].count;
    self->vectors = positions * divide_up(source->length, side) * round_up(target->length, side);
    return larger(source->length, side) + larger(target->length, side) + positions + ORDER_ENTRIES <= table_length;
}

/* Lists at least `side` rows or columns, and returns a bit for each of the first `side` that is no gap.
 * A gap gets the offsets of a place that is filled. */
static uint32_t list_span(const span *self, int64_t side, move_offset *table) {
    int64_t length = 1;
    uint32_t filled = 1;
    table[0] = (move_offset){0, 0};
    for (int i = 0; i < self->axis_count; length *= self->axes[i++].count) {
        move_axis axis = self->axes[i];
        for (int64_t step = 1, below = filled; step < axis.count; step++) {
            int64_t taken = step < self->filled[i] ? step : 0;
            for (int64_t j = 0; j < length; j++)
                table[step * length + j] = (move_offset){table[j].from + taken * axis.from, table[j].to + taken * axis.to};
            if (taken && step * length < side) filled |= (uint32_t)(below << step * length);
        }
    }
    for (; length < side; length++) table[length] = table[0];
    return filled & ((1u << side) - 1);
}

/* For each place that the digits `after` number, the place that `before` gives it. Other digits count as 0. */
static void list_places(const int *before, int before_count, const int *after, int after_count, uint8_t *places) {
    places[0] = 0;
    for (int i = 0; i < after_count; i++) {
        int weight = 0;
        for (int j = 0; j < before_count; j++) weight |= (before[j] == after[i]) << j;
        for (int j = 0; j < 1 << i; j++) places[(1 << i) + j] = (uint8_t)(places[j] + weight);
    }
}

/* A bit for each byte of a vector that is no gap. */
static uint64_t byte_mask(const span *self, int first, uint32_t filled, int stages) {
    if (filled == (1u << (1 << stages)) - 1) return UINT64_MAX;
    const int numbered[MOST_STAGES] = {first, first + 1, first + 2, first + 3};
    uint8_t numbers[CACHE_LINE];
    list_places(numbered, stages, self->digits, VECTOR_DIGITS, numbers);
    uint64_t mask = 0;
    for (int i = 0; i < CACHE_LINE; i++) mask |= (uint64_t)(filled >> numbers[i] & 1) << i;
    return mask;
}

/* Where the digits are, part of the way through. */
typedef struct {
    int inside[VECTOR_DIGITS + 1]; /* a vector; the last tells apart the two vectors that a stage takes together */
    int across[MOST_STAGES];       /* the vectors of a block */
} digit_places;

static int place_of(const int *digits, int digit) {
    int place = 0;
    while (place <= VECTOR_DIGITS && digits[place] != digit) place++;
    return place;
}

static void swap_digits(int *digits, int one, int other) {
    int kept = digits[one];
    digits[one] = digits[other];
    digits[other] = kept;
}

/* A stage moves whole words, to where the digits `after` put them. */
static void add_stage(digit_places *now, int stage, const int *after, uint8_t *order) {
    enum { COUNT = VECTOR_DIGITS + 1 - WORD_DIGITS };
    list_places(now->inside + WORD_DIGITS, COUNT, after + WORD_DIGITS, COUNT, order);
    memcpy(now->inside, after, sizeof now->inside);
    now->across[stage] = after[VECTOR_DIGITS];
}

static void start_stage(digit_places *now, int stage, int *after) {
    now->inside[VECTOR_DIGITS] = now->across[stage];
    memcpy(after, now->inside, sizeof now->inside);
}

/* Brings the target's two lowest digits into a lane, where a shuffle of bytes puts them in their places. */
static void plan_words(move *plan, digit_places *now, const int *wanted, word_order *orders) {
    int after[VECTOR_DIGITS + 1], stages = (int)larger(1, smaller(plan->stages, WORD_DIGITS));
    for (int stage = 0; stage < stages; stage++) {
        start_stage(now, stage, after);
        int entering = plan->stages ? after[VECTOR_DIGITS] : -1, place = WORD_DIGITS;
        /* The first of the later stages must find its column's digit inside. */
        while (after[place] == wanted[0] || after[place] == wanted[1] || after[place] == COLUMN) place++;
        if (entering == wanted[0] || entering == wanted[1]) swap_digits(after, place, VECTOR_DIGITS);
        for (int i = 0; stage == stages - 1 && i < WORD_DIGITS; i++)
            if ((place = place_of(after, wanted[i])) >= WORD_DIGITS) swap_digits(after, place, WORD_DIGITS + i);
        add_stage(now, stage, after, orders[stage]);
    }
    for (int i = 0; i < WORD_DIGITS; i++) swap_digits(after, place_of(after, wanted[i]), i);
    list_places(now->inside, 4, after, 4, plan->before);
    memcpy(now->inside, after, sizeof after);
}

static void plan_stages(move *plan, const permutation *self, word_order *orders) {
    const int *wanted = self->target.digits;
    digit_places now = {.across = {ROW, ROW + 1, ROW + 2, ROW + 3}};
    memcpy(now.inside, self->source.digits, sizeof self->source.digits);
    plan->splits_words = now.inside[0] != wanted[0] || now.inside[1] != wanted[1];
    if (plan->splits_words) plan_words(plan, &now, wanted, orders + MOST_STAGES);
    int after[VECTOR_DIGITS + 1], stages = (int)larger(1, plan->stages);
    for (int stage = 0; stage < stages; stage++) {
        start_stage(&now, stage, after);
        if (plan->stages) swap_digits(after, place_of(after, COLUMN + stage), VECTOR_DIGITS);
        if (stage == stages - 1) memcpy(after, wanted, sizeof self->target.digits);
        add_stage(&now, stage, after, orders[stage]);
    }
}

void plan_permutation(move *plan, permutation *self, move_offset *table) {
    int64_t side = 1 << self->stages;
    plan->kind = MOVE_PERMUTE;
    plan->stages = self->stages;
    plan->orders = (word_order *)table;
    plan_stages(plan, self, plan->orders);
    table += ORDER_ENTRIES;

    plan->rows = table;
    plan->target_mask = byte_mask(&self->target, ROW, list_span(&self->target, side, table), self->stages);
    table += plan->row_count = larger(side, self->target.length);
    plan->columns = table;
    plan->filled_columns = list_span(&self->source, side, table);
    plan->source_mask = byte_mask(&self->source, COLUMN, plan->filled_columns, self->stages);
    table += plan->column_count = larger(side, self->source.length);
    plan_positions(plan, &(axis_list){self->others, self->other_count}, table);
}
