/* The words of the stream that one block's elements need, in shared memory. Each Philox block is
 * made once, and its four words go to the places that they have in the CPU's vectors. */
#ifndef OM_RANDOM_CUDA_TILE_CUH
#define OM_RANDOM_CUDA_TILE_CUH

#include <string.h>

#include "random/cuda/variates.cuh"

namespace om {

constexpr int TILE = 2048; /* elements */

struct Tile {
    static constexpr int WORDS = 2 * TILE;
    uint32_t padded[WORDS + WORDS / 4];

    /* The padding spreads the four groups of a warp over all the banks. */
    METHOD uint32_t &word(int index) {
        return padded[index + (int)((unsigned)index / PHILOX_GROUP_WORDS) * PHILOX_GROUP_BLOCKS];
    }

    /* Element `index` of an array of 32-bit or 64-bit values. */
    template <class T> METHOD T get(int index) {
        uint32_t words[sizeof(T) / 4];
#pragma unroll
        for (int k = 0; k < (int)sizeof(T) / 4; k++)
            words[k] = word(index * (int)sizeof(T) / 4 + k);
        T value;
        memcpy(&value, words, sizeof value);
        return value;
    }

    template <class T> METHOD void set(int index, T value) {
        uint32_t words[sizeof(T) / 4];
        memcpy(words, &value, sizeof value);
#pragma unroll
        for (int k = 0; k < (int)sizeof(T) / 4; k++)
            word(index * (int)sizeof(T) / 4 + k) = words[k];
    }

    /* This block's `count` words of a plane, from word `to` on. A barrier must follow. */
    METHOD void fill(const om_philox &philox, uint32_t plane, int count, int to = 0) {
        for (int block = thread_index(); block < count / 4; block += THREADS) {
            const om_philox_block made =
                om_philox_at(&philox, plane, block_index() * (count / 4) + block);
            const int at = block % PHILOX_GROUP_BLOCKS;
            const int swapped = (at & 4) | (at >> 1 & 1) | (at & 1) << 1;
#pragma unroll
            for (int k = 0; k < 4; k++)
                word(to + 4 * (block - at) + k * PHILOX_GROUP_BLOCKS + (k < 2 ? at : swapped)) =
                    made.word[k];
        }
    }

    METHOD void fill_fine_uniforms(const om_philox &philox) {
        fill(philox, PLANE_MAIN, TILE);
        fill(philox, PLANE_MAIN + 1, TILE, TILE);
    }

    METHOD double uniform(int element) {
        return fine_uniform(word(element), word(TILE + element));
    }

    /* Each pair's two words become its two normals. */
    template <class Real> METHOD void fill_normals(const om_philox &philox) {
        using Word = WordOf<Real>;
        constexpr int PAIRS = TILE / 2, PLANE_WORDS = PAIRS * sizeof(Word) / 4;
        fill(philox, PLANE_RADIUS, PLANE_WORDS);
        fill(philox, PLANE_ANGLE, PLANE_WORDS, PLANE_WORDS);
        __syncthreads();
        for (int pair = thread_index(); pair < PAIRS; pair += THREADS) {
            const Real log = log_of_uniform<Real>(philox, PLANE_RADIUS,
                                                  block_index() * PAIRS + pair, get<Word>(pair));
            const NormalPair<Real> both = box_muller<Real>(log, get<Word>(PAIRS + pair));
            set(pair, both.x);
            set(PAIRS + pair, both.y);
        }
    }

    template <class Real> METHOD Real normal(int element) {
        return get<Real>(pair_of(element) + (is_second(element) ? TILE / 2 : 0));
    }
};

} // namespace om

#endif
