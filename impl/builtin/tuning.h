/* The sizes at which work is divided or done another way. Results never depend on them, but for the order of a sum.
 * LCTS_MINIATURE shrinks them, so that small test cases take the paths of large problems. */
#ifndef LCTS_TUNING_H
#define LCTS_TUNING_H

#include "host.h"

#ifdef LCTS_MINIATURE
#define TUNED(real, miniature) (miniature)
#else
#define TUNED(real, miniature) (real)
#endif

/* Maps. Bytes are those of the widest operand. */
enum {
    TILE_BYTES = TUNED(16 << 10, 1024),     /* a source and a target tile fit in the first-level cache */
    SMALL_TILE_BYTES = TUNED(2 << 10, 256), /* out of cache, short phases let reading overlap writing */
    PREFETCHED_TILE_BYTES = TUNED(4 << 10, 512), /* two such tiles and the next two share the first-level cache */
    DISTRICT_BYTES = TUNED(1 << 20, 4096),  /* the TLB reaches over the pages of a source's and a target's */
    SWEPT_TILE_BYTES = TUNED(8 << 10, 1024),
    SWEPT_DISTRICT_BYTES = TUNED(128 << 10, 4096), /* gives each stretch of the source a page or two */
    RAGGED_RUN_BYTES = TUNED(1024, 160),    /* are worth streaming, though their ends are no whole lines */
    MOST_STRETCHES = 32,                    /* that the hardware prefetches at once */
    CACHE_WAYS = TUNED(8, 2),               /* of the first-level cache */
    CACHE_WAY_BYTES = TUNED(4096, 64),      /* addresses this far apart share a set of it */
    LONG_STRETCH = 256,                     /* bytes that main memory delivers efficiently */
    SEGMENT = TUNED(1024, 64),              /* elements that go through the steps together */
    THREAD_ELEMENTS = TUNED(16 << 10, 16),  /* fewer are done sooner than a thread wakes */
    CLEARED_BYTES = TUNED(32 << 10, 256), /* clearing a whole target this small is cheaper than finding its padding */
};
#define LARGE_COPY_BYTES TUNED(2 * host.second_cache_bytes, 1024)
#define LARGE_TILE_BYTES TUNED(host.second_cache_bytes / 16, 512)

/* An Intel core has few misses under way at once, and bursts of prefetches use them up. It does
 * better with a prefetch beside each access, and its string instructions write whole lines without reading them first. */
#define PREFETCHED_BYTES TUNED(host.is_intel ? LARGE_COPY_BYTES : INT64_MAX, 1536)
#define LONG_RUN_BYTES TUNED(host.is_intel ? 2048 : INT64_MAX, 256)

/* For a target beyond every cache, it pays all the same not to read it. A sweep gains that sooner. */
#define STREAMING_BYTES TUNED(host.streams_slowly ? INT64_MAX : 24 << 20, 4096)
#define LOOKAHEAD_BYTES TUNED(host.is_intel ? INT64_MAX : 16 << 20, 2048)
#define SWEPT_BYTES TUNED(host.is_intel && !host.streams_slowly ? 8 << 20 : INT64_MAX, 1024)

/* Windows. A run is the elements that lie side by side and share their taps. */
enum {
    LONG_RUN = TUNED(256, 24),     /* from here on, all its taps are folded at once */
    LONGEST_RUN = TUNED(1024, 32), /* no further dim joins it */
    BATCH_ELEMENTS = TUNED(2560, 160), /* of the short rows that are made together */
    REPEATED_TAPS = TUNED(1024, 256),  /* of the rows whose lists are kept and used again */
};

/* Reducers. */
enum {
    UNIT_ELEMENTS = TUNED(4096, 64),  /* go through a routine's passes together */
    PIECE_ELEMENTS = TUNED(2048, 48), /* are converted for one pass together */
    NARROWEST_PANEL = TUNED(256, 16), /* of the columns of a unit */
};
#define SETS_ELEMENTS TUNED(host.is_intel ? host.second_cache_bytes / 64 : UNIT_ELEMENTS, 64) /* of a unit of whole sets */
#define CACHED_ELEMENTS TUNED(host.second_cache_bytes / 16, 512) /* stay in cache from pass to pass */

/* Matrix products. A word is 32 bits of a row of A. */
enum {
    BLOCK_WORDS = TUNED(256, 8),        /* of the sum, when a block of B is used by several tiles */
    UNIT_BLOCK_WORDS = TUNED(512, 20),  /* when a matrix unit reads it from the second-level cache */
    LONG_BLOCK_WORDS = TUNED(4096, 16), /* when it is used once, where it lies */
    STRIDED_WORDS = TUNED(16, 3),       /* when its rows lie far apart, and each is a stream to prefetch */
    WIDENED_WORDS = TUNED(4096, 64),    /* of a B that one tile uses, converted at once */
    WIDENING_ROWS = TUNED(48, 8),       /* so many repay a copy of B's bytes in 16 bits */
    FEW_PANELS = TUNED(4, 2),           /* so many read A where it lies */
    SHORTEST_DOT = TUNED(64, 4),        /* vectors may run along a sum of this length */
    MOST_ROWS = TUNED(576, 20),
    BUFFERED_TILES = TUNED(8, 2),
    THREAD_PRODUCTS = TUNED(128 << 10, 64),
    PREFETCH_BYTES = 512,
    FEWEST_BAND_ROWS = TUNED(96, 7),
    MOST_BAND_ROWS = TUNED(1024, 20),
    PREFETCHING_WORDS = TUNED(16, 2),   /* of a stretch, so that the prefetches before each are few */
    MOST_JOINED_ROWS = TUNED(1024, 40), /* of all the taps of a gradient, if they are to share tiles */
};
#define A_BLOCK_WORDS TUNED(host.second_cache_bytes / 16, 20 * 16)

/* A band of a convolution's source stays in cache while all the weights pass, and a slice of those while the band does. */
#define BAND_WORDS TUNED(host.second_cache_bytes / 32, 256)
#define WEIGHTS_SLICE_BYTES TUNED(host.second_cache_bytes / 4, 4096)
#define MOST_PREFETCHED_BYTES TUNED(host.second_cache_bytes / 2, 4096) /* of an operand's next band or block */
#define OWN_TOTALS_BYTES TUNED(host.second_cache_bytes / 4, 8192)      /* of a gradient that each thread has a copy of */

#endif
