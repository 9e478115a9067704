#include "cliffs/size_model.h"

#include <stdlib.h>

#include "model/case.h"
#include "model/cost.h"
#include "model/elements.h"

/* Whether the case is valid with the one size in `changed` at this value. Call case_free either
 * way. */
static bool try_case(bench_case *c, const op_def *op, const json_t *params,
                     const size_list *changed, int64_t value) {
    case_start(c, op);
    json_object_update_new(c->params, json_deep_copy(params));
    resize_params(op, c->params, changed, &value);
    return case_finish(c, &(fault){0}) && !c->lost;
}

static int term_count_of(const bench_case *c) {
    return 1 + c->input_count + c->output_count;
}

/* At least 1, so that it has a logarithm. */
static double term_of(const bench_case *c, int term) {
    if (term-- == 0)
        return fmax(case_flops_cost(c), 1);
    const case_tensor *tensor =
        term < c->input_count ? &c->inputs[term] : &c->outputs[term - c->input_count];
    const double elements = fmax((double)tensor->span, (double)om_tensor_elements(&tensor->view));
    return fmax(elements * (double)om_dtype_size(tensor->view.dtype), 1);
}

/* Adds the size if a tensor of `c`, in which it is `ratio` times the original, has changed. */
static void learn_size(size_model *self, const size_list *changed, const bench_case *c,
                       double ratio) {
    const int index = self->sizes.count;
    bool matters = false;
    for (int term = 0; term < self->term_count; term++) {
        const double power = log(term_of(c, term) / self->terms[term].base) / log(ratio);
        const double whole = round(power);
        self->terms[term].powers[index] = power;
        matters |= term > 0 && power != 0;
        self->is_length[index] |=
            term > 0 && whole >= 1 && whole <= 3 && fabs(power - whole) < 0.15;
    }
    if (!matters)
        return;
    self->sizes.at[self->sizes.count++] = changed->at[0];
    for (int k = 0; k < changed->tie_count && self->sizes.tie_count < MAX_TIES; k++)
        self->sizes.ties[self->sizes.tie_count++] =
            (size_tie){changed->ties[k].follower, index, changed->ties[k].kind};
}

/* Halving comes first, because the case may already be large. */
static bool try_size(size_model *self, const op_def *op, const json_t *params,
                     const size_list *changed) {
    const int64_t original = changed->at[0].original;
    const int64_t values[] = {original / 2, original < INT32_MAX ? 2 * original : 0};
    bool valid = false;
    for (int k = 0; k < COUNT_OF(values) && !valid; k++) {
        bench_case c = {0};
        valid = values[k] > 0 && try_case(&c, op, params, changed, values[k]) &&
                term_count_of(&c) == self->term_count;
        if (valid)
            learn_size(self, changed, &c, (double)values[k] / (double)original);
        case_free(&c);
    }
    return valid;
}

static bool is_leader(const size_list *sizes, const case_size *size) {
    for (int k = 0; k < sizes->count; k++)
        if (resize_is_same(&sizes->at[k], size))
            return true;
    return false;
}

static bool is_follower(const size_list *sizes, const case_size *size) {
    for (int k = 0; k < sizes->tie_count; k++)
        if (resize_is_same(&sizes->ties[k].follower, size))
            return true;
    return false;
}

/* For a size that cannot change alone: looks for another number that can change with it. */
static void try_ties(size_model *self, const op_def *op, const json_t *params,
                     const size_list *candidates, const case_size *size) {
    for (tie_kind kind = 0; kind < TIE_KINDS; kind++)
        for (const case_size *other = candidates->at + candidates->count; other-- > candidates->at;)
            if (other != size && !is_leader(&self->sizes, other) &&
                try_size(self, op, params, &(size_list){1, {*size}, 1, {{*other, 0, kind}}}))
                return;
}

static bool are_all_shapes(const size_list *sizes) {
    for (const case_size *size = sizes->at; size < sizes->at + sizes->count; size++)
        if (!size->param || size->param->kind != PARAM_SHAPE)
            return false;
    return true;
}

size_model size_model_learn(const op_def *op, const json_t *params) {
    const size_list candidates = resize_candidates(op, params);
    size_model self = {0};
    bench_case c = {0};
    if (!are_all_shapes(&candidates) && try_case(&c, op, params, &(size_list){0}, 0)) {
        self.term_count = term_count_of(&c);
        self.terms = zeroed((size_t)self.term_count, sizeof *self.terms);
        for (int term = 0; term < self.term_count; term++)
            self.terms[term].base = term_of(&c, term);
        for (int k = 0; k < candidates.count; k++)
            try_size(&self, op, params, &(size_list){1, {candidates.at[k]}});
        /* Only a schema's cases are described quickly enough for so many tries. */
        for (const case_size *size = candidates.at;
             op->group && size < candidates.at + candidates.count; size++)
            if (!is_leader(&self.sizes, size) && !is_follower(&self.sizes, size))
                try_ties(&self, op, params, &candidates, size);
    }
    case_free(&c);
    if (are_all_shapes(&self.sizes))
        self.sizes.count = 0;
    return self;
}

void size_model_free(size_model *self) {
    free(self->terms);
    *self = (size_model){0};
}

double size_model_cost(const size_model *self, const int64_t *values) {
    double flops_cost = 0, bytes = 0;
    for (int term = 0; term < self->term_count; term++) {
        double amount = self->terms[term].base;
        for (int k = 0; k < self->sizes.count; k++)
            amount *= pow((double)values[k] / (double)self->sizes.at[k].original,
                          self->terms[term].powers[k]);
        *(term == 0 ? &flops_cost : &bytes) += amount;
    }
    return fmax(flops_cost, bytes);
}
