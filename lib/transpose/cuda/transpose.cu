/* Transposes on the GPU, by one of four kernels:
 *
 *     copy_tiles   a stack of matrices that are large enough to fill square tiles
 *     copy_planes  a stack of matrices with one narrow axis (planes.cuh)
 *     copy_rows    long rows that remain rows
 *     copy_boxes   everything else, such as many short axes, and inputs with gaps (boxes.cuh) */
#include <initializer_list>

#include "cuda/tile.cuh"
#include "transpose/cuda/boxes.cuh"
#include "transpose/cuda/planes.cuh"

namespace om {
namespace {

struct TileJob {
    char *in, *out;
    Tiling<2> tiling;
};

template <class Word, int PACKED> KERNEL(copy_tiles, TileJob) {
    using Tile = TransposedTile<Word, PACKED>;
    __shared__ Tile tile;
    const Corner<2> corner = job.tiling.corner(Tile::SIDE);
    tile.fill(job.in + corner.start.of[IN], job.tiling.columns.step[IN], corner.columns,
              corner.rows);
    __syncthreads();
    typename Tile::template LinesOf<> out(job.out + corner.start.of[OUT], job.tiling.rows.step[OUT],
                                          corner.rows, corner.columns);
#pragma unroll
    for (int round = 0; round < Tile::ROUNDS; round++)
        out.store_next(tile.take(round));
}

/* False if the layout does not suit such tiles. */
template <class Word, int PACKED> bool plan_tiles(const Matrices &matrices, TileJob *job) {
    const om_axis &columns = matrices.contiguous[OUT], &rows = matrices.contiguous[IN];
    const uint64_t bits = matrices.start_bits[IN] | matrices.start_bits[OUT] | columns.stride[IN] |
                          rows.stride[OUT] | (columns.length | rows.length) * sizeof(Word);
    *job = {matrices.data[IN], matrices.data[OUT], {{}, {}, matrices.outer}};
    return bits % (PACKED * sizeof(Word)) == 0 &&
           job->tiling.cover(TransposedTile<Word, PACKED>::SIDE, columns, rows);
}

/* False if neither kernel for matrices suits them. */
template <class Word, bool ALIGNED>
bool run_matrices(om_place place, const Matrices &matrices, om_status *status) {
    constexpr int PACKED = ALIGNED ? WIDEST / sizeof(Word) : 1;
    TileJob tiles;
    if (plan_tiles<Word, PACKED>(matrices, &tiles)) {
        *status = launch(place, copy_tiles<Word, PACKED>, tiles.tiling.blocks(), tiles);
        return true;
    }
    for (const int side : {IN, OUT}) {
        PlaneJob job;
        if (!plan_planes<Word, ALIGNED>(matrices, side, &job))
            continue;
        *status = launch(place,
                         side == IN ? copy_planes<Word, ALIGNED, true>
                                    : copy_planes<Word, ALIGNED, false>,
                         job.stretches.value * job.outer.count, job);
        return true;
    }
    return false;
}

struct RowJob {
    const char *in;
    char *out;
    Walk<2> walk;
};

constexpr int ROW_ROUNDS = 4;

template <class Word> KERNEL(copy_rows, RowJob) {
    Word words[ROW_ROUNDS] = {};
    int64_t places[ROW_ROUNDS] = {};
#pragma unroll
    for (int round = 0; round < ROW_ROUNDS; round++) {
        if (item_index(round, ROW_ROUNDS) < job.walk.count) {
            const Offsets<2> offsets = job.walk.at(item_index(round, ROW_ROUNDS));
            words[round] = *reinterpret_cast<const Word *>(job.in + offsets.of[IN]);
            places[round] = offsets.of[OUT];
        }
    }
#pragma unroll
    for (int round = 0; round < ROW_ROUNDS; round++)
        if (item_index(round, ROW_ROUNDS) < job.walk.count)
            *reinterpret_cast<Word *>(job.out + places[round]) = words[round];
}

template <class Word> om_status run_rows(om_place place, const Copy &copy) {
    RowJob job = {copy.in, copy.out, {}};
    for (int axis = 0; axis < copy.rank; axis++)
        job.walk.add(copy.axes[axis].length, {{copy.axes[axis].in, copy.axes[axis].out}});
    return launch(place, copy_rows<Word>, om_ceil_div(job.walk.count, THREADS * ROW_ROUNDS), job);
}

/* Tries each size of pack in turn; the last is 1. */
template <class Word, int PACKED, int... SMALLER>
om_status run_boxes(om_place place, const Copy &copy) {
    const Box box(copy, THREADS * PACKED * rounds_for(PACKED * sizeof(Word)));
    if (box.keeps_long_rows() || box.volume < THREADS / 2 || !box.is_compact())
        return run_rows<Word>(place, copy);
    if constexpr (PACKED > 1)
        if (!box.packs(IN, PACKED) || !box.packs(OUT, PACKED))
            return run_boxes<Word, SMALLER...>(place, copy);
    BoxJob job = {};
    const int64_t boxes = box.describe(&job);
    return launch(place, copy_boxes<Word, PACKED>, boxes, job);
}

template <class Word, int... BOX_PACKS> om_status run(om_place place, const Copy &copy) {
    Matrices matrices;
    om_status status;
    if (as_matrices(copy, &matrices) &&
        (run_matrices<Word, true>(place, matrices, &status) ||
         run_matrices<Word, sizeof(Word) == WIDEST>(place, matrices, &status)))
        return status;
    return run_boxes<Word, BOX_PACKS...>(place, copy);
}

} // namespace

om_status transpose(om_place place, const om_copy_layout *layout, void *out, const void *in) {
    const Copy copy = in_words(*layout, static_cast<char *>(out),
                               const_cast<char *>(static_cast<const char *>(in)));
    if (copy.rank == 1 && copy.axes[0].in == copy.size && copy.axes[0].out == copy.size)
        return checked(cudaMemcpyAsync(copy.out, copy.in, (size_t)(copy.axes[0].length * copy.size),
                                       cudaMemcpyDeviceToDevice, stream_of(place)),
                       "copy");
    switch (copy.size) {
    case 1:
        return run<uint8_t, 8, 4, 1>(place, copy);
    case 2:
        return run<uint16_t, 8, 2, 1>(place, copy);
    case 4:
        return run<uint32_t, 4, 1>(place, copy);
    case 8:
        return run<uint64_t, 2, 1>(place, copy);
    default:
        return run<Pack<uint64_t, 2>, 1>(place, copy);
    }
}

} // namespace om

OM_CUDA_EXPORT(om_cuda_transpose, om::transpose);
