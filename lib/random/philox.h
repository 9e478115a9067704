/* Philox4x32-10, which encrypts a 128-bit counter into a block of four random words, and the way
 * in which a call uses it:
 *
 *     (k0, k1, n0, n1)      = Philox(key = seed,     counter = (stream, position))
 *     block b of plane p    = Philox(key = (k0, k1), counter = (n0 + p, low b, n1, high b))
 *
 * A plane is a whole substream. A sampler that needs several words per element, or another
 * attempt, takes them from further planes at the element's own index. So the number of words
 * that one element uses does not affect any other. */
#ifndef OM_RANDOM_PHILOX_H
#define OM_RANDOM_PHILOX_H

#include <opmark/random.h>

#ifdef __CUDACC__
#define OM_ANY_DEVICE static inline __host__ __device__
#define PHILOX_UNROLL /* nvcc does so unasked */
#else
#define OM_ANY_DEVICE static inline
#define PHILOX_UNROLL _Pragma("GCC unroll 10")
#endif

#define PHILOX_MULTIPLIER_0 0xd2511f53u
#define PHILOX_MULTIPLIER_1 0xcd9e8d57u
#define PHILOX_KEY_STEP_0 0x9e3779b9u
#define PHILOX_KEY_STEP_1 0xbb67ae85u

/* A plane's words are numbered in groups of eight blocks, in the order in which vector code
 * makes them. */
enum { PHILOX_ROUNDS = 10, PHILOX_GROUP_BLOCKS = 8, PHILOX_GROUP_WORDS = 4 * PHILOX_GROUP_BLOCKS };

typedef struct om_philox_block {
    uint32_t word[4];
} om_philox_block;

typedef struct om_philox {
    uint32_t key[2], nonce[2];
} om_philox;

OM_ANY_DEVICE om_philox_block om_philox_encrypt(om_philox_block block, uint32_t key0,
                                                uint32_t key1) {
    PHILOX_UNROLL
    for (int round = 0; round < PHILOX_ROUNDS; round++) {
        const uint64_t p0 = (uint64_t)PHILOX_MULTIPLIER_0 * block.word[0];
        const uint64_t p1 = (uint64_t)PHILOX_MULTIPLIER_1 * block.word[2];
        block = (om_philox_block){{(uint32_t)(p1 >> 32) ^ block.word[1] ^ key0, (uint32_t)p1,
                                   (uint32_t)(p0 >> 32) ^ block.word[3] ^ key1, (uint32_t)p0}};
        key0 += PHILOX_KEY_STEP_0;
        key1 += PHILOX_KEY_STEP_1;
    }
    return block;
}

static inline om_philox om_philox_for_call(const om_rng *rng) {
    const om_philox_block counter = {{(uint32_t)rng->stream, (uint32_t)(rng->stream >> 32),
                                      (uint32_t)rng->position, (uint32_t)(rng->position >> 32)}};
    const om_philox_block bits =
        om_philox_encrypt(counter, (uint32_t)rng->seed, (uint32_t)(rng->seed >> 32));
    return (om_philox){{bits.word[0], bits.word[1]}, {bits.word[2], bits.word[3]}};
}

/* The block's number goes into the words that the first round does not multiply, which lets a loop
 * over blocks share four of the twenty products. */
OM_ANY_DEVICE om_philox_block om_philox_at(const om_philox *philox, uint32_t plane, int64_t block) {
    const om_philox_block counter = {
        {philox->nonce[0] + plane, (uint32_t)block, philox->nonce[1], (uint32_t)(block >> 32)}};
    return om_philox_encrypt(counter, philox->key[0], philox->key[1]);
}

/* Word `index` of a plane. The 32 words of a group come from its blocks in this order:
 *
 *     word 0 of blocks   0 1 2 3 4 5 6 7
 *     word 1 of blocks   0 1 2 3 4 5 6 7
 *     word 2 of blocks   0 2 1 3 4 6 5 7
 *     word 3 of blocks   0 2 1 3 4 6 5 7
 */
OM_ANY_DEVICE uint32_t om_philox_word(const om_philox *philox, uint32_t plane, int64_t index) {
    const int word = (int)(index / PHILOX_GROUP_BLOCKS % 4),
              at = (int)(index % PHILOX_GROUP_BLOCKS);
    const int block = word < 2 ? at : (at & 4) | (at >> 1 & 1) | (at & 1) << 1;
    return om_philox_at(philox, plane, index / PHILOX_GROUP_WORDS * PHILOX_GROUP_BLOCKS + block)
        .word[word];
}

#endif
