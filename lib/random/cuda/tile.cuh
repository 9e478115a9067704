/* The words of the stream that one block's elements need, in shared memory. Each Philox block is
 * made once, and its four words go to the places that they have in the CPU's vectors. */
#ifndef OM_RANDOM_CUDA_TILE_CUH
#define OM_RANDOM_CUDA_TILE_CUH

#include "cuda/elements.cuh"
#include "random/cuda/variates.cuh"

namespace om {

constexpr int TILE = 2048; /* the usual number of elements per block */

/* An element of a block, as element k of a quad. In an unrolled loop k is a constant. */
struct Place {
    int quad, k;

    METHOD operator int() const {
        return quad * QUAD + k;
    }
};

DEVICE Place place_of(int index) {
    return {index / QUAD, index % QUAD};
}

/* For COUNT elements, with up to two words each. */
template <int COUNT> struct Tile {
    static constexpr int WORDS = 2 * COUNT;
    alignas(16) uint32_t words[WORDS];

    /* The number of one of this block's elements in the whole output. */
    DEVICE int64_t element(int index) {
        return block_index() * COUNT + index;
    }

    /* Element `index` of an array of 32-bit or 64-bit values. */
    template <class T> METHOD T &at(int index) {
        return reinterpret_cast<T *>(words)[index];
    }

    /* This block's `count` words of a plane, from word `to` on. A barrier must follow. */
    METHOD void fill(const om_philox &philox, uint32_t plane, int count, int to = 0) {
        const int place = (int)(threadIdx.x % PHILOX_GROUP_BLOCKS);
        const int swapped = (place & 4) | (place >> 1 & 1) | (place & 1) << 1;
        uint32_t *group = words + to + 4 * (thread_index() - place);
#pragma unroll
        for (int first = 0; first < count / 4; first += THREADS) {
            if (first + THREADS > count / 4 && first + thread_index() >= count / 4)
                break;
            const om_philox_block made =
                om_philox_at(&philox, plane, block_index() * (count / 4) + first + thread_index());
#pragma unroll
            for (int k = 0; k < 4; k++)
                group[4 * first + k * PHILOX_GROUP_BLOCKS + (k < 2 ? place : swapped)] =
                    made.word[k];
        }
    }

    METHOD void fill_fine_uniforms(const om_philox &philox) {
        fill(philox, PLANE_MAIN, COUNT);
        fill(philox, PLANE_MAIN + 1, COUNT, COUNT);
    }

    METHOD double uniform(int element) {
        return fine_uniform(words[element], words[COUNT + element]);
    }

    /* Each pair's two words become its two normals. */
    template <class Real> METHOD void fill_normals(const om_philox &philox) {
        using Word = WordOf<Real>;
        constexpr int PAIRS = COUNT / 2, PLANE_WORDS = PAIRS * sizeof(Word) / 4;
        fill(philox, PLANE_RADIUS, PLANE_WORDS);
        fill(philox, PLANE_ANGLE, PLANE_WORDS, PLANE_WORDS);
        __syncthreads();
#pragma unroll
        for (int first = 0; first < PAIRS; first += THREADS) {
            const int pair = first + thread_index();
            const Real log = log_of_uniform<Real>(philox, PLANE_RADIUS,
                                                  block_index() * PAIRS + pair, at<Word>(pair));
            const NormalPair<Real> both = box_muller<Real>(log, at<Word>(PAIRS + pair));
            at<Real>(pair) = both.x;
            at<Real>(PAIRS + pair) = both.y;
        }
    }

    template <class Real> METHOD Real normal(Place place) {
        static_assert(PAIR_RUN % QUAD == 0, "a quad's pairs are neighbours");
        const int first = place.quad * QUAD;
        return at<Real>(pair_of(first) + (is_second(first) ? COUNT / 2 : 0) + place.k);
    }
};

} // namespace om

#endif
