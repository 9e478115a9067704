#include "verify/fft/projection.h"

#include <math.h>
#include <stdlib.h>

#include "model/elements.h"
#include "model/values.h"
#include "verify/fft/dft.h"

/* Rows are summed in double precision, and added to a long double sum after so many. */
enum { ROWS_PER_FLUSH = 32 };

/* One tensor being summed down to a line. */
typedef struct summation {
    const om_tensor *of;
    wide_complex *weights[OM_MAX_RANK]; /* for each axis but the last */
    wide_complex *line;
    double (*recent)[2];
    double energy;
} summation;

static int64_t longest(const transform *is, int axis) {
    return is->lengths[axis] ? is->lengths[axis] : is->output->shape[axis];
}

/* A bin of a half spectrum stands for its mirror image too, unless it is its own. */
static void count_mirror_bins(const transform *is, int axis, wide_complex *bins) {
    for (int64_t k = 1; axis == is->half_axis && 2 * k < is->lengths[axis]; k++)
        bins[k] = (wide_complex){2 * bins[k].re, 2 * bins[k].im};
}

/* A real weight with a mean square of 1. It is never near 0, which would hide an error in its line.
 */
static double random_weight(uint64_t seed, int64_t index) {
    const double uniform = 2 * uniform_at(seed, (uint64_t)index) - 1;
    return (uniform + copysign(0.5, uniform)) / sqrt(13.0 / 12);
}

static void choose_weights(const transform *is, int axis, uint64_t seed, summation *input,
                           summation *output) {
    input->weights[axis] = zeroed((size_t)longest(is, axis), sizeof(wide_complex));
    output->weights[axis] = zeroed((size_t)longest(is, axis), sizeof(wide_complex));
    for (int64_t k = 0; k < is->output->shape[axis]; k++)
        input->weights[axis][k].re = output->weights[axis][k].re = random_weight(seed, k);
    if (is->lengths[axis])
        dft_transform(input->weights[axis], is->lengths[axis], is->sign);
    count_mirror_bins(is, axis, input->weights[axis]);
}

static void weight_of_row(const summation *sum, int64_t row, double *weight) {
    wide_complex product = {1, 0};
    for (int axis = sum->of->rank - 2; axis >= 0; row /= sum->of->shape[axis--]) {
        const wide_complex by = sum->weights[axis][row % sum->of->shape[axis]];
        product = (wide_complex){product.re * by.re - product.im * by.im,
                                 product.re * by.im + product.im * by.re};
    }
    weight[0] = (double)product.re, weight[1] = (double)product.im;
}

static void flush(summation *sum) {
    for (int64_t k = 0; k < sum->of->shape[sum->of->rank - 1]; k++) {
        sum->line[k].re += sum->recent[k][0];
        sum->line[k].im += sum->recent[k][1];
        sum->recent[k][0] = sum->recent[k][1] = 0;
    }
}

/* Adds `count` dense elements, which start at row-major position `first`. */
static void add_window(summation *sum, const void *elements, int64_t first, int64_t count) {
    const om_dtype dtype = sum->of->dtype;
    const int parts = dtype == OM_COMPLEX64 || dtype == OM_COMPLEX128 ? 2 : 1;
    const int64_t length = sum->of->shape[sum->of->rank - 1];
    static double values[2 * WINDOW];
    double weight[2], energy = 0;
    elements_to_reals(om_dtype_size(dtype) / parts == 4 ? OM_FLOAT32 : OM_FLOAT64, elements,
                      parts * count, values);
    for (int64_t k = 0; k < count;) {
        const int64_t row = (first + k) / length;
        int64_t column = (first + k) % length;
        weight_of_row(sum, row, weight);
        for (; k < count && column < length; k++, column++) {
            const double re = values[parts * k], im = parts == 2 ? values[2 * k + 1] : 0;
            sum->recent[column][0] += weight[0] * re - weight[1] * im;
            sum->recent[column][1] += weight[0] * im + weight[1] * re;
            energy += re * re + im * im;
        }
        if (column == length && (row + 1) % ROWS_PER_FLUSH == 0)
            flush(sum);
    }
    sum->energy += energy;
}

/* Reads the backend's output through `outputs`, or the input directly if that is null. */
static void sum_to_line(summation *sum, int64_t room, readback *outputs) {
    const int64_t elements = om_tensor_elements(sum->of);
    sum->line = zeroed((size_t)room, sizeof *sum->line);
    sum->recent = zeroed((size_t)room, sizeof *sum->recent);
    static window_bytes window;
    for (int64_t first = 0; first < elements; first += WINDOW) {
        const int64_t count = window_at(first, elements);
        if (outputs)
            outputs->read(outputs, 0, first, count, window.at);
        else
            elements_gather(sum->of, first, count, window.at);
        add_window(sum, window.at, first, count);
    }
    flush(sum);
    free(sum->recent);
    for (int axis = 0; axis < sum->of->rank - 1; axis++)
        free(sum->weights[axis]);
}

double projection_error(const transform *is, readback *outputs, uint64_t seed) {
    const int last = is->output->rank - 1;
    summation input = {is->input}, output = {is->output};
    for (int axis = 0; axis < last; axis++)
        choose_weights(is, axis, random_at(seed, (uint64_t)axis), &input, &output);
    sum_to_line(&input, longest(is, last), NULL);
    sum_to_line(&output, longest(is, last), outputs);
    count_mirror_bins(is, last, input.line);
    if (is->lengths[last])
        dft_transform(input.line, is->lengths[last], is->sign);

    long double squares = 0;
    for (int64_t k = 0; k < is->output->shape[last]; k++) {
        const long double re = output.line[k].re - is->scale * input.line[k].re;
        const long double im = output.line[k].im - is->scale * input.line[k].im;
        squares += re * re + (is->half_axis < 0 ? im * im : 0);
    }
    free(input.line);
    free(output.line);
    return squares == 0 ? 0 : sqrt((double)squares / output.energy);
}

int64_t projection_bytes(const transform *is) {
    int64_t bytes = 0;
    for (int axis = 0; axis < is->output->rank; axis++)
        bytes += 3 * longest(is, axis) * (int64_t)sizeof(wide_complex) +
                 (is->lengths[axis] ? dft_bytes(is->lengths[axis]) : 0);
    return bytes;
}
