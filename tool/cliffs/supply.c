#include "cliffs/supply.h"

#include <stdlib.h>

#include "model/cost.h"
#include "sources/case_list.h"

/* An estimate may be off by this factor, as it is when the dtype differs from the template's. */
static const double ESTIMATE_MARGIN = 4;

/* A template's model is learnt when it is first drawn. */
struct learnt_model {
    bool known;
    size_model model;
};

static double most_elements(const mutant *drawn) {
    double most = 1;
    for (const param_def *param = drawn->op->params; param->name; param++) {
        const json_t *shape =
            param->kind == PARAM_SHAPE ? json_object_get(drawn->params, param->name) : NULL;
        double elements = 1;
        for (size_t axis = 0; axis < json_array_size(shape); axis++)
            elements *= json_number_value(json_array_get(shape, axis));
        most = fmax(most, elements);
    }
    return most;
}

static draw_outcome judge_cost(double cost, double margin) {
    return cost < LEAST_COST / margin   ? DRAW_TOO_SMALL
           : cost <= MOST_COST * margin ? DRAW_WANTED
                                        : DRAW_TOO_LARGE;
}

/* This comes first, because a user's operator allocates its tensors to describe a case. */
static draw_outcome judge_roughly(const supply *self, const mutant *drawn) {
    if (json_array_size(self->dtypes) &&
        !json_has_name(self->dtypes, json_text(drawn->params, "dtype")))
        return DRAW_OTHER_DTYPE;
    if (drawn->model->sizes.count > 0)
        return judge_cost(size_model_cost(drawn->model, drawn->sizes), ESTIMATE_MARGIN);
    return most_elements(drawn) > MOST_COST ? DRAW_TOO_LARGE : DRAW_WANTED;
}

bool supply_wants(supply *self, const mutant *drawn) {
    draw_outcome outcome = judge_roughly(self, drawn);
    if (outcome == DRAW_WANTED) {
        bench_case c;
        fault why;
        outcome = mutant_to_case(drawn, &c, &why) ? judge_cost(case_cost(&c), 1) : DRAW_INVALID;
        if (outcome == DRAW_INVALID)
            self->invalid = why;
        case_free(&c);
    }
    self->outcomes[outcome]++;
    return outcome == DRAW_WANTED;
}

bool supply_draw(supply *self, mutant *drawn, dice *from) {
    const size_t count = json_array_size(self->templates);
    const size_t which = (size_t)dice_below(from, (int64_t)count);
    const json_t *params = json_array_get(self->templates, which);
    if (!self->models)
        self->models = zeroed(count, sizeof *self->models);
    struct learnt_model *learnt = &self->models[which];
    if (!learnt->known)
        *learnt = (struct learnt_model){true, size_model_learn(self->op, params)};
    *drawn = mutant_draw(self->op, params, &learnt->model, from);
    self->has_sizes |= mutant_has_sizes(drawn);
    if (supply_wants(self, drawn))
        return true;
    mutant_free(drawn);
    return false;
}

void supply_explain(const supply *self, bool out_of_time, fault *why) {
    static const char *const words[DRAW_OUTCOMES] = {
        [DRAW_OTHER_DTYPE] = "lacked the dtype that --dtype asks for",
        [DRAW_TOO_SMALL] = "would move under 256 KiB",
        [DRAW_TOO_LARGE] = "would move over 16 MiB or do as much arithmetic",
        [DRAW_INVALID] = "the operator refused"};
    char *counts = text_format("%s", "");
    for (draw_outcome outcome = DRAW_WANTED + 1; outcome < DRAW_OUTCOMES; outcome++) {
        if (self->outcomes[outcome] > 0) {
            text_extend(&counts, ", ", text_of_count(self->outcomes[outcome], "draw").text);
            text_extend(&counts, " that ", words[outcome]);
        }
    }
    const char *cause = *counts && !self->has_sizes ? ", because it has no size that can be varied"
                        : out_of_time               ? " before --budget ran out"
                                                    : "";
    fault_set(why, "no case of %s was drawn%s%s%s%s%s", self->op->name, cause,
              *counts ? "; discarded: " : "", counts,
              self->outcomes[DRAW_INVALID] ? ", the last because " : "", self->invalid.text);
    free(counts);
}

void supply_free(supply *self) {
    for (size_t k = 0; self->models && k < json_array_size(self->templates); k++)
        size_model_free(&self->models[k].model);
    free(self->models);
}
