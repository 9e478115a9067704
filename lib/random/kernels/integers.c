/* Raw bits, and bounded integers by Lemire's method. For a word of n bits,
 *
 *     offset = (word * range) >> n,   redrawn if (word * range) mod 2^n < 2^n mod range.
 *
 * In unsigned arithmetic of n bits, 2^n mod range is -range % range. */
#include "random/kernels/internal.h"

__extension__ typedef unsigned __int128 uint128;

om_draws KERNEL(bits)(const om_batch *batch) {
    assert_batch(batch);
    const int size = (int)om_dtype_size(batch->dtype);
    void *out = size >= 4 ? batch_values(batch, batch->dtype) : batch->buffer;
    KERNEL(philox_words)
    (&batch->philox, PLANE_MAIN, batch->first / 4 * size, (batch->count * size + 3) / 4, out);
    return (om_draws){out, batch->dtype};
}

static uint64_t redraw(const om_philox *philox, int64_t element, uint64_t range) {
    const uint64_t threshold = -range % range;
    uint128 product = 0;
    for (uint32_t attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
        const om_philox_block block = om_philox_at(philox, PLANE_RETRY + attempt, element);
        product = (uint128)((uint64_t)block.word[1] << 32 | block.word[0]) * range;
        if ((uint64_t)product >= threshold)
            break;
    }
    return (uint64_t)(product >> 64);
}

/* For one narrow range that all elements share. Writes `base` plus each offset, wrapping. */
static void draw_narrow(const om_batch *batch, uint32_t base, uint32_t range, uint32_t *out) {
    ALIGNED uint32_t words[OM_BATCH];
    KERNEL(philox_words)(&batch->philox, PLANE_MAIN, batch->first, batch->count, words);
    const uint32_t threshold = -range % range;
    const vu64 factor = VEC_SPLAT(vu64, (uint64_t)range);
    for (int i = 0, count = batch->count; i < count; i += LANES32) {
        const vu32 bits = (vu32)vec_load(words + i);
        const vu64 even = u64_mul_low32((vu64)bits, factor);
        const vu64 odd = u64_mul_low32((vu64)bits >> 32, factor);
        vec_store(out + i, (vu8)((vu32)(even >> 32 | (odd & 0xffffffff00000000)) + base));
        for (unsigned biased = mask32_bits(bits * range < threshold); biased;
             biased &= biased - 1) {
            const int index = i + __builtin_ctz(biased);
            out[index] = base + (uint32_t)redraw(&batch->philox, batch->first + index, range);
        }
    }
}

INLINE uint64_t wide_offset(const om_batch *batch, int i, uint64_t word, uint64_t range) {
    const uint128 product = (uint128)word * range;
    if (__builtin_expect((uint64_t)product < range, 0) && (uint64_t)product < -range % range)
        return redraw(&batch->philox, batch->first + i, range);
    return (uint64_t)(product >> 64);
}

static void draw_wide_words(const om_batch *batch, uint64_t *words) {
    KERNEL(philox_words)
    (&batch->philox, PLANE_WIDE_INTEGER, 2 * batch->first, 2 * batch->count, words);
}

/* For a range below 2^32, the 96-bit product takes two vector multiplies. It can need redrawing
 * only if its bits 32 to 63 are all 0. The loop stops at the first vector with such a lane, and
 * returns its index. */
static int scale_in_vectors(uint64_t *words, int count, uint64_t base, uint64_t range) {
    enum { LOW_HALVES = 0x5555 }; /* the even 32-bit lanes */
    const vu64 factor = VEC_SPLAT(vu64, range);
    int i = 0;
    for (; i < count; i += LANES64) {
        const vu64 word = (vu64)vec_load(words + i);
        const vu64 upper = u64_mul_low32(word >> 32, factor) + (u64_mul_low32(word, factor) >> 32);
        if (mask32_bits((vu32)upper == 0) & LOW_HALVES)
            break;
        vec_store(words + i, (vu8)((upper >> 32) + base));
    }
    return i;
}

static void draw_wide(const om_batch *batch, uint64_t base, uint64_t range, uint64_t *out) {
    draw_wide_words(batch, out);
    const int count = batch->count;
    if (range == OM_FULL_RANGE) {
        for (int i = 0; i < count; i++)
            out[i] += base;
        return;
    }
    const int done = range >> 32 ? 0 : scale_in_vectors(out, count, base, range);
#pragma GCC unroll 4
    for (int i = done; i < count; i++)
        out[i] = base + wide_offset(batch, i, out[i], range);
}

static void draw_each(const om_batch *batch, uint64_t *out) {
    ALIGNED uint32_t words[OM_BATCH];
    const uint64_t *low = batch->params[0].integer, *high = batch->params[1].integer;
    const int count = batch->count;
    ALIGNED uint64_t wide_words[OM_BATCH];
    const bool inclusive = batch->inclusive;
    bool any_wide = false;
    KERNEL(philox_words)(&batch->philox, PLANE_MAIN, batch->first, count, words);
    for (int i = 0; i < count; i++) {
        const uint64_t range = high[i] - low[i] + inclusive;
        if (!om_range_is_narrow(range)) {
            if (!any_wide)
                draw_wide_words(batch, wide_words);
            any_wide = true;
            const uint64_t word = wide_words[i];
            out[i] = low[i] + (range == OM_FULL_RANGE ? word : wide_offset(batch, i, word, range));
            continue;
        }
        const uint64_t product = words[i] * range;
        const bool biased = (uint32_t)product < range && (uint32_t)product < (1ULL << 32) % range;
        out[i] =
            low[i] + (biased ? redraw(&batch->philox, batch->first + i, range) : product >> 32);
    }
}

om_draws KERNEL(randint)(const om_batch *batch) {
    assert_batch(batch);
    const uint64_t low = batch->params[0].integer[0];
    const uint64_t range = batch->params[1].integer[0] - low + batch->inclusive;
    const bool narrow = batch->shared && om_range_is_narrow(range);
    if (narrow && om_dtype_size(batch->dtype) <= 4) {
        const om_dtype dtype = batch->dtype == OM_UINT32 ? OM_UINT32 : OM_INT32;
        uint32_t *out = batch_values(batch, dtype);
        draw_narrow(batch, (uint32_t)low, (uint32_t)range, out);
        return (om_draws){out, dtype};
    }
    const om_dtype dtype = batch->dtype == OM_UINT64 ? OM_UINT64 : OM_INT64;
    uint64_t *out = batch_values(batch, dtype);
    if (narrow) {
        ALIGNED uint32_t offsets[OM_BATCH];
        draw_narrow(batch, 0, (uint32_t)range, offsets);
        for (int i = 0, count = batch->count; i < count; i++)
            out[i] = low + offsets[i];
    } else if (batch->shared) {
        draw_wide(batch, low, range, out);
    } else {
        draw_each(batch, out);
    }
    return (om_draws){out, dtype};
}
