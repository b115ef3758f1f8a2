#include "move.h"

#include "kernels.h"
#include "permute.h"

static void merge_axes(axis_list *axes) {
    int kept = 0;
    for (int i = 0; i < axes->count; i++) {
        move_axis next = axes->at[i], *last = &axes->at[kept ? kept - 1 : 0];
        if (next.count == 1) continue;
        if (kept && next.from == last->from * last->count && next.to == last->to * last->count)
            last->count *= next.count;
        else
            axes->at[kept++] = next;
    }
    axes->count = kept;
}

static bool fills_squares(const move *plan, const kernels *isa) {
    return isa->move[MOVE_SQUARES] && plan->element_bytes >= 4 &&
           smaller(plan->row_count, plan->column_count) >= square_side(plan->element_bytes, isa->vector_bytes);
}

/* Whole vectors of half the width do better than wide ones that are filled or emptied part by part. */
static void choose_transpose(move *plan) {
    const kernels *narrower = plan->isa->narrower;
    bool few_rows = plan->row_count * plan->element_bytes < plan->isa->vector_bytes;
    if (!fills_squares(plan, plan->isa) && (few_rows || fills_squares(plan, narrower))) plan->isa = narrower;
    plan->kind = fills_squares(plan, plan->isa) ? MOVE_SQUARES : MOVE_TRANSPOSE;
}

/* Grows a contiguous span on each side from distinct axes. Once the target's fills a vector, the source's comes first,
 * because the inner loop runs along it. */
static bool plan_transpose(move *plan, const axis_list *all, int ample_bytes, int least_target_bytes, int least_source_bytes,
                           move_offset *table) {
    move_axis storage[MAX_MOVE_AXES], spans[2][MAX_MOVE_AXES];
    axis_list rest = copy_axes(all, storage);
    int64_t bytes[2] = {plan->element_bytes, plan->element_bytes};
    int used[2] = {0, 0};
    enum { TARGET, SOURCE };
    for (;;) {
        int side = bytes[SOURCE] < 4 * bytes[TARGET] && bytes[TARGET] >= ample_bytes ? SOURCE : TARGET;
        if (used[TARGET] && !used[SOURCE]) side = SOURCE;
        int next = find_stride(&rest, side == SOURCE, bytes[side]);
        if (next < 0) side = !side, next = find_stride(&rest, side == SOURCE, bytes[side]);
        if (next < 0) break;
        bytes[side] *= rest.at[next].count;
        spans[side][used[side]++] = take_axis(&rest, next);
    }
    if (bytes[TARGET] < least_target_bytes || bytes[SOURCE] < least_source_bytes || !used[SOURCE]) return false;

    plan->rows = table;
    table += plan->row_count = list_offsets(spans[TARGET], used[TARGET], table);
    plan->columns = table;
    table += plan->column_count = list_offsets(spans[SOURCE], used[SOURCE], table);
    plan->step.from = used[TARGET] == 1 || spans[TARGET][0].count % 4 == 0 ? spans[TARGET][0].from : 0;
    plan->step.to = used[SOURCE] == 1 || spans[SOURCE][0].count % 4 == 0 ? spans[SOURCE][0].to : 0;
    plan->outer = table;
    plan->outer_count = list_offsets(rest.at, rest.count, table);
    if (bytes[SOURCE] < LANE_BYTES)
        plan->reach = plan->outer[plan->outer_count - 1].from + plan->rows[plan->row_count - 1].from + LANE_BYTES;
    choose_transpose(plan);
    return true;
}

static int parts_of(const kernels *isa) { return isa->vector_bytes / LANE_BYTES; }

/* Spreads the parts of a vector along the fastest axis that they divide. Failing that, they all do the same. */
static move_offset take_parts(const move *plan, axis_list *axes) {
    int parts = parts_of(plan->isa);
    for (int i = 0; i < axes->count; i++) {
        move_axis axis = axes->at[i];
        if (axis.count % parts) continue;
        axes->at[i] = (move_axis){axis.count / parts, axis.from * parts, axis.to * parts};
        if (axis.count == parts) take_axis(axes, i);
        return (move_offset){axis.from, axis.to};
    }
    return (move_offset){0, 0};
}

/* A byte's place in a lane has four binary digits. Some are in the lane on both sides. The others leave it, as many
 * enter it, and each stage of interleaving exchanges one for another. */
static bool plan_shuffle(move *plan, const axis_list *all, move_offset *table) {
    move_axis storage[MAX_MOVE_AXES], staying[4], entering[4], source_digits[4];
    axis_list rest = copy_axes(all, storage), leaving = {source_digits, 0};
    int stay_count = 0, stages = 0;
    if (!plan->isa->narrower->move[MOVE_SHUFFLE]) return false;
    for (int stride = 1; stride < LANE_BYTES; stride *= 2) {
        if (stride < plan->element_bytes)
            source_digits[leaving.count] = (move_axis){2, stride, stride};
        else if (!take_digit(&rest, true, stride, &source_digits[leaving.count]))
            return false;
        leaving.count++;
    }
    for (int stride = 1; stride < LANE_BYTES; stride *= 2)
        if (take_digit(&leaving, false, stride, &staying[stay_count]))
            stay_count++;
        else if (!take_digit(&rest, false, stride, &entering[stages++]))
            return false;

    move_axis before[4], after[4];
    for (int i = 0; i < 4; i++) {
        before[i] = i < stay_count ? staying[i] : leaving.at[i - stay_count];
        after[i] = i < stages ? entering[i] : staying[i - stages];
    }
    move_offset places[LANE_BYTES];
    list_offsets(before, 4, places);
    for (int i = 0; i < LANE_BYTES; i++) plan->before[i] = (uint8_t)places[i].from;
    list_offsets(after, 4, places);
    for (int i = 0; i < LANE_BYTES; i++) plan->after[places[i].to] = (uint8_t)i;

    plan->kind = MOVE_SHUFFLE;
    plan->isa = plan->isa->narrower;
    plan->stages = stages;
    plan->next_part = take_parts(plan, &rest);
    plan->rows = table;
    table += list_offsets(entering, stages, table);
    plan->columns = table;
    table += list_offsets(leaving.at, stages, table);
    plan_positions(plan, &rest, table);
    return true;
}

/* Runs that one element fills, with gaps between them, take one masked store for as many as lie in a vector. */
static bool plan_dots(move *plan, axis_list *axes) {
    if (!plan->isa->move[MOVE_DOTS] || plan->run >= CACHE_LINE) return false;
    plan->target_mask = (UINT64_C(1) << plan->run) - 1;
    int64_t covered = plan->run;
    for (move_axis digit; axes->count && !axes->at[0].from;) {
        int64_t stride = axes->at[0].to;
        bool fits = stride >= covered && stride + covered <= CACHE_LINE && stride % plan->element_bytes == 0;
        if (!fits || !take_digit(axes, false, stride, &digit)) break;
        plan->target_mask |= plan->target_mask << digit.to;
        covered += digit.to;
    }
    return covered > plan->run;
}

/* The moves that rearrange 16 bytes at a time. */
static bool plan_in_parts(move *plan, const axis_list *axes, move_offset *table) {
    const kernels *isa = plan->isa;
    if (plan->run == LANE_BYTES && parts_of(isa) > 1) {
        plan->element_bytes = LANE_BYTES;
        return plan_transpose(plan, axes, CACHE_LINE, CACHE_LINE, CACHE_LINE, table);
    }
    if (plan->run != plan->element_bytes || axes->at[0].to != plan->run) return false;
    int whole = isa->vector_bytes, half = isa->narrower->vector_bytes;
    return plan_transpose(plan, axes, whole, half, CACHE_LINE, table) ||
           (half < whole && plan_transpose(plan, axes, half, half, CACHE_LINE, table)) || plan_shuffle(plan, axes, table) ||
           plan_transpose(plan, axes, whole, LANE_BYTES, 3, table);
}

/* A permutation is best if it fills half of its vectors. Otherwise it may still beat a copy of each run. */
static bool plan_in_registers(move *plan, const axis_list *axes, int64_t volume, move_offset *table) {
    permutation found;
    int64_t bytes = plan->run;
    for (int i = 0; i < axes->count; i++) bytes *= axes->at[i].count;
    bool permutes = plan->isa->move[MOVE_PERMUTE] && find_permutation(&found, axes, plan->run, move_table_length(volume));
    bool is_full = permutes && found.vectors * CACHE_LINE <= 2 * bytes;
    if (!is_full && plan_in_parts(plan, axes, table)) return true;
    if (!permutes || found.vectors * (found.stages + 2) > bytes / plan->run) return false;
    plan_permutation(plan, &found, table);
    return true;
}

void plan_move(move *plan, move_axis *axes, int axis_count, int element_bytes, const kernels *isa, move_offset *table) {
    axis_list rest = {axes, axis_count};
    merge_axes(&rest);
    int64_t volume = 1;
    for (int i = 0; i < rest.count; i++) {
        axes[i].from *= element_bytes;
        axes[i].to *= element_bytes;
        volume *= axes[i].count;
    }
    plan->kind = MOVE_RUN;
    plan->isa = isa;
    plan->run = plan->element_bytes = element_bytes;
    plan->reach = 0;
    plan->ahead = (move_offset){0, 0};
    plan->prefetches = plan->streams = false;
    if (rest.count && axes[0].to == element_bytes && axes[0].from == element_bytes) {
        plan->run *= take_axis(&rest, 0).count;
        /* A short run that both sides share is just a wider element. */
        if (plan->run == 2 || plan->run == 4 || plan->run == 8) plan->element_bytes = (int)plan->run;
    }
    if (plan->run == plan->element_bytes && rest.count && axes[0].from == 0) {
        if (axes[0].to == plan->run) {
            plan->kind = MOVE_FILL;
            plan->run *= take_axis(&rest, 0).count;
        }
        if (plan_dots(plan, &rest)) plan->kind = MOVE_DOTS;
    } else if (rest.count && plan->run < CACHE_LINE && parts_of(isa) && volume >= 64) {
        if (plan_in_registers(plan, &rest, volume, table)) return;
    }
    plan_positions(plan, &rest, table);
}

void plan_nibble_move(move *plan, move_kind kind, move_axis *axes, int axis_count, const kernels *isa, move_offset *table) {
    axis_list rest = {axes, axis_count};
    merge_axes(&rest);
    plan->kind = kind;
    plan->isa = isa;
    plan->element_bytes = 1;
    plan->reach = 0;
    plan->run = rest.count && axes[0].from == 1 && axes[0].to == 1 ? take_axis(&rest, 0).count : 1;
    plan_positions(plan, &rest, table);
}
