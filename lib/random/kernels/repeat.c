/* Copies a parameter to each of the elements that it serves. */
#include "random/kernels/internal.h"

/* Stores whole vectors where it can, since a vector load from several smaller stores would
 * stall. */
void KERNEL(repeat)(uint64_t *params, int first, int count, uint64_t value) {
    OM_ASSERT(first < count && count <= OM_BATCH);
    int i = first;
    for (; i % LANES64; i++)
        params[i] = value;
    for (; i < ((count + OM_PARAM_PAD - 1) & -OM_PARAM_PAD); i += LANES64)
        vec_store(params + i, (vu8)VEC_SPLAT(vu64, value));
}

INLINE vu8 splat_sized(const char *from, size_t size) {
    uint64_t bits = 0;
    memcpy(&bits, from, size);
    return size == 1   ? VEC_SPLAT(vu8, (uint8_t)bits)
           : size == 2 ? (vu8)VEC_SPLAT(vu16, (uint16_t)bits)
           : size == 4 ? (vu8)VEC_SPLAT(vu32, (uint32_t)bits)
                       : (vu8)VEC_SPLAT(vu64, bits);
}

/* The compiler turns this into shuffles. */
INLINE void repeat_few(char *restrict to, const char *restrict from, size_t count, size_t copies,
                       size_t size) {
    for (size_t i = 0; i < count; i++)
        for (size_t copy = 0; copy < copies; copy++)
            memcpy(to + (i * copies + copy) * size, from + i * size, size);
}

/* Each value is stored as whole vectors, and the next value overwrites the excess. */
INLINE void repeat_sized(char *to, const char *from, size_t count, size_t copies, size_t size) {
    const size_t bytes = copies * size;
    if (copies == 2) {
        repeat_few(to, from, count, 2, size);
    } else if (bytes <= VEC_BYTES) {
        for (size_t i = 0; i < count; i++)
            vec_store(to + i * bytes, splat_sized(from + i * size, size));
    } else {
        for (size_t i = 0; i < count; i++) {
            const vu8 value = splat_sized(from + i * size, size);
            for (size_t done = 0; done < bytes; done += VEC_BYTES)
                vec_store(to + i * bytes + done, value);
        }
    }
}

void KERNEL(repeat_each)(void *to, const void *from, int count, int copies, int size) {
    OM_ASSERT(copies >= 2 && copies <= OM_MAX_COPIES);
    if (size == 1)
        repeat_sized(to, from, count, copies, 1);
    else if (size == 2)
        repeat_sized(to, from, count, copies, 2);
    else if (size == 4)
        repeat_sized(to, from, count, copies, 4);
    else
        repeat_sized(to, from, count, copies, 8);
}
