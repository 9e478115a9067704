/* From a position to its offsets in strided tensors. */
#ifndef OM_CUDA_WALK_CUH
#define OM_CUDA_WALK_CUH

#include "cuda/support.cuh"

namespace om {

OUT_OF_LINE int64_t long_division(int64_t dividend, int64_t divisor) {
    return dividend / divisor;
}

/* Divides by a multiplication and a shift while both numbers are below 2^31. */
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

    /* Each returns the remainder, and leaves the quotient in `number`. */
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

template <int OPERANDS> struct Walk {
    struct Axis {
        Divisor length;
        Offsets<OPERANDS> step;
    };

    int64_t count = 1;
    int rank = 0;
    Axis axes[OM_MAX_RANK + 1] = {};

    /* Innermost first. */
    void add(int64_t length, Offsets<OPERANDS> step) {
        count *= length;
        if (length <= 1)
            return;
        Axis *inner = rank > 0 ? &axes[rank - 1] : nullptr;
        for (int k = 0; k < OPERANDS && inner; k++)
            if (step.of[k] != inner->step.of[k] * inner->length.value)
                inner = nullptr;
        if (inner)
            inner->length = Divisor(inner->length.value * length);
        else
            axes[rank++] = Axis{Divisor(length), step};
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
        for (int axis = like.rank - 1, own = tensor.rank - 1; axis >= 0; axis--, own--)
            walk.add(like.shape[axis],
                     {{own >= 0 && tensor.shape[own] > 1 ? tensor.strides[own] * size : 0}});
    }

    METHOD char *at(int64_t position) const {
        return data + walk.at(position).of[0];
    }
};

} // namespace om

#endif
