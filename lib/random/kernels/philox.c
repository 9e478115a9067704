/* Philox on vectors, one block to a 64-bit lane. Only the low half of a lane counts: the multiply
 * ignores the other, so a round is two multiplies, two shifts and the exclusive ors. */
#include "random/kernels/internal.h"

/* Blocks in flight, in vectors: enough to hide a round's latency, within the registers. */
enum { CHAINS = VEC_BYTES == 64 ? 4 : 3, CHAIN_WORDS = 4 * LANES64 };

typedef VECTOR_OF(uint32_t, LANES64) vu32_half;

/* Interleaving within 16-byte groups is the cheap kind; this order of blocks makes up for it. */
#if VEC_BYTES == 64
#define BLOCK_ORDER 0, 4, 1, 5, 2, 6, 3, 7
#define EVEN_LANES 0, 8, 2, 10, 4, 12, 6, 14
#define ODD_LANES 1, 9, 3, 11, 5, 13, 7, 15
#define SWAPPED_HALVES 1, 0, 3, 2, 5, 4, 7, 6, 9, 8, 11, 10, 13, 12, 15, 14
#elif VEC_BYTES == 32
#define BLOCK_ORDER 0, 2, 1, 3
#define EVEN_LANES 0, 4, 2, 6
#define ODD_LANES 1, 5, 3, 7
#define SWAPPED_HALVES 1, 0, 3, 2, 5, 4, 7, 6
#else
#define BLOCK_ORDER 0, 1
#define EVEN_LANES 0, 2
#define ODD_LANES 1, 3
#define SWAPPED_HALVES 1, 0, 3, 2
#endif

typedef struct schedule {
    vu64 counter[4], key[PHILOX_ROUNDS][2];
} schedule;

INLINE vu64 splat(uint32_t word) {
    return (vu64)VEC_SPLAT(vu32, word);
}

INLINE vu64 swap_halves(vu64 a) {
    return (vu64)__builtin_shufflevector((vu32)a, (vu32)a, SWAPPED_HALVES);
}

INLINE void make_schedule(schedule *s, const om_philox *philox, uint32_t plane, int64_t block) {
    s->counter[0] = splat(philox->nonce[0] + plane);
    s->counter[1] = splat((uint32_t)block);
    s->counter[2] = splat(philox->nonce[1]);
    s->counter[3] = splat((uint32_t)(block >> 32));
    vu32 key0 = (vu32)splat(philox->key[0]), key1 = (vu32)splat(philox->key[1]);
    UNROLL
    for (int round = 0; round < PHILOX_ROUNDS; round++) {
        s->key[round][0] = (vu64)key0;
        s->key[round][1] = (vu64)key1;
        key0 += PHILOX_KEY_STEP_0;
        key1 += PHILOX_KEY_STEP_1;
    }
}

/* Blocks at `offsets` from the schedule's. A batch never carries into the counter's high word. */
INLINE void encrypt(const schedule *s, const vu64 *offsets, int chains, vu64 *low, vu64 *high) {
    vu64 word[CHAINS][4];
    UNROLL
    for (int chain = 0; chain < chains; chain++) {
        word[chain][0] = s->counter[0];
        word[chain][1] = s->counter[1] + offsets[chain];
        word[chain][2] = s->counter[2];
        word[chain][3] = s->counter[3];
    }
    UNROLL
    for (int round = 0; round < PHILOX_ROUNDS; round++) {
        UNROLL
        for (int chain = 0; chain < chains; chain++) {
            vu64 *w = word[chain];
            const vu64 p0 = u64_mul_low32(w[0], splat(PHILOX_MULTIPLIER_0));
            const vu64 p1 = u64_mul_low32(w[2], splat(PHILOX_MULTIPLIER_1));
            if (round == PHILOX_ROUNDS - 1) {
                low[chain] = swap_halves(p1) ^ ((w[1] ^ s->key[round][0]) & 0xffffffff);
                high[chain] = swap_halves(p0) ^ ((w[3] ^ s->key[round][1]) & 0xffffffff);
            }
            w[0] = swap_halves(p1) ^ (w[1] ^ s->key[round][0]);
            w[2] = swap_halves(p0) ^ (w[3] ^ s->key[round][1]);
            w[1] = p1;
            w[3] = p0;
        }
    }
}

INLINE void fill_chains(const schedule *s, vu64 *next, int chains, uint32_t *words) {
    vu64 offsets[CHAINS], low[CHAINS], high[CHAINS];
    UNROLL
    for (int chain = 0; chain < chains; chain++, *next += LANES64)
        offsets[chain] = *next;
    encrypt(s, offsets, chains, low, high);
    UNROLL
    for (int chain = 0; chain < chains; chain++, words += CHAIN_WORDS) {
        vec_store(words, (vu8)__builtin_shufflevector(low[chain], high[chain], EVEN_LANES));
        vec_store(words + LANES32,
                  (vu8)__builtin_shufflevector(low[chain], high[chain], ODD_LANES));
    }
}

void KERNEL(philox_words)(const om_philox *philox, uint32_t plane, int64_t first, int count,
                          void *words) {
    schedule s;
    make_schedule(&s, philox, plane, first / 4);
    vu64 next = {BLOCK_ORDER};
    int done = 0;
    for (; done + CHAINS * CHAIN_WORDS <= count; done += CHAINS * CHAIN_WORDS)
        fill_chains(&s, &next, CHAINS, (uint32_t *)words + done);
    for (; done < count; done += CHAIN_WORDS)
        fill_chains(&s, &next, 1, (uint32_t *)words + done);
}

INLINE void pick_chains(const schedule *s, const int32_t *slots, int chains, uint64_t *low_out,
                        uint64_t *high_out) {
    vu64 offsets[CHAINS], low[CHAINS], high[CHAINS];
    UNROLL
    for (int chain = 0; chain < chains; chain++) {
        vu32_half narrow;
        memcpy(&narrow, slots + chain * LANES64, sizeof narrow);
        offsets[chain] = __builtin_convertvector(narrow, vu64);
    }
    encrypt(s, offsets, chains, low, high);
    UNROLL
    for (int chain = 0; chain < chains; chain++) {
        vec_store(low_out + chain * LANES64, (vu8)low[chain]);
        vec_store(high_out + chain * LANES64, (vu8)high[chain]);
    }
}

void KERNEL(philox_blocks)(const om_philox *philox, uint32_t plane, int64_t first,
                           const int32_t *slots, int count, uint64_t *low, uint64_t *high) {
    schedule s;
    make_schedule(&s, philox, plane, first);
    int done = 0;
    for (; done + CHAINS * LANES64 <= count; done += CHAINS * LANES64)
        pick_chains(&s, slots + done, CHAINS, low + done, high + done);
    for (; done < count; done += LANES64)
        pick_chains(&s, slots + done, 1, low + done, high + done);
}
