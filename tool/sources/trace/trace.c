#include "sources/trace/trace.h"

#include <stdlib.h>
#include <string.h>

#include "sources/trace/division.h"
#include "sources/trace/reader.h"

#define HOW_TO_RECORD \
    "record it with torch.profiler.profile(record_shapes=True), then export_chrome_trace()"

/* One trace being read. */
typedef struct loader {
    event_sink sink;
    json_t *threads, *kernels; /* each maps a text to its number, in order of arrival */
    signature_table calls;
    timeline times;
    coverage model;
    bool has_compiler;
    bool has_shapes, has_strides, has_values, has_arguments, has_types;
} loader;

static bool thread_of(loader *self, const event *call, int32_t *number, fault *why) {
    char thread[sizeof call->pid + sizeof call->tid];
    stpcpy(stpcpy(stpcpy(thread, call->pid), "\n"), call->tid);
    *number = number_of(&self->threads, thread);
    return *number < MAX_CASES ||
           REFUSE(why, "more than %d different threads, the limit", MAX_CASES);
}

static bool accept_call(loader *self, const event *call, fault *why) {
    self->has_shapes |= call->has_shapes;
    self->has_strides |= call->has_strides;
    self->has_values |= call->has_values;
    self->has_arguments |= call->argument_count > 0;
    self->has_types |= *call->arguments[0].type;
    span timed = {call->start_ns, call->start_ns + call->duration_ns,
                  (int32_t)self->times.span_count, .id = call->id};
    const size_t known = self->calls.count;
    if (!thread_of(self, call, &timed.thread, why) ||
        !signature_add(&self->calls, call, &timed.signature, why))
        return false;
    self->has_compiler |= self->calls.count > known && is_of_compiler(call->name);
    *APPEND(self->times.spans, self->times.span_count) = timed;
    return true;
}

static bool accept(event_sink *sink, event_kind kind, const event *call, fault *why) {
    loader *self = (loader *)sink;
    if (kind == EVENT_OPERATOR || (kind == EVENT_LABEL && is_of_compiler(call->name)))
        return accept_call(self, call, why);
    if (kind == EVENT_GPU_WORK) {
        const bool has_room = json_object_size(self->kernels) < MAX_CASES;
        /* An id names no devices, so no case replays a copy between two of them. */
        const bool is_transfer =
            text_starts_with(call->name, "Memcpy") && !strstr(call->name, "DtoD");
        *APPEND(self->times.work, self->times.work_count) = (gpu_work){
            call->duration_ns, is_transfer ? 0 : call->correlation, is_transfer ? 0 : call->id,
            number_of(&self->kernels, has_room ? call->name : "other kernels")};
    }
    if (kind != EVENT_LAUNCH)
        return true;
    launch_call *launch = APPEND(self->times.launches, self->times.launch_count);
    *launch = (launch_call){call->start_ns, 0, call->correlation, call->id};
    return thread_of(self, call, &launch->thread, why);
}

static bool add_cases(case_list *list, loader *self, int64_t *guessed_ns, fault *why) {
    bool ok = true;
    for (size_t k = 0; ok && k < self->calls.count; k++) {
        const signature *call = self->calls.all[k];
        if (call->replayed.count == 0)
            continue;
        json_t *tags = json_array_size(call->tags) ? json_pack("[s]", "approximate") : NULL;
        json_array_extend(tags, call->tags);
        *guessed_ns += tags ? call->replayed.ns : 0;
        self->model.covered_ns += call->replayed.ns;
        ok = case_list_add_calls(list, call->id, tags, NULL, call->replayed, why);
        json_decref(tags);
    }
    return ok;
}

/* Returns the time of the GPU's work that no operator launched, such as that of a CUDA graph. */
static int64_t miss_unlinked_work(loader *self) {
    call_total *by_name = zeroed(json_object_size(self->kernels), sizeof *by_name);
    int64_t ns = 0;
    for (size_t k = 0; k < self->times.work_count; k++) {
        const gpu_work *work = &self->times.work[k];
        by_name[work->name].count += !work->linked;
        by_name[work->name].ns += work->linked ? 0 : work->ns;
        ns += work->linked ? 0 : work->ns;
    }
    const char *name;
    const json_t *number;
    json_object_foreach (self->kernels, name, number)
        coverage_miss(&self->model, name, by_name[json_integer_value(number)]);
    free(by_name);
    return ns;
}

static double percent_of(const coverage *model, int64_t ns) {
    return ns > 0 ? 100 * (double)ns / (double)(model->covered_ns + model->missed_ns) : 0;
}

static void note_gpu(loader *self) {
    coverage *model = &self->model;
    if (!self->times.on_gpu) {
        coverage_note(model, "it ran on a GPU, but links no kernel to its call, so its times are "
                             "those of the launches");
        return;
    }
    const int64_t unlinked_ns = miss_unlinked_work(self);
    json_object_set_new(model->entry, "gpu", json_true());
    coverage_note(model,
                  "it ran on a GPU: its times are those of the kernels, without the %s that the "
                  "calls took on the CPU; --device cuda replays it on one",
                  text_of_time((double)self->times.host_ns).text);
    if (percent_of(model, self->times.earlier_ns) >= 1)
        coverage_note(model,
                      "it leaves out %s of kernels that were launched before the trace began",
                      text_of_time((double)self->times.earlier_ns).text);
    if (percent_of(model, unlinked_ns) >= 1)
        coverage_note(model,
                      "%.1f%% of the time is in copies between devices, or in kernels that no "
                      "operator launched, such as those of CUDA graphs",
                      percent_of(model, unlinked_ns));
}

static void note_gaps(loader *self, unseen_time unseen, int64_t guessed_ns) {
    coverage *model = &self->model;
    if (self->has_compiler)
        coverage_note(model,
                      "it ran under torch.compile, and a trace cannot see the operators in the "
                      "fused kernels; those and the code around them have %.1f%% of the time; "
                      "`opmark record` sees them all",
                      percent_of(model, unseen.compiled_ns));
    if (unseen.dataless_ns > 0)
        coverage_note(model,
                      "%.1f%% of the time is in calls that did no work on the CPU, such as those "
                      "on meta tensors; they are no cases",
                      percent_of(model, unseen.dataless_ns));
    if (self->has_shapes && !self->has_values)
        coverage_note(model, "it has no values of arguments, such as axes, so fewer calls can "
                             "become cases; a newer PyTorch records them");
    if (self->has_shapes && !self->has_strides)
        coverage_note(model, "it has no strides, so tensors count as row-major and no permutation "
                             "shows; a newer PyTorch records them");
    if (guessed_ns > 0)
        coverage_note(model,
                      "the cases tagged `approximate`, with %.1f%% of the time, have arguments "
                      "that had to be guessed; `opmark record` needs no guesses",
                      percent_of(model, guessed_ns));
    if (self->calls.no_pytorch)
        coverage_note(model, "only its calls of built-in operators are cases: %s",
                      self->calls.no_pytorch);
}

static bool add_calls(case_list *list, loader *self, const char *path, fault *why) {
    if (!timeline_build(&self->times))
        return REFUSE(why, "%s: its times add up to more than 100 days; 'dur' is in µs", path);
    const unseen_time unseen = divide_time(&self->times, &self->calls, &self->model);
    int64_t guessed_ns = 0;
    if (!add_cases(list, self, &guessed_ns, why))
        return REFUSE(why, "%s: %s", path, why->text);
    if (self->times.work_count > 0)
        note_gpu(self);
    note_gaps(self, unseen, guessed_ns);
    coverage_finish(&self->model, 0, list);
    return true;
}

static bool check_recording(const loader *self, const char *path, fault *why) {
    if (self->times.span_count == 0)
        return REFUSE(
            why,
            "%s has no PyTorch operators (events with \"cat\": \"cpu_op\"); " HOW_TO_RECORD
            ", and keep ProfilerActivity.CPU among the activities",
            path);
    if (!self->has_shapes && !self->has_compiler)
        return REFUSE(why, "%s was recorded without shapes; " HOW_TO_RECORD, path);
    return !self->has_arguments || self->has_types || self->has_values ||
           REFUSE(why,
                  "%s is too old: it has neither the dtypes nor the values of arguments; record it "
                  "with a newer PyTorch",
                  path);
}

bool trace_add(case_list *list, source *from, bool may_be_idle, fault *why) {
    loader self = {{accept}, .model = coverage_start(from->path, "trace")};
    const bool ok =
        read_events(from, &self.sink, why) &&
        ((may_be_idle && self.times.span_count == 0) || check_recording(&self, from->path, why)) &&
        add_calls(list, &self, from->path, why);
    json_decref(self.threads);
    json_decref(self.kernels);
    signatures_free(&self.calls);
    timeline_free(&self.times);
    coverage_free(&self.model);
    return ok;
}
