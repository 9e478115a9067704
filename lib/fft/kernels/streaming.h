/* Scatters columns with streaming stores. Rows that are not aligned to cache lines pass through a
 * small buffer. */
#ifndef OM_FFT_KERNELS_STREAMING_H
#define OM_FFT_KERNELS_STREAMING_H

#include "fft/kernels/gather_scatter.h"
#include "fft/kernels/stream_run.h"

enum { STAGED_ROWS = 4 };

/* Writes one element of every line of a tile, side by side: a complex number if `interleaved`, and
 * otherwise a real. */
INLINE void write_row(bool interleaved, bool streams, real *to, const fft_tile *tile,
                      const fft_line_map *map, int64_t row, vcomplex scales) {
    const int width = interleaved ? 2 : 1, groups = tile->groups;
    const int64_t pitch = 2 * tile->pitch;
    const uint32_t re = map->slots[row * width], im = map->slots[row * width + width - 1];
    const uint32_t later = map->slots[om_min((row + ROWS_AHEAD / 2) * width, map->reals - 1)];
    const vreal *x = tile->data;
    om_fft_count_work(&tile->context->prefetcher, groups);
    for (int group = 0; group < groups; group++, x += pitch, to += width * LANES) {
        __builtin_prefetch(x + later);
        if (interleaved) {
            const vcomplex value = {x[re] * scales.re, x[im] * scales.im};
            write_vector(streams, to, SHUFFLE(value.re, value.im, ZIP_SEGMENT_LOW));
            write_vector(streams, to + LANES, SHUFFLE(value.re, value.im, ZIP_SEGMENT_HIGH));
        } else {
            write_vector(streams, to, to_line_order(x[re] * (row % 2 ? scales.im : scales.re)));
        }
    }
}

/* Lines that lie side by side: `count` reals, from `start` in memory and from `first` in a row of
 * the buffer. */
typedef struct run {
    int64_t start;
    int first, count;
} run;

/* Returns the number of runs. It omits the repeats of the last line that fill a short group. */
INLINE int list_runs(run *runs, const int64_t *starts, int lines, int width) {
    int count = 1;
    runs[0] = (run){starts[0], 0, width};
    for (int line = 1; line < lines && starts[line - 1] != starts[lines - 1]; line++) {
        if (starts[line] == starts[line - 1] + width)
            runs[count - 1].count += width;
        else
            runs[count++] = (run){starts[line], line * width, width};
    }
    return count;
}

INLINE void stream_columns(bool interleaved, const fft_tile *tile, const fft_line_map *map) {
    OM_ASSERT(tile->groups >= 1 && tile->groups <= FFT_MAX_GROUPS);
    OM_ASSERT(interleaved ? map->reals % 2 == 0 : map->step == 2 * map->imag);
    const int width = interleaved ? 2 : 1, lines = tile->groups * LANES;
    const int64_t step = interleaved ? map->step : map->imag, rows = map->reals / width;
    const vcomplex scales = scales_of(map);
    real *data = map->data;
    run runs[FFT_MAX_GROUPS * LANES];
    const int run_count = list_runs(runs, map->starts, lines, width);
    if (runs[0].count == lines * width && runs[0].count % CACHE_LINE_REALS == 0 &&
        step % CACHE_LINE_REALS == 0 && !misalignment(data + runs[0].start)) {
        for (int64_t row = 0; row < rows; row++)
            write_row(interleaved, true, data + row * step + runs[0].start, tile, map, row, scales);
        return;
    }
    /* A row is read from the buffer a few rows after it was written there. By then its stores have
     * retired, and cannot stall the loads. */
    _Alignas(VEC_BYTES) real staged[STAGED_ROWS][2 * FFT_MAX_GROUPS * LANES];
    for (int64_t row = 0; row < rows + STAGED_ROWS; row++) {
        real *own = staged[row % STAGED_ROWS];
        for (int i = 0; row >= STAGED_ROWS && i < run_count; i++) {
            real *to = data + (row - STAGED_ROWS) * step + runs[i].start;
            prefetch_ends(to, ROWS_AHEAD * step, runs[i].count);
            stream_run(to, own + runs[i].first, runs[i].count);
        }
        if (row < rows)
            write_row(interleaved, false, own, tile, map, row, scales);
    }
}

static void scatter(const fft_tile *tile, const fft_line_map *map) {
    if (!map->streams)
        move_tile(SCATTER, tile, map);
    else if (map->imag == 1)
        stream_columns(true, tile, map);
    else
        stream_columns(false, tile, map);
}

static void fence(void) {
    vec_stream_fence();
}

#endif
