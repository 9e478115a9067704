/* The kernels that compare with a scalar. ../method.c has turned the comparison into a test for
 * an interval of codes: code - first <= width, unsigned. */
#include "core/dispatch.h"
#include "quant/kernels/values.h"

/* Adds `change` to `base` where the codes lie outside the interval. */
typedef vu8 mark_fn(const quant_interval *interval, span elements, vu8 base, vu8 change);

/* Of x86's instruction sets, only AVX-512 compares unsigned lanes. So both sides have their top
 * bit flipped, and are compared as signed. */
INLINE vu8 mark_bytes(const quant_interval *interval, span elements, vu8 base, vu8 change) {
    const vi8 offset = (vi8)(load_bytes(elements.a, elements) - (uint8_t)(interval->first ^ 0x80));
    return u8_add_where(offset > (int8_t)(interval->width ^ 0x80), base, change);
}

INLINE vu8 mark_words(const quant_interval *interval, span elements, vu8 base, vu8 change) {
    const uint32_t first = interval->first ^ 1U << 31;
    const vi32 width = VEC_SPLAT(vi32, (int32_t)(interval->width ^ 1U << 31));
    mask32 beyond[4];
    UNROLL
    for (int part = 0; part < 4; part++)
        beyond[part] =
            i32_less(width, (vi32)((vu32)load_words(elements.a, elements, part) - first));
    return u8_add_where32(beyond, base, change);
}

INLINE vu8 answer(mark_fn *mark, const quant_parameters *parameters, span elements) {
    const uint8_t inside = parameters->invert ^ 1, outside = parameters->invert;
    return mark(&parameters->interval, elements, VEC_SPLAT(vu8, inside),
                VEC_SPLAT(vu8, (uint8_t)(outside - inside)));
}

INLINE vu8 byte_step(const quant_parameters *parameters, span elements) {
    return answer(mark_bytes, parameters, elements);
}

INLINE vu8 word_step(const quant_parameters *parameters, span elements) {
    return answer(mark_words, parameters, elements);
}

/* Packs eight rows of results into the bits of one row of bytes. Rows past the end of the block
 * repeat its last row. */
INLINE void run_packed(mark_fn *mark, const quant_parameters *parameters,
                       const quant_block *block) {
    OM_ASSERT(block->rows > 0 && block->columns >= QUANT_PACKED_SIDE);
    const vu8 all_inside = VEC_SPLAT(vu8, (uint8_t)(parameters->invert - 1));
    for (int64_t first = 0; first < block->rows; first += 8) {
        char *out = block->data[QUANT_OUT] + first / 8 * block->pitch[QUANT_OUT];
        const char *rows[8];
        UNROLL
        for (int bit = 0; bit < 8; bit++)
            rows[bit] = row_of(block, om_min(first + bit, block->rows - 1)).a.data;
        for (int64_t column = 0; column < block->columns; column += LANES8) {
            const int64_t at = om_min(column, block->columns - LANES8);
            vu8 outside = {0};
            UNROLL
            for (int bit = 0; bit < 8; bit++)
                outside = mark(&parameters->interval, (span){.a = {rows[bit], 0}, .at = at},
                               outside, VEC_SPLAT(vu8, (uint8_t)(1 << bit)));
            vec_store(out + at, outside ^ all_inside);
        }
    }
}

static void bytes(const quant_parameters *restrict parameters, const quant_block *restrict block) {
    if (block->store == QUANT_STORE_PACKED)
        run_packed(mark_bytes, parameters, block);
    else
        run_rows(byte_step, parameters, block, 1);
}

static void words(const quant_parameters *restrict parameters, const quant_block *restrict block) {
    if (block->store == QUANT_STORE_PACKED)
        run_packed(mark_words, parameters, block);
    else
        run_rows(word_step, parameters, block, 1);
}

const quant_interval_kernels OM_PER_ISA(om_quant_interval_kernels) = {.bytes = bytes,
                                                                      .words = words};
