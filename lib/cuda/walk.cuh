/* Turns a position in a loop nest into offsets in strided tensors. */
#ifndef OM_CUDA_WALK_CUH
#define OM_CUDA_WALK_CUH

#include "cuda/support.cuh"

extern "C" {
#include "core/layout.h"
}

namespace om {

OUT_OF_LINE int64_t long_division(int64_t dividend, int64_t divisor) {
    return dividend / divisor;
}

/* Divides by a multiplication and a shift, if both numbers are below 2^31. With
 * shift = ceil(log2 d) and magic = floor(2^32 * (2^shift - d) / d) + 1,
 *
 *     n / d = (high32(n * magic) + n) >> shift. */
struct Divisor {
    int64_t value = 1;
    uint32_t magic = 1, shift = 0;

    Divisor() = default;
    explicit Divisor(int64_t divisor) : value(divisor) {
        if (value > INT32_MAX)
            return;
        while ((int64_t)1 << shift < value)
            shift++;
        magic = (uint32_t)(((((int64_t)1 << shift) - value) << 32) / value + 1);
    }

    /* Each returns the remainder, and stores the quotient in `number`. */
    METHOD int take(int &number) const {
        const int whole = number;
        number = (int)((__umulhi((uint32_t)whole, magic) + (uint32_t)whole) >> shift);
        return whole - number * (int)value;
    }

    METHOD int64_t take(int64_t &number) const {
        const int64_t whole = number;
        if ((whole | value) > INT32_MAX) {
            number = long_division(whole, value);
            return whole - number * value;
        }
        int small = (int)whole;
        const int remainder = take(small);
        number = small;
        return remainder;
    }
};

template <int OPERANDS> struct Offsets { int64_t of[OPERANDS]; };

/* An om_layout in the form that a kernel needs, with a Divisor for each length. */
template <int OPERANDS> struct Walk {
    struct Axis {
        Divisor length;
        Offsets<OPERANDS> step;
    };

    int64_t count = 1;
    int rank = 0;
    Axis axes[OM_MAX_AXES] = {};

    /* Adds an outer axis, as om_layout_append does. */
    void add(int64_t length, Offsets<OPERANDS> step) {
        count *= length;
        if (length == 0)
            return;
        /* Only the outermost axis so far can merge with the new one. */
        om_layout tail;
        om_layout_init(&tail, OPERANDS);
        if (rank > 0) {
            rank--;
            append(&tail, axes[rank].length.value, axes[rank].step);
        }
        append(&tail, length, step);
        for (int d = 0; d < tail.rank; d++, rank++) {
            axes[rank].length = Divisor(tail.axes[d].length);
            for (int k = 0; k < OPERANDS; k++)
                axes[rank].step.of[k] = tail.axes[d].stride[k];
        }
    }

    static void append(om_layout *layout, int64_t length, Offsets<OPERANDS> step) {
        om_axis axis = {length, {}};
        for (int k = 0; k < OPERANDS; k++)
            axis.stride[k] = step.of[k];
        om_layout_append(layout, &axis);
    }

    METHOD Offsets<OPERANDS> at(int64_t position) const {
        Offsets<OPERANDS> offsets = {};
#pragma unroll 1
        for (int axis = 0; axis < rank; axis++) {
            const int64_t index = axis + 1 < rank ? axes[axis].length.take(position) : position;
#pragma unroll
            for (int k = 0; k < OPERANDS; k++)
                offsets.of[k] += index * axes[axis].step.of[k];
        }
        return offsets;
    }
};

/* A tensor as a sequence, in the row-major order of a shape that it broadcasts to. */
struct Sequence {
    char *data = nullptr;
    om_dtype dtype = OM_FLOAT64;
    Walk<1> walk;

    Sequence() = default;
    explicit Sequence(const om_tensor &tensor) : Sequence(tensor, tensor) {
    }
    Sequence(const om_tensor &tensor, const om_tensor &like)
        : data(static_cast<char *>(tensor.data)), dtype(tensor.dtype) {
        const int64_t size = (int64_t)om_dtype_size(dtype);
        for (int back = 0; back < like.rank; back++)
            walk.add(like.shape[like.rank - 1 - back],
                     {{om_broadcast_stride(&tensor, back, size)}});
    }

    METHOD char *at(int64_t position) const {
        return data + walk.at(position).of[0];
    }
};

} // namespace om

#endif
