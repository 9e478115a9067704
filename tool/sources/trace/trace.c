#include "sources/trace/trace.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "sources/trace/aten_mapping.h"
#include "sources/trace/reader.h"
#include "sources/trace/timeline.h"

enum { LARGEST_UNCOVERED = 10 };

#define HOW_TO_RECORD \
    "record it with torch.profiler.profile(record_shapes=True), then export_chrome_trace()"

/* One trace being read. */
typedef struct loader {
    event_sink sink;
    /* Each maps a text to its number, in order of arrival. An invalid id has NO_CASE. */
    json_t *threads, *names, *ids;
    id_builder builder;
    timeline times;
    bool has_gpu_work;
    bool has_shapes, has_strides, has_values, has_arguments, has_types;
} loader;

/* Looks up the number of a text. A new text gets the next number. */
static bool number_of(json_t *table, const char *text, const char *what, int32_t *number,
                      fault *why) {
    const json_t *known = json_object_get(table, text);
    *number = (int32_t)(known ? json_integer_value(known) : (json_int_t)json_object_size(table));
    if (known)
        return true;
    json_object_set_new_nocheck(table, text, json_integer(*number));
    return *number < MAX_CASES ||
           REFUSE(why, "more than %d different %s, the limit", MAX_CASES, what);
}

static bool is_valid_case(const char *id) {
    bench_case c;
    fault unused;
    const bool valid = case_parse(&c, id, &unused);
    case_free(&c);
    return valid;
}

static bool find_case(loader *self, const event *call, span *timed, fault *why) {
    if (!aten_is_mapped(call->name))
        return true;
    timed->quantized = argument_is_quantized(event_own_arguments(call));
    if (call->damaged)
        return REFUSE(why,
                      "in the %s that ends here, 'Input Dims' and 'Input Strides' must be lists of "
                      "lists of whole numbers",
                      call->name);
    if (!aten_write_id(call, &self->builder))
        return true;
    const char *id = self->builder.id;
    timed->approximate = self->builder.approximate;
    if (!json_object_get(self->ids, id) && !is_valid_case(id)) {
        if (!number_of(self->ids, id, "cases", &timed->replay, why))
            return false;
        json_integer_set(json_object_get(self->ids, id), NO_CASE);
    }
    return number_of(self->ids, id, "cases", &timed->replay, why);
}

static bool accept(event_sink *sink, const event *call, fault *why) {
    loader *self = (loader *)sink;
    self->has_shapes |= call->has_shapes;
    self->has_strides |= call->has_strides;
    self->has_values |= call->has_values;
    self->has_arguments |= call->argument_count > 0;
    self->has_types |= *call->arguments[0].type;
    char thread[sizeof call->pid + sizeof call->tid];
    snprintf(thread, sizeof thread, "%s\n%s", call->pid, call->tid);
    span timed = {call->start_ns, call->start_ns + call->duration_ns,
                  (int32_t)self->times.span_count, .replay = NO_CASE, .id = call->id};
    if (!number_of(self->threads, thread, "threads", &timed.thread, why) ||
        !number_of(self->names, call->name, "operator names", &timed.name, why) ||
        !find_case(self, call, &timed, why))
        return false;
    *APPEND(self->times.spans, self->times.span_count) = timed;
    return true;
}

static void accept_gpu_work(event_sink *sink, const event *work) {
    loader *self = (loader *)sink;
    self->has_gpu_work = true;
    if (work->id != 0)
        *APPEND(self->times.launches, self->times.launch_count) =
            (gpu_work){work->id, work->duration_ns};
}

static bool add_case(case_list *list, const char *id, const span_tally *calls, fault *why) {
    json_t *tags = calls->approximate ? json_pack("[s]", "approximate") : NULL;
    bench_case c;
    bool ok = case_parse(&c, id, why);
    if (ok && case_list_wants(list, &c)) {
        ok = case_list_add(list, &c, tags, NULL, NULL, why);
        if (ok)
            case_list_add_calls(list, c.id, calls->count, calls->ns);
    }
    case_free(&c);
    json_decref(tags);
    return ok;
}

static bool add_cases(case_list *list, const loader *self, const span_tally *by_case, fault *why) {
    const char *id;
    const json_t *number;
    json_object_foreach (self->ids, id, number) {
        const json_int_t at = json_integer_value(number);
        if (at != NO_CASE && by_case[at].count > 0 && !add_case(list, id, &by_case[at], why))
            return false;
    }
    return true;
}

/* An event's name without the prefix that autograd adds, and safe to print on a terminal. */
static json_t *shown_name(const char *name) {
    static const char prefix[] = "autograd::engine::evaluate_function: ";
    const size_t skipped = strncmp(name, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0;
    char *copy = must(strdup(name + skipped));
    for (char *at = copy; *at; at++)
        *at = iscntrl((unsigned char)*at) ? '?' : *at;
    json_t *shown = text_to_json(copy);
    free(copy);
    return shown;
}

static json_t *largest_uncovered(json_t *names, const span_tally *by_name) {
    json_t *largest = json_array();
    const char *name;
    const json_t *number;
    json_object_foreach (names, name, number) {
        const span_tally *calls = &by_name[json_integer_value(number)];
        size_t place = json_array_size(largest);
        while (place > 0 &&
               json_number(json_array_get(largest, place - 1), "ns") < (double)calls->ns)
            place--;
        if (calls->ns == 0 || place == LARGEST_UNCOVERED)
            continue;
        json_array_insert_new(largest, place,
                              json_pack("{so sI sI}", "name", shown_name(name), "count",
                                        (json_int_t)calls->count, "ns", (json_int_t)calls->ns));
        json_array_remove(largest, LARGEST_UNCOVERED);
    }
    return largest;
}

static bool add_shares(case_list *list, loader *self, const char *path, fault *why) {
    self->times.name_count = json_object_size(self->names);
    shares of = {.by_case = zeroed(json_object_size(self->ids), sizeof(span_tally)),
                 .by_name = zeroed(json_object_size(self->names), sizeof(span_tally))};
    const bool ok = (timeline_share(&self->times, &of) ||
                     REFUSE(why, "its times add up to more than 100 days; 'dur' is in µs")) &&
                    add_cases(list, self, of.by_case, why);
    if (ok && self->has_gpu_work)
        notify("%s ran on a GPU: its times are those of %s, and --device cuda replays it on one",
               path, of.gpu_ns ? "the kernels" : "the launches, as it links no kernel to its call");
    if (ok) {
        list->traces = list->traces ? list->traces : json_array();
        json_array_append_new(list->traces,
                              json_pack("{so sI sI so}", "file", text_to_json(path), "total_ns",
                                        (json_int_t)of.total_ns, "covered_ns",
                                        (json_int_t)of.covered_ns, "uncovered",
                                        largest_uncovered(self->names, of.by_name)));
    }
    free(of.by_case);
    free(of.by_name);
    return ok || REFUSE(why, "%s: %s", path, why->text);
}

static bool check_recording(const loader *self, const char *path, fault *why) {
    if (self->times.span_count == 0)
        return REFUSE(
            why,
            "%s has no PyTorch operators (events with \"cat\": \"cpu_op\"); " HOW_TO_RECORD
            ", and keep ProfilerActivity.CPU among the activities",
            path);
    if (!self->has_shapes)
        return REFUSE(why, "%s was recorded without shapes; " HOW_TO_RECORD, path);
    if (self->has_arguments && !self->has_types && !self->has_values)
        return REFUSE(why,
                      "%s is too old: it has neither the dtypes nor the values of arguments; "
                      "record it with a newer PyTorch",
                      path);
    if (!self->has_values)
        notify("%s has no values of arguments, such as axes, so few calls can become cases; a "
               "newer PyTorch records them",
               path);
    if (!self->has_strides)
        notify("%s has no strides, so tensors count as row-major and no permutation shows; a newer "
               "PyTorch records them",
               path);
    return true;
}

bool trace_add(case_list *list, source *from, bool may_be_idle, fault *why) {
    loader self = {{accept, accept_gpu_work}, json_object(), json_object(), json_object()};
    const bool ok =
        read_events(from, &self.sink, why) &&
        ((may_be_idle && self.times.span_count == 0) || check_recording(&self, from->path, why)) &&
        add_shares(list, &self, from->path, why);
    json_decref(self.threads);
    json_decref(self.names);
    json_decref(self.ids);
    free(self.builder.id);
    free(self.times.spans);
    free(self.times.launches);
    return ok;
}
