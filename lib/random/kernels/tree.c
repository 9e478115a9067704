/* Inverts a CDF approximately, in a search tree of integer keys, and says where that may be wrong.
 *
 * The bottom level has one key per class: its entry of the CDF in units of 2^-30, too low by less
 * than KEY_SLACK. A node is one vector of keys, and each level holds the last key of every node of
 * the level below. So one comparison of vectors takes a draw down a level:
 *
 *     level 1    9  MAX                           with four keys per node
 *     level 0    2   4   4   9 | 13  MAX MAX MAX
 *
 * The top level may have several nodes. It is searched with a draw in each lane, one key at a time.
 * The last class has the key MAX, as does the padding, so every search ends at a class. A search
 * needs only the top 30 bits of the uniform. */
#include "core/arith.h"
#include "random/kernels/params.h"

/* A key adds up to a group's start and its 64 weights, each of which was rounded down to a unit.
 * Rounding in float64 moves it by less than one more, either way. */
enum { KEY_SLACK = OM_SMALL_GROUP + 3, KEY_EXCESS = 2 };

/* Comparing every key of a longer top level would cost more than descending one more. */
enum { MAX_TOP_KEYS = 4 * LANES32, CHAINS = 4 };

int32_t KERNEL(tree_keys)(const double *weights, int count, const double *ends, double scale,
                          int32_t key, int32_t *keys) {
    typedef VECTOR_OF(int32_t, LANES64) vi32_half;
    for (int first = 0; first < count; first += OM_SMALL_GROUP, ends++) {
        const int end = (int)om_min(first + OM_SMALL_GROUP, count);
        int32_t units[OM_SMALL_GROUP];
        key = (int32_t)om_max(key, (int32_t)(ends[-1] * scale));
        int i = first;
        _Pragma("GCC unroll 4") for (; i + LANES64 <= end; i += LANES64) {
            const vi32_half part =
                __builtin_convertvector(load_f64(weights + i) * scale, vi32_half);
            memcpy(units + i - first, &part, sizeof part);
        }
        for (; i < end; i++)
            units[i - first] = (int32_t)(weights[i] * scale);
        _Pragma("GCC unroll 8") for (i = first; i < end; i++) keys[i] = key += units[i - first];
    }
    return key;
}

void KERNEL(build_tree)(om_tree *tree, int classes) {
    int32_t *level = tree->levels[0];
    for (int depth = 1, count = classes;; depth++) {
        const int nodes = (count + LANES32 - 1) / LANES32;
        vec_store(level + count - 1, (vu8)VEC_SPLAT(vi32, INT32_MAX));
        if (count <= MAX_TOP_KEYS) {
            tree->depth = depth;
            tree->top_keys = count;
            return;
        }
        OM_ASSERT(depth < OM_MAX_TREE_DEPTH);
        int32_t *above = tree->levels[depth] = level + (nodes + 1) * LANES32;
        for (int node = 0; node < nodes - 1; node++)
            above[node] = level[node * LANES32 + LANES32 - 1];
        level = above;
        count = nodes;
    }
}

/* Counts the keys that are at most each bound. Both arrays have room for whole chains. */
INLINE void search_top(const int32_t *keys, int length, const int32_t *bounds, int count,
                       int32_t *places) {
    for (int i = 0; i < count; i += CHAINS * LANES32) {
        vi32 bound[CHAINS], place[CHAINS];
        UNROLL
        for (int chain = 0; chain < CHAINS; chain++) {
            bound[chain] = (vi32)vec_load(bounds + i + chain * LANES32);
            place[chain] = VEC_SPLAT(vi32, length - 1);
        }
        for (int k = 0; k < length - 1; k++) {
            UNROLL
            for (int chain = 0; chain < CHAINS; chain++)
                place[chain] += keys[k] > bound[chain];
        }
        UNROLL
        for (int chain = 0; chain < CHAINS; chain++)
            vec_store(places + i + chain * LANES32, (vu8)place[chain]);
    }
}

/* Moves each draw from a node to the place of that node's first key that exceeds its bound. */
INLINE void descend(const int32_t *level, const int32_t *bounds, int count, int32_t *places) {
    _Pragma("GCC unroll 4") for (int i = 0; i < count; i++) {
        const uint32_t first = (uint32_t)places[i] * LANES32;
        const unsigned above = mask32_bits((vi32)vec_load(level + first) > bounds[i]);
        places[i] = (int32_t)first + __builtin_ctz(above);
    }
}

bool KERNEL(search_tree)(const om_tree *tree, const uint32_t *words, int count, int32_t *classes) {
    OM_ASSERT(count <= OM_BATCH);
    ALIGNED int32_t bounds[OM_BATCH + CHAINS * LANES32], places[OM_BATCH];
    /* The classes whose keys are at most this are surely passed. */
    for (int i = 0; i < count; i += LANES32) {
        vec_store(bounds + i, (vu8)((vi32)((vu32)vec_load(words + i) >> 2) - KEY_SLACK));
    }
    count = (int)om_round_up(count, LANES32);
    UNROLL
    for (int chain = 0; chain < CHAINS - 1; chain++)
        vec_store(bounds + count + chain * LANES32, (vu8){0});
    search_top(tree->levels[tree->depth - 1], tree->top_keys, bounds, count, places);
    for (int level = tree->depth - 2; level >= 0; level--)
        descend(tree->levels[level], bounds, count, places);
    const int32_t *keys = tree->levels[0];
    vi32 sure = VEC_SPLAT(vi32, -1);
    for (int i = 0; i < count; i += LANES32) {
        const vi32 limit = (vi32)vec_load(bounds + i) + (KEY_SLACK + KEY_EXCESS);
        const vi32 clear = i32_gather(keys, places + i) > limit;
        const vi32 found = (vi32)vec_load(places + i) | ~clear; /* OM_UNDECIDED has all bits set */
        vec_store(classes + i, (vu8)found);
        sure &= clear;
    }
    return !mask32_bits(~sure);
}
