/* Copies between tensors and tiles. Vector k of a tile holds element k of LANES32 rows. */
#include "core/arith.h"
#include "core/dispatch.h"
#include "cpu/caches.h"
#include "norm/kernels.h"
#include "simd/batch.h"
#include "simd/float_rows.h"

/* Reads `count` contiguous elements into whole vectors that are `step` bytes apart. */
INLINE void read_run(char *to, int64_t step, const char *from, int64_t count, om_dtype dtype) {
#pragma GCC unroll 2
    for (; count >= LANES32; count -= LANES32, from += LANES32 * float_bytes(dtype), to += step)
        vec_store(to, (vu8)f32_load(from, dtype));
    if (count > 0)
        vec_store(to, (vu8)f32_load_first(from, count, dtype));
}

INLINE void write_run(char *to, const char *from, int64_t step, int64_t count, om_dtype dtype) {
    const int64_t bytes = LANES32 * float_bytes(dtype);
    for (; count >= 2 * LANES32; count -= 2 * LANES32, to += 2 * bytes, from += 2 * step)
        batch_store(to, (vf32[]){(vf32)vec_load(from), (vf32)vec_load(from + step)}, 2, dtype);
    for (; count > 0; count -= LANES32, to += bytes, from += step)
        batch_store_first(to, (vf32)vec_load(from), om_min(count, LANES32), dtype);
}

static void widen(float *to, const char *from, int64_t count, om_dtype dtype) {
    WITH_FLOAT_DTYPE(dtype, read_run, (char *)to, VEC_BYTES, from, count);
    for (int64_t k = 0; dtype == OM_FLOAT32 && k < count; k += LANES32) {
        const vf32 v = (vf32)vec_load(to + k);
        vec_store(to + k, (vu8)VEC_SELECT(f32_is_nan(v), f32_splat(NAN), v));
    }
}

static void narrow(char *to, const float *from, int64_t count, om_dtype dtype) {
    WITH_FLOAT_DTYPE(dtype, write_run, to, (const char *)from, VEC_BYTES, count);
}

/* Rows side by side. Their runs are too short and far apart for the CPU's own prefetcher. */

INLINE void prefetch_run(const norm_tiles *tiles, const char *run, om_dtype dtype) {
    enum { RUNS_AHEAD = 8 };
    const uintptr_t first = (uintptr_t)run + (uintptr_t)(RUNS_AHEAD * tiles->step);
    for (int64_t done = 0; done < tiles->rows * float_bytes(dtype); done += OM_CACHE_LINE)
        __builtin_prefetch((const void *)(first + (uintptr_t)done));
}

INLINE void read_columns(norm_tiles tiles, const char *from, om_dtype dtype) {
    for (int64_t k = 0; k < tiles.length; k++) {
        prefetch_run(&tiles, from + k * tiles.step, dtype);
        read_run(tiles.tiles + k * VEC_BYTES, tiles.tile_step, from + k * tiles.step, tiles.rows,
                 dtype);
    }
}

INLINE void write_columns(norm_tiles tiles, char *to, om_dtype dtype) {
    for (int64_t k = 0; k < tiles.length; k++) {
        prefetch_run(&tiles, to + k * tiles.step, dtype);
        write_run(to + k * tiles.step, tiles.tiles + k * VEC_BYTES, tiles.tile_step, tiles.rows,
                  dtype);
    }
}

static void gather_columns(const norm_tiles *tiles, const char *from) {
    WITH_FLOAT_DTYPE(tiles->dtype, read_columns, *tiles, from);
}

static void scatter_columns(const norm_tiles *tiles, char *to) {
    WITH_FLOAT_DTYPE(tiles->dtype, write_columns, *tiles, to);
}

/* Short rows are transposed four elements at a time, and the last four may overlap those before.
 * That needs whole tiles of float32 rows of at least four elements. Other rows pass through
 * `packed`, where they lie end to end as float32, and where it does no harm to go beyond the end of
 * a row. */
INLINE bool needs_packing(const norm_tiles *tiles) {
    return tiles->dtype != OM_FLOAT32 || tiles->length < 4 || tiles->rows % LANES32 != 0;
}

INLINE void read_rows(norm_tiles tiles, const char *from, om_dtype dtype) {
    const int64_t joined = tiles.step == tiles.length * float_bytes(dtype) ? tiles.rows : 1;
    for (int64_t row = 0; row < tiles.rows; row += joined)
        read_run((char *)(tiles.packed + row * tiles.length), VEC_BYTES, from + row * tiles.step,
                 joined * tiles.length, dtype);
}

INLINE void write_rows(norm_tiles tiles, char *to, om_dtype dtype) {
    const int64_t joined = tiles.step == tiles.length * float_bytes(dtype) ? tiles.rows : 1;
    for (int64_t row = 0; row < tiles.rows; row += joined)
        write_run(to + row * tiles.step, (const char *)(tiles.packed + row * tiles.length),
                  VEC_BYTES, joined * tiles.length, dtype);
}

static void gather_rows(const norm_tiles *given, const char *from) {
    const norm_tiles tiles = *given;
    int64_t stride = tiles.step / float_bytes(OM_FLOAT32);
    if (needs_packing(&tiles)) {
        WITH_FLOAT_DTYPE(tiles.dtype, read_rows, tiles, from);
        const int64_t end = om_round_up(tiles.rows, LANES32) * tiles.length + 4;
        for (int64_t k = tiles.rows * tiles.length; k < end; k += LANES32)
            vec_store(tiles.packed + k, (vu8){0});
        from = (const char *)tiles.packed;
        stride = tiles.length;
    }
    const int64_t last = om_max(tiles.length - 4, 0);
    char *tile = tiles.tiles;
    for (int64_t row = 0; row < tiles.rows; row += LANES32, tile += tiles.tile_step) {
        for (int64_t next = 0; next < tiles.length; next += 4) {
            const int64_t k = om_min(next, last);
            vf32 v[4];
            f32_load_columns(v, (const float *)from + row * stride + k, stride);
            EACH (j, 4)
                vec_store(tile + (k + j) * VEC_BYTES, (vu8)v[j]);
        }
    }
}

/* Rows are written in their order, so what spills from the end of one is overwritten. */
static void scatter_rows(const norm_tiles *given, char *to) {
    const norm_tiles tiles = *given;
    const bool is_packed = needs_packing(&tiles);
    float *rows = is_packed ? tiles.packed : (float *)to;
    const int64_t stride = is_packed ? tiles.length : tiles.step / float_bytes(OM_FLOAT32);
    const int64_t last = om_max(tiles.length - 4, 0);
    const char *tile = tiles.tiles;
    for (int64_t row = 0; row < tiles.rows; row += LANES32, tile += tiles.tile_step) {
        for (int64_t next = 0; next < tiles.length; next += 4) {
            const int64_t k = om_min(next, last);
            vf32 v[4];
            EACH (j, 4)
                v[j] = (vf32)vec_load(tile + (k + j) * VEC_BYTES);
            f32_store_columns(rows + row * stride + k, stride, v);
        }
    }
    if (is_packed)
        WITH_FLOAT_DTYPE(tiles.dtype, write_rows, tiles, to);
}

const norm_tile_kernels OM_PER_ISA(om_norm_tile_kernels) = {
    .lanes = LANES32,
    .gather = {gather_rows, gather_columns},
    .scatter = {scatter_rows, scatter_columns},
    .widen = widen,
    .narrow = narrow,
};
