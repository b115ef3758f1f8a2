#include "dispatch.h"

#define ISA(name, label, features) extern const kernels name##_kernels;
#define FOREIGN_ISA(name)
#include "isas.inc"
#undef ISA
#undef FOREIGN_ISA

/* From worst to best. */
static const struct {
    const char *name, *label, *features;
    const kernels *table;
} isas[] = {
#define ISA(name, label, features) {#name, label, features, &name##_kernels},
#define FOREIGN_ISA(name) {#name, #name, "", NULL},
#include "isas.inc"
#undef ISA
#undef FOREIGN_ISA
};

const char unknown_isa_message[] = "the ISAs are:"
#define ISA(name, label, features) " " #name
#define FOREIGN_ISA(name) " " #name
#include "isas.inc"
    ;

static bool can_run(size_t index) { return isas[index].table && cpu_has(isas[index].features); }

/* Vectors of one part gain nothing over wider ones that are partly used. */
static const kernels *narrower_than(const kernels *own, size_t index) {
    while (own->vector_bytes > 2 * LANE_BYTES && index-- > 0)
        if (can_run(index) && 2 * isas[index].table->vector_bytes == own->vector_bytes) return isas[index].table;
    return own;
}

static void extend(kernels *isa, const kernels *extension) {
    isa->matrix_unit = extension->matrix_unit;
    for (int kind = 0; kind < LISTED_COUNT; kind++)
        if (extension->listed[kind]) isa->listed[kind] = extension->listed[kind];
}

lcts_status select_isa(const char *name, kernels *isa, const char **label) {
    for (size_t i = sizeof isas / sizeof *isas; i-- > 0;) {
        if (name && strcmp(name, isas[i].name) != 0 && strcmp(name, isas[i].label) != 0) continue;
        if (!can_run(i)) {
            if (name) return LCTS_UNIMPLEMENTED;
            continue;
        }
        const kernels *own = isas[i].table, *base = own->extends ? own->extends : own;
        *isa = *base;
        extend(isa, own);
        isa->narrower = narrower_than(base, i);
        *label = isas[i].label;
        for (int dot = 0; dot < DOT_COUNT; dot++)
            if (isa->dot_features[dot] && !cpu_has(isa->dot_features[dot])) isa->tile[dot] = NULL;
        return LCTS_SUCCESS;
    }
    return LCTS_INVALID_ARGUMENTS;
}
