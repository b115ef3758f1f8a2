/* No tensor is padded. The positions at which the same taps fall inside the source make one run, whose stretches are
 * those taps. That covers borders, and the phases of a strided transposed convolution, alike. */
#include "convolution_lists.h"

#include <stdlib.h>

#include "tuning.h"

/* The taps of one dim that read the source at some position. They are tap_step() apart. */
typedef struct {
    int64_t first, count;
} tap_range;

static int64_t tap_step(const kernel_axis *axis, bool reads_wide) {
    int64_t step = 1;
    while (!reads_wide && step < axis->taps && step * axis->spacing % axis->stride) step++;
    return step;
}

/* A tap reads the source at the sum of these two. */
static int64_t position_part(const kernel_axis *axis, bool reads_wide, int64_t position) {
    return reads_wide ? position * axis->stride - axis->padding : (position + axis->padding) / axis->stride;
}
static int64_t tap_part(const kernel_axis *axis, bool reads_wide, int64_t tap) {
    return reads_wide ? tap * axis->spacing : -(tap * axis->spacing / axis->stride);
}

static tap_range taps_at(const kernel_axis *axis, bool reads_wide, int64_t source_size, int64_t position) {
    tap_range range = {0, 0};
    for (int64_t tap = 0; tap < axis->taps; tap++) {
        if (!reads_wide && (position + axis->padding - tap * axis->spacing) % axis->stride) continue;
        int64_t read = position_part(axis, reads_wide, position) + tap_part(axis, reads_wide, tap);
        if (read >= 0 && read < source_size && !range.count++) range.first = tap;
    }
    return range;
}

typedef struct {
    tap_range taps[SPATIAL_DIMS];
    listed_row row;
} target_position;

static int by_taps(const void *first, const void *second) {
    const target_position *a = first, *b = second;
    int order = memcmp(a->taps, b->taps, sizeof a->taps);
    return order ? order : (a->row.c > b->row.c) - (a->row.c < b->row.c);
}

static void add_taps(listed_product *product, const image *source, const filter *weights, const tap_range *taps,
                     int64_t first_word, int64_t end_word) {
    int64_t first = product->stretches.count;
    for (int64_t index = 0; index < taps[0].count * taps[1].count * taps[2].count; index++) {
        sum_stretch added = {first_word * product->a_step, first_word * product->b_step, end_word - first_word};
        for (int64_t dim = SPATIAL_DIMS - 1, rest = index; dim >= 0; rest /= taps[dim--].count) {
            int64_t tap = taps[dim].first + rest % taps[dim].count * tap_step(&weights->axes[dim], source->is_wide);
            added.a += tap_part(&weights->axes[dim], source->is_wide, tap) * source->strides[dim];
            added.b += tap * weights->tap_strides[dim];
        }
        add_stretch(product, first, added);
    }
}

static void end_run(listed_product *product, listed_run run) {
    run.stretch_count = product->stretches.count - run.first_stretch;
    if (run.stretch_count || !run.accumulates) add_listed_run(product, run);
}

/* The channels are summed in slices, so that a slice of a panel of the weights stays in cache for the whole band. */
static int64_t channel_slices(const filter *weights) {
    int64_t taps = weights->axes[0].taps * weights->axes[1].taps * weights->axes[2].taps;
    return smaller(weights->words, divide_up(taps * weights->words * weights->word_stride, WEIGHTS_SLICE_BYTES));
}

static void add_band(listed_product *product, const image *source, const filter *weights, target_position *band, int64_t count) {
    qsort(band, (size_t)count, sizeof *band, by_taps);
    int64_t first_row = product->rows.count, slices = channel_slices(weights);
    for (int64_t at = 0; at < count; at++) add_listed_row(product, band[at].row);
    for (int64_t slice = 0; slice < slices; slice++)
        for (int64_t at = 0; at < count;) {
            const tap_range *taps = band[at].taps;
            listed_run run = {.first_row = first_row + at, .first_stretch = product->stretches.count, .accumulates = slice > 0};
            for (; at < count && !memcmp(band[at].taps, taps, sizeof band->taps); at++) run.row_count++;
            add_taps(product, source, weights, taps, share_start(weights->words, slice, slices), share_start(weights->words, slice + 1, slices));
            end_run(product, run);
        }
    end_band(product);
}

static bool is_by_lane(const listed_product *product) { return is_listed_by_lane(product->kind); }

/* How many positions of a depthwise layer make a band that fits beside the next. Strides pass over more of a wide source. */
static int64_t prefetched_positions(const listed_product *product, const filter *weights, bool reads_wide) {
    int64_t positions = BAND_WORDS / 2 / product->columns;
    for (int dim = 0; reads_wide && dim < SPATIAL_DIMS; dim++) positions /= weights->axes[dim].stride;
    return positions;
}

void list_positions(listed_product *product, const image *source, const filter *weights, const image *target) {
    const int last = SPATIAL_DIMS - 1;
    int64_t step = tap_step(&weights->axes[last], source->is_wide);
    /* Where no channels are summed, a stretch runs along the taps of the last dim. */
    product->a_step = is_by_lane(product) ? tap_part(&weights->axes[last], source->is_wide, step) * source->strides[last] : 4;
    product->b_step = is_by_lane(product) ? step * weights->tap_strides[last] : weights->word_stride;

    int64_t total = target->batch * target->sizes[0] * target->sizes[1] * target->sizes[2];
    if (!total) return;
    product->prefetches = product->kind == LISTED_F32_LANES;
    int64_t words = weights->words * (is_by_lane(product) ? product->columns : product->groups);
    int64_t fitting = product->prefetches ? prefetched_positions(product, weights, source->is_wide) : BAND_WORDS / words;
    int64_t most = larger(FEWEST_BAND_ROWS, smaller(MOST_BAND_ROWS, fitting));
    int64_t band_size = divide_up(total, divide_up(total, most)), filled = 0;
    product->band_rows = band_size;
    target_position *band = malloc((size_t)band_size * sizeof *band);
    product->lacks_memory |= !band;
    for (int64_t index = 0; band && index < total; index++) {
        target_position *added = &band[filled++];
        int64_t rest = index;
        added->row = (listed_row){0, 0};
        for (int dim = last; dim >= 0; rest /= target->sizes[dim--]) {
            int64_t position = rest % target->sizes[dim];
            added->taps[dim] = taps_at(&weights->axes[dim], source->is_wide, source->sizes[dim], position);
            added->row.a += position_part(&weights->axes[dim], source->is_wide, position) * source->strides[dim];
            added->row.c += position * target->strides[dim];
        }
        added->row.a += rest * source->batch_stride;
        added->row.c += rest * target->batch_stride;
        if (product->finish.type) added->row.c = (filled - 1) * product->isa->panel_width * 4;
        if (filled < band_size && index + 1 < total) continue;
        add_band(product, source, weights, band, filled);
        filled = 0;
    }
    free(band);
}

/* A gradient of the weights, while its lists are made. */
typedef struct {
    listed_product *product;
    const image *a, *wide, *narrow;
    const filter *weights;
    int64_t taps;
    int64_t *first_rows; /* where taps share tiles: for each set of taps, 1 more than its first row, or 0 if it has none yet */
} tap_lister;

/* Where, on one line of the narrow tensor, a tap falls inside the wide one. */
static span inside(const tap_lister *self, int64_t line, int64_t tap) {
    span found = {0, 0};
    for (int64_t dim = SPATIAL_DIMS - 1, rest = tap; dim >= 0; rest /= self->weights->axes[dim--].taps) {
        const kernel_axis *axis = &self->weights->axes[dim];
        int64_t size = self->narrow->sizes[dim], before = axis->padding - rest % axis->taps * axis->spacing;
        span own = {divide_up(larger(before, 0), axis->stride),
                    smaller(size, divide_up(larger(self->wide->sizes[dim] + before, 0), axis->stride))};
        if (dim == SPATIAL_DIMS - 1) {
            found = own;
            continue;
        }
        if (line % size < own.first || line % size >= own.end) return (span){0, 0};
        line /= size;
    }
    return found.first < found.end ? found : (span){0, 0};
}

/* A tap's offset in the wide tensor, and in the gradient. */
static listed_row tap_offsets(const tap_lister *self, int64_t tap) {
    listed_row found = {0, 0};
    for (int dim = SPATIAL_DIMS - 1; dim >= 0; tap /= self->weights->axes[dim--].taps) {
        const kernel_axis *axis = &self->weights->axes[dim];
        found.a += tap % axis->taps * axis->spacing * self->wide->strides[dim];
        found.c += tap % axis->taps * self->weights->tap_strides[dim];
    }
    return found;
}

static void add_channel_rows(const tap_lister *self, int64_t tap) {
    listed_row row = tap_offsets(self, tap);
    for (int64_t channel = 0; channel < self->weights->words; channel++) {
        add_listed_row(self->product, row);
        row.a += self->a->channel_stride, row.c += self->weights->word_stride;
    }
}

/* So many positions of a line, from the one with that number in the whole narrow tensor. */
static sum_stretch stretch_at(const tap_lister *self, int64_t number, int64_t count, int64_t tap_offset) {
    int64_t in_wide = tap_offset, in_narrow = 0;
    for (int dim = SPATIAL_DIMS - 1; dim >= 0; number /= self->narrow->sizes[dim--]) {
        const kernel_axis *axis = &self->weights->axes[dim];
        int64_t position = number % self->narrow->sizes[dim];
        in_wide += (position * axis->stride - axis->padding) * self->wide->strides[dim];
        in_narrow += position * self->narrow->strides[dim];
    }
    in_wide += number * self->wide->batch_stride;
    in_narrow += number * self->narrow->batch_stride;
    return self->a->is_wide ? (sum_stretch){in_wide, in_narrow, count} : (sum_stretch){in_narrow, in_wide, count};
}

static void add_each_tap(const tap_lister *self, span lines) {
    listed_product *product = self->product;
    for (int64_t tap = 0; tap < self->taps; tap++) {
        listed_row offsets = tap_offsets(self, tap);
        listed_run run = {.row_count = self->weights->words, .first_stretch = product->stretches.count, .c = offsets.c,
                          .accumulates = lines.first > 0};
        for (int64_t line = lines.first; line < lines.end; line++) {
            span part = inside(self, line, tap);
            int64_t number = line * self->narrow->sizes[SPATIAL_DIMS - 1] + part.first;
            add_stretch(product, run.first_stretch, stretch_at(self, number, part.end - part.first, offsets.a));
        }
        end_run(product, run);
    }
}

/* A range of taps only falls as the position rises, so the sum of its two ends tells it from the others. */
static int64_t tap_set_number(const filter *weights, const tap_range *taps) {
    int64_t number = 0;
    for (int dim = 0; dim < SPATIAL_DIMS; dim++) number = number * 2 * weights->axes[dim].taps + 2 * taps[dim].first + taps[dim].count;
    return number;
}

/* A run with the rows of these taps, and as yet no stretch. */
static listed_run run_of_taps(const tap_lister *self, const tap_range *taps) {
    int64_t count = taps[0].count * taps[1].count * taps[2].count, *known = self->first_rows + tap_set_number(self->weights, taps);
    if (count && !*known) {
        *known = self->product->rows.count + 1;
        for (int64_t index = 0; index < count; index++) {
            int64_t tap = 0, rest = index, step = 1;
            for (int dim = SPATIAL_DIMS - 1; dim >= 0; step *= self->weights->axes[dim].taps, rest /= taps[dim--].count)
                tap += (taps[dim].first + rest % taps[dim].count) * step;
            add_channel_rows(self, tap);
        }
    }
    return (listed_run){*known - 1, count * self->weights->words, self->product->stretches.count, .accumulates = true};
}

/* Where the channels are too few for a tile, the positions at which the same taps are inside make a run with all their rows. */
static void add_joined_taps(const tap_lister *self, span lines) {
    listed_product *product = self->product;
    const int64_t *sizes = self->narrow->sizes, length = sizes[SPATIAL_DIMS - 1], count = (lines.end - lines.first) * length;
    if (!lines.first) /* the first band starts with zeros */
        end_run(product, (listed_run){.row_count = self->taps * self->weights->words, .first_stretch = product->stretches.count});
    target_position *band = malloc((size_t)larger(count, 1) * sizeof *band);
    product->lacks_memory |= !band;
    if (!band) return;
    for (int64_t at = 0; at < count; at++) {
        int64_t rest = band[at].row.c = lines.first * length + at;
        for (int dim = SPATIAL_DIMS - 1; dim >= 0; rest /= sizes[dim--])
            band[at].taps[dim] = taps_at(&self->weights->axes[dim], true, self->wide->sizes[dim], rest % sizes[dim]);
    }
    qsort(band, (size_t)count, sizeof *band, by_taps);
    for (int64_t at = 0; at < count;) {
        const tap_range *taps = band[at].taps;
        listed_run run = run_of_taps(self, taps);
        for (; at < count && !memcmp(band[at].taps, taps, sizeof band->taps); at++)
            if (run.row_count) add_stretch(product, run.first_stretch, stretch_at(self, band[at].row.c, 1, 0));
        end_run(product, run);
    }
    free(band);
}

static void add_sum_of_b(const tap_lister *self, span lines) {
    listed_product *product = self->product;
    int64_t length = self->narrow->sizes[SPATIAL_DIMS - 1], longest = product->longest_stretch;
    listed_run run = {.first_stretch = product->stretches.count, .accumulates = lines.first > 0, .sums_b = true};
    product->longest_stretch = 0;
    for (int64_t line = lines.first; line < lines.end; line++) {
        sum_stretch added = stretch_at(self, line * length, length, 0);
        added.a = (line - lines.first) * length * product->a_step; /* unused, so it need not keep lines apart */
        add_stretch(product, run.first_stretch, added);
    }
    product->longest_stretch = longest;
    end_run(product, run);
}

void list_taps(listed_product *product, const image *a, const image *b, const filter *weights) {
    const int last = SPATIAL_DIMS - 1;
    const kernel_axis *axes = weights->axes;
    tap_lister self = {product, a, a->is_wide ? a : b, a->is_wide ? b : a, weights, axes[0].taps * axes[1].taps * axes[2].taps, NULL};
    product->a_step = a->strides[last] * (a->is_wide ? axes[last].stride : 1);
    product->b_step = b->strides[last] * (a->is_wide ? 1 : axes[last].stride);
    product->bands_add_up = true;
    /* The hardware keeps up with panels of several lines. */
    product->prefetches = (is_by_lane(product) || self.taps == 1) && product->isa->panel_width * 4 <= CACHE_LINE;
    if (product->prefetches) product->longest_stretch = PREFETCHING_WORDS;

    bool joins_taps = a->is_wide && self.taps > 1 && weights->words < 2 * TILE_ROWS && self.taps * weights->words <= MOST_JOINED_ROWS;
    if (joins_taps && !(self.first_rows = calloc((size_t)self.taps << SPATIAL_DIMS, sizeof *self.first_rows))) {
        product->lacks_memory = true;
        return;
    }
    for (int64_t tap = 0; tap < (joins_taps ? self.taps : 1); tap++) add_channel_rows(&self, tap);
    /* An empty batch still has one band, which writes zeros. */
    int64_t lines = self.narrow->batch * self.narrow->sizes[0] * self.narrow->sizes[1];
    int64_t positions = BLOCK_WORDS;
    if (is_by_lane(product)) positions = smaller(positions, larger(BLOCK_WORDS / 4, prefetched_positions(product, weights, true)));
    int64_t bands = larger(1, divide_up(lines, larger(1, positions / self.narrow->sizes[last])));
    for (int64_t band = 0; band < bands; band++) {
        span own = {share_start(lines, band, bands), share_start(lines, band + 1, bands)};
        (joins_taps ? add_joined_taps : add_each_tap)(&self, own);
        if (product->b_sums.slot >= 0) add_sum_of_b(&self, own);
        end_band(product);
    }
    free(self.first_rows);
}
