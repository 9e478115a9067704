/* Philox4x32-10 on vectors. Each 32-bit SIMD lane works on its own block, and four vectors hold
 * the blocks' words w0 to w3. With hi and lo for the halves of a 64-bit product, a round is
 *
 *     w0, w1, w2, w3  <-  hi(M1 w2) ^ w1 ^ k0,  lo(M1 w2),  hi(M0 w0) ^ w3 ^ k1,  lo(M0 w0)
 *
 * A chain is one such set of four vectors. Several are interleaved, to hide the latency of a
 * round. */
#ifndef OM_RANDOM_KERNELS_PHILOX_H
#define OM_RANDOM_KERNELS_PHILOX_H

#include "random/kernels/internal.h"

/* As many chains as the registers hold. VEC_KEEP_ORDER stops the compiler from reordering their
 * instructions, since with 16 registers any other order spills. */
enum { PHILOX_CHAINS = VEC_BYTES == 32 ? 3 : VEC_BYTES == 64 ? 4 : 2 };

/* Builds the indices of a shuffle from a pattern for each four lanes. */
#if VEC_BYTES == 64
#define EACH_QUAD(quad) quad(0), quad(4), quad(8), quad(12)
#elif VEC_BYTES == 32
#define EACH_QUAD(quad) quad(0), quad(4)
#else
#define EACH_QUAD(quad) quad(0)
#endif
#define IN_ORDER(k) k, k + 1, k + 2, k + 3
#define LOW_HALVES(k) k, k + 2, LANES32 + k, LANES32 + k + 2
#define HIGH_HALVES(k) k + 1, k + 3, LANES32 + k + 1, LANES32 + k + 3

/* Only w1 differs between blocks at the start. It meets no multiplier in the first round, and
 * only one in each of the next two. The products that all blocks share are computed once, and
 * folded into `early_keys`. */
enum { SHARED_ROUNDS = 3 };

typedef struct philox_schedule {
    vu32 early_keys[4], key[PHILOX_ROUNDS - SHARED_ROUNDS][2];
} philox_schedule;

INLINE int64_t blocks_before_carry(int64_t block) {
    return ((int64_t)1 << 32) - (uint32_t)block;
}

/* For the blocks whose numbers have the same high word as `block`. */
INLINE void make_schedule(philox_schedule *s, const om_philox *philox, uint32_t plane,
                          int64_t block) {
    uint32_t key0 = philox->key[0], key1 = philox->key[1];
    const uint64_t p0 = (uint64_t)PHILOX_MULTIPLIER_0 * (philox->nonce[0] + plane);
    const uint64_t p1 = (uint64_t)PHILOX_MULTIPLIER_1 * philox->nonce[1];
    const uint64_t second =
        (uint64_t)PHILOX_MULTIPLIER_1 * ((uint32_t)(p0 >> 32) ^ (uint32_t)(block >> 32) ^ key1);
    s->early_keys[0] = VEC_SPLAT(vu32, (uint32_t)(p1 >> 32) ^ key0);
    key0 += PHILOX_KEY_STEP_0, key1 += PHILOX_KEY_STEP_1;
    const uint64_t third =
        (uint64_t)PHILOX_MULTIPLIER_0 * ((uint32_t)(second >> 32) ^ (uint32_t)p1 ^ key0);
    s->early_keys[1] = VEC_SPLAT(vu32, (uint32_t)p0 ^ key1);
    key0 += PHILOX_KEY_STEP_0, key1 += PHILOX_KEY_STEP_1;
    s->early_keys[2] = VEC_SPLAT(vu32, (uint32_t)second ^ key0);
    s->early_keys[3] = VEC_SPLAT(vu32, (uint32_t)(third >> 32) ^ key1);
    vu32 keys0 = VEC_SPLAT(vu32, key0), keys1 = VEC_SPLAT(vu32, key1);
    UNROLL
    for (int round = 0; round < PHILOX_ROUNDS - SHARED_ROUNDS; round++) {
        s->key[round][0] = keys0 += PHILOX_KEY_STEP_0;
        s->key[round][1] = keys1 += PHILOX_KEY_STEP_1;
    }
    s->key[0][1] ^= (uint32_t)third;
}

/* Multiplies each lane, stores the products' low halves, and returns their high halves ^ mask.
 * The multiplies take the even and the odd lanes separately. One shuffle then gathers each half,
 * if the middle two of every four lanes may change places:
 *
 *     factor    a      b      c      d
 *     even      lo(a)  hi(a)  lo(c)  hi(c)
 *     odd       lo(b)  hi(b)  lo(d)  hi(d)
 *     high      hi(a)  hi(c)  hi(b)  hi(d)
 *
 * The next round swaps them back. So words 0 and 1 are always in order, and words 2 and 3 are
 * always swapped, which is how the stream is defined. */
INLINE vu32 half_round(vu32 factor, uint32_t multiplier, vu32 mask, vu32 *low_halves) {
    const vu64 wide = (vu64)VEC_SPLAT(vu32, multiplier);
    const vf32 odd = (vf32)u64_mul_low32((vu64)factor >> 32, wide);
    const vf32 even = (vf32)u64_mul_low32((vu64)factor, wide);
    vu32 high = (vu32)__builtin_shufflevector(even, odd, EACH_QUAD(HIGH_HALVES)) ^ mask;
    vu32 low = (vu32)__builtin_shufflevector(even, odd, EACH_QUAD(LOW_HALVES));
    VEC_KEEP_ORDER(high);
    VEC_KEEP_ORDER(low);
    *low_halves = low;
    return high;
}

INLINE vu32 keyed(vu32 value, vu32 key) {
    value ^= key;
    VEC_KEEP_ORDER(value);
    return value;
}

/* The shared rounds, on the blocks whose numbers are in word 1. */
INLINE void run_shared_rounds(const philox_schedule *s, int chains, vu32 (*words)[4]) {
    UNROLL
    for (int chain = 0; chain < chains; chain++) {
        vu32 *w = words[chain];
        w[2] = half_round(w[1] ^ s->early_keys[0], PHILOX_MULTIPLIER_0, s->early_keys[1], &w[3]);
    }
    UNROLL
    for (int chain = 0; chain < chains; chain++) {
        vu32 *w = words[chain];
        w[0] = half_round(w[2], PHILOX_MULTIPLIER_1, s->early_keys[2], &w[1]);
        w[2] = w[3] ^ s->early_keys[3];
    }
}

/* `round` counts from the first that is not shared. */
INLINE void run_round(const philox_schedule *s, int round, int chains, vu32 (*words)[4]) {
    const vu32 *key = s->key[round];
    UNROLL
    for (int chain = 0; chain < chains; chain++) {
        vu32 *w = words[chain];
        const vu32 third =
            half_round(w[0], PHILOX_MULTIPLIER_0, round ? keyed(w[3], key[1]) : key[1], &w[3]);
        w[0] = half_round(w[2], PHILOX_MULTIPLIER_1, keyed(w[1], key[0]), &w[1]);
        w[2] = third;
    }
}

INLINE void encrypt(const philox_schedule *s, int chains, vu32 (*words)[4]) {
    run_shared_rounds(s, chains, words);
    UNROLL
    for (int round = 0; round < PHILOX_ROUNDS - SHARED_ROUNDS; round++)
        run_round(s, round, chains, words);
}

INLINE vu32 numbers_from(int64_t block) {
    return (vu32){EACH_QUAD(IN_ORDER)} + (uint32_t)block;
}

/* Puts the next block numbers into word 1 of each chain, and advances `next`. */
INLINE void take_numbers(vu32 *next, int chains, vu32 (*words)[4]) {
    UNROLL
    for (int chain = 0; chain < chains; chain++) {
        words[chain][1] = *next;
        *next += LANES32;
        VEC_KEEP_ORDER(*next);
    }
}

/* Stores the first `blocks` blocks in the stream's order. They start a group. */
INLINE void store_groups(vu32 (*words)[4], int blocks, uint32_t *to) {
    enum { RUN = LANES32 < PHILOX_GROUP_BLOCKS ? LANES32 : PHILOX_GROUP_BLOCKS };
    UNROLL
    for (int block = 0; block < blocks; block += RUN) {
        const int lane = block % PHILOX_GROUP_BLOCKS;
        UNROLL
        for (int k = 0; k < 4; k++) {
            const vu32 value = words[block / LANES32][k];
            uint32_t *run = to + 4 * (block - lane) + k * PHILOX_GROUP_BLOCKS + lane;
#if VEC_BYTES == 64
            const VECTOR_OF(uint32_t, RUN) half =
                block % LANES32 ? __builtin_shufflevector(value, value, IN_ORDER(8), IN_ORDER(12))
                                : __builtin_shufflevector(value, value, IN_ORDER(0), IN_ORDER(4));
            memcpy(run, &half, sizeof half);
#else
            vec_store(run, (vu8)value);
#endif
        }
    }
}

INLINE void fill_groups(const philox_schedule *s, vu32 *next, int chains, int blocks,
                        uint32_t *to) {
    vu32 words[PHILOX_CHAINS][4];
    take_numbers(next, chains, words);
    encrypt(s, chains, words);
    store_groups(words, blocks, to);
}

#endif
