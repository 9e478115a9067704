/* Cumulative sums across rows: neighbouring lines are closer together than a line's elements.
 *
 * A block's threads form a grid. `width` of them lie side by side, each on a line of its own, and
 * the others on later rows of the same lines. A thread takes several rows at a time. If there are
 * too few lines to fill the GPU, they are cut into parts, and a first kernel adds up each part. */
#ifndef OM_SCAN_CUDA_ACROSS_CUH
#define OM_SCAN_CUDA_ACROSS_CUH

#include "scan/cuda/sums.cuh"

namespace om {

struct AcrossJob {
    Lines lines;
    int width;
    Divisor parts; /* per line */
    int64_t part_length;
    void *totals; /* per part and line */
};

/* As many as fill 16 registers. */
template <class T> constexpr int ROWS = sizeof(typename T::Held) == 8 ? 8 : 16;

/* A thread's place in the grid, and the part of a line that it works on. */
struct Column {
    int depth, deep;
    int64_t part, line, first, end;
    bool exists;

    METHOD explicit Column(const AcrossJob &job) {
        const int shift = __ffs(job.width) - 1;
        int strip = (int)block_index();
        depth = thread_index() >> shift;
        deep = THREADS >> shift;
        part = job.parts.take(strip);
        line = ((int64_t)strip << shift) + (thread_index() & (job.width - 1));
        exists = line < job.lines.starts.count;
        first = part * job.part_length;
        end = least_of(first + job.part_length, job.lines.length);
    }

    /* How many of `most` rows exist from this one on. */
    METHOD int rows_from(int64_t row, int most) const {
        return exists ? (int)greatest_of<int64_t>(least_of<int64_t>(end - row, most), 0) : 0;
    }
};

/* For the first row of the grid. Replaces each band's total by the sum of all before it. */
template <class Sum> DEVICE void scan_bands(Sum *of_bands, int band, Sum *total) {
    Sum carry = *total;
#pragma unroll 1
    for (int k = 0; k < THREADS; k += band) {
        const Sum own = of_bands[k];
        of_bands[k] = carry;
        carry += own;
    }
    *total = carry;
}

/* Given each thread's sum over its own rows, returns the sum of all rows above them. `totals` is in
 * shared memory, and has each line's sum so far. A band is a warp, or a row of the grid if that is
 * wider. */
template <class Sum> DEVICE Sum scan_down(int width, Sum sum, Sum *totals) {
    __shared__ Sum band_totals[THREADS];
    const int band = greatest_of(width, LANES), column = thread_index() & (width - 1);
    const int place = thread_index() & (band - 1), own_band = thread_index() - place;
    const Sum in_band = width < LANES ? scan_lanes(sum, place, LANES, width) : Sum{};
    __syncthreads();
    if (place >= band - width)
        band_totals[own_band + column] = sum;
    __syncthreads();
    if (thread_index() < width)
        scan_bands(band_totals + column, band, totals + column);
    __syncthreads();
    const Sum above = band_totals[own_band + column];
    return above + in_band;
}

template <class T>
DEVICE typename T::Sum load_rows(const Lines &lines, int64_t offset, int count,
                                 typename T::Held (&elements)[ROWS<T>]) {
    const char *from = pinned(lines.data[IN] + offset);
#pragma unroll
    for (int row = 0; row < ROWS<T>; row++, from = pinned(from + lines.step[IN]))
        elements[row] = row < count ? T::load(lines, from) : typename T::Held{};
    typename T::Sum sum = {};
#pragma unroll
    for (int row = 0; row < ROWS<T>; row++)
        sum += convert<typename T::Term>(elements[row]);
    return sum;
}

template <class T> CROWDED_KERNEL(add_up_parts, AcrossJob, 4) {
    using Sum = typename T::Sum;
    const Lines &lines = job.lines;
    const Column own(job);
    const int64_t start = lines.starts.at(own.exists ? own.line : 0).of[IN];
    __shared__ Sum totals[THREADS];
    Sum sum = totals[thread_index()] = {};
    for (int64_t row = own.first + own.depth * ROWS<T>; row < own.end; row += own.deep * ROWS<T>) {
        typename T::Held elements[ROWS<T>];
        sum += load_rows<T>(lines, start + row * lines.step[IN], own.rows_from(row, ROWS<T>),
                            elements);
    }
    scan_down(job.width, sum, totals);
    if (own.exists && own.depth == 0)
        static_cast<Sum *>(job.totals)[own.part * lines.starts.count + own.line] =
            totals[thread_index()];
}

template <class Sum> OUT_OF_LINE void add_earlier_parts(const AcrossJob &job, Sum *totals) {
    const Column own(job);
    Sum sum = {};
    for (int64_t part = own.depth; part < own.part && own.exists; part += own.deep)
        sum += static_cast<const Sum *>(job.totals)[part * job.lines.starts.count + own.line];
    scan_down(job.width, sum, totals);
}

template <class T> CROWDED_KERNEL(scan_across, AcrossJob, 4) {
    using Sum = typename T::Sum;
    const Lines &lines = job.lines;
    __shared__ Sum totals[THREADS];
    totals[thread_index()] = {};
    if (job.parts.value > 1)
        add_earlier_parts(job, totals);
    const Column own(job);
    const Offsets<2> start = lines.starts.at(own.exists ? own.line : 0);
    for (int64_t top = own.first; top < own.end; top += own.deep * ROWS<T>) {
        const int64_t first = top + own.depth * ROWS<T>;
        const int count = own.rows_from(first, ROWS<T>);
        typename T::Held elements[ROWS<T>];
        const Sum sum = load_rows<T>(lines, start.of[IN] + first * lines.step[IN], count, elements);
        typename T::Running running(scan_down(job.width, sum, totals));
        char *to = pinned(lines.data[OUT] + start.of[OUT] + first * lines.step[OUT]);
#pragma unroll
        for (int row = 0; row < ROWS<T>; row++, to = pinned(to + lines.step[OUT])) {
            const typename T::Held result = running.advance(elements[row], lines.exclusive);
            if (row < count)
                T::store(lines, to, result);
        }
    }
}

template <class T> om_status run_across(om_place place, const Lines &lines) {
    /* These are constants and not the device's own figures, on which no result may depend. */
    constexpr int ENOUGH_BLOCKS = 256, BLOCKS_IF_CUT = 1024;
    const int64_t count = lines.starts.count;
    int width = power_of_two_from(count, sizeof(typename T::Held) == 2 ? 2 * LANES : LANES);
    while (width < THREADS && width < count &&
           (THREADS / width / 2 * ROWS<T> >= lines.length || count / width >= 2 * BLOCKS_IF_CUT))
        width *= 2;
    const int64_t strips = om_ceil_div(count, width), step = THREADS / width * ROWS<T>;
    const int64_t wanted = strips < ENOUGH_BLOCKS ? BLOCKS_IF_CUT / strips : 1;
    const int64_t part_length =
        om_round_up(om_max(om_ceil_div(lines.length, wanted), 2 * step), step);
    AcrossJob job = {lines, width, Divisor(om_ceil_div(lines.length, part_length)), part_length,
                     nullptr};
    Scratch scratch(place);
    if (job.parts.value > 1) {
        typename T::Sum *totals;
        OM_TRY(scratch.take(job.parts.value * count, &totals));
        job.totals = totals;
        OM_TRY(launch(place, add_up_parts<T>, strips * job.parts.value, job));
    }
    return launch(place, scan_across<T>, strips * job.parts.value, job);
}

} // namespace om

#endif
