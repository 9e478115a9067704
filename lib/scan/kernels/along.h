/* What the kernels along the axis share: their constants, their options and their order. */
#ifndef OM_SCAN_KERNELS_ALONG_H
#define OM_SCAN_KERNELS_ALONG_H

#include "scan/kernels/common.h"

enum { PREFETCH_BYTES = 2048 };

/* Constants, for which each kernel is compiled. */
typedef struct variant {
    om_dtype in, out;
    bool backward;
} variant;

typedef struct options {
    int lanes;
    bool exclusive;
    bool usual; /* a constant: whether the two above are too, and more loops are worth compiling */
    bool stream;
    bool brief;  /* whether lines are so short that a window of eight holds a whole sum */
    bool offset; /* whether the state's offset is added to each result */
    bool save;   /* whether the terms are copied aside, for a scan in place that may be undone */
    bool tested; /* whether the magnitudes of the terms are known already */
} options;

/* The usual options get loops of their own, unless conversions dwarf the gain. */
INLINE bool is_usual(const scan_block *block, variant v) {
    return block->lanes.length == 1 && !block->exclusive &&
           (VEC_BYTES > 16 || element_bytes(v.out) > 2);
}

INLINE options options_of(const scan_block *block, bool usual) {
    return (options){.lanes = usual ? 1 : (int)block->lanes.length,
                     .exclusive = !usual && block->exclusive,
                     .usual = usual,
                     .stream = block->stream};
}

/* The offset in bytes of elements `index` to `index + count - 1`, which are in scan order. */
INLINE int64_t offset_of(int64_t index, int64_t count, om_dtype dtype, variant v) {
    return (v.backward ? 1 - index - count : index) * element_bytes(dtype);
}

/* The lane of an octet that holds its element `index`, in scan order. */
INLINE int lane_of(int index, variant v) {
    return v.backward ? OCTET - 1 - index : index;
}

/* Defines along_NAME from the including file's scan_lines(block, variant). */
#define DEFINE_KERNEL_ALONG(name, from, to)                             \
    static void forward_##name(const scan_block *block) {               \
        scan_lines(block, (variant){from, to, false});                  \
    }                                                                   \
    static void backward_##name(const scan_block *block) {              \
        scan_lines(block, (variant){from, to, true});                   \
    }                                                                   \
    static void along_##name(const scan_block *block) {                 \
        (block->axis.in < 0 ? backward_##name : forward_##name)(block); \
    }
#define LIST_KERNEL_ALONG(name, from, to) [SCAN_##name] = along_##name,

#endif
