/* A transpose as a copy of words of up to 16 bytes. */
#ifndef OM_TRANSPOSE_CUDA_WORDS_CUH
#define OM_TRANSPOSE_CUDA_WORDS_CUH

#include "cuda/walk.cuh"

extern "C" {
#include "transpose/layout.h"
}

namespace om {

constexpr int IN = 0, OUT = 1, WIDEST = 16;

/* The layout in the widest words that its strides and addresses allow. */
struct Copy {
    char *in, *out;
    int size, rank;
    om_copy_axis axes[OM_MAX_RANK + 1];

    int64_t step(int side, int axis) const {
        return side == IN ? axes[axis].in : axes[axis].out;
    }
};

inline Copy in_words(const om_copy_layout &layout, char *out, char *in) {
    Copy copy = {in + layout.in_start, out + layout.out_start, 0, 0, {}};
    int64_t run = (int64_t)om_dtype_size(layout.dtype);
    int first = 0;
    if (layout.rank > 0 && layout.axes[0].in == run && layout.axes[0].out == run)
        run *= layout.axes[first++].length;
    uint64_t bits = (uintptr_t)copy.in | (uintptr_t)copy.out | (uint64_t)run | WIDEST;
    for (int axis = first; axis < layout.rank; axis++)
        bits |= (uint64_t)(layout.axes[axis].in | layout.axes[axis].out);
    copy.size = (int)(bits & -bits);
    if (run > copy.size || first == layout.rank)
        copy.axes[copy.rank++] = {run / copy.size, copy.size, copy.size};
    for (int axis = first; axis < layout.rank; axis++)
        copy.axes[copy.rank++] = layout.axes[axis];
    return copy;
}

/* A copy as a stack of matrices, which are contiguous along one axis in the input and along the
 * other in the output. */
struct Matrices {
    char *data[2];
    om_axis contiguous[2]; /* the axis that is, on each side */
    Walk<2> outer;
    uint64_t start_bits[2]; /* the OR of the matrices' addresses, which gives their alignment */
};

inline bool as_matrices(const Copy &copy, Matrices *matrices) {
    int down = 1;
    while (down < copy.rank && copy.axes[down].in != copy.size)
        down++;
    if (down == copy.rank || copy.axes[0].out != copy.size)
        return false;
    *matrices = {{copy.in, copy.out}, {}, {}, {(uintptr_t)copy.in, (uintptr_t)copy.out}};
    for (int axis = 0; axis < copy.rank; axis++) {
        const om_copy_axis along = copy.axes[axis];
        if (axis == 0 || axis == down) {
            matrices->contiguous[axis == 0 ? OUT : IN] = {along.length, {along.in, along.out}};
            continue;
        }
        matrices->outer.add(along.length, {{along.in, along.out}});
        matrices->start_bits[IN] |= (uint64_t)along.in;
        matrices->start_bits[OUT] |= (uint64_t)along.out;
    }
    return true;
}

} // namespace om

#endif
