#include "fft/line/line.h"

#include <math.h>

#include "core/assert.h"
#include "fft/line/bluestein.h"
#include "fft/line/direct.h"
#include "fft/line/four_step.h"
#include "fft/line/stockham.h"
#include "fft/support/cost.h"

struct fft_line {
    fft_method method;
    const fft_kernels *kernels;
    int64_t scratch_bytes;
    union {
        fft_four_step four_step;
        fft_stockham stockham;
        fft_convolution bluestein;
        fft_direct direct;
    };
};

typedef struct choice {
    fft_method method;
    const fft_kernels *kernels;
    double cost;
} choice;

static double method_cost(fft_method method, fft_method wanted, int64_t length,
                          const fft_kernels *kernels) {
    double cost = INFINITY;
    if (wanted != FFT_ANY_METHOD && wanted != method)
        return cost;
    if (method == FFT_FOUR_STEP)
        cost = om_fft_four_step_matrix(length, kernels).cost;
    else if (method == FFT_STOCKHAM)
        om_fft_stockham_factors(length, kernels, &cost);
    else if (method == FFT_DIRECT)
        cost = om_fft_direct_cost(FFT_COMPLEX, length, kernels->lanes);
    else if (wanted == FFT_BLUESTEIN || om_fft_has_large_prime(length))
        om_fft_bluestein_length(length, kernels, &cost);
    return cost;
}

/* A short line may do better with the narrower vectors of an older instruction set. */
static choice choose(const fft_builder *builder, fft_method wanted, int64_t length) {
    choice best = {.method = FFT_ANY_METHOD, .cost = INFINITY};
    for (int isa = (int)builder->isa; isa >= 0; isa--) {
        const fft_kernels *kernels = om_fft_kernels((om_isa)isa, builder->kernels->real_bytes);
        for (fft_method method = FFT_FOUR_STEP; method <= FFT_DIRECT; method++) {
            const double cost = method_cost(method, wanted, length, kernels);
            if (cost < best.cost)
                best = (choice){method, kernels, cost};
        }
        const int64_t two_vectors = 2 * kernels->lanes;
        if (length > two_vectors * two_vectors && isfinite(best.cost))
            break;
    }
    return best;
}

fft_line_cost om_fft_line_cost(const fft_builder *builder, fft_method wanted, int64_t length) {
    const choice best = choose(builder, wanted, length);
    if (best.method == FFT_STOCKHAM)
        return (fft_line_cost){best.cost,
                               om_fft_cost_of(FFT_COST.batched_stockham, (int64_t)best.cost)};
    const bool has_head =
        best.method == FFT_FOUR_STEP && om_fft_four_step_matrix(length, best.kernels).has_head;
    return (fft_line_cost){best.cost, has_head ? best.cost : INFINITY};
}

const fft_line *om_fft_line_plan(fft_builder *builder, fft_method wanted, int64_t length,
                                 bool inverse, const fft_line_batch *batch) {
    fft_line *line = om_arena_alloc(builder->arena, 1, sizeof *line);
    if (!line)
        return NULL;
    const choice chosen = choose(builder, wanted, length);
    OM_ASSERT(isfinite(chosen.cost));
    const fft_kernels *kernels = chosen.kernels;
    *line = (fft_line){.method = chosen.method, .kernels = kernels};
    if (chosen.method == FFT_FOUR_STEP) {
        if (!om_fft_four_step_plan(builder, kernels, &line->four_step, length, inverse, batch))
            return NULL;
        line->scratch_bytes = om_fft_four_step_scratch_bytes(&line->four_step);
    } else if (chosen.method == FFT_STOCKHAM) {
        if (!om_fft_stockham_plan(builder, kernels, &line->stockham, length, inverse, batch))
            return NULL;
        line->scratch_bytes = line->stockham.scratch_bytes;
    } else if (chosen.method == FFT_BLUESTEIN) {
        if (!om_fft_bluestein_plan(builder, kernels, &line->bluestein, length, inverse))
            return NULL;
        line->scratch_bytes = om_fft_convolution_scratch_bytes(&line->bluestein);
    } else if (!om_fft_direct_plan(builder, kernels, &line->direct, FFT_COMPLEX, length, inverse)) {
        return NULL;
    }
    return line;
}

fft_method om_fft_line_method(const fft_line *line) {
    return line->method;
}

int64_t om_fft_line_scratch_bytes(const fft_line *line) {
    return line->scratch_bytes;
}

int64_t om_fft_line_at_once(const fft_line *line) {
    return line->method == FFT_FOUR_STEP  ? line->four_step.lines_at_once
           : line->method == FFT_STOCKHAM ? line->stockham.lines_at_once
                                          : 1;
}

fft_line_runner om_fft_line_runner(const fft_line *line) {
    if (line->method == FFT_FOUR_STEP)
        return line->four_step.runner;
    if (line->method == FFT_STOCKHAM)
        return (fft_line_runner){line->kernels->stockham->run, &line->stockham};
    if (line->method == FFT_BLUESTEIN)
        return (fft_line_runner){om_fft_convolution_run, &line->bluestein};
    return (fft_line_runner){line->kernels->direct_line, &line->direct};
}
