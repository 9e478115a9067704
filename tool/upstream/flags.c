#include "upstream/flags.h"

#include <ctype.h>
#include <regex.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "model/operator.h"

typedef struct rewriter {
    json_t *words;
    char **rest;                /* the arguments that are still to be read */
    const char *typed;          /* the current flag, as the user wrote it */
    const char *format, *file;  /* the report that the originals' flags ask for */
    const char *implied_format; /* the format that goes with the flag that named the file */
    bool listing;
    bool has_files; /* an argument is a .py file, such as one of operator_benchmark's */
    fault *why;
} rewriter;

typedef struct alias alias;
struct alias {
    const char *name;
    bool (*rewrite)(rewriter *self, const alias *which, const char *value);
    const char *ours;    /* opmark's flag or format, or the advice to give */
    const char *neutral; /* a value with which the flag has no effect */
    bool is_switch;      /* true or false may follow */
};

/* The word is not checked for UTF-8, because it may be a path. */
static void emit(rewriter *self, const char *word) {
    json_array_append_new(self->words, json_string_nocheck(word));
}

static bool emit_flag(rewriter *self, const char *name, char *value) {
    char *word = text_format("%s=%s", name, value);
    emit(self, word);
    free(word);
    free(value);
    return true;
}

static bool rename_flag(rewriter *self, const alias *which, const char *value) {
    return emit_flag(self, which->ours, must(strdup(value)));
}

static bool refuse(rewriter *self, const alias *which, const char *value) {
    (void)value;
    return REFUSE(self->why, "%s has no counterpart in opmark: %s", self->typed, which->ours);
}

static bool ignore(rewriter *self, const alias *which, const char *value) {
    (void)value;
    notify("%s has no effect: %s", self->typed, which->ours);
    return true;
}

static bool list_tests(rewriter *self, const alias *which, const char *value) {
    (void)which, (void)value;
    self->listing = true;
    return !self->has_files || emit_flag(self, "--list-as", must(strdup("names")));
}

static bool list_operators(rewriter *self, const alias *which, const char *value) {
    (void)which, (void)value;
    self->listing = true;
    return emit_flag(self, "--list-as", must(strdup("operators")));
}

static bool choose_forward(rewriter *self, const alias *which, const char *value) {
    if (!self->has_files)
        return ignore(self, which, value);
    emit(self, "--forward-only");
    return true;
}

static bool choose_compiled(rewriter *self, const alias *which, const char *value) {
    return self->has_files ? emit_flag(self, "--backend", must(strdup("torch-compile")))
                           : refuse(self, which, value);
}

/* A pattern without wildcards would match any name that contains it. */
static bool filter_exactly(rewriter *self, const alias *which, const char *value) {
    char *glob = must(strdup(""));
    for (const char *at = value; *at; at++)
        text_extend(&glob, "",
                    text_short(at == value || strchr("*?[\\", *at) ? "[\\%c]" : "%c", *at).text);
    return emit_flag(self, which->ours, glob);
}

static bool filter_by_regex(rewriter *self, const alias *which, const char *value) {
    regex_t compiled;
    const int status = regcomp(&compiled, value, REG_EXTENDED | REG_NOSUB);
    if (status != 0) {
        char cause[120];
        regerror(status, &compiled, cause, sizeof cause);
        return REFUSE(self->why, "%s is '%.80s', which is no regular expression: %s", self->typed,
                      value, cause);
    }
    /* In the original, all the transposes share this one name. */
    if (regexec(&compiled, "TransposeBenchmark", 0, NULL, 0) == 0)
        emit(self, "--filter=transpose/*");
    regfree(&compiled);
    return emit_flag(self, which->ours, text_format("re:%s", value));
}

/* Marks the first letters that ranges such as "b,c-d" stand for. */
static bool parse_ranges(const char *at, bool *letters) {
    do {
        at += strspn(at, " ");
        const int first = tolower((unsigned char)*at);
        const int last = first && at[1] == '-' ? tolower((unsigned char)at[2]) : first;
        if (!islower(first) || !islower(last) || last < first)
            return false;
        for (int letter = first; letter <= last; letter++)
            letters[letter - 'a'] = true;
        at += at[1] == '-' ? 3 : 1;
    } while (*at++ == ',');
    return !at[-1];
}

static bool select_range(rewriter *self, const alias *which, const char *value) {
    bool letters['z' - 'a' + 1] = {0};
    if (!parse_ranges(value, letters))
        return REFUSE(self->why, "%s is '%.80s', but must be first letters, such as a-c or b,e-g",
                      self->typed, value);
    if (self->has_files) { /* their operators are not known yet */
        char *pattern = must(strdup("["));
        for (int letter = 'a'; letter <= 'z'; letter++)
            text_extend(&pattern, "", letters[letter - 'a'] ? text_short("%c", letter).text : "");
        text_extend(&pattern, "", "]*");
        return emit_flag(self, which->ours, pattern);
    }
    const size_t before = json_array_size(self->words);
    for (int index = 0; op_at(index); index++)
        if (letters[tolower((unsigned char)*op_at(index)->name) - 'a'])
            emit_flag(self, which->ours, must(strdup(op_at(index)->name)));
    return json_array_size(self->words) > before ||
           REFUSE(self->why, "no operator starts with a letter of %s %s", self->typed, value);
}

static bool is_one_of(const char *word, const char *const *names) {
    while (word && *names && !text_same_name(word, *names))
        names++;
    return word && *names;
}

/* The original takes several names, separated by spaces. */
static bool select_benchmarks(rewriter *self, const alias *which, const char *value) {
    rename_flag(self, which, value);
    while (is_one_of(*self->rest, NAMES("fft_real", "fft_complex", "ifft", "rfft", "irfft")))
        rename_flag(self, which, *self->rest++);
    return true;
}

static bool choose_device(rewriter *self, const alias *which, const char *value) {
    if (is_one_of(*self->rest, NAMES("cpu", "cuda")))
        return REFUSE(self->why,
                      "a run has one device; run once with --device %.80s and once with --device "
                      "%s, and give both results files to `opmark report`",
                      value, *self->rest);
    const int digits =
        strncasecmp(value, "gpu(", 4) == 0 ? (int)strspn(value + 4, "0123456789") : 0;
    if (digits > 0 && strcmp(value + 4 + digits, ")") == 0)
        return emit_flag(self, which->ours, text_format("cuda:%.*s", digits, value + 4));
    emit(self, which->ours);
    emit(self, value);
    return true;
}

static bool choose_opperf_format(rewriter *self, const alias *which, const char *value) {
    (void)which;
    self->format = text_same_name(value, "json") ? "opperf-json"
                   : text_same_name(value, "md") ? "opperf-md"
                                                 : NULL;
    return self->format ||
           REFUSE(self->why, "%s is '%.80s', but must be json or md; --format has the others",
                  self->typed, value);
}

static bool choose_file(rewriter *self, const alias *which, const char *value) {
    if (self->file)
        return REFUSE(self->why,
                      "%s names a second report; store the run with -o results.jsonl, and make "
                      "each with `opmark report`",
                      self->typed);
    self->file = value;
    self->implied_format = which->ours;
    return true;
}

#define COMPILED "to time compiled PyTorch, use -b torch-compile"
#define DASHBOARD "for results that programs read, use --format json or op-bench-json"
#define PROFILER \
    "it times whole calls; --format csv has their mean_ns, p50_ns, p90_ns, p99_ns and peak_bytes"

static const alias aliases[] = {
    /* PyTorch's spectral_ops_fuzz_test.py */
    {"--bench", select_benchmarks, "--bench"},
    {"--device", choose_device, "--device", "None"},
    /* PyTorch's operator_benchmark */
    {"--tag-filter", rename_flag, "--tag", "all"},
    {"--operator-range", select_range, "--operators", "None"},
    {"--test-name", filter_exactly, "--filter"},
    {"--list-tests", list_tests, .is_switch = true},
    {"--list-ops", list_operators, .is_switch = true},
    {"--iterations", rename_flag, "--runs"},
    {"--warmup-iterations", rename_flag, "--warmup"},
    {"--num-runs", rename_flag, "--rounds", "1"},
    {"--min-time-per-test", rename_flag, "--time", "0"},
    {"--omp-num-threads", rename_flag, "--threads"},
    {"--mkl-num-threads", rename_flag, "--threads"},
    {"--forward-only", choose_forward, "a backward pass is a case of its own", .is_switch = true},
    {"--framework", ignore, "the backends come from -b"},
    {"--use-jit", refuse, COMPILED, .is_switch = true},
    {"--use-compile", choose_compiled, COMPILED, .is_switch = true},
    {"--report-aibench", refuse, DASHBOARD, .is_switch = true},
    {"--output-json-for-dashboard", refuse, DASHBOARD},
    {"--benchmark-name", refuse, DASHBOARD},
    {"--output-csv", choose_file, "op-bench-csv"},
    {"--output-json", choose_file, "op-bench-json"},
    /* TensorFlow's two */
    {"--benchmark_filter", filter_by_regex, "--filter", "all"},
    {"--benchmarks", filter_by_regex, "--filter", "all"},
    /* MXNet's opperf */
    {"--ctx", choose_device, "--device"},
    {"-p", refuse, PROFILER},
    {"--profiler", refuse, PROFILER},
    {"-f", choose_opperf_format},
    {"--output-format", choose_opperf_format},
    {"--output-file", choose_file, "opperf-json"},
};

/* `value` is what followed an '=', or null. */
static bool apply(rewriter *self, const alias *which, const char *value) {
    bool on = true;
    if (which->is_switch) {
        if (!value && *self->rest && text_to_bool(*self->rest, &on))
            self->rest++;
        else if (!text_to_bool(value ? value : "true", &on))
            return REFUSE(self->why, "%s is '%.80s', but must be true or false", self->typed,
                          value);
        return !on || which->rewrite(self, which, "");
    }
    if (!value && *self->rest && strncmp(*self->rest, "--", 2) != 0)
        value = *self->rest++;
    if (which->rewrite != refuse && (!value || !*value))
        return REFUSE(self->why, "%s needs a value", self->typed);
    return (which->neutral && text_same_name(value, which->neutral)) ||
           which->rewrite(self, which, value);
}

static bool rewrite_word(rewriter *self) {
    const char *word = *self->rest++;
    const char *equals = strncmp(word, "--", 2) == 0 ? strchr(word, '=') : NULL;
    char *typed = must(strndup(word, equals ? (size_t)(equals - word) : strlen(word)));
    const alias *found = aliases;
    while (found < aliases + COUNT_OF(aliases) &&
           (*word != '-' || !text_same_name(typed, found->name)))
        found++;
    bool ok = true;
    self->typed = typed;
    if (found < aliases + COUNT_OF(aliases))
        ok = apply(self, found, equals ? equals + 1 : NULL);
    else
        emit(self, word);
    free(typed);
    return ok;
}

static const char *word_at(const rewriter *self, size_t index) {
    return json_string_value(json_array_get(self->words, index));
}

/* The index of the first rewritten word that is one of `names`, perhaps with "=value"; or 0. */
static size_t find_word(const rewriter *self, const char *const *names) {
    for (size_t index = 2; word_at(self, index); index++) {
        const char *word = word_at(self, index);
        if (is_one_of(text_short("%.*s", (int)strcspn(word, "="), word).text, names))
            return index;
    }
    return 0;
}

static const char *value_at(const rewriter *self, size_t index) {
    const char *equals = index ? strchr(word_at(self, index), '=') : NULL;
    return equals ? equals + 1 : index ? word_at(self, index + 1) : NULL;
}

/* In opmark, -o names the results file, but in two originals it names the report. It has their
 * meaning when opperf's -f is given, and for a .csv file of the spectral suite. Returns the
 * report's path, or null. */
static char *take_output(rewriter *self, const char *own_format) {
    const size_t at = find_word(self, NAMES("-o", "--output"));
    const char *path = value_at(self, at);
    if (self->file || !path || text_ends_with(path, ".jsonl"))
        return self->file ? must(strdup(self->file)) : NULL;
    const bool spectral = own_format ? text_same_name(own_format, "spectral-csv")
                                     : find_word(self, NAMES("spectral")) != 0;
    if (!self->format && !(spectral && text_ends_with(path, ".csv")))
        return NULL;
    self->implied_format = "spectral-csv";
    char *copy = must(strdup(path));
    if (!strchr(word_at(self, at), '='))
        json_array_remove(self->words, at + 1);
    json_array_remove(self->words, at);
    return copy;
}

static bool arrange_output(rewriter *self) {
    if (self->listing)
        return json_array_set_new(self->words, 1, json_string("list")) == 0;
    const char *own_format = value_at(self, find_word(self, NAMES("--format")));
    if (own_format && text_same_name(own_format, "tf-text") && getenv("TEST_REPORT_FILE_PREFIX"))
        return REFUSE(self->why,
                      "TEST_REPORT_FILE_PREFIX asks for binary protobuf, which opmark "
                      "does not write; unset it, and keep the text or use --format json");
    const bool running = text_same_name(word_at(self, 1), "run");
    char *path = running ? take_output(self, own_format) : NULL;
    const char *format = self->format ? self->format : self->implied_format;
    if (format && !own_format)
        emit_flag(self, "--format", must(strdup(format)));
    if (self->file && !running)
        emit_flag(self, "--output", must(strdup(self->file)));
    return !path || emit_flag(self, "--output-file", path);
}

bool upstream_rewrite_flags(command_line *line, char **argv, fault *why) {
    rewriter self = {json_array(), argv + 2, .why = why};
    for (char **word = self.rest; *word; word++)
        self.has_files |= text_ends_with(*word, ".py") && **word != '-' &&
                          !is_one_of(word[-1], NAMES("-b", "--backend"));
    emit(&self, argv[0]);
    emit(&self, argv[1]);
    bool ok = true;
    while (ok && *self.rest && strcmp(*self.rest, "--") != 0)
        ok = rewrite_word(&self);
    ok = ok && arrange_output(&self);
    while (*self.rest)
        emit(&self, *self.rest++);
    line->argc = (int)json_array_size(self.words);
    line->argv = zeroed((size_t)line->argc + 1, sizeof *line->argv);
    for (int k = 0; k < line->argc; k++)
        line->argv[k] = must(strdup(word_at(&self, (size_t)k)));
    json_decref(self.words);
    return ok;
}

void command_line_free(command_line *line) {
    for (int k = 0; k < line->argc; k++)
        free(line->argv[k]);
    free(line->argv);
}
