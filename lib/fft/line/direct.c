#include "fft/line/direct.h"

#include "core/arith.h"

bool om_fft_direct_plan(fft_builder *builder, const fft_kernels *kernels, fft_direct *line,
                        fft_form form, int64_t length, bool inverse) {
    const int lanes = kernels->lanes, real_bytes = kernels->real_bytes;
    const int64_t half = length / 2;
    void *table = om_fft_complex_table(builder, om_round_up(half, lanes) * half);
    fft_roots roots;
    if (!table || !om_fft_roots_init(&roots, length))
        return false;
    for (int64_t next = 0; next < half; next += lanes) {
        for (int lane = 0; lane < lanes; lane++) {
            const int64_t k =
                1 + om_min(next, half - lanes) + FFT_LINE_IN_LANE(lane, lanes, real_bytes);
            int64_t at = 2 * next * half + lane;
            for (int64_t term = 1, angle = k; term <= half; term++, at += 2 * lanes) {
                const fft_complex root = om_fft_root(&roots, angle);
                /* The middle of an even length is added to itself, so its cosine is halved. */
                om_fft_set_real(table, real_bytes, at, 2 * term == length ? root.re / 2 : root.re);
                om_fft_set_real(table, real_bytes, at + lanes, inverse ? -root.im : root.im);
                angle += angle + k < length ? k : k - length;
            }
        }
    }
    om_fft_roots_free(&roots);
    *line = (fft_direct){.form = form, .length = length, .roots = table};
    return true;
}
