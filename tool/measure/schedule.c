#include "measure/schedule.h"

#include "model/cost.h"

static bool asks_for(const json_t *entry, int threads, int most_threads) {
    const json_t *counts = json_object_get(entry, "threads");
    for (size_t k = 0; k < json_array_size(counts); k++) {
        const json_int_t count = json_integer_value(json_array_get(counts, k));
        if (threads == (count < most_threads ? count : most_threads))
            return true;
    }
    return !counts && threads == 1;
}

static void add_default_threads(const case_list *cases, json_t *threads, int most_threads) {
    const char *id;
    const json_t *entry;
    for (int count = 1; count <= most_threads; count++) {
        json_object_foreach (cases->by_id, id, entry) {
            if (asks_for(entry, count, most_threads)) {
                json_array_append_new(threads, json_integer(count));
                break;
            }
        }
    }
}

static void add_turn(json_t *turns, const bench_case *c, const char *listed, json_t *entry,
                     int threads) {
    const int64_t held =
        case_total_bytes(c->inputs, c->input_count) + case_total_bytes(c->outputs, c->output_count);
    json_array_append_new(turns,
                          json_pack("{ss ss ss si sf sI sO}", "case", c->id, "listed", listed,
                                    "operator", op_group(c->op), "threads", threads, "cost",
                                    case_cost(c), "held", (json_int_t)held, "entry", entry));
}

/* Adds the case's backward pass too, unless the case comes from a trace (and so has a count): a
 * trace itself lists the backward passes that its model ran. */
static bool add_case(json_t *turns, const case_list *cases, const char *id, int threads,
                     fault *why) {
    json_t *entry = json_object_get(cases->by_id, id);
    bench_case c, backward = {0};
    bool ok = case_parse(&c, id, why);
    if (ok)
        add_turn(turns, &c, id, entry, threads);
    if (ok && c.op->backward && !json_object_get(entry, "count")) {
        ok = case_vary(&backward, &c, op_find(c.op->backward, why), "", why);
        if (ok && !json_object_get(cases->by_id, backward.id))
            add_turn(turns, &backward, id, entry, threads);
    }
    case_free(&c);
    case_free(&backward);
    return ok;
}

json_t *schedule_build(const case_list *cases, json_t *threads, int most_threads, fault *why) {
    const bool suites_choose = json_array_size(threads) == 0;
    if (suites_choose)
        add_default_threads(cases, threads, most_threads);
    json_t *turns = json_array();
    for (size_t k = 0; k < json_array_size(threads); k++) {
        const int count = (int)json_integer_value(json_array_get(threads, k));
        const char *id;
        const json_t *entry;
        json_object_foreach (cases->by_id, id, entry) {
            if ((!suites_choose || asks_for(entry, count, most_threads)) &&
                !add_case(turns, cases, id, count, why)) {
                json_decref(turns);
                return NULL;
            }
        }
    }
    return turns;
}
