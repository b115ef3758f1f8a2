/* What a routine works with. */
#ifndef LCTS_REDUCER_UNIT_H
#define LCTS_REDUCER_UNIT_H

#include "reducer.h"

struct reducer_unit {
    const reducer *plan;
    float *arrays[ARRAY_COUNT]; /* whole; NULL if absent */
    uint8_t *narrow_x, *narrow_out; /* likewise, instead of those two, if they are not f32 */
    float *buffer;              /* where a narrow source is widened, and a narrow result is made */
    int unscaling;              /* LCTS_DIV by ARRAY_DST_SCALE, or LCTS_MUL if that has been inverted */
    int64_t start;              /* the first element of `block`, in the nest */
    int64_t first, count;       /* its cells */
    float *a, *b, *c, *d, *spare; /* a value for each */
    cell_block block;           /* this thread's share of its first slab */
    int64_t slabs;
    int part, parts; /* among the threads that share it. The first writes what is written for each cell. */
    uint8_t *work;
};

void store_pass(const reducer_unit *self, cell_pass pass);

/* Every thread that shares the unit gets the whole totals. TOTAL_MOMENTS leaves those of the squares in b. */
void fold_pass(const reducer_unit *self, cell_pass pass, float *totals);

/* Gives each cell the total of its group. */
void merge_groups(const reducer_unit *self, cell_pass pass, float *totals);

void fill_cells(const reducer_unit *self, float *cells, float value);

/* Between the cells and an array that has a value for each group. Nothing is written to one that is absent. */
void read_groups(const reducer_unit *self, int array, float *cells);
void write_groups(const reducer_unit *self, int array, const float *cells);

#endif
