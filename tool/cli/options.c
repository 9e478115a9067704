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
    FLAG_NAMES, /* may be repeated, and takes a comma-separated list */
    FLAG_COUNTS,
    FLAG_COUNT,
    FLAG_SHARE,
    FLAG_SECONDS,
    FLAG_BYTES,
    FLAG_PERCENT,
    FLAG_DEVICE,
    FLAG_SHARD,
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
enum {
    EXPANDING = FOR_LIST | FOR_RUN | FOR_COMPARE,
    SELECTING = EXPANDING | FOR_REPORT,
    REPORTING = FOR_RUN | FOR_REPORT,
    TIMING = FOR_RUN | FOR_COMPARE | FOR_CLIFFS,
    STARTING_BACKENDS = TIMING | FOR_BACKENDS | FOR_OPERATORS,
};
enum { MAX_CALLS = 1000000000, MAX_ROUNDS = 10000, MAX_SHARDS = 10000 };

/* A flag whose help differs between subcommands has a line for each. A flag without help is not
 * listed; upstream/flags.c generates it from the original benchmarks' flags. */
static const flag flags[] = {
    {"--backend", "BACKEND", STARTING_BACKENDS, FLAG_TEXTS, AT(backends),
     "[label=]name[@python], ./plugin.py or ./plugin.so; repeat for several", 'b'},
    {"--backend", "BACKEND", FOR_CALIBRATE, FLAG_TEXTS, AT(backends),
     "what to compare with itself (default opmark), or two copies of it", 'b'},
    {"--output", "FILE", REPORTING | FOR_COMPARE, FLAG_TEXT, AT(output), "the file to write", 'o'},
    {"--output", "FILE", FOR_RECORD, FLAG_TEXT, AT(output),
     "the recording to write (default model.yaml)", 'o'},
    {"--python", "PYTHON", FOR_RECORD, FLAG_TEXT, AT(python),
     "the interpreter (default: the active one, if it has PyTorch)"},
    {"--module", NULL, FOR_RECORD, FLAG_SWITCH, AT(as_module),
     "run SCRIPT as a module, like python -m", 'm'},
    {"--output-file", "FILE", FOR_RUN, FLAG_TEXT, AT(report_file)},
    {"--overwrite", NULL, REPORTING | FOR_COMPARE | FOR_RECORD, FLAG_SWITCH, AT(overwrite),
     "replace that file if it exists"},
    {"--resume", NULL, FOR_RUN, FLAG_SWITCH, AT(resume), "continue that file if it exists"},
    {"--shard", "K/N", EXPANDING | FOR_CALIBRATE, FLAG_SHARD, AT(part),
     "take part K (from 1) of N parts of about equal cost"},
    {"--format", "FORMAT", REPORTING, FLAG_TEXT, AT(format),
     "table, html, md, csv, json, gbench, notebook, or an original's"},
    {"--format", "FORMAT", FOR_COMPARE, FLAG_TEXT, AT(format),
     "table, html, md, csv, json or notebook"},
    {"--format", "FORMAT", FOR_CLIFFS | FOR_OPERATORS, FLAG_TEXT, AT(format), "table or json"},
    {"--summary", NULL, REPORTING, FLAG_SWITCH, AT(summary), "show only the summary"},
    {"--baseline", "LABELS", REPORTING, FLAG_NAMES, AT(baselines),
     "give speed-ups over the fastest of these backends"},
    {"--threshold", "PERCENT", FOR_COMPARE, FLAG_PERCENT, AT(calibrating.threshold),
     "the smallest change that counts (default 3%)"},
    {"--threshold", "PERCENT", FOR_CALIBRATE, FLAG_PERCENT, AT(calibrating.threshold),
     "the smallest change that counts (default 2%)"},
    {"--slowdown", "PERCENT", FOR_CALIBRATE, FLAG_PERCENT, AT(calibrating.slowdown),
     "the slowdown to add to one side (default 5%)"},
    {"--identical-runs", "N", FOR_CALIBRATE, FLAG_COUNT, AT(calibrating.identical_runs),
     "how many comparisons of identical sides (default 20)", 0, 0, MAX_ROUNDS},
    {"--slowed-runs", "N", FOR_CALIBRATE, FLAG_COUNT, AT(calibrating.slowed_runs),
     "how many comparisons with the slowdown (default 5)", 0, 0, MAX_ROUNDS},
    {"--neighbour", NULL, FOR_CALIBRATE, FLAG_SWITCH, AT(calibrating.neighbour),
     "run a memory-heavy process at the same time"},
    {"--compare-only", NULL, FOR_CALIBRATE, FLAG_SWITCH, AT(calibrating.compare_only),
     "do not also time the sides one after the other"},
    {"--budget", "SECONDS", FOR_COMPARE, FLAG_SECONDS, AT(with.budget_s),
     "the wall time for all cases (default: by their number and --time)"},
    {"--budget", "SECONDS", FOR_CLIFFS, FLAG_SECONDS, AT(budget_s),
     "the time for the whole search (default 60)"},
    {"--budget", "SECONDS", FOR_RUN, FLAG_SECONDS, AT(with.budget_s),
     "the wall time for all cases (default: no limit, except for a model)"},
    {"--all-cases", NULL, FOR_RUN | FOR_COMPARE, FLAG_SWITCH, AT(with.all_cases),
     "measure every case of a model, however small its share of the time"},
    {"--all-cases", NULL, FOR_REPORT, FLAG_SWITCH, AT(with.all_cases),
     "list every case of a model in the table"},
    {"--forward-only", NULL, EXPANDING, FLAG_SWITCH, AT(forward_only)},
    {"--list-as", "WHAT", FOR_LIST, FLAG_TEXT, AT(list_as)},
    {"--set", "NAME=VALUE", EXPANDING | FOR_OPERATORS | FOR_CALIBRATE, FLAG_TEXTS, AT(assignments),
     "replace a global of a module file; repeat for several"},
    {"--filter", "GLOB", SELECTING | FOR_CALIBRATE, FLAG_TEXTS, AT(wanted.globs),
     "keep cases whose id or name matches a glob, a word or re:REGEX"},
    {"--tag", "TAGS", SELECTING, FLAG_NAMES, AT(wanted.tags), "keep cases with one of these tags"},
    {"--bench", "NAMES", SELECTING, FLAG_NAMES, AT(wanted.tags),
     "the same as --tag, for the spectral suite's benchmarks"},
    {"--operators", "NAMES", SELECTING, FLAG_NAMES, AT(wanted.operators),
     "keep cases of these operators"},
    {"--dtype", "DTYPES", SELECTING, FLAG_NAMES, AT(dtypes),
     "keep cases of these dtypes; in the sampling suites, set their dtype"},
    {"--dtype", "DTYPES", FOR_CLIFFS, FLAG_NAMES, AT(dtypes), "draw only these dtypes"},
    {"--int64-tensor", "on|off", EXPANDING, FLAG_ON_OFF, AT(int64_tensors),
     "include a suite's cases of 2^32 elements and more"},
    {"--samples", "N", EXPANDING, FLAG_COUNT, AT(fuzz.samples),
     "how many tensors a fuzzed suite draws (default 10)", 0, 1, MAX_CASES},
    {"--probability-regular", "P", EXPANDING, FLAG_SHARE, AT(fuzz.probability_regular),
     "the chance that a drawn length has no prime factor above 5 (default 1)"},
    {"--min-bytes", "SIZE", FOR_REPORT, FLAG_BYTES, AT(min_bytes),
     "keep cases that move at least this much, such as 64MB"},
    {"--min-elements", "N", FOR_REPORT, FLAG_COUNT, AT(min_elements),
     "keep cases of at least this many elements", 0, 0, INT64_MAX},
    {"--threads", "COUNTS", TIMING | FOR_CALIBRATE, FLAG_COUNTS, AT(threads),
     "thread counts, such as 1,2 (default: the suite's, or 1)", 0, 1, OM_MAX_THREADS},
    {"--device", "DEVICE", STARTING_BACKENDS | FOR_LIST, FLAG_DEVICE, AT(with),
     "cpu (the default), cuda or cuda:N"},
    {"--tf32", NULL, TIMING, FLAG_SWITCH, AT(with.tf32),
     "let products on a GPU round their float32 factors to TF32"},
    {"--cold", NULL, TIMING, FLAG_SWITCH, AT(with.cold),
     "time calls on tensors that are in no cache"},
    {"--time", "SECONDS", FOR_RUN, FLAG_SECONDS, AT(with.time_s),
     "how long to time each backend on each case (default 0.2)"},
    {"--time", "SECONDS", FOR_COMPARE | FOR_CALIBRATE, FLAG_SECONDS, AT(with.time_s),
     "how long at most to time each side on each case (default 1)"},
    {"--runs", "N", FOR_RUN, FLAG_COUNT, AT(with.runs), "time exactly N calls instead", 'r', 1,
     MAX_CALLS},
    {"--rounds", "N", FOR_RUN, FLAG_COUNT, AT(with.rounds),
     "split the timed calls into exactly N rounds", 0, 1, MAX_ROUNDS},
    {"--warmup", "N", FOR_RUN | FOR_COMPARE, FLAG_COUNT, AT(with.warmup),
     "untimed calls before the rounds (default: a few milliseconds' worth)", 'w', 0, MAX_CALLS},
    {"--timeout", "SECONDS", TIMING, FLAG_SECONDS, AT(with.timeout_s),
     "give up on a call after this long (default 30, plus 100 per GB)"},
    {"--max-memory", "SIZE", TIMING, FLAG_BYTES, AT(with.max_memory),
     "skip cases that need more, such as 8GiB (default: what is free)"},
    {"--seed", "N", TIMING | FOR_LIST | FOR_CALIBRATE, FLAG_COUNT, AT(with.seed),
     "the seed for inputs and drawn shapes (default 0)", 0, 0, INT64_MAX},
    {"--strict", NULL, FOR_RUN, FLAG_SWITCH, AT(strict),
     "exit with 3 if a cell is wrong, crashed or timed out; 4 if skipped"},
    {"--strict", NULL, FOR_CLIFFS, FLAG_SWITCH, AT(strict),
     "exit with 3 if a cell is wrong, crashed or timed out"},
    {"--strict", NULL, FOR_COMPARE, FLAG_SWITCH, AT(strict),
     "exit with 4 if a case gets no verdict; 3 if the new side declines one"},
    {"--quiet", NULL, TIMING | FOR_CALIBRATE, FLAG_SWITCH, AT(quiet), "show no progress", 'q'},
    {"--names", NULL, FOR_BACKENDS, FLAG_SWITCH, AT(names),
     "print only the names, without starting any backend"},
    {"--verbose", NULL, STARTING_BACKENDS, FLAG_SWITCH, AT(with.verbose),
     "show what backends print, on stderr", 'v'},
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

/* The value of a positive number followed by one of the units; NaN for any other text. */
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

/* Without a percent sign, 0.03 is a share and 3 is a percentage. 0.5 could be either, and is
 * refused. */
static bool parse_percent(const flag *which, const char *text, double *share, fault *why) {
    static const unit percent[] = {{"%", 0.01}, {0}}, bare[] = {{"", 1}, {0}};
    const double number = parse_quantity(text, bare);
    *share = number >= 1 ? number / 100 : number <= 0.25 ? number : parse_quantity(text, percent);
    return *share <= 100 ||
           REFUSE(why, "%s is '%.80s', but must be a percentage above 0 with its sign, such as 3%%",
                  which->name, text);
}

static bool parse_device(const char *text, settings *with, fault *why) {
    const size_t length = strcspn(text, ":(");
    const short_text kind = text_short("%.*s", (int)length, text);
    const char *after = text + length + (text[length] != '\0');
    const short_text number = text_short("%.*s", (int)strcspn(after, ")"), after);
    lookup search = lookup_start(text_same_name(kind.text, "gpu") ? "cuda" : kind.text);
    with->on_gpu = !lookup_matches(&search, "cpu");
    if (with->on_gpu && !lookup_matches(&search, "cuda"))
        return lookup_refuse(&search, "device", why);
    int64_t index = 0;
    if (text[length] && !(text_to_int(number.text, &index) && index >= 0 && index <= INT16_MAX))
        return REFUSE(why, "--device is '%.80s', but must be cpu, cuda, or such as cuda:1", text);
    with->gpu_index = (int)index;
    return true;
}

static bool parse_shard(const char *text, shard *part, fault *why) {
    const size_t length = strcspn(text, "/");
    return (text[length] && text_to_int(text_short("%.*s", (int)length, text).text, &part->index) &&
            text_to_int(text + length + 1, &part->count) && part->index >= 1 &&
            part->index <= part->count && part->count <= MAX_SHARDS) ||
           REFUSE(why, "--shard is '%.80s', but must be K/N, with K from 1 to N and N up to %d",
                  text, MAX_SHARDS);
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
    void *place = (char *)given + which->offset;
    given->with.time_given |= place == &given->with.time_s;
    switch (which->kind) {
    case FLAG_SWITCH:
    case FLAG_ON_OFF:
        return text_to_bool(text, place) ||
               REFUSE(why, "%s is '%.80s', but must be on or off", which->name, text);
    case FLAG_TEXT:
        *(const char **)place = text;
        return true;
    case FLAG_TEXTS: /* not checked for UTF-8, because it may be a path */
        return json_array_append_new(*(json_t **)place, json_string_nocheck(text)) == 0;
    case FLAG_NAMES:
    case FLAG_COUNTS:
        return parse_list(which, text, *(json_t **)place, why);
    case FLAG_COUNT:
        return parse_count(which, text, place, why);
    case FLAG_SHARE:
        return (text_to_real(text, place) && *(double *)place >= 0 && *(double *)place <= 1) ||
               REFUSE(why, "%s is '%.80s', but must be from 0 to 1", which->name, text);
    case FLAG_SECONDS:
        return parse_seconds(which, text, place, why);
    case FLAG_BYTES:
        return parse_bytes(which, text, place, why);
    case FLAG_PERCENT:
        return parse_percent(which, text, place, why);
    case FLAG_DEVICE:
        return parse_device(text, place, why);
    case FLAG_SHARD:
        return parse_shard(text, place, why);
    }
    return false;
}

static const flag *find_flag(const char *typed, subcommand which, const char *command, fault *why) {
    lookup search = lookup_start(typed);
    bool of_other_command = false;
    for (const flag *candidate = flags; candidate < flags + COUNT_OF(flags); candidate++) {
        const bool by_letter = candidate->letter && typed[1] == candidate->letter && !typed[2];
        if (!(candidate->subcommands & which))
            of_other_command |= by_letter || text_same_name(typed, candidate->name);
        else if (by_letter || lookup_matches(&search, candidate->name))
            return candidate;
    }
    if (of_other_command)
        fault_set(why, "%s is not a flag of `opmark %s`", typed, command);
    else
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

/* After the script of `record`, only these flags are opmark's. */
static bool may_follow_script(const char *word) {
    const short_text name = text_short("%.*s", (int)strcspn(word, "="), word);
    for (const char *const *own = NAMES("--", "--output", "--overwrite", "--python"); *own; own++)
        if (strcmp(name.text, *own) == 0)
            return true;
    return strcmp(word, "-o") == 0;
}

static bool parse_words(options *given, int argc, char **argv, fault *why) {
    bool flags_ended = false;
    for (int at = 2; at < argc; at++) {
        const bool after_script = given->which == FOR_RECORD && json_array_size(given->arguments);
        if (flags_ended || argv[at][0] != '-' || !argv[at][1] ||
            (after_script && !may_follow_script(argv[at]))) {
            json_array_append_new(given->arguments, json_string_nocheck(argv[at]));
            /* If -o comes before the script, all that follows is the script's. */
            flags_ended |= given->which == FOR_RECORD && !after_script && given->output;
        } else if (strcmp(argv[at], "--") == 0) {
            flags_ended = true;
        } else if (!parse_flag(given, given->which, argv, &at, why)) {
            return false;
        }
    }
    return true;
}

bool options_parse(options *given, subcommand which, int argc, char **argv, fault *why) {
    *given = (options){.which = which,
                       .command = json_array(),
                       .arguments = json_array(),
                       .implementations = json_array(),
                       .calibrating = {20, 5, 0.05, which == FOR_CALIBRATE ? 0.02 : 0.03},
                       .budget_s = 60,
                       .fuzz = FUZZ_DEFAULTS,
                       .with = {.time_s = which == FOR_RUN ? 0.2 : 1, .warmup = -1}};
    for (const flag *each = flags; each < flags + COUNT_OF(flags); each++)
        if (each->kind >= FLAG_TEXTS && each->kind <= FLAG_COUNTS)
            add_list((json_t **)((char *)given + each->offset));
    for (int at = 0; at < argc; at++)
        json_array_append_new(given->command, text_to_json(at ? argv[at] : "opmark"));
    return parse_words(given, argc, argv, why) && normalise_dtypes(given->dtypes, why) &&
           (!given->with.tf32 || given->with.on_gpu || REFUSE(why, "--tf32 needs --device cuda"));
}

void options_free(options *given) {
    for (const flag *each = flags; each < flags + COUNT_OF(flags); each++)
        if (each->kind >= FLAG_TEXTS && each->kind <= FLAG_COUNTS)
            json_decref(*(json_t **)((char *)given + each->offset));
    json_decref(given->command);
    json_decref(given->arguments);
    json_decref(given->implementations);
}

void options_print_help(subcommand which, FILE *to) {
    for (const flag *each = flags; each < flags + COUNT_OF(flags); each++) {
        if (!(each->subcommands & which) || !each->help)
            continue;
        const short_text letter = each->letter ? text_short("-%c,", each->letter) : (short_text){0};
        const short_text usage = text_short("%s %s", each->name, each->value ? each->value : "");
        fprintf(to, "  %3s %-23s %s\n", letter.text, usage.text, each->help);
    }
}
