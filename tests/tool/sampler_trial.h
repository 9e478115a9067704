/* Puts the draws for a sampler's case before the verifier. */
#ifndef TESTS_SAMPLER_TRIAL_H
#define TESTS_SAMPLER_TRIAL_H

#include <stdlib.h>
#include <string.h>

#include "generators.h"
#include "measure/inputs.h"
#include "model/case.h"
#include "model/elements.h"
#include "verify/samplers/distribution.h"

/* A case, with outputs in memory and a draw for each element to fill them from. */
typedef struct trial {
    readback base;
    bench_case c;
    case_inputs inputs;
    double *values, *logs;
    void *outputs[2];
    verdict result;
} trial;

static inline void read_memory(readback *base, int output, int64_t first, int64_t count, void *to) {
    const trial *t = (trial *)base;
    const int64_t size = (int64_t)om_dtype_size(t->c.outputs[output].view.dtype);
    assert_true(first >= 0 && count <= WINDOW && first + count <= t->c.outputs[output].span);
    memcpy(to, (char *)t->outputs[output] + first * size, (size_t)(count * size));
}

static inline double input_at(const trial *t, int input, int64_t position) {
    double value;
    elements_gather_reals(&t->c.inputs[input].view, position, 1, &value);
    return value;
}

static inline double draw_named(const char *name, om_dtype dtype, double a, double b) {
    if (strcmp(name, "uniform") == 0) {
        const double x = a + (b - a) * uniform();
        return rounded_to(dtype, x) < b ? x : a;
    }
    if (strcmp(name, "randint") == 0)
        return a + (double)(bits() % (uint64_t)(b - a));
    if (strcmp(name, "normal") == 0)
        return a + b * normal();
    if (strcmp(name, "gamma") == 0)
        return gamma_draw(a) * b;
    if (strcmp(name, "exponential") == 0)
        return exponential() / a;
    if (strcmp(name, "negative_binomial") == 0)
        return poisson(gamma_draw(a) * (1 - b) / b);
    return poisson(b > 0 ? gamma_draw(1 / b) * a * b : a);
}

static inline void draw_classes(trial *t, int64_t row, int64_t length) {
    const int64_t classes = t->c.inputs[0].group;
    double *probs = zeroed((size_t)classes, sizeof *probs);
    elements_gather_reals(&t->c.inputs[0].view, row * classes, classes, probs);
    for (int64_t at = row * length; at < (row + 1) * length; at++) {
        int64_t label = 0;
        double rest = uniform();
        for (int64_t k = 0; k < classes && rest >= 0; k++) {
            label = probs[k] > 0 ? k : label;
            rest -= probs[k];
        }
        t->values[at] = (double)label;
        t->logs[at] = log(probs[label]);
    }
    free(probs);
}

static inline void draw_row(trial *t, int64_t row, int64_t length) {
    const op_def *op = t->c.op;
    if (case_has(&t->c, "probs")) {
        draw_classes(t, row, length);
        return;
    }
    double arguments[2] = {0};
    for (int k = 0; k < 2; k++)
        if (k < t->c.input_count)
            arguments[k] = input_at(t, k, row);
        else if (op->params[2 + k].keyword)
            arguments[k] = case_real(&t->c, op->params[2 + k].name);
    for (int64_t at = row * length; at < (row + 1) * length; at++)
        t->values[at] = draw_named(strchr(op->name, '_') + 1, t->c.outputs[0].view.dtype,
                                   arguments[0], arguments[1]);
}

/* In float32, one term at a time: the least exact of the correct methods. */
static inline void run_backward(trial *t) {
    const int64_t classes = t->c.inputs[1].group, entries = t->c.outputs[0].span;
    const bool single = t->c.outputs[0].view.dtype == OM_FLOAT32;
    memset(t->values, 0, (size_t)entries * sizeof *t->values);
    for (int64_t k = 0; k < t->c.elements; k++) {
        const int64_t row = k / (t->c.elements / (entries / classes));
        const int64_t at = row * classes + (int64_t)input_at(t, 2, k);
        assert_true(input_at(t, 2, k) < (double)classes && input_at(t, 1, at) > 0);
        const double sum = t->values[at] + input_at(t, 0, k) / input_at(t, 1, at);
        t->values[at] = single ? (float)sum : sum;
    }
}

static inline void draw(trial *t) {
    const int64_t rows = t->c.input_count ? t->c.inputs[0].span / t->c.inputs[0].group : 1;
    if (t->c.input_count == 3)
        run_backward(t);
    else
        for (int64_t row = 0; row < rows; row++)
            draw_row(t, row, t->c.elements / rows);
}

/* Starts a case, with sound draws. */
PRINTF_LIKE(2) static inline void start(trial *t, const char *format, ...) {
    char id[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(id, sizeof id, format, arguments);
    va_end(arguments);
    *t = (trial){{read_memory}};
    fault why;
    if (!case_parse(&t->c, id, &why))
        fail_msg("%s: %s", id, why.text);
    assert_true(case_inputs_create(&t->inputs, &t->c, (int64_t)(bits() >> 1)));
    uniform_bits = t->c.outputs[0].view.dtype == OM_FLOAT64 ? 32 : 24;
    const size_t count = (size_t)t->c.outputs[0].span + 1;
    t->values = zeroed(count, sizeof(double));
    t->logs = zeroed(count, sizeof(double));
    for (int k = 0; k < t->c.output_count; k++)
        t->outputs[k] = zeroed(count, sizeof(double));
    draw(t);
}

static inline void judge(trial *t) {
    for (int k = 0; k < t->c.output_count; k++)
        elements_from_reals(t->c.outputs[k].view.dtype, k ? t->logs : t->values,
                            t->c.outputs[k].span, t->outputs[k]);
    t->c.op->check(&t->c, &t->base, &t->result);
}

static inline void finish(trial *t) {
    case_inputs_free(&t->inputs);
    case_free(&t->c);
    free(t->values);
    free(t->logs);
    free(t->outputs[0]);
    free(t->outputs[1]);
}

/* Checks it `checks` times, with new inputs and draws as in a run. */
static inline void expect_right(trial *t, int checks) {
    for (judge(t); --checks > 0; judge(t)) {
        case_inputs_change(&t->inputs);
        draw(t);
    }
    if (t->result.wrong)
        fail_msg("%s: %s", t->c.id, t->result.reason);
    finish(t);
}

static inline void expect_wrong(trial *t, const char *words) {
    judge(t);
    if (!t->result.wrong || !strstr(t->result.reason, words))
        fail_msg("%s: expected '%s', not '%s'", t->c.id, words, t->result.reason);
    finish(t);
}

static const char *const floats[] = {"float16", "float32", "float64"};

#endif
