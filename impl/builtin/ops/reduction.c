#include "checks.h"
#include "reducing.h"
#include "layout.h"

typedef enum { MAX, MIN, SUM, MUL, MEAN, NORM_MAX, NORM_SUM, POWER_MAX, POWER_SUM } reduction_algorithm;

static verdict find_axes(const problem *self, uint32_t *axes) {
    REQUIRE(check_sources(self));
    const lcts_tensor *src = self->tensors[LCTS_SRC], *dst = self->tensors[LCTS_DST];
    *axes = 0;
    for (int dim = 0; dim < src->rank; dim++) {
        if (dst->dims[dim] == src->dims[dim]) continue;
        if (dst->dims[dim] != 1) return invalid("a dim of dst is neither 1 nor src's");
        *axes |= 1u << dim;
    }
    return ACCEPTED;
}

/* The orders 1 and 2 have passes of their own. */
static verdict fetch_powers(lcts_primitive *self, const lcts_tensor *layout, float p, placed_array *found) {
    *found = array_at(add_temporary(self, layout), 0);
    map *powers = new_map(self->isa, layout, found->slot, self->problem->tensors[LCTS_SRC], LCTS_SRC, 0);
    if (!powers) return NO_MEMORY;
    add_eltwise_step(powers, LCTS_ABS, 0, 0);
    add_eltwise_step(powers, LCTS_POW, 1, p);
    return add_map(self, powers);
}

static void add_norm_steps(map *steps, reduction_algorithm algorithm, float p, float eps) {
    if (algorithm == NORM_MAX || algorithm == POWER_MAX) add_eltwise_step(steps, LCTS_CLIP, eps, INFINITY);
    else add_eltwise_step(steps, LCTS_LINEAR, 1, eps);
    if (algorithm <= NORM_SUM && p != 1) add_eltwise_step(steps, p == 2 ? LCTS_SQRT : LCTS_POW, 1, 1 / p);
}

verdict create_reduction(lcts_primitive *self) {
    static const char *const names[] = {
        "max", "min", "sum", "mul", "mean", "norm_lp_max", "norm_lp_sum", "norm_lp_power_p_max", "norm_lp_power_p_sum", NULL,
    };
    static const cell_pass passes[] = {[MAX] = TOTAL_MAX, [MIN] = TOTAL_MIN, [SUM] = TOTAL_SUM, [MUL] = TOTAL_MUL, [MEAN] = TOTAL_SUM};
    problem *given = self->problem;
    uint32_t axes;
    int algorithm;
    double p, eps;
    REQUIRE(find_axes(given, &axes));
    REQUIRE(read_word(given, "algorithm", names, &algorithm));
    REQUIRE(read_number(given, "p", &p));
    REQUIRE(read_number(given, "eps", &eps));
    bool is_norm = algorithm >= NORM_MAX;
    if (is_norm && !(p >= 1)) return invalid("a norm has p below 1");
    if (has_any_scales(given)) return unimplemented("scales");
    REQUIRE(check_reducer_attributes(given, true));
    const lcts_tensor *src = given->tensors[LCTS_SRC];
    resolve_like(given->tensors[LCTS_DST], src);
    if (!element_count(src)) return finish_empty(self, (int[]){LCTS_DST}, 1);

    arrangement layouts = arrange(src, axes, ANY_NEST);
    placed_array source;
    if (is_norm && p != 1 && p != 2) REQUIRE(fetch_powers(self, &layouts.data, (float)p, &source));
    else REQUIRE(fetch_source(self, &layouts.data, &(reducer){.routine = reduce_unit, .nest = layouts.nest}, &source));
    /* A sum among the post-ops needs the old dst. */
    placed_array result = given->fields.post_op_count ? array_at(add_temporary(self, &layouts.results), 0)
                                                    : place_array(self, LCTS_DST, &layouts.results);
    cell_pass pass = !is_norm ? passes[algorithm] : p == 2 ? TOTAL_SQUARES : TOTAL_MAGNITUDES;
    REQUIRE(add_reduction(self, &layouts, source, result, pass, algorithm == MEAN));
    map *steps = map_from_array(self, LCTS_DST, result, &layouts.results);
    if (steps && is_norm) add_norm_steps(steps, algorithm, (float)p, (float)eps);
    return deliver_result(self, steps);
}
