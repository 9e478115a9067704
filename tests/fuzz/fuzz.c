#include "fuzz.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "cli/formats.h"
#include "sources/suite/suite.h"

/* On stdout, as the command's remarks on stderr are thrown away. */
void fuzz_require(bool holds, const char *what, const char *detail) {
    if (holds)
        return;
    dprintf(STDOUT_FILENO, "SUMMARY: %s: %s\n", what, detail);
    abort();
}

const char *fuzz_file(const uint8_t *data, size_t size) {
    static int file;
    static short_text path;
    if (!file) {
        file = memfd_create("input", 0);
        path = text_short("/proc/self/fd/%d", file);
    }
    fuzz_require(ftruncate(file, 0) == 0 && pwrite(file, data, size, 0) == (ssize_t)size,
                 "cannot write", path.text);
    return path.text;
}

FILE *fuzz_sink(void) {
    static FILE *sink;
    if (!sink)
        sink = must(fopen("/dev/null", "we"));
    return sink;
}

void fuzz_check_id(const char *id) {
    bench_case c;
    fault why;
    fuzz_require(case_parse(&c, id, &why), id, why.text);
    fuzz_require(strcmp(c.id, id) == 0, id, c.id);
    case_free(&c);
}

bool fuzz_list_file(case_list *list, const uint8_t *data, size_t size) {
    enum { CHECKED_IDS = 20 };
    const char *path = fuzz_file(data, size);
    fault why = {""};
    if (!suite_add_argument(list, path, &why)) {
        fuzz_require(strstr(why.text, path), "a refusal does not name the file", why.text);
        return false;
    }
    void *at = json_object_iter(list->by_id);
    for (int k = 0; at && k < CHECKED_IDS; k++, at = json_object_iter_next(list->by_id, at))
        fuzz_check_id(json_object_iter_key(at));
    return true;
}

void fuzz_report(const result_set *stored, size_t choice) {
    json_t *baselines = json_array();
    if (choice % 2 && stored->row_count > 0) {
        result_row first = results_row(stored, 0);
        json_array_append_new(baselines, json_string(first.backend));
        row_free(&first);
    }
    const report_options how = {.baselines = baselines, .summary_only = choice / 2 % 4 == 0};
    report built;
    fault why;
    fuzz_require(report_build(&built, stored, &how, &why), "no report", why.text);
    for (int k = 0; report_format_at(k); k++)
        if ((choice / 8 + (size_t)k) % 4 == 0)
            report_format_at(k)->write(&built, fuzz_sink());
    report_free(&built);
    json_decref(baselines);
}

/* Each reader takes a block of 16 MiB, which the sanitizer needs longer to prepare than the rest of
 * a run takes. So one such block is lent again and again. */
enum { LEAST_LENT = 16 << 20, MOST_LENT = LEAST_LENT + 2 };
static char *block;
static bool is_lent;

void *__real_malloc(size_t bytes);
void __real_free(void *memory);

void *__wrap_malloc(size_t bytes) {
    if (is_lent || bytes < LEAST_LENT || bytes > MOST_LENT)
        return __real_malloc(bytes);
    is_lent = true;
    return block ? block : (block = __real_malloc(MOST_LENT));
}

void __wrap_free(void *memory) {
    if (memory == block)
        is_lent = false;
    else
        __real_free(memory);
}
