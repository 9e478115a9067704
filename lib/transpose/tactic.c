#include "transpose/tactic.h"

#include "core/arith.h"
#include "core/assert.h"
#include "core/chooser.h"
#include "core/method.h"
#include "cpu/tuning.h"

enum {
    KIB = 1 << 10,
    LINE = OM_CACHE_LINE,
    NARROW_BYTES = 512,          /* a block spans input rows that are this short */
    WIDE_BYTES = 1280,           /* those this long are followed across many blocks */
    FEW_ROWS = 64,               /* of input, which one sweep can take */
    MIN_ROLLED_BYTES = 1280,     /* of an output row, to outweigh its ragged ends */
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

static bool is_doubly_crowded(const om_traits *copy) {
    return is_crowded(copy->in_crowding) && is_crowded(copy->out_crowding);
}

static bool should_stream(const om_traits *copy) {
    return 2 * copy->bytes > om_stream_threshold(OM_STREAM_TRANSPOSE);
}

/* Around the threshold, whether the data stays in the last cache depends on what else runs. */
static bool may_leave_cache(const om_traits *copy) {
    return 4 * copy->bytes > om_stream_threshold(OM_STREAM_TRANSPOSE);
}

static bool is_near_threshold(const om_traits *copy) {
    return 8 * copy->bytes > 3 * om_stream_threshold(OM_STREAM_TRANSPOSE);
}

static bool may_stay_in_cache(const om_traits *copy) {
    return 8 * copy->bytes <= 5 * om_cache_sizes()->last;
}

static bool is_narrow(const om_traits *copy) {
    return copy->width * copy->size <= NARROW_BYTES;
}

/* Input with gaps takes more of the cache than its size, so it may need prefetching sooner. */
static om_prefetch usual_prefetch(const om_traits *copy) {
    const int64_t step = om_min(copy->in_step, LINE);
    const int64_t spread = step > copy->size ? step / copy->size : 1;
    const double held = (double)copy->bytes * (double)(spread + 1);
    return 4 * held > 3 * (double)om_stream_threshold(OM_STREAM_TRANSPOSE) ? OM_PREFETCH_ROWS
                                                                           : OM_PREFETCH_NOTHING;
}

/* Merges and tiles of bytes read so many rows at once that crowded ones evict one another. */
static bool needs_spreading(const om_traits *copy) {
    return is_crowded(copy->in_crowding) && copy->height <= FEW_ROWS &&
           (copy->method == OM_BY_MERGES || copy->size == 1);
}

/* A sweep that is two cache lines high keeps few enough rows open for the hardware to prefetch them
 * all. Tight input gets half as many. Short output rows are written whole, which is in order.
 * Blocks follow the output, so that threads write rows of their own. */
static om_tactic low_sweeps(const om_traits *copy) {
    const bool is_dense = copy->in_step == copy->size;
    om_tactic tactic = {.prefetch = usual_prefetch(copy),
                        .block_bytes = large_block(),
                        .run_bytes = KIB,
                        .sweep_bytes = copy->height <= FEW_ROWS ? 0 : 2 * LINE,
                        .prefetches_output = is_dense && may_leave_cache(copy) && !is_narrow(copy),
                        .follows_output = is_dense || copy->method == OM_BY_ELEMENTS,
                        .packs = needs_spreading(copy)};
    if (copy->method == OM_BY_PADDED_TILES)
        tactic.follows_output = copy->bytes <= om_cache_sizes()->l2;
    if (copy->method != OM_BY_TILES || !is_dense)
        return tactic;
    tactic.block_bytes *= 4;
    const bool is_far =
        copy->bytes > 4 * om_cache_sizes()->l2 && copy->width * copy->size >= 2 * WIDE_BYTES;
    if (is_far || tactic.prefetches_output)
        tactic.prefetch = OM_PREFETCH_NEAR;
    tactic.prefetches_output &= is_near_threshold(copy); /* it costs 7% while the data stays */
    if (is_tight(copy->in_crowding) || (tactic.sweep_bytes && is_near_threshold(copy)))
        tactic.sweep_bytes = LINE;
    return tactic;
}

static om_tactic diagonals(const om_traits *copy) {
    return (om_tactic){.prefetch = may_leave_cache(copy) ? OM_PREFETCH_NEAR : OM_PREFETCH_NOTHING,
                       .block_bytes = large_block(),
                       .run_bytes = copy->size <= 2 ? 8 * LINE : 4 * LINE,
                       .sweep_bytes = copy->size <= 2 ? 2 * LINE : 0,
                       .diagonal = true,
                       .follows_output = true};
}

static om_tactic packed_blocks(const om_traits *copy) {
    return (om_tactic){.block_bytes = 16 * KIB,
                       .run_bytes = 4 * LINE,
                       .diagonal = is_crowded(copy->out_crowding) && copy->size <= 2,
                       .follows_output = true,
                       .packs = true};
}

/* Output rows that are a few lines long, and start anywhere in one. The hardware prefetches neither
 * tensor, and streaming would leave many ragged ends unless the rows join up. */
static bool has_ragged_rows(const om_traits *copy) {
    return copy->height * copy->size < KIB && !copy->aligns_alike && !is_narrow(copy);
}

static om_tactic prefetched_blocks(void) {
    return (om_tactic){.prefetch = OM_PREFETCH_ROWS,
                       .prefetches_output = true,
                       .block_bytes = large_block() / 2,
                       .run_bytes = 512,
                       .follows_output = true};
}

static om_tactic first_cached(const om_traits *copy) {
    if (copy->method != OM_BY_TILES || copy->in_step != copy->size)
        return low_sweeps(copy);
    if (is_near_threshold(copy) && has_ragged_rows(copy) && !is_crowded(copy->in_crowding))
        return prefetched_blocks();
    const bool crowded_input = is_crowded(copy->in_crowding) && copy->size <= 4;
    const bool has_diagonals = copy->is_even && copy->height * copy->size >= 4 * LINE;
    if (crowded_input && !has_diagonals)
        return copy->size == 1 ? packed_blocks(copy) : low_sweeps(copy);
    return crowded_input || is_crowded(copy->out_crowding) ? diagonals(copy) : low_sweeps(copy);
}

/* Tall, narrow blocks, which prefetch the next lines of hundreds of rows. */
static om_tactic strips(const om_traits *copy, om_store_mode store) {
    return (om_tactic){.store = store,
                       .prefetch = OM_PREFETCH_TILES,
                       .prefetches_output = true,
                       .block_bytes = 32 * KIB,
                       .run_bytes = copy->size <= 2 && store != OM_STORE_CACHED ? 512 : KIB};
}

/* Whether tiles can stream whole lines themselves, given an aligned output. */
static bool streams_directly(const om_traits *copy) {
    return copy->aligns_alike && copy->near_crowding <= OM_MOST_NEAR_CROWDING;
}

/* Blocks whose input is prefetched a few rows at a time. Memory serves that order best. A whole
 * strip of small elements would not stay in L1 until its lines are used up. */
static om_tactic slabs(const om_traits *copy, om_store_mode store) {
    const bool is_small = copy->size <= 2;
    /* Crowded output is staged, and a narrow block of this size fits the buffer whole. */
    const bool fits_stage = is_narrow(copy) && is_crowded(copy->out_crowding);
    return (om_tactic){.store = store,
                       .prefetch = usual_prefetch(copy),
                       .block_bytes = is_small     ? large_block()
                                      : fits_stage ? 32 * KIB
                                                   : large_block() / 2,
                       .run_bytes = is_small ? 768 : 512,
                       .sweep_bytes = is_small && !streams_directly(copy) ? LINE : 0,
                       .packs = needs_spreading(copy)};
}

/* Long sweeps of a few rows, which the hardware prefetches too. */
static om_tactic streamed_sweeps(om_prefetch prefetch) {
    return (om_tactic){.store = OM_STORE_STREAMED,
                       .prefetch = prefetch,
                       .block_bytes = 4 * large_block(),
                       .run_bytes = 512,
                       .sweep_bytes = LINE};
}

/* For rows that are crowded in both tensors. */
static om_tactic staged_diagonals(const om_traits *copy) {
    return (om_tactic){.store = OM_STORE_STAGED,
                       .prefetch = copy->size <= 2 ? OM_PREFETCH_NEAR : OM_PREFETCH_ROWS,
                       .block_bytes = copy->size <= 2 ? large_block() : large_block() / 2,
                       .run_bytes = 512,
                       .diagonal = true};
}

static om_tactic rolls(om_prefetch prefetch) {
    return (om_tactic){.store = OM_STORE_STAGED,
                       .prefetch = prefetch,
                       .block_bytes =
                           prefetch == OM_PREFETCH_TILES ? large_block() / 2 : large_block(),
                       .run_bytes = KIB,
                       .rolls = true};
}

/* Rolling writes one line of each row in turn, so no two of them may share a set. */
static bool suits_rolls(const om_traits *copy) {
    return !copy->aligns_alike && copy->near_crowding == 1 && copy->size <= 8 &&
           copy->height * copy->size >= MIN_ROLLED_BYTES && copy->in_step == copy->size;
}

static om_tactic first_streaming(const om_traits *copy, om_store_mode store) {
    if (copy->method == OM_BY_PADDED_TILES)
        return low_sweeps(copy);
    if (copy->method != OM_BY_TILES || needs_spreading(copy) || copy->in_step != copy->size)
        return slabs(copy, store);
    if (suits_rolls(copy))
        return rolls(is_narrow(copy) && !may_stay_in_cache(copy) ? OM_PREFETCH_ROWS
                                                                 : OM_PREFETCH_TILES);
    if (is_doubly_crowded(copy) && !om_method_forced("streamed"))
        return staged_diagonals(copy);
    if (copy->width * copy->size < WIDE_BYTES || is_crowded(copy->in_crowding))
        return slabs(copy, store);
    /* A sweep of bytes has too many rows for memory to serve well. */
    if (store == OM_STORE_STREAMED && streams_directly(copy) &&
        (copy->size > 1 || may_stay_in_cache(copy)))
        return streamed_sweeps(OM_PREFETCH_NEAR);
    /* Strips are faster while a good part of the input is still in the last cache. */
    return copy->size > 2 && may_stay_in_cache(copy) ? strips(copy, store) : slabs(copy, store);
}

/* Near the threshold, crowded output rows of small elements are already faster staged. */
static bool streams_first(const om_traits *copy) {
    const bool has_tiles = copy->method == OM_BY_TILES && copy->in_step == copy->size;
    if (has_tiles && copy->size <= 2 && is_crowded(copy->out_crowding))
        return is_near_threshold(copy);
    return should_stream(copy) && !(has_tiles && has_ragged_rows(copy) && !copy->joins_rows);
}

om_tactic om_first_tactic(const om_traits *copy) {
    if (om_method_forced("staged"))
        return first_streaming(copy, OM_STORE_STAGED);
    return om_prefer_method("streamed", "cached", streams_first(copy))
               ? first_streaming(copy, OM_STORE_STREAMED)
               : first_cached(copy);
}

/* Such rows may be a few channels, which can be split once they are packed. */
static bool has_short_rows(const om_traits *copy) {
    return copy->size <= 4 && (copy->method == OM_BY_PATTERNS || copy->width * copy->size < LINE);
}

/* Each of these is the best on some kind of layout. The likeliest come first. */
static om_tactic *add_cached(om_tactic *next, const om_traits *copy) {
    const int large = large_block();
    const bool is_spread = !is_tight(copy->in_crowding) && !is_tight(copy->out_crowding);
    om_tactic usual = low_sweeps(copy), other = usual;
    *next++ = usual;
    if (!is_spread && copy->method == OM_BY_TILES)
        *next++ = diagonals(copy);
    if (is_tight(copy->in_crowding) || has_short_rows(copy))
        *next++ = packed_blocks(copy);
    other.follows_output = other.packs = other.prefetches_output = false;
    other.prefetch = OM_PREFETCH_NOTHING;
    *next++ = other;
    other.sweep_bytes = usual.sweep_bytes == LINE ? 2 * LINE : LINE;
    *next++ = other;
    *next++ = (om_tactic){.block_bytes = large / 2,
                          .run_bytes = 4 * LINE,
                          .follows_output = true,
                          .longer_runs = true};
    *next++ = (om_tactic){.block_bytes = large,
                          .run_bytes = KIB,
                          .sweep_bytes = 4 * LINE,
                          .follows_output = true,
                          .other_kernel = true};
    *next++ =
        (om_tactic){.block_bytes = 4 * large, .run_bytes = 2 * LINE, .longer_runs = !is_spread};
    if (may_leave_cache(copy))
        return next;
    *next++ = (om_tactic){.block_bytes = copy->method == OM_BY_TILES ? 4 * large : 16 * KIB,
                          .run_bytes = 4 * KIB,
                          .sweep_bytes = 2 * LINE,
                          .follows_output = true};
    /* Small data may all be in the caller's L2. */
    usual.one_thread = copy->bytes <= om_cache_sizes()->l2;
    usual.prefetch = usual.one_thread ? usual.prefetch : OM_PREFETCH_NEAR;
    *next++ = usual;
    return next;
}

/* These calls are long, so only the likely winners are tried. */
static om_tactic *add_streaming(om_tactic *next, const om_traits *copy) {
    om_tactic other = slabs(copy, OM_STORE_STREAMED);
    if (copy->method != OM_BY_TILES) {
        *next++ = streamed_sweeps(OM_PREFETCH_NOTHING);
        *next++ = strips(copy, OM_STORE_STREAMED);
        return next;
    }
    if (suits_rolls(copy) || (copy->size == 1 && streams_directly(copy) && !is_narrow(copy)))
        *next++ = rolls(OM_PREFETCH_NEAR);
    *next++ = other;
    *next++ = is_doubly_crowded(copy) ? staged_diagonals(copy) : streamed_sweeps(OM_PREFETCH_NEAR);
    other.sweep_bytes = other.sweep_bytes ? 0 : LINE;
    *next++ = other;
    if (!is_narrow(copy))
        *next++ = strips(copy, OM_STORE_STREAMED);
    return next;
}

/* Around the threshold, both kinds of store compete. Short rows gain little by streaming. */
int om_rival_tactics(om_tactic *rivals, const om_traits *copy) {
    if (copy->bytes < MIN_TIMED_BYTES || om_any_method_forced())
        return 0;
    om_tactic *next = rivals;
    if (should_stream(copy)) {
        if (may_stay_in_cache(copy))
            *next++ = first_cached(copy);
        next = add_streaming(next, copy);
        if (may_stay_in_cache(copy) || copy->height * copy->size <= NARROW_BYTES)
            *next++ = strips(copy, OM_STORE_CACHED);
        if (may_stay_in_cache(copy))
            *next++ = (om_tactic){
                .block_bytes = 4 * large_block(), .run_bytes = KIB, .sweep_bytes = LINE};
    } else {
        next = add_cached(next, copy);
        if (may_leave_cache(copy))
            *next++ = strips(copy, OM_STORE_CACHED);
        if (is_near_threshold(copy))
            *next++ = first_streaming(copy, OM_STORE_STREAMED);
    }
    OM_ASSERT(next - rivals < OM_MAX_CANDIDATES);
    return (int)(next - rivals);
}

/* A call finds in the caches what the one before it left, unless the data is too large to stay. */
int om_calls_per_heat(const om_traits *copy) {
    return may_stay_in_cache(copy) ? 2 : 1;
}
