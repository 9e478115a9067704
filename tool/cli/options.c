#include "cli/options.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/lookup.h"

typedef enum flag_kind {
    FLAG_SWITCH,
    FLAG_ON_OFF,
    FLAG_TEXT,
    FLAG_TEXTS, /* may be repeated */
    FLAG_NAMES, /* may be repeated, and lists several between commas */
    FLAG_COUNTS,
    FLAG_COUNT,
    FLAG_SHARE,
    FLAG_SECONDS,
    FLAG_BYTES,
} flag_kind;

typedef struct flag {
    const char *name, *value;
    unsigned subcommands;
    flag_kind kind;
    size_t offset;
    const char *help;
    char letter;
    int64_t least, most;
} flag;

#define AT(field) offsetof(options, field)
enum { SELECTING = FOR_LIST | FOR_RUN | FOR_REPORT, REPORTING = FOR_RUN | FOR_REPORT };
enum { MAX_CALLS = 1000000000, MAX_ROUNDS = 10000 };

static const flag flags[] = {
    {"--backend", "BACKEND", FOR_RUN | FOR_BACKENDS, FLAG_TEXTS, AT(backends),
     "[label=]name[@python] or ./plugin.py; repeat for several", 'b'},
    {"--output", "FILE", REPORTING, FLAG_TEXT, AT(output), "the file to write", 'o'},
    {"--overwrite", NULL, REPORTING, FLAG_SWITCH, AT(overwrite), "replace that file if it exists"},
    {"--format", "FORMAT", REPORTING, FLAG_TEXT, AT(format),
     "table, csv, json, md or spectral-csv"},
    {"--summary", NULL, REPORTING, FLAG_SWITCH, AT(summary), "show only the summary"},
    {"--baseline", "LABELS", REPORTING, FLAG_NAMES, AT(baselines),
     "give speed-ups over the fastest of these backends"},
    {"--filter", "GLOB", SELECTING, FLAG_TEXTS, AT(wanted.globs),
     "keep cases whose id or name matches, or contains a plain word"},
    {"--tag", "TAGS", SELECTING, FLAG_NAMES, AT(wanted.tags), "keep cases with one of these tags"},
    {"--bench", "NAMES", SELECTING, FLAG_NAMES, AT(wanted.tags),
     "the same; the spectral suite's benchmarks are tags"},
    {"--operators", "NAMES", SELECTING, FLAG_NAMES, AT(wanted.operators),
     "keep cases of these operators"},
    {"--dtype", "DTYPES", SELECTING, FLAG_NAMES, AT(dtypes),
     "keep cases of these dtypes; in the sampling suites, set their dtype"},
    {"--int64-tensor", "on|off", FOR_LIST | FOR_RUN, FLAG_ON_OFF, AT(int64_tensors),
     "take a suite's cases of 2^32 elements and more, where it has them"},
    {"--samples", "N", FOR_LIST | FOR_RUN, FLAG_COUNT, AT(fuzz.samples),
     "tensors that a fuzzed suite draws (default 10)", 0, 1, MAX_CASES},
    {"--probability-regular", "P", FOR_LIST | FOR_RUN, FLAG_SHARE, AT(fuzz.probability_regular),
     "that a drawn length has no prime factor above 5 (default 1)"},
    {"--min-bytes", "SIZE", FOR_REPORT, FLAG_BYTES, AT(min_bytes),
     "keep cases that move at least this much, such as 64MB"},
    {"--min-elements", "N", FOR_REPORT, FLAG_COUNT, AT(min_elements),
     "keep cases of at least this many elements", 0, 0, INT64_MAX},
    {"--threads", "COUNTS", FOR_RUN, FLAG_COUNTS, AT(threads),
     "thread counts, such as 1,2 (default: the suite's, or 1)", 0, 1, OM_MAX_THREADS},
    {"--device", "cpu", FOR_RUN, FLAG_TEXT, AT(device), "where the operators run"},
    {"--time", "SECONDS", FOR_RUN, FLAG_SECONDS, AT(with.time_s),
     "of timed calls, for each case and backend (default 0.2)"},
    {"--runs", "N", FOR_RUN, FLAG_COUNT, AT(with.runs), "time exactly N calls instead", 'r', 1,
     MAX_CALLS},
    {"--rounds", "N", FOR_RUN, FLAG_COUNT, AT(with.rounds),
     "split the timed calls into exactly N blocks", 0, 1, MAX_ROUNDS},
    {"--warmup", "N", FOR_RUN, FLAG_COUNT, AT(with.warmup),
     "untimed calls before the rounds (default: a few milliseconds' worth)", 'w', 0, MAX_CALLS},
    {"--timeout", "SECONDS", FOR_RUN, FLAG_SECONDS, AT(with.timeout_s),
     "give up on a call (default 30, and 100 more for each GB)"},
    {"--max-memory", "SIZE", FOR_RUN, FLAG_BYTES, AT(with.max_memory),
     "skip cases that need more, such as 8GiB (default: what is free)"},
    {"--seed", "N", FOR_LIST | FOR_RUN, FLAG_COUNT, AT(with.seed),
     "for the inputs and for drawn shapes (default 0)", 0, 0, INT64_MAX},
    {"--strict", NULL, FOR_RUN, FLAG_SWITCH, AT(strict),
     "exit with 3 if a cell is wrong, crashed or timed out"},
    {"--quiet", NULL, FOR_RUN, FLAG_SWITCH, AT(quiet), "show no progress", 'q'},
    {"--verbose", NULL, FOR_RUN | FOR_BACKENDS, FLAG_SWITCH, AT(with.verbose),
     "pass on what backends print, to stderr", 'v'},
    {"--help", NULL, ~0U, FLAG_SWITCH, AT(help), "show this text", 'h'},
};

static bool parse_count(const flag *which, const char *text, int64_t *count, fault *why) {
    return (text_to_int(text, count) && *count >= which->least && *count <= which->most) ||
           REFUSE(why, "%s is '%.80s', but must be a whole number from %lld to %lld", which->name,
                  text, (long long)which->least, (long long)which->most);
}

typedef struct unit {
    const char *name;
    double size;
} unit;

/* A positive number with one of the units, or NaN. */
static double parse_quantity(const char *text, const unit *units) {
    char *end;
    const double number = strtod(text, &end);
    for (; end != text && number > 0 && isfinite(number) && units->name; units++)
        if (text_same_name(end + strspn(end, " "), units->name))
            return number * units->size;
    return NAN;
}

static bool parse_seconds(const flag *which, const char *text, double *seconds, fault *why) {
    static const unit units[] = {{"", 1}, {"s", 1}, {"ms", 1e-3}, {"min", 60}, {0}};
    *seconds = parse_quantity(text, units);
    return *seconds <= 1e6 || REFUSE(why,
                                     "%s is '%.80s', but must be seconds above 0 and up to a "
                                     "million, such as 0.5",
                                     which->name, text);
}

static bool parse_bytes(const flag *which, const char *text, int64_t *bytes, fault *why) {
    static const unit units[] = {
        {"", 1},      {"B", 1},        {"kB", 1e3},     {"MB", 1e6},     {"GB", 1e9},
        {"TB", 1e12}, {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40},
        {0}};
    const double size = parse_quantity(text, units);
    *bytes = size < 0x1p62 ? (int64_t)ceil(size) : 0;
    return *bytes > 0 ||
           REFUSE(why, "%s is '%.80s', but must be a size such as 64MB or 8GiB", which->name, text);
}

static bool parse_list(const flag *which, const char *text, json_t *list, fault *why) {
    char *copy = must(strdup(text));
    bool ok = true;
    for (char *rest = copy; ok && rest;) {
        const char *entry = text_trim(strsep(&rest, ","));
        int64_t count = 0;
        ok = which->kind == FLAG_NAMES || parse_count(which, entry, &count, why);
        json_t *value = which->kind == FLAG_NAMES ? text_to_json(entry) : json_integer(count);
        bool repeated = false;
        for (size_t k = 0; k < json_array_size(list); k++)
            repeated |= json_equal(value, json_array_get(list, k));
        if (!repeated)
            json_array_append(list, value);
        json_decref(value);
    }
    free(copy);
    return ok;
}

static bool store(options *given, const flag *which, const char *text, fault *why) {
    void *field = (char *)given + which->offset;
    switch (which->kind) {
    case FLAG_SWITCH:
    case FLAG_ON_OFF:
        return text_to_bool(text, field) ||
               REFUSE(why, "%s is '%.80s', but must be on or off", which->name, text);
    case FLAG_TEXT:
        *(const char **)field = text;
        return true;
    case FLAG_TEXTS: /* unchecked, for a path need not be UTF-8 */
        return json_array_append_new(*(json_t **)field, json_string_nocheck(text)) == 0;
    case FLAG_NAMES:
    case FLAG_COUNTS:
        return parse_list(which, text, *(json_t **)field, why);
    case FLAG_COUNT:
        return parse_count(which, text, field, why);
    case FLAG_SHARE:
        return (text_to_real(text, field) && *(double *)field >= 0 && *(double *)field <= 1) ||
               REFUSE(why, "%s is '%.80s', but must be from 0 to 1", which->name, text);
    case FLAG_SECONDS:
        return parse_seconds(which, text, field, why);
    case FLAG_BYTES:
        return parse_bytes(which, text, field, why);
    }
    return false;
}

static const flag *find_flag(const char *typed, subcommand which, const char *command, fault *why) {
    lookup search = lookup_start(typed);
    for (const flag *candidate = flags; candidate < flags + COUNT_OF(flags); candidate++) {
        const bool by_letter = candidate->letter && typed[1] == candidate->letter && !typed[2];
        if (candidate->subcommands & which) {
            if (by_letter || lookup_matches(&search, candidate->name))
                return candidate;
        } else if (by_letter || text_same_name(typed, candidate->name)) {
            fault_set(why, "%s is not a flag of `opmark %s`", typed, command);
            return NULL;
        }
    }
    lookup_explain(&search, "flag", why);
    return NULL;
}

/* Reads the flag at `*at`, and moves past its value. */
static bool parse_flag(options *given, subcommand which, char **argv, int *at, fault *why) {
    const char *word = argv[*at], *equals = word[1] == '-' ? strchr(word, '=') : NULL;
    char *typed = must(strndup(word, equals ? (size_t)(equals - word) : strlen(word)));
    const flag *found = find_flag(typed, which, argv[1], why);
    free(typed);
    if (!found)
        return false;
    const char *value = equals ? equals + 1 : found->kind == FLAG_SWITCH ? "on" : argv[++*at];
    if (!value || (!equals && strncmp(value, "--", 2) == 0))
        return REFUSE(why, "%s needs a value: %s", found->name, found->value);
    return store(given, found, value, why);
}

static bool normalise_dtypes(json_t *dtypes, fault *why) {
    for (size_t k = 0; k < json_array_size(dtypes); k++) {
        const char *typed = json_string_value(json_array_get(dtypes, k));
        const char *known = op_find_dtype(typed, why);
        if (!known)
            return false;
        json_array_set_new(dtypes, k, json_string(known));
    }
    return true;
}

/* Two flags may share a list; each holds a reference. */
static void add_list(json_t **list) {
    *list = *list ? json_incref(*list) : json_array();
}

bool options_parse(options *given, subcommand which, int argc, char **argv, fault *why) {
    *given = (options){.command = json_array(),
                       .arguments = json_array(),
                       .device = "cpu",
                       .fuzz = FUZZ_DEFAULTS,
                       .with = {.time_s = 0.2, .warmup = -1}};
    for (const flag *each = flags; each < flags + COUNT_OF(flags); each++)
        if (each->kind >= FLAG_TEXTS && each->kind <= FLAG_COUNTS)
            add_list((json_t **)((char *)given + each->offset));
    for (int at = 0; at < argc; at++)
        json_array_append_new(given->command, text_to_json(at ? argv[at] : "opmark"));
    bool flags_ended = false;
    for (int at = 2; at < argc; at++) {
        if (flags_ended || argv[at][0] != '-' || !argv[at][1])
            json_array_append_new(given->arguments, json_string_nocheck(argv[at]));
        else if (strcmp(argv[at], "--") == 0)
            flags_ended = true;
        else if (!parse_flag(given, which, argv, &at, why))
            return false;
    }
    return normalise_dtypes(given->dtypes, why);
}

void options_free(options *given) {
    for (const flag *each = flags; each < flags + COUNT_OF(flags); each++)
        if (each->kind >= FLAG_TEXTS && each->kind <= FLAG_COUNTS)
            json_decref(*(json_t **)((char *)given + each->offset));
    json_decref(given->command);
    json_decref(given->arguments);
}

void options_print_help(subcommand which, FILE *to) {
    for (const flag *each = flags; each < flags + COUNT_OF(flags); each++) {
        if (!(each->subcommands & which))
            continue;
        const short_text letter = each->letter ? text_short("-%c,", each->letter) : (short_text){0};
        const short_text usage = text_short("%s %s", each->name, each->value ? each->value : "");
        fprintf(to, "  %3s %-23s %s\n", letter.text, usage.text, each->help);
    }
}
