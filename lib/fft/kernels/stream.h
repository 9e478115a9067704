/* Scatters columns past the caches, which spares reading the output first. Only whole cache lines
 * can go that way, so misaligned rows pass through a small buffer. */
#ifndef OM_FFT_STREAM_H
#define OM_FFT_STREAM_H

#include "fft/kernels/ports.h"

enum { STAGED_ROWS = 4 };

/* How far past the start of a cache line an address lies, in reals. */
INLINE int64_t misalignment(const real *at) {
    return (int64_t)((uintptr_t)at / sizeof(real) % LINE_REALS);
}

INLINE void copy_few(real *to, const real *from, int64_t count) {
    UNROLL
    for (int piece = LINE_REALS / 2; piece > 0; piece /= 2) {
        if (count & piece) {
            memcpy(to, from, piece * sizeof(real));
            to += piece;
            from += piece;
        }
    }
}

/* Only a run's ends may lie within a cache line. */
INLINE void stream_run(real *to, const real *from, int64_t count) {
    const int64_t head = om_min(count, -misalignment(to) & (LINE_REALS - 1));
    if (head)
        copy_few(to, from, head);
    int64_t i = head;
    for (; i + LINE_REALS <= count; i += LINE_REALS) {
        UNROLL
        for (int k = 0; k < LINE_REALS; k += LANES)
            vec_stream(to + i + k, vec_load(from + i + k));
    }
    if (i < count)
        copy_few(to + i, from + i, count - i);
}

INLINE void write_vector(bool streams, real *to, vreal value) {
    if (streams)
        vec_stream(to, (vu8)value);
    else
        store(to, value);
}

/* One complex element of each line of a tile, or else one real, side by side. */
INLINE void write_row(bool interleaved, bool streams, real *to, const fft_tile *tile,
                      const fft_port *port, int64_t row, bundle scales) {
    const int width = interleaved ? 2 : 1, groups = tile->groups;
    const int64_t pitch = 2 * tile->pitch;
    const uint32_t re = port->slots[row * width], im = port->slots[row * width + width - 1];
    const uint32_t later = port->slots[om_min((row + ROWS_AHEAD / 2) * width, port->reals - 1)];
    const vreal *x = tile->bundles;
    om_fft_tick(&tile->aids->ahead, groups);
    for (int group = 0; group < groups; group++, x += pitch, to += width * LANES) {
        __builtin_prefetch(x + later);
        if (interleaved) {
            const bundle value = {x[re] * scales.re, x[im] * scales.im};
            write_vector(streams, to, SHUFFLE(value.re, value.im, MIX_LOW));
            write_vector(streams, to + LANES, SHUFFLE(value.re, value.im, MIX_HIGH));
        } else {
            write_vector(streams, to, to_line_order(x[re] * (row % 2 ? scales.im : scales.re)));
        }
    }
}

/* Lines that lie side by side: `count` reals from `start` in memory and from `first` in a row. */
typedef struct run {
    int64_t start;
    int first, count;
} run;

/* Leaves out the repeats of the last line that fill a short group. */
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

INLINE void stream_columns(bool interleaved, const fft_tile *tile, const fft_port *port) {
    const int width = interleaved ? 2 : 1, lines = tile->groups * LANES;
    const int64_t step = interleaved ? port->step : port->imag, rows = port->reals / width;
    const bundle scales = scales_of(port);
    real *data = port->data;
    run runs[FFT_MAX_GROUPS * LANES];
    const int run_count = list_runs(runs, port->starts, lines, width);
    if (runs[0].count == lines * width && runs[0].count % LINE_REALS == 0 &&
        step % LINE_REALS == 0 && !misalignment(data + runs[0].start)) {
        for (int64_t row = 0; row < rows; row++)
            write_row(interleaved, true, data + row * step + runs[0].start, tile, port, row,
                      scales);
        return;
    }
    /* A row leaves a few rows after it came, when its stores can no longer stall the loads. */
    _Alignas(VEC_BYTES) real staged[STAGED_ROWS][2 * FFT_MAX_GROUPS * LANES];
    for (int64_t row = 0; row < rows + STAGED_ROWS; row++) {
        real *own = staged[row % STAGED_ROWS];
        for (int i = 0; row >= STAGED_ROWS && i < run_count; i++) {
            real *to = data + (row - STAGED_ROWS) * step + runs[i].start;
            const int64_t ahead = ROWS_AHEAD * step, later = misalignment(to) + ahead;
            if (later % LINE_REALS)
                prefetch(to, ahead);
            if ((later + runs[i].count) % LINE_REALS)
                prefetch(to, ahead + runs[i].count);
            stream_run(to, own + runs[i].first, runs[i].count);
        }
        if (row < rows)
            write_row(interleaved, false, own, tile, port, row, scales);
    }
}

static void scatter(const fft_tile *tile, const fft_port *port) {
    if (!port->streams)
        move_tile(SCATTER, tile, port);
    else if (port->imag == 1)
        stream_columns(true, tile, port);
    else
        stream_columns(false, tile, port);
}

static void fence(void) {
    vec_stream_fence();
}

#endif
