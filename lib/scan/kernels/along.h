/* What the kernels along the axis share. They apply when each line is contiguous in memory and
 * has 1, 2 or 4 channels. Read their files in this order:
 *
 *     window.h           the prefix sum in registers, and the carry from one octet to the next
 *     masks.h            how that sum restarts at each of many short lines
 *     steps.h            the loops that take a run of elements through window.h
 *     along_integers.c   the integer kernels, which need nothing more
 *     exactness.h        the test that tells when floats may be added out of order
 *     along_floats.c     the float kernels, which fall back on in_order.h if the test fails
 *
 * Terms:
 *
 *     octet        eight elements, widened to 64 bits, in SIMD lanes 0 to 7
 *     part         one of the OCTET_PARTS registers (1, 2 or 4) that hold an octet
 *     term         an element of the input
 *     group        SCAN_GROUP floats of one line, which are tested for exactness together
 *     step         two octets (SCAN_STEP elements): one iteration of a loop
 *     run          contiguous elements that one loop scans, within one line or over several
 *     line_size    the elements of a line, over all its channels: axis length * channels
 *     scan order   the order in which elements are added
 *
 * Every index counts elements in scan order from the start of the run, so element e belongs to
 * channel e % channels. A backward scan walks down through memory, so its lanes are in the
 * reverse of scan order. offset_of and lane_of turn an index into an address and a lane:
 *
 *                  forward                        backward
 *     address      0  1  2  3  4  5  6  7        -7 -6 -5 -4 -3 -2 -1  0     (in elements)
 *     SIMD lane    0  1  2  3  4  5  6  7         0  1  2  3  4  5  6  7
 *     index        0  1  2  3  4  5  6  7         7  6  5  4  3  2  1  0
 *
 * All functions are inlined into one kernel per kernel_spec. The compiler removes the branches
 * on `spec`, and on any field of `opt` to which a caller gives a constant. */
#ifndef OM_SCAN_KERNELS_ALONG_H
#define OM_SCAN_KERNELS_ALONG_H

#include "scan/kernels/common.h"

enum { PREFETCH_BYTES = 2048 }; /* how far ahead of the loads the input is prefetched */

/* The compile-time constants of one kernel. */
typedef struct kernel_spec {
    om_dtype in, out;
    bool backward;
} kernel_spec;

/* The choices that are made at run time. The first three come from the caller. */
typedef struct options {
    int channels;   /* 1, 2 or 4 */
    bool exclusive; /* each element is left out of its own sum */
    bool stream;    /* stores bypass the caches */
    /* Marks the common case, an inclusive scan of one channel, for which steps.h has extra loops.
     * It is always a constant, and in that case `channels` and `exclusive` are constants too. */
    bool common;
    bool tiny_lines; /* line_size <= 8, so that no sum needs a carry; implies `common` */

    /* The rest are for floats only, and are set by along_floats.c. */
    bool adds_base;   /* the sum before the group, state.base, is added to each result */
    bool saves_terms; /* the input is copied to run.saved, so that an in-place scan can be undone */
    bool pretested;   /* the terms have already passed the exactness test, so the loop skips it */
} options;

/* The preconditions of a kernel along the axis: a line is contiguous, and runs in the kernel's
 * direction. */
INLINE void assert_along(const scan_block *block, kernel_spec spec) {
    const int64_t channels = block->channels.length, row = spec.backward ? -channels : channels;
    assert_block(block);
    OM_ASSERT(channels == 1 || channels == 2 || channels == SCAN_MAX_INTERLEAVED);
    OM_ASSERT(block->axis.length == 1 || block->axis.in == row * element_bytes(spec.in));
    OM_ASSERT(block->axis.length == 1 || block->axis.out == row * element_bytes(spec.out));
}

/* An inclusive scan of one channel gets loops of its own. 16-bit floats on 128-bit vectors do
 * not, because converting them takes far longer than the branches would. */
INLINE bool has_common_options(const scan_block *block, kernel_spec spec) {
    return block->channels.length == 1 && !block->exclusive &&
           (VEC_BYTES > 16 || element_bytes(spec.out) > 2);
}

INLINE options options_of(const scan_block *block, bool common) {
    return (options){.channels = common ? 1 : (int)block->channels.length,
                     .exclusive = !common && block->exclusive,
                     .common = common,
                     .stream = block->stream};
}

/* The byte offset, from element 0, of the lowest address among the `count` elements from `index`
 * on. In a backward scan that is the address of the last of them, index + count - 1. */
INLINE int64_t offset_of(int64_t index, int64_t count, om_dtype dtype, kernel_spec spec) {
    return (spec.backward ? 1 - index - count : index) * element_bytes(dtype);
}

/* The SIMD lane that holds an octet's element `index`. The map is its own inverse. */
INLINE int lane_of(int index, kernel_spec spec) {
    return spec.backward ? OCTET - 1 - index : index;
}

/* Defines the kernel along_NAME from the including file's scan_lines(block, spec). */
#define DEFINE_KERNEL_ALONG(name, from, to)                             \
    static void forward_##name(const scan_block *block) {               \
        scan_lines(block, (kernel_spec){from, to, false});              \
    }                                                                   \
    static void backward_##name(const scan_block *block) {              \
        scan_lines(block, (kernel_spec){from, to, true});               \
    }                                                                   \
    static void along_##name(const scan_block *block) {                 \
        (block->axis.in < 0 ? backward_##name : forward_##name)(block); \
    }
#define LIST_KERNEL_ALONG(name, from, to) [SCAN_##name] = along_##name,

#endif
