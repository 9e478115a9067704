/* Fills arrays with the words of a plane. */
#include "random/kernels/philox.h"

/* A unit is the fewest blocks that fill both whole vectors and whole groups. */
enum {
    UNIT_BLOCKS = LANES32 > PHILOX_GROUP_BLOCKS ? LANES32 : PHILOX_GROUP_BLOCKS,
    UNIT_CHAINS = UNIT_BLOCKS / LANES32,
    MAX_UNITS = PHILOX_CHAINS / UNIT_CHAINS,
};

INLINE int fill_units(const philox_schedule *s, vu32 *next, int units, uint32_t *to) {
    fill_groups(s, next, units * UNIT_CHAINS, units * UNIT_BLOCKS, to);
    return 4 * units * UNIT_BLOCKS;
}

static void fill_words(const om_philox *philox, uint32_t plane, int64_t first, int count,
                       uint32_t *to) {
    const int skipped = (int)(first & (PHILOX_GROUP_WORDS - 1));
    philox_schedule s;
    const int64_t block = (first - skipped) >> 2;
    make_schedule(&s, philox, plane, block);
    vu32 next = numbers_from(block);
    if (skipped > 0) {
        ALIGNED uint32_t unit[4 * UNIT_BLOCKS];
        fill_units(&s, &next, 1, unit);
        next = numbers_from(block + PHILOX_GROUP_BLOCKS);
        for (int k = skipped; k < PHILOX_GROUP_WORDS; k += PHILOX_GROUP_BLOCKS)
            memcpy(to + k - skipped, unit + k, PHILOX_GROUP_BLOCKS * sizeof *to);
        to += PHILOX_GROUP_WORDS - skipped;
        count -= PHILOX_GROUP_WORDS - skipped;
    }
    const int groups = (count + PHILOX_GROUP_WORDS - 1) / PHILOX_GROUP_WORDS;
    int units = groups * PHILOX_GROUP_BLOCKS / UNIT_BLOCKS;
    /* One unit alone is bound by latency, so four are done as 2 + 2, and not as 3 + 1. */
    for (; units >= MAX_UNITS && !(MAX_UNITS == 3 && units == 4); units -= MAX_UNITS)
        to += fill_units(&s, &next, MAX_UNITS, to);
    for (; MAX_UNITS > 2 && units >= 2; units -= 2)
        to += fill_units(&s, &next, 2, to);
    if (MAX_UNITS > 1 && units > 0)
        to += fill_units(&s, &next, 1, to);
    if (groups * PHILOX_GROUP_BLOCKS % UNIT_BLOCKS)
        fill_groups(&s, &next, 1, PHILOX_GROUP_BLOCKS, to);
}

void KERNEL(philox_words)(const om_philox *philox, uint32_t plane, int64_t first, int count,
                          void *words) {
    OM_ASSERT(first % PHILOX_GROUP_BLOCKS == 0 && count > 0);
    /* A schedule serves only blocks whose numbers have the same high word. */
    const int64_t room = 4 * blocks_before_carry(first >> 2);
    if (count > room)
        fill_words(philox, plane, first + room, count - (int)room, (uint32_t *)words + room);
    fill_words(philox, plane, first, count > room ? (int)room : count, words);
}

#define SWAPPED(k) k, k + 2, k + 1, k + 3

INLINE void encrypt_listed(const philox_schedule *s, uint32_t base, const int32_t *indices,
                           int first, int chains, listed_blocks *blocks) {
    vu32 words[PHILOX_CHAINS][4];
    UNROLL
    for (int chain = 0; chain < chains; chain++)
        words[chain][1] = (vu32)vec_load(indices + first + chain * LANES32) + base;
    encrypt(s, chains, words);
    UNROLL
    for (int chain = 0; chain < chains; chain++) {
        UNROLL
        for (int k = 0; k < 4; k++) {
            const vu32 word = words[chain][k];
            vec_store(
                blocks->word[k] + first + chain * LANES32,
                (vu8)(k < 2 ? word : __builtin_shufflevector(word, word, EACH_QUAD(SWAPPED))));
        }
    }
}

void KERNEL(philox_blocks)(const om_philox *philox, uint32_t plane, int64_t first,
                           const int32_t *indices, int count, listed_blocks *blocks) {
    OM_ASSERT(count <= OM_MAX_LISTED);
    philox_schedule s;
    make_schedule(&s, philox, plane, first);
    int done = 0;
    for (; done + LANES32 < count; done += 2 * LANES32)
        encrypt_listed(&s, (uint32_t)first, indices, done, 2, blocks);
    if (done < count)
        encrypt_listed(&s, (uint32_t)first, indices, done, 1, blocks);
}
