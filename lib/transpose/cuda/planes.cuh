/* Transposes of matrices with one narrow axis, such as images to and from channels last. On one
 * side a stretch of pixels is a single run of memory, and on the other it is a run in each plane:
 *
 *     interleaved    r0 g0 b0 r1 g1 b1 ...
 *     planar         r0 r1 ...   g0 g1 ...   b0 b1 ...
 *
 * A block holds a stretch in shared memory, in interleaved order. */
#ifndef OM_TRANSPOSE_CUDA_PLANES_CUH
#define OM_TRANSPOSE_CUDA_PLANES_CUH

#include "cuda/elements.cuh"
#include "cuda/walk.cuh"
#include "transpose/cuda/words.cuh"

namespace om {

constexpr int INTERLEAVED = 0, PLANAR = 1, MOST_PLANES = 64;

struct PlaneJob {
    char *data[2];
    int planes;
    unsigned plane_step;
    int64_t pixels;
    Divisor stretch;   /* pixels per block */
    Divisor stretches; /* per matrix */
    Walk<2> outer;
};

/* With ALIGNED, a thread moves 16 bytes at a time on the interleaved side, and at least 4 on the
 * planar side. */
template <class Word, bool ALIGNED> struct Stretch {
    static constexpr unsigned SIZE = sizeof(Word);
    static constexpr unsigned GROUP = ALIGNED && SIZE < 4 ? 4 / SIZE : 1;
    static constexpr unsigned UNITS = ALIGNED ? WIDEST / (GROUP * SIZE) : 1;
    static constexpr unsigned PLANAR_ROUNDS = SIZE <= 4 ? 16 : 64 / SIZE;
    static constexpr unsigned ROUNDS = PLANAR_ROUNDS / UNITS,
                              VOLUME = PLANAR_ROUNDS * THREADS * GROUP;
    using Unit = std::conditional_t<GROUP == 1, Word, uint32_t>;
    using Packed = Pack<Unit, UNITS>;

    /* A word of padding follows every 128 bytes, so that no count of planes stays in one bank. */
    static constexpr unsigned PAD = SIZE < 4 ? 4 : SIZE;
    Pack<char, VOLUME * SIZE / 128 * (128 + PAD)> bytes;

    template <class T> METHOD T &at(unsigned offset) {
        return *reinterpret_cast<T *>(bytes.at + offset + offset / 128 * PAD);
    }

    /* Unit k of this thread's pack of the interleaved side. */
    METHOD Unit &interleaved(unsigned round, unsigned k) {
        return (
            &at<Unit>(threadIdx.x * sizeof(Packed)))[k + round * (THREADS * sizeof(Packed) / 128 *
                                                                  (128 + PAD) / sizeof(Unit))];
    }

    METHOD Unit gather(unsigned first, unsigned step) {
        Unit unit = at<Word>(first);
        if constexpr (GROUP > 1)
#pragma unroll
            for (unsigned k = 1; k < GROUP; k++)
                unit += (Unit)at<Word>(first + k * step) << 8 * SIZE * k;
        return unit;
    }

    METHOD void scatter(Unit unit, unsigned first, unsigned step) {
        if constexpr (GROUP > 1)
#pragma unroll
            for (unsigned k = 0; k < GROUP; k++)
                at<Word>(first + k * step) = (Word)(unit >> 8 * SIZE * k);
        else
            at<Word>(first) = unit;
    }

    /* Calls `move` with each of this thread's units of the planar side: its round, its offset in
     * that tensor, and the offset of its first word in the stretch. */
    template <class Move> DEVICE void each_planar(const PlaneJob &job, int pixels, Move move) {
#pragma unroll
        for (unsigned round = 0; round < PLANAR_ROUNDS; round++) {
            int plane = (int)((round * THREADS + threadIdx.x) * GROUP);
            const int pixel = job.stretch.take(plane);
            move(round, plane < job.planes && pixel < pixels,
                 (unsigned)plane * job.plane_step + (unsigned)pixel * SIZE,
                 (unsigned)(pixel * job.planes + plane) * SIZE);
        }
    }

    METHOD void split(const PlaneJob &job, const char *in, char *out, int pixels) {
        const int count = pixels * job.planes / (int)(GROUP * UNITS) - thread_index();
        const Packed *from =
            reinterpret_cast<const Packed *>(pinned(in + threadIdx.x * sizeof(Packed)));
        Packed packs[ROUNDS] = {};
#pragma unroll
        for (int round = 0; round < (int)ROUNDS; round++)
            if (round * THREADS < count)
                packs[round] = from[round * THREADS];
#pragma unroll
        for (unsigned k = 0; k < PLANAR_ROUNDS; k++)
            interleaved(k / UNITS, k % UNITS) = packs[k / UNITS].at[k % UNITS];
        __syncthreads();
        each_planar(job, pixels, [&](unsigned, bool exists, unsigned offset, unsigned first) {
            if (exists)
                *reinterpret_cast<Unit *>(out + offset) = gather(first, job.planes * SIZE);
        });
    }

    METHOD void merge(const PlaneJob &job, const char *in, char *out, int pixels) {
        constexpr unsigned NOWHERE = ~0u;
        Unit units[PLANAR_ROUNDS] = {};
        unsigned firsts[PLANAR_ROUNDS];
        each_planar(job, pixels, [&](unsigned round, bool exists, unsigned offset, unsigned first) {
            firsts[round] = exists ? first : NOWHERE;
            if (exists)
                units[round] = *reinterpret_cast<const Unit *>(in + offset);
        });
#pragma unroll
        for (unsigned round = 0; round < PLANAR_ROUNDS; round++)
            if (firsts[round] != NOWHERE)
                scatter(units[round], firsts[round], job.planes * SIZE);
        __syncthreads();
        const int count = pixels * job.planes / (int)(GROUP * UNITS) - thread_index();
        Packed *to = reinterpret_cast<Packed *>(pinned(out + threadIdx.x * sizeof(Packed)));
#pragma unroll
        for (int round = 0; round < (int)ROUNDS; round++) {
            Packed pack;
#pragma unroll
            for (unsigned k = 0; k < UNITS; k++)
                pack.at[k] = interleaved(round, k);
            if (round * THREADS < count)
                to[round * THREADS] = pack;
        }
    }
};

template <class Word, bool ALIGNED, bool SPLITS> CROWDED_KERNEL(copy_planes, PlaneJob, 4) {
    __shared__ Stretch<Word, ALIGNED> stretch;
    int rest = (int)block_index();
    const int64_t first = job.stretches.take(rest) * job.stretch.value;
    const int pixels = (int)least_of(job.stretch.value, job.pixels - first);
    const Offsets<2> start = job.outer.at(rest);
    char *interleaved =
        job.data[INTERLEAVED] + start.of[INTERLEAVED] + first * job.planes * (int)sizeof(Word);
    char *planar = pinned(job.data[PLANAR] + start.of[PLANAR] + first * (int)sizeof(Word));
    if constexpr (SPLITS)
        stretch.split(job, interleaved, planar, pixels);
    else
        stretch.merge(job, planar, interleaved, pixels);
}

/* `side` is the interleaved one. False if the layout does not suit such stretches. */
template <class Word, bool ALIGNED>
bool plan_planes(const Matrices &matrices, int side, PlaneJob *job) {
    using Block = Stretch<Word, ALIGNED>;
    const int other = 1 - side;
    const om_axis &planes = matrices.contiguous[side], &pixels = matrices.contiguous[other];
    const int64_t size = sizeof(Word), step = planes.stride[other];
    if (planes.length < 2 || planes.length > MOST_PLANES ||
        pixels.stride[side] != planes.length * size || step < 0 || planes.length * step > INT32_MAX)
        return false;
    const int64_t stretch = Block::VOLUME / planes.length / WIDEST * WIDEST;
    *job = {{matrices.data[side], matrices.data[other]},
            (int)planes.length,
            (unsigned)step,
            pixels.length,
            Divisor(stretch),
            Divisor(om_ceil_div(pixels.length, stretch)),
            {}};
    for (int axis = 0; axis < matrices.outer.rank; axis++) {
        const Walk<2>::Axis &along = matrices.outer.axes[axis];
        job->outer.add(along.length.value, {{along.step.of[side], along.step.of[other]}});
    }
    const uint64_t interleaved = matrices.start_bits[side] | pixels.length * planes.length * size;
    const uint64_t planar = matrices.start_bits[other] | step | pixels.length * size;
    return 4 * pixels.length >= stretch && interleaved % sizeof(typename Block::Packed) == 0 &&
           planar % sizeof(typename Block::Unit) == 0;
}

} // namespace om

#endif
