/* A results file, through to the reports and to a comparison with itself. */
#include <string.h>

#include "compare/stored.h"
#include "compare/write.h"
#include "fuzz.h"

static void compare_with_itself(const result_set *stored) {
    fault why;
    json_t *comparison = compare_stored("old", stored, "new", stored, 0.03, &why);
    for (const char *const *name = NAMES("table", "md", "json", "csv"); comparison && *name; name++)
        comparison_format_named(*name, &why)(comparison, fuzz_sink());
    fuzz_require(comparison_count(comparison, outcome_name(SLOWER)) == 0, "compare",
                 "a file is slower than itself");
    json_decref(comparison);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *path = fuzz_file(data, size);
    FILE *file = must(fopen(path, "re"));
    result_set stored = {0};
    fault why = {""};
    if (results_read(&stored, file, path, &why)) {
        compare_with_itself(&stored);
        fuzz_report(&stored, size);
    } else {
        fuzz_require(strstr(why.text, path), "a refusal does not name the file", why.text);
    }
    fclose(file);
    results_free(&stored);
    return 0;
}
