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

void list_positions(listed_product *product, const image *source, const filter *weights, const image *target) {
    const int last = SPATIAL_DIMS - 1;
    int64_t step = tap_step(&weights->axes[last], source->is_wide);
    /* Where no channels are summed, a stretch runs along the taps of the last dim. */
    product->a_step = is_by_lane(product) ? tap_part(&weights->axes[last], source->is_wide, step) * source->strides[last] : 4;
    product->b_step = is_by_lane(product) ? step * weights->tap_strides[last] : weights->word_stride;

    int64_t total = target->batch * target->sizes[0] * target->sizes[1] * target->sizes[2];
    if (!total) return;
    int64_t words = weights->words * (is_by_lane(product) ? product->columns : product->groups);
    int64_t most = larger(FEWEST_BAND_ROWS, smaller(MOST_BAND_ROWS, BAND_WORDS / words));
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
} tap_lister;

/* Positions along the last dim. */
typedef struct {
    int64_t first, end;
} span;

enum { EVERY_TAP = -1 };

/* Where, on one line of the narrow tensor, a tap falls inside the wide one. */
static span inside(const tap_lister *self, int64_t line, int64_t tap) {
    span found = {0, 0};
    for (int64_t dim = SPATIAL_DIMS - 1, rest = tap; dim >= 0; rest /= self->weights->axes[dim--].taps) {
        const kernel_axis *axis = &self->weights->axes[dim];
        int64_t low = tap == EVERY_TAP ? 0 : rest % axis->taps, high = tap == EVERY_TAP ? axis->taps - 1 : low;
        int64_t size = self->narrow->sizes[dim], room = self->wide->sizes[dim] + axis->padding - high * axis->spacing;
        span own = {divide_up(larger(axis->padding - low * axis->spacing, 0), axis->stride),
                    smaller(size, divide_up(larger(room, 0), axis->stride))};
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

static void add_span(const tap_lister *self, const listed_run *run, int64_t line, span part, int64_t tap_offset) {
    int64_t in_wide = tap_offset, in_narrow = 0, rest = line * self->narrow->sizes[SPATIAL_DIMS - 1] + part.first;
    for (int dim = SPATIAL_DIMS - 1; dim >= 0; rest /= self->narrow->sizes[dim--]) {
        const kernel_axis *axis = &self->weights->axes[dim];
        int64_t position = rest % self->narrow->sizes[dim];
        in_wide += (position * axis->stride - axis->padding) * self->wide->strides[dim];
        in_narrow += position * self->narrow->strides[dim];
    }
    in_wide += rest * self->wide->batch_stride;
    in_narrow += rest * self->narrow->batch_stride;
    sum_stretch added = {in_wide, in_narrow, part.end - part.first};
    add_stretch(self->product, run->first_stretch, self->a->is_wide ? added : (sum_stretch){in_narrow, in_wide, added.words});
}

/* Where the channels are too few for a tile, one run has the rows of all taps, at the positions where all are inside. */
static void add_lines(const tap_lister *self, int64_t taps, bool joins_taps, int64_t first_line, int64_t end_line) {
    listed_product *product = self->product;
    int64_t channels = self->weights->words;
    listed_run joined = {.row_count = taps * channels, .first_stretch = product->stretches.count, .accumulates = first_line > 0};
    for (int64_t line = first_line; joins_taps && line < end_line; line++)
        add_span(self, &joined, line, inside(self, line, EVERY_TAP), 0);
    if (joins_taps) end_run(product, joined);
    for (int64_t tap = 0; tap < taps; tap++) {
        listed_row offsets = tap_offsets(self, tap);
        listed_run run = {.row_count = channels, .first_stretch = product->stretches.count, .c = offsets.c,
                          .accumulates = joins_taps || first_line > 0};
        for (int64_t line = first_line; line < end_line; line++) {
            span whole = inside(self, line, tap), done = joins_taps ? inside(self, line, EVERY_TAP) : (span){0, 0};
            if (done.end) add_span(self, &run, line, (span){whole.first, done.first}, offsets.a);
            add_span(self, &run, line, (span){larger(whole.first, done.end), whole.end}, offsets.a);
        }
        end_run(product, run);
    }
    end_band(product);
}

void list_taps(listed_product *product, const image *a, const image *b, const filter *weights) {
    const int last = SPATIAL_DIMS - 1;
    const kernel_axis *axes = weights->axes;
    tap_lister self = {product, a, a->is_wide ? a : b, a->is_wide ? b : a, weights};
    product->a_step = a->strides[last] * (a->is_wide ? axes[last].stride : 1);
    product->b_step = b->strides[last] * (a->is_wide ? 1 : axes[last].stride);
    product->bands_add_up = true;

    int64_t taps = axes[0].taps * axes[1].taps * axes[2].taps;
    bool joins_taps = a->is_wide && weights->words < 2 * TILE_ROWS;
    for (int64_t tap = 0; tap < (joins_taps ? taps : 1); tap++) {
        listed_row first = tap_offsets(&self, tap);
        for (int64_t channel = 0; channel < weights->words; channel++)
            add_listed_row(product, (listed_row){first.a + channel * a->channel_stride, first.c + channel * weights->word_stride});
    }
    /* An empty batch still has one band, which writes zeros. */
    int64_t lines = self.narrow->batch * self.narrow->sizes[0] * self.narrow->sizes[1];
    int64_t bands = larger(1, divide_up(lines, larger(1, BLOCK_WORDS / self.narrow->sizes[last])));
    for (int64_t band = 0; band < bands; band++)
        add_lines(&self, taps, joins_taps, share_start(lines, band, bands), share_start(lines, band + 1, bands));
}
