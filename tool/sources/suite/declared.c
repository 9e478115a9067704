#include "sources/suite/declared.h"

#include "base/lookup.h"
#include "model/operator.h"

enum { EXAMPLES, EDGE_CASES, BENCHMARKS, KINDS };

char *declared_suite(const char *kind, fault *why) {
    static const char *const names[KINDS] = {"examples", "edge_cases", "benchmarks"};
    lookup search = lookup_start(kind);
    int which = 0;
    while (which < KINDS && !lookup_matches(&search, names[which]))
        which++;
    if (which == KINDS) {
        lookup_explain(&search, "kind of declared cases", why);
        return NULL;
    }
    char *text;
    size_t length;
    FILE *stream = must(open_memstream(&text, &length));
    const op_def *op;
    for (int index = 0; (op = op_at(index)); index++) {
        const char *const *lists[KINDS] = {op->examples, op->edge_cases, op->benchmarks};
        for (const char *const *entry = lists[which]; entry && *entry; entry++)
            fprintf(stream, "- {op: %s, %s}\n", op->name, *entry);
    }
    fclose(stream);
    return must(text);
}
