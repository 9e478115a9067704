#include "transpose/tactic.h"

#include "core/arith.h"
#include "core/assert.h"
#include "core/chooser.h"
#include "core/method.h"
#include "cpu/tuning.h"

enum {
    KIB = 1 << 10,
    LINE = OM_CACHE_LINE,
    BAND = 16,
    NARROW_BYTES = 512,          /* a block spans input rows that are this short */
    WIDE_BYTES = 1280,           /* those this long are followed across many blocks */
    MAX_SPREAD_ROWS = 64,        /* the most rows that the first tactic packs only to spread them */
    MIN_TIMED_BYTES = 128 * KIB, /* a few microseconds of work */
};

/* The block that is being moved and the next one fit in half of L2. */
static int large_block(void) {
    return (int)om_min(om_max(om_cache_sizes()->l2 / 4, 32 * KIB), 128 * KIB);
}

static bool is_crowded(int crowding) {
    return crowding > om_get_tuning()->l1_ways;
}

static bool is_tight(int crowding) {
    return 2 * crowding > om_get_tuning()->l1_ways;
}

static bool should_stream(const om_traits *copy) {
    return 2 * copy->bytes > om_stream_threshold(OM_STREAM_TRANSPOSE);
}

/* Input with gaps takes more of the cache than its size, so it may need prefetching sooner. */
static om_prefetch usual_prefetch(const om_traits *copy) {
    const int64_t step = om_min(copy->in_step, LINE);
    const int64_t spread = step > copy->size ? step / copy->size : 1;
    const double held = (double)copy->bytes * (double)(spread + 1 + (copy->method == OM_BY_MERGES));
    return held > (double)om_stream_threshold(OM_STREAM_TRANSPOSE) ? OM_PREFETCH_ROWS
                                                                   : OM_PREFETCH_NOTHING;
}

/* Merges and tiles of bytes read so many rows at once that crowded ones evict one another. */
static bool needs_spreading(const om_traits *copy) {
    return is_crowded(copy->in_crowding) && copy->height <= MAX_SPREAD_ROWS &&
           (copy->method == OM_BY_MERGES || copy->size == 1);
}

/* A sweep that is two cache lines high keeps few enough rows open for the hardware to prefetch them
 * all. Crowded input gets half as many, and crowded output is written in longer runs. */
static om_tactic low_sweeps(const om_traits *copy) {
    int sweep_bytes = 2 * LINE;
    if (is_tight(copy->in_crowding) && !is_crowded(copy->out_crowding))
        sweep_bytes = LINE;
    else if (is_crowded(copy->out_crowding) && !is_crowded(copy->in_crowding))
        sweep_bytes = 4 * LINE;
    return (om_tactic){.prefetch = usual_prefetch(copy),
                       .block_bytes = large_block(),
                       .run_bytes = KIB,
                       .sweep_bytes = sweep_bytes,
                       .follows_output = copy->method == OM_BY_ELEMENTS,
                       .packs = needs_spreading(copy)};
}

static bool is_narrow(const om_traits *copy) {
    return copy->width * copy->size <= NARROW_BYTES;
}

/* Tall, narrow blocks, which prefetch the next lines of hundreds of rows. */
static om_tactic strips(const om_traits *copy, om_store_mode store) {
    return (om_tactic){.store = store,
                       .prefetch = OM_PREFETCH_TILES,
                       .block_bytes = copy->size <= 2 ? 16 * KIB : 32 * KIB,
                       .run_bytes = copy->size <= 2 ? 512 : KIB};
}

/* Large blocks, whose input is prefetched row by row. Memory serves that order best. */
static om_tactic slabs(const om_traits *copy, om_store_mode store) {
    const bool across = is_crowded(copy->in_crowding) && !is_crowded(copy->out_crowding);
    return (om_tactic){.store = store,
                       .prefetch = usual_prefetch(copy),
                       .block_bytes = large_block(),
                       .run_bytes = 768,
                       .sweep_bytes = across ? LINE : 0,
                       .thin_strips = is_tight(copy->out_crowding),
                       .packs = needs_spreading(copy)};
}

/* For a narrow matrix whose output is crowded, and so staged: a whole block fits the buffer. */
static om_tactic small_slabs(const om_traits *copy, om_store_mode store) {
    return (om_tactic){.store = store,
                       .prefetch = usual_prefetch(copy),
                       .block_bytes = 32 * KIB,
                       .run_bytes = 512};
}

/* For rows that are crowded in both tensors. A block goes to the staging buffer band by band and
 * leaves it row by row, so only a few rows of a tensor are ever open. */
static om_tactic bands(const om_traits *copy) {
    return (om_tactic){.store = OM_STORE_STAGED,
                       .prefetch = usual_prefetch(copy),
                       .block_bytes = 24 * KIB,
                       .run_bytes = copy->size == 1 ? 256 : 512,
                       .sweep_bytes = BAND};
}

/* Strips are faster while a good part of the input is still in the last cache. */
static om_tactic first_streaming(const om_traits *copy, om_store_mode store) {
    if (copy->method != OM_BY_TILES || needs_spreading(copy))
        return slabs(copy, store);
    if (is_narrow(copy))
        return is_crowded(copy->out_crowding) ? small_slabs(copy, store) : slabs(copy, store);
    if (is_crowded(copy->in_crowding))
        return is_crowded(copy->out_crowding) && copy->size <= 4 && !om_method_forced("streamed")
                   ? bands(copy)
                   : slabs(copy, store);
    return copy->width * copy->size >= WIDE_BYTES && 2 * copy->bytes <= 3 * om_cache_sizes()->last
               ? strips(copy, store)
               : slabs(copy, store);
}

om_tactic om_first_tactic(const om_traits *copy) {
    if (om_method_forced("staged"))
        return first_streaming(copy, OM_STORE_STAGED);
    return om_prefer_method("streamed", "cached", should_stream(copy))
               ? first_streaming(copy, OM_STORE_STREAMED)
               : low_sweeps(copy);
}

/* Such rows may be a few channels, which can be split once they are packed. */
static bool has_short_rows(const om_traits *copy) {
    return copy->size <= 4 && (copy->method == OM_BY_PATTERNS || copy->width * copy->size < LINE);
}

/* Each of these is the best on some kind of layout. */
static om_tactic *add_cached(om_tactic *next, const om_traits *copy) {
    const int large = large_block();
    om_tactic other_height = low_sweeps(copy), other_order = other_height;
    const int height = other_height.sweep_bytes;
    other_height.sweep_bytes = height == LINE ? 2 * LINE : height == 2 * LINE ? LINE : 0;
    other_height.packs = false;
    other_order.follows_output = !other_order.follows_output;
    *next++ = other_height;
    *next++ = other_order;
    *next++ = (om_tactic){.block_bytes = 16 * KIB, .run_bytes = LINE};
    *next++ = (om_tactic){.block_bytes = large / 2, .run_bytes = 2 * LINE, .longer_runs = true};
    /* Threads do better if each has output rows of its own. */
    *next++ = (om_tactic){.block_bytes = large / 2,
                          .run_bytes = 4 * LINE,
                          .follows_output = true,
                          .longer_runs = true};
    *next++ = (om_tactic){.block_bytes = copy->method == OM_BY_TILES ? large : 16 * KIB,
                          .run_bytes = 4 * KIB,
                          .sweep_bytes = 2 * LINE,
                          .follows_output = true};
    *next++ = (om_tactic){.block_bytes = large,
                          .run_bytes = KIB,
                          .sweep_bytes = 4 * LINE,
                          .follows_output = true,
                          .other_kernel = true};
    if (is_tight(copy->in_crowding) || has_short_rows(copy))
        *next++ = (om_tactic){
            .block_bytes = 16 * KIB, .run_bytes = 4 * LINE, .follows_output = true, .packs = true};
    if (is_tight(copy->out_crowding)) /* fewer open rows of output fit a set's ways */
        *next++ = (om_tactic){.block_bytes = large / 2,
                              .run_bytes = is_tight(copy->in_crowding) ? 4 * LINE : KIB,
                              .thin_strips = true};
    if (copy->bytes > om_cache_sizes()->l2) {
        *next++ = strips(copy, OM_STORE_CACHED);
    } else { /* the data may all be in the caller's L2 */
        *next = low_sweeps(copy);
        next++->one_thread = true;
    }
    return next;
}

/* These calls are long, so only the likely winners are tried. */
static om_tactic *add_streaming(om_tactic *next, const om_traits *copy) {
    const int64_t last = om_cache_sizes()->last;
    const om_tactic usual = slabs(copy, OM_STORE_STREAMED);
    om_tactic low = usual;
    low.sweep_bytes = 2 * LINE;
    low.thin_strips = false;
    if (copy->method == OM_BY_TILES && is_narrow(copy)) {
        *next++ = low;
        *next++ = small_slabs(copy, OM_STORE_STREAMED);
    } else if (copy->method == OM_BY_TILES) {
        *next++ = usual;
        *next++ = is_crowded(copy->in_crowding) ? bands(copy) : strips(copy, OM_STORE_STREAMED);
    }
    if (copy->bytes <= last && is_narrow(copy))
        *next++ = strips(copy, OM_STORE_STREAMED);
    low.prefetch = OM_PREFETCH_NOTHING;
    if (2 * copy->bytes <= last || copy->method == OM_BY_ELEMENTS)
        *next++ = low;
    return next;
}

/* Whether the data stays in the last cache depends on what else runs, so just above the threshold
 * both kinds of store compete. Those of one kind run in a row, so that the cache has time to
 * settle. */
int om_rival_tactics(om_tactic *rivals, const om_traits *copy) {
    if (copy->bytes < MIN_TIMED_BYTES || om_any_method_forced())
        return 0;
    om_tactic *next = rivals;
    if (!should_stream(copy)) {
        next = add_cached(next, copy);
    } else {
        next = add_streaming(next, copy);
        if (2 * copy->bytes <= om_cache_sizes()->last) {
            *next++ = low_sweeps(copy);
            *next++ = strips(copy, OM_STORE_CACHED);
            *next = low_sweeps(copy);
            next++->prefetch = OM_PREFETCH_NOTHING;
        }
    }
    OM_ASSERT(next - rivals < OM_MAX_CANDIDATES);
    return (int)(next - rivals);
}

/* The call before matters if it leaves the data in L2, or if it may have streamed it out of the
 * last cache. */
int om_calls_per_heat(const om_traits *copy) {
    const om_caches *caches = om_cache_sizes();
    if (should_stream(copy))
        return 2 * copy->bytes <= caches->last ? 2 : 1;
    return copy->bytes <= 4 * caches->l2 ? 2 : 1;
}
