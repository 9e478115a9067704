/* Transposes tiles in registers, and expands packed bits to bytes. A segment is a 128-bit part
 * of a vector. Most shuffles work within segments. At the edges, tiles overlap their neighbours. */
#include "core/dispatch.h"
#include "quant/kernels/narrow_tiles.h"
#include "quant/kernels/rows.h"
#include "simd/zip.h"

/* How a vector is loaded from a row whose elements are `step` apart. There are `step` loads, each
 * of which starts at the last lane of the one before. If step and lanes - 1 have no common factor,
 * the elements all arrive in different lanes, so masks merge them and no shuffle is needed:
 *
 *     memory   a . b . c . d
 *     loads    a . b .
 *                    . c . d
 *     merged   a c b d
 *
 * The transpose puts them in order for free, by storing its rows in other places. */
typedef struct gaps {
    int64_t step;
    vu8 masks[QUANT_MAX_STEP];
    uint8_t columns[VEC_BYTES]; /* the one that each lane holds */
} gaps;

static void find_gaps(gaps *found, int step, int size) {
    OM_ASSERT(step > 1 && step <= QUANT_MAX_STEP);
    const int lanes = VEC_BYTES / size;
    *found = (gaps){.step = step};
    for (int column = 0, load = 0, lane = 0; column < lanes; column++, lane += step) {
        for (; lane >= lanes; lane -= lanes - 1)
            load++;
        for (int byte = 0; byte < size; byte++)
            found->masks[load][lane * size + byte] = UINT8_MAX;
        found->columns[lane] = (uint8_t)column;
    }
}

/* Here and below, `between` is null for rows without gaps. */
INLINE int64_t column_in(const gaps *between, int lane) {
    return between ? between->columns[lane] : lane;
}

/* The distance from the rows at `row` to what they prefetch, or 0. Past the last row, that is in
 * the next matrix. */
INLINE int64_t lead_of(const quant_transpose_job *job, int64_t row) {
    return !job->lead || row + job->lead < job->rows
               ? job->lead * job->from_pitch
               : (job->lead - job->rows) * job->from_pitch + job->ahead;
}

/* Prefetches the end of a cache line's worth of each row. Its start came with the one before. */
INLINE void prefetch_rows(const char *from, int64_t pitch, int rows, int64_t lead) {
    UNROLL
    for (int k = 0; k < rows; k++)
        prefetch((uintptr_t)from + k * pitch + lead + OM_CACHE_LINE - 1);
}

/* Loads a vector from each of `count` rows. With `prefetches`, a cache line starts here. */
INLINE void load_rows(vu8 *rows, int count, const char *from, int64_t pitch, int size,
                      const gaps *between, bool prefetches, int64_t lead) {
    UNROLL
    for (int k = 0; k < count; k++)
        rows[k] = between ? (vu8){0} : vec_load_once(from + k * pitch);
    for (int64_t load = 0; between && load < between->step; load++) {
        const char *first = from + load * (VEC_BYTES - size);
        UNROLL
        for (int k = 0; k < count; k++)
            rows[k] |= vec_load(first + k * pitch) & between->masks[load];
    }
    for (int64_t line = 0; prefetches && line < (between ? between->step : 1); line++)
        prefetch_rows(from + line * OM_CACHE_LINE, pitch, count, lead);
}

/* If a segment has `count` elements, this transposes it. */
INLINE void zip_rows(vu8 *rows, int count, int size) {
    seg_zip_rounds(rows, count, size, __builtin_ctz(count));
}

/* Transposes a square of words that is one vector wide. It is a grid of small squares, each one
 * segment wide. Those are transposed in place, and then exchanged:
 *
 *     A B        A' B'        A' C'
 *     C D   ->   C' D'   ->   B' D'
 */
INLINE void transpose_square(char *to, int64_t pitch, vu8 rows[LANES32], const gaps *between) {
    enum { SIDE = SEGMENT_BYTES / 4 };
    UNROLL
    for (int group = 0; group < SEGMENTS; group++)
        zip_rows(rows + group * SIDE, SIDE, 4);
    UNROLL
    for (int k = 0; k < SIDE; k++) {
        vu8 square[SEGMENTS];
        UNROLL
        for (int group = 0; group < SEGMENTS; group++)
            square[group] = rows[group * SIDE + k];
        seg_transpose(square);
        UNROLL
        for (int group = 0; group < SEGMENTS; group++)
            vec_store(to + column_in(between, group * SIDE + k) * pitch, square[group]);
    }
}

/* Prefetches as many cache lines as a square of words has, going along each row before the next.
 * Going down crowded rows would fill one set of L1 at a time. */
INLINE void prefetch_along(uintptr_t *row, int64_t *done, int64_t bytes, int64_t pitch) {
    UNROLL
    for (int line = 0; line < LANES32 * VEC_BYTES / OM_CACHE_LINE; line++) {
        prefetch(*row + *done + OM_CACHE_LINE - 1);
        if ((*done += OM_CACHE_LINE) >= bytes)
            *done = 0, *row += pitch;
    }
}

INLINE void transpose_wide_words(quant_transpose_job job, const gaps *between) {
    const bool along = !between && job.lead && job.from_pitch % QUANT_CROWDED_PITCH == 0;
    for (int64_t down = 0; down < job.rows; down += LANES32) {
        const int64_t row = om_min(down, job.rows - LANES32), lead = lead_of(&job, row);
        uintptr_t led = (uintptr_t)job.from + row * job.from_pitch + lead;
        for (int64_t across = 0, done = 0; across < job.columns; across += LANES32) {
            if (along)
                prefetch_along(&led, &done, job.columns * 4, job.from_pitch);
            const int64_t column = om_min(across, job.columns - LANES32);
            const int64_t skipped = column * 4 * (between ? job.step : 1);
            vu8 rows[LANES32];
            load_rows(rows, LANES32, job.from + row * job.from_pitch + skipped, job.from_pitch, 4,
                      between, lead && !along && across * 4 % OM_CACHE_LINE == 0, lead);
            transpose_square(job.to + column * job.to_pitch + row * 4, job.to_pitch, rows, between);
        }
    }
}

/* Bytes are transposed in two steps, a slab at a time. `fold` does the first three rounds of
 * shuffles on one band of rows, and leaves it in L1. With more rows at once, they would evict one
 * another if their pitch is a power of two. `unfold` does the rest on all the slab's bands, and
 * writes whole cache lines. */
enum {
    BAND = 8,
    SLAB_ROWS = OM_CACHE_LINE,
    SLAB_COLUMNS = 256,
    BANDS_PER_VECTOR = VEC_BYTES / BAND
};

/* [group of VEC_BYTES columns][vector of a folded band][band] */
typedef vu8 folded_slab[SLAB_COLUMNS / VEC_BYTES][BAND][SLAB_ROWS / BAND];

INLINE void fold(folded_slab slab, int64_t band, const char *from, int64_t pitch, int64_t columns,
                 const gaps *between, int64_t lead) {
    for (int64_t across = 0; across < columns; across += VEC_BYTES, slab++) {
        const int64_t skipped = om_min(across, columns - VEC_BYTES) * (between ? between->step : 1);
        vu8 rows[BAND];
        load_rows(rows, BAND, from + skipped, pitch, 1, between,
                  lead && across % OM_CACHE_LINE == 0, lead);
        zip_rows(rows, BAND, 1);
        UNROLL
        for (int k = 0; k < BAND; k++)
            (*slab)[k][band] = rows[k];
    }
}

/* Vector k of a folded band holds lanes 2k and 2k + 1 of each segment, as eight bytes each:
 *
 *     segment of vector k   | rows 0..7 of lane 2k | rows 0..7 of lane 2k + 1 |
 *
 * Interleaving two bands by eight bytes gives 16 rows of a lane, and seg_transpose gives the
 * rest. */
INLINE void unfold_vector(char *to, int64_t pitch, const vu8 *folded, int k, const gaps *between) {
    vu8 bands[BANDS_PER_VECTOR];
    UNROLL
    for (int band = 0; band < BANDS_PER_VECTOR; band++)
        bands[band] = vec_load_once(folded + band);
    UNROLL
    for (int odd = 0; odd < 2; odd++) {
        vu8 square[SEGMENTS];
        UNROLL
        for (int part = 0; part < SEGMENTS; part++)
            square[part] = seg_zip(bands[2 * part], bands[2 * part + 1], BAND, odd);
        seg_transpose(square);
        UNROLL
        for (int part = 0; part < SEGMENTS; part++)
            vec_store(to + column_in(between, part * SEGMENT_BYTES + 2 * k + odd) * pitch,
                      square[part]);
    }
}

INLINE void unfold(char *to, int64_t pitch, folded_slab slab, int64_t columns, int rows,
                   const gaps *between) {
    for (int64_t across = 0; across < columns; across += VEC_BYTES, slab++) {
        char *first = to + om_min(across, columns - VEC_BYTES) * pitch;
        _Pragma("GCC unroll 1") for (int k = 0; k < BAND; k++) {
            UNROLL
            for (int row = 0; row < rows; row += VEC_BYTES)
                unfold_vector(first + row, pitch, &(*slab)[k][row / BAND], between ? k : 0,
                              between);
            first += between ? 0 : 2 * pitch;
        }
    }
}

INLINE void transpose_wide_bytes(quant_transpose_job job, const gaps *between) {
    folded_slab slab;
    for (int64_t down = 0, rows; down < job.rows; down += rows) {
        rows = job.rows - down >= SLAB_ROWS ? SLAB_ROWS : VEC_BYTES;
        const int64_t top = om_min(down, job.rows - rows);
        for (int64_t across = 0; across < job.columns; across += SLAB_COLUMNS) {
            const int64_t left = om_min(across, job.columns - VEC_BYTES);
            const int64_t columns = om_min(SLAB_COLUMNS, job.columns - left);
            const char *from = job.from + top * job.from_pitch + left * (between ? job.step : 1);
            for (int64_t row = 0; row < rows; row += BAND)
                fold(slab, row / BAND, from + row * job.from_pitch, job.from_pitch, columns,
                     between, lead_of(&job, top + row));
            char *to = job.to + left * job.to_pitch + top;
            if (rows == SLAB_ROWS)
                unfold(to, job.to_pitch, slab, columns, SLAB_ROWS, between);
            else
                unfold(to, job.to_pitch, slab, columns, VEC_BYTES, between);
        }
    }
}

INLINE void transpose_wide(quant_transpose_job job, int size, const gaps *between) {
    if (size == 1)
        transpose_wide_bytes(job, between);
    else
        transpose_wide_words(job, between);
}

INLINE void transpose(quant_transpose_job job, int size) {
    if (om_min(job.rows, job.columns) < VEC_BYTES / size) {
        transpose_narrow_tiles(job, size);
    } else if (job.step > 1) {
        gaps between;
        find_gaps(&between, (int)job.step, size);
        transpose_wide(job, size, &between);
    } else if (!job.lead) {
        job.lead = 0; /* as a constant, which leaves these loops without tests for prefetching */
        transpose_wide(job, size, NULL);
    } else {
        transpose_wide(job, size, NULL);
    }
}

__attribute__((noinline)) static void transpose_bytes(const quant_transpose_job *job) {
    transpose(*job, 1);
}

__attribute__((noinline)) static void transpose_words(const quant_transpose_job *job) {
    transpose(*job, 4);
}

INLINE quant_transpose_job dense_job(char *to, const char *from, int64_t rows, int64_t columns,
                                     int size) {
    return (quant_transpose_job){to, from, rows * size, columns * size, rows, columns, .step = 1};
}

/* Setting up the loops over tiles would take as long as transposing the smallest matrix. */
static void transpose_dense(char *to, const char *from, int64_t rows, int64_t columns, bool words) {
    enum { SIDE = QUANT_MIN_TRANSPOSED_SIDE };
    if (rows != SIDE || columns != SIDE) {
        const quant_transpose_job job = dense_job(to, from, rows, columns, words ? 4 : 1);
        (words ? transpose_words : transpose_bytes)(&job);
    } else if (words) {
        transpose(dense_job(to, from, SIDE, SIDE, 4), 4);
    } else {
        transpose(dense_job(to, from, SIDE, SIDE, 1), 1);
    }
}

/* The results for the elements from `at`, which are the row's bits from bit `at`. */
INLINE vu8 unpack_step(const quant_parameters *parameters, span elements) {
    (void)parameters;
    const uint64_t at = (uint64_t)elements.at;
    uint64_t bits[2];
    memcpy(bits, elements.a.data + at / 8, sizeof bits);
    return u8_from_bits(at % 8 == 0 ? bits[0] : bits[0] >> at % 8 | bits[1] << (64 - at % 8));
}

static void unpack(const quant_parameters *parameters, const quant_block *restrict block) {
    run_rows(unpack_step, parameters, block, 1);
}

static void fence(void) {
    vec_stream_fence();
}

const quant_move_kernels OM_PER_ISA(om_quant_move_kernels) = {
    .transpose_bytes = transpose_bytes,
    .transpose_words = transpose_words,
    .transpose_dense = transpose_dense,
    .vector_bytes = VEC_BYTES,
    .unpack = unpack,
    .fence = fence,
};
