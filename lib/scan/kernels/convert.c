/* Converts tiles of any dtype to 64-bit values and back, for pairs of dtypes that have no
 * kernel. */
#define VEC_MAX_BYTES OM_OCTET_VECTOR_BYTES
#include "core/element_size.h"
#include "scan/kernels/common.h"

#define EACH_DTYPE(X) \
    X(OM_INT8)        \
    X(OM_UINT8)       \
    X(OM_INT16)       \
    X(OM_UINT16)      \
    X(OM_INT32)       \
    X(OM_UINT32) X(OM_INT64) X(OM_UINT64) X(OM_FLOAT16) X(OM_BFLOAT16) X(OM_FLOAT32) X(OM_FLOAT64)

/* Converts integers to float64. `dtype` tells whether they are signed. */
INLINE octet to_float64(octet x, om_dtype dtype) {
    UNROLL
    for (int k = 0; k < OCTET_PARTS; k++)
        x.part[k] = dtype == OM_UINT64 ? __builtin_convertvector((vu64)x.part[k], vf64)
                                       : __builtin_convertvector((vi64)x.part[k], vf64);
    return x;
}

/* As round_to_half, but for any value. Here m is a power of two, and is no less than it would be
 * for the least normal number, so subnormal results are rounded at their own last bit. */
INLINE octet round_any_to_half(octet y, om_dtype dtype) {
    const vf64 least = VEC_SPLAT(vf64, dtype == OM_FLOAT16 ? 0x1p-14 : 0x1p-126);
    const vf64 beyond_range = VEC_SPLAT(vf64, 0x1p128);
    UNROLL
    for (int k = 0; k < OCTET_PARTS; k++) {
        const vu64 bits = (vu64)y.part[k], sign = bits & 1ULL << 63;
        const vf64 power = (vf64)(bits & 0x7ffULL << (DBL_MANT_DIG - 1));
        const vf64 m = f64_lesser(f64_greater(power, least), beyond_range) *
                       (double)(1LL << (DBL_MANT_DIG - digits_of(dtype)));
        y.part[k] = (vf64)((vu64)((vf64)(bits ^ sign) + m - m) | sign);
    }
    return y;
}

INLINE void convert(char *to, om_dtype out, const char *from, om_dtype in, int64_t octets,
                    bool integers_to_floats) {
    for (int64_t at = 0; at < octets * OCTET; at += OCTET) {
        octet x = octet_load(from + at * element_bytes(in), in);
        if (integers_to_floats)
            x = to_float64(x, in);
        if (out == OM_FLOAT16 || out == OM_BFLOAT16)
            x = round_any_to_half(x, out);
        octet_store(to + at * element_bytes(out), x, out);
    }
}

__attribute__((noinline)) static void widen_octets(scan_sum *to, const char *from, int64_t octets,
                                                   om_dtype dtype, bool is_float) {
#define WIDEN(in)    \
    if (dtype == in) \
        convert((char *)to, OM_UINT64, from, in, octets, !om_dtype_is_float(in) && is_float);
    WIDEN(OM_BOOL)
    EACH_DTYPE(WIDEN)
}

__attribute__((noinline)) static void narrow_octets(char *to, const scan_sum *from, int64_t octets,
                                                    om_dtype dtype) {
#define NARROW(out)   \
    if (dtype == out) \
        convert(to, out, (const char *)from, OM_UINT64, octets, false);
    EACH_DTYPE(NARROW)
}

/* In both directions, a last octet that is not whole overlaps the one before it. If there is none
 * before it, it goes through padded copies. */
static void widen(scan_sum *to, const char *from, int64_t count, om_dtype dtype, bool is_float) {
    OM_ASSERT(!om_dtype_is_complex(dtype) && (is_float || !om_dtype_is_float(dtype)));
    const int64_t size = om_element_size(dtype), last = count - OCTET;
    if (last < 0) {
        scan_sum narrow[OCTET] = {0}, wide[OCTET];
        widen_octets(wide, memcpy(narrow, from, (size_t)(count * size)), 1, dtype, is_float);
        memcpy(to, wide, (size_t)count * sizeof *to);
        return;
    }
    widen_octets(to, from, count / OCTET, dtype, is_float);
    if (count % OCTET != 0)
        widen_octets(to + last, from + last * size, 1, dtype, is_float);
}

static void narrow(char *to, const scan_sum *from, int64_t count, om_dtype dtype) {
    OM_ASSERT(dtype != OM_BOOL && !om_dtype_is_complex(dtype));
    const int64_t size = om_element_size(dtype), last = count - OCTET;
    if (last < 0) {
        scan_sum wide[OCTET] = {0}, narrowed[OCTET];
        narrow_octets((char *)narrowed, memcpy(wide, from, (size_t)count * sizeof *from), 1, dtype);
        memcpy(to, narrowed, (size_t)(count * size));
        return;
    }
    narrow_octets(to, from, count / OCTET, dtype);
    if (count % OCTET != 0)
        narrow_octets(to + last * size, from + last, 1, dtype);
}

const scan_converters OM_PER_ISA(om_scan_converters) = {.widen = widen, .narrow = narrow};
