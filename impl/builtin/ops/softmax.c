#include "checks.h"
#include "reducing.h"
#include "layout.h"

verdict create_softmax(lcts_primitive *self) {
    static const char *const algorithms[] = {"softmax", "log_softmax", NULL};
    static const int forward[] = {LCTS_SRC, LCTS_DST}, backward[] = {LCTS_DST, LCTS_DIFF_DST, LCTS_DIFF_SRC};
    problem *given = self->problem;
    bool is_backward = given->fields.variant == LCTS_BACKWARD;
    const int *slots = is_backward ? backward : forward;
    int count = is_backward ? 3 : 2, logarithmic, axis;
    REQUIRE(check_pass(given));
    REQUIRE(check_alike(given, slots, count));
    const lcts_tensor *source = given->tensors[slots[0]];
    REQUIRE(read_word(given, "algorithm", algorithms, &logarithmic));
    REQUIRE(read_axis(given, "axis", source->rank, &axis));
    REQUIRE(check_reducer_attributes(given, false));
    resolve_alike(given, slots, count);
    if (!element_count(source)) return finish_empty(self, NULL, 0);

    arrangement layouts = arrange(source, 1u << axis, ANY_NEST);
    reducer plan = {.routine = is_backward ? softmax_gradient_unit : softmax_unit, .nest = layouts.nest, .logarithmic = logarithmic};
    if (is_backward) {
        REQUIRE(fetch_array(self, LCTS_DST, &layouts.data, &plan.arrays[ARRAY_X]));
        REQUIRE(fetch_array(self, LCTS_DIFF_DST, &layouts.data, &plan.arrays[ARRAY_Y]));
    } else {
        REQUIRE(fetch_source(self, &layouts.data, &plan, &plan.arrays[ARRAY_X]));
    }
    placed_array result = plan.arrays[ARRAY_OUT] =
        is_backward ? place_array(self, LCTS_DIFF_SRC, &layouts.data) : place_result(self, &layouts.data, &plan, given->fields.post_op_count);
    REQUIRE(add_reducer(self, plan, false));
    if (is_backward) return deliver_array(self, LCTS_DIFF_SRC, result, &layouts.data);
    return result.narrow_type ? ACCEPTED : deliver_result(self, map_from_array(self, LCTS_DST, result, &layouts.data));
}
