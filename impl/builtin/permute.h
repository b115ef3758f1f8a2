/* Plans a move that loads and stores whole cache lines, and permutes them in registers. */
#ifndef LCTS_PERMUTE_H
#define LCTS_PERMUTE_H

#include "move_axes.h"

/* The binary digits of a byte's place in a vector. The lowest two are its place in a 32-bit word. */
enum { VECTOR_DIGITS = 6, WORD_DIGITS = 2 };

/* The axes that follow each other in memory on one side, but are not within a vector on the other. */
typedef struct {
    int digits[VECTOR_DIGITS]; /* what each digit of a vector stands for */
    move_axis axes[MAX_MOVE_AXES];
    int64_t filled[MAX_MOVE_AXES]; /* of each axis's count; the other places are gaps */
    int axis_count;
    int64_t bytes, length; /* that it covers; and the product of its counts */
} span;

typedef struct {
    span source, target;
    move_axis others[MAX_MOVE_AXES];
    int other_count, stages;
    int64_t vectors; /* that it loads in all, and stores */
} permutation;

/* False if a block would need too many vectors, or its tables more than `table_length` entries. */
bool find_permutation(permutation *found, const axis_list *axes, int64_t run, int64_t table_length);

void plan_permutation(move *plan, permutation *found, move_offset *table);

#endif
