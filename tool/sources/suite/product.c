#include "sources/suite/product.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/lookup.h"
#include "model/elements.h"
#include "sources/suite/fuzz_entry.h"

enum { MAX_TAGS = 64, MAX_VALUE_LENGTH = 4096 };

typedef enum key_kind {
    KEY_OP,
    KEY_WITH,
    KEY_FUZZ,
    KEY_RANK,
    KEY_TAGS,
    KEY_NAME,
    KEY_VARIABLE,
    KEY_PARAM
} key_kind;

/* One value chosen for one key. */
typedef struct choice {
    member of;
    const yaml_node_t *value;
} choice;

typedef struct expansion {
    const document *doc;
    const yaml_node_t *entry;
    const op_def *op;
    const json_t *tags;
    product_sink *sink;
    choice choices[3 * MAX_SUITE_KEYS]; /* the entry's, and those in `with` and `first` */
    int chosen;
    const fuzzed_tensor *drawn;
} expansion;

/* The keys still to choose for: the rest of a mapping, then those of the one around it. */
typedef struct pending {
    const yaml_node_t *mapping;
    int index;
    const struct pending *then;
} pending;

static key_kind kind_of(const char *key) {
    static const struct {
        const char *key;
        key_kind is;
    } reserved[] = {{"op", KEY_OP},     {"operator", KEY_OP}, {"with", KEY_WITH},
                    {"tags", KEY_TAGS}, {"tag", KEY_TAGS},    {"name", KEY_NAME},
                    {"fuzz", KEY_FUZZ}, {"rank", KEY_RANK}};
    for (int k = 0; k < COUNT_OF(reserved); k++)
        if (text_same_name(key, reserved[k].key))
            return reserved[k].is;
    return key[0] == '$' ? KEY_VARIABLE : KEY_PARAM;
}

/* Whether a list is one value, as in `shape: [2, 3]`, and not a list of alternatives. */
static bool is_single_value(const document *doc, const op_def *op, member key) {
    const key_kind is = kind_of(key.name);
    if (is != KEY_PARAM || key.value->type != YAML_SEQUENCE_NODE)
        return is == KEY_TAGS || is == KEY_NAME || is == KEY_RANK;
    fault unused;
    const param_def *param = op_param(op, key.name, &unused);
    if (!param || !param_is_list(param))
        return false;
    for (int k = 0; k < node_count(key.value); k++) {
        const char *text = node_text(node_item(doc, key.value, k));
        double number;
        if (!text || (text[0] != '$' && !text_to_real(text, &number)))
            return false;
        if (k == OM_MAX_RANK)
            break;
    }
    return true;
}

static const yaml_node_t *operators_of(const document *doc, const yaml_node_t *entry) {
    const yaml_node_t *names = member_value(doc, entry, "op");
    return names ? names : member_value(doc, entry, "operator");
}

static const op_def *operator_at(const document *doc, const yaml_node_t *names, int index) {
    const yaml_node_t *name = node_item(doc, names, index);
    const op_def *op = op_find(node_text(name) ? node_text(name) : "", doc->why);
    if (!op)
        document_locate(doc, name);
    return op;
}

static bool check_param_name(const document *doc, const op_def *op, member key) {
    if (op_param(op, key.name, doc->why))
        return true;
    lookup search = lookup_start(key.name);
    for (const param_def *param = op->params; param->name; param++)
        lookup_matches(&search, param->name);
    for (const char *const *name = NAMES("with", "tags", "name", "fuzz", "rank"); *name; name++)
        lookup_matches(&search, *name);
    lookup_explain(&search, "parameter", doc->why);
    const bool split = isdigit((unsigned char)key.name[0]);
    return REFUSE_AT(doc, key.key, "%s: %s%s", op->name, doc->why->text,
                     split ? "; inside { }, write a list as [0, 2, 1]" : "");
}

static bool count_mapping(const document *doc, const op_def *op, const yaml_node_t *mapping,
                          bool nested, double *count);

static bool check_fuzz(const document *doc, const op_def *op, member key) {
    fuzz_entry fuzz;
    if (!op_param(op, "strides", doc->why))
        return REFUSE_AT(doc, key.key, "%s takes no strides, so 'fuzz' cannot draw for it",
                         op->name);
    if (!fuzz_entry_read(doc, key.value, &fuzz))
        return false;
    for (int k = 0; fuzz.first && k < node_count(fuzz.first); k++) {
        double count = 0;
        if (!count_mapping(doc, op, node_item(doc, fuzz.first, k), true, &count))
            return false;
        if (count != 1)
            return REFUSE_AT(doc, fuzz.first, "each item of 'first' must be one tensor");
    }
    return true;
}

static bool count_mapping(const document *doc, const op_def *op, const yaml_node_t *mapping,
                          bool nested, double *count) {
    if (mapping->type != YAML_MAPPING_NODE)
        return REFUSE_AT(doc, mapping, "each item of this list must be a mapping of parameters");
    double product = 1;
    for (int k = 0; k < member_count(mapping); k++) {
        const member key = member_at(doc, mapping, k);
        const key_kind is = kind_of(key.name);
        if (nested && (is == KEY_OP || is == KEY_WITH || is == KEY_FUZZ))
            return REFUSE_AT(doc, key.key, "'%s' cannot stand inside 'with' or 'first'", key.name);
        if (is == KEY_PARAM && !check_param_name(doc, op, key))
            return false;
        if (is == KEY_FUZZ && !check_fuzz(doc, op, key))
            return false;
        if (is == KEY_OP || is == KEY_FUZZ || is_single_value(doc, op, key))
            continue;
        if (node_count(key.value) == 0)
            return REFUSE_AT(doc, key.key, "'%.80s' lists no values", key.name);
        double values = is == KEY_WITH ? 0 : node_count(key.value);
        for (int item = 0; is == KEY_WITH && item < node_count(key.value); item++)
            if (!count_mapping(doc, op, node_item(doc, key.value, item), true, &values))
                return false;
        product *= values;
    }
    *count += product;
    return true;
}

bool product_count(const document *doc, const yaml_node_t *entry, const fuzz_options *fuzz,
                   double *count) {
    const yaml_node_t *names = operators_of(doc, entry);
    if (!names || node_count(names) == 0)
        return REFUSE_AT(doc, entry, "this entry has no 'op', the operator's name");
    if (node_count(names) > MAX_SUITE_KEYS)
        return REFUSE_AT(doc, names, "more than %d operators, the limit", MAX_SUITE_KEYS);
    for (int k = 0; k < node_count(names); k++) {
        const op_def *op = operator_at(doc, names, k);
        double cases = 0;
        if (!op || !count_mapping(doc, op, entry, false, &cases))
            return false;
        *count += member_value(doc, entry, "fuzz") ? cases * (double)fuzz->samples : cases;
    }
    return true;
}

bool product_read_tags(const document *doc, const yaml_node_t *node, json_t *tags) {
    for (int k = 0; k < node_count(node); k++) {
        const char *text = node_text(node_item(doc, node, k));
        if (!text || strlen(text) > MAX_VALUE_LENGTH || k == MAX_TAGS)
            return REFUSE_AT(doc, node, "tags must be a list of up to %d names", MAX_TAGS);
        char *copy = must(strdup(text));
        for (char *rest = copy; rest;) {
            const char *tag = text_trim(strsep(&rest, ","));
            if (*tag)
                json_array_append_new(tags, text_to_json(tag));
        }
        free(copy);
    }
    return json_array_size(tags) <= MAX_TAGS ||
           REFUSE_AT(doc, node, "more than %d tags, the limit", MAX_TAGS);
}

typedef struct value_text {
    char text[MAX_VALUE_LENGTH];
    size_t length;
} value_text;

static void append(value_text *to, const char *text, size_t length) {
    if (to->length + length < sizeof to->text) {
        memcpy(to->text + to->length, text, length);
        to->text[to->length + length] = '\0';
    }
    to->length += length;
}

static bool render(const expansion *x, const yaml_node_t *node, bool substitute, value_text *to);

/* Replaces $name and ${name}, and moves `text` past it. */
static bool render_variable(const expansion *x, const yaml_node_t *node, const char **text,
                            value_text *to) {
    const bool braced = (*text)[1] == '{';
    const char *start = *text + 1 + braced, *end = start;
    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    const short_text name = text_short("$%.*s", (int)(end - start), start);
    *text = end + (braced && *end == '}');
    lookup search = lookup_start(name.text);
    for (int k = 0; k < x->chosen; k++)
        if (x->choices[k].of.name[0] == '$' && lookup_matches(&search, x->choices[k].of.name))
            return render(x, x->choices[k].value, false, to);
    if (lookup_matches(&search, "$op")) {
        append(to, x->op->name, strlen(x->op->name));
        return true;
    }
    lookup_explain(&search, "variable", x->doc->why);
    document_locate(x->doc, node);
    return false;
}

/* Writes a value as a case id would spell it. */
static bool render(const expansion *x, const yaml_node_t *node, bool substitute, value_text *to) {
    append(to, "()", node_count(node) == 0 ? 2 : 0);
    for (int k = 0; k < node_count(node); k++) {
        const char *text = node_text(node_item(x->doc, node, k));
        if (!text)
            return REFUSE_AT(x->doc, node, "a value must be a word, a number or a flat list");
        append(to, ",", k > 0);
        while (*text && to->length < sizeof to->text) {
            const size_t plain = strcspn(text, substitute ? "$" : "");
            append(to, text, plain);
            text += plain;
            if (*text && !render_variable(x, node, &text, to))
                return false;
        }
        if (to->length >= sizeof to->text)
            return REFUSE_AT(x->doc, node, "a value is longer than %d bytes, the limit",
                             MAX_VALUE_LENGTH - 1);
    }
    return true;
}

static bool apply_choice(const expansion *x, const choice *chosen, bench_case *c, json_t *tags,
                         value_text *name) {
    const key_kind is = kind_of(chosen->of.name);
    if (is == KEY_TAGS)
        return product_read_tags(x->doc, chosen->value, tags);
    if (is == KEY_NAME) {
        name->length = 0;
        return render(x, chosen->value, true, name);
    }
    value_text value;
    value.length = 0;
    if (is != KEY_PARAM || !render(x, chosen->value, true, &value))
        return is != KEY_PARAM;
    if (case_set(c, chosen->of.name, value.text, x->doc->why))
        return true;
    document_locate(x->doc, chosen->value);
    return false;
}

/* Clears `fits` if a `rank` key asks for another rank than the shape's. */
static bool check_rank(const expansion *x, const choice *chosen, const bench_case *c, bool *fits) {
    int64_t rank, shape[OM_MAX_RANK];
    if (kind_of(chosen->of.name) != KEY_RANK)
        return true;
    if (!node_text(chosen->value) || !text_to_int(node_text(chosen->value), &rank))
        return REFUSE_AT(x->doc, chosen->value, "rank must be a whole number");
    *fits &= rank == (case_has(c, "shape") ? case_ints(c, "shape", shape) : 0);
    return true;
}

static bool emit(const expansion *x) {
    bench_case c;
    case_start(&c, x->op);
    if (x->drawn) {
        case_put_ints(&c, "shape", x->drawn->shape, x->drawn->rank);
        case_put_ints(&c, "strides", x->drawn->strides, x->drawn->rank);
    }
    json_t *tags = json_deep_copy(x->tags);
    value_text name;
    name.length = 0;
    bool ok = true, fits = true;
    for (int k = 0; ok && k < x->chosen; k++)
        ok = apply_choice(x, &x->choices[k], &c, tags, &name);
    for (int k = 0; ok && k < x->chosen; k++)
        ok = check_rank(x, &x->choices[k], &c, &fits);
    if (ok && fits &&
        !(case_finish(&c, x->doc->why) &&
          x->sink->accept(x->sink, &c, tags, name.length ? name.text : NULL))) {
        document_locate(x->doc, x->entry);
        ok = false;
    }
    json_decref(tags);
    case_free(&c);
    return ok;
}

/* The element size of the dtype chosen so far; 4 if there is none, or if it is quantized. */
static size_t element_bytes(const expansion *x) {
    size_t bytes = 0;
    for (const choice *at = x->choices; at < x->choices + x->chosen; at++)
        if (text_same_name(at->of.name, "dtype") && node_text(at->value))
            bytes = om_dtype_size(dtype_named(param_dtype_spelling(node_text(at->value))));
    return bytes ? bytes : 4;
}

static bool expand(expansion *x, const pending *keys);

static bool expand_fuzz(expansion *x, member key, const pending *rest) {
    const fuzz_options *options = x->sink->fuzz;
    fuzz_entry fuzz;
    bool ok = fuzz_entry_read(x->doc, key.value, &fuzz);
    for (int64_t index = 0; ok && index < options->samples; index++) {
        const yaml_node_t *listed = fuzz_entry_listed(x->doc, &fuzz, options, index);
        fuzzed_tensor drawn;
        if (listed) {
            ok = expand(x, &(pending){listed, 0, rest});
        } else if (fuzzer_draw(&fuzz.space, options, element_bytes(x), index, &drawn,
                               x->doc->why)) {
            x->drawn = &drawn;
            ok = expand(x, rest);
            x->drawn = NULL;
        } else {
            document_locate(x->doc, key.key);
            ok = false;
        }
    }
    return ok;
}

static bool expand(expansion *x, const pending *keys) {
    if (!keys)
        return emit(x);
    if (keys->index == member_count(keys->mapping))
        return expand(x, keys->then);
    const member key = member_at(x->doc, keys->mapping, keys->index);
    const pending rest = {keys->mapping, keys->index + 1, keys->then};
    const key_kind is = kind_of(key.name);
    if (is == KEY_OP)
        return expand(x, &rest);
    if (is == KEY_FUZZ)
        return expand_fuzz(x, key, &rest);

    const bool single = is_single_value(x->doc, x->op, key);
    bool ok = true;
    for (int k = 0; ok && k < (single ? 1 : node_count(key.value)); k++) {
        const yaml_node_t *value = single ? key.value : node_item(x->doc, key.value, k);
        if (is == KEY_WITH) {
            ok = expand(x, &(pending){value, 0, &rest});
        } else {
            x->choices[x->chosen++] = (choice){key, value};
            ok = expand(x, &rest);
            x->chosen--;
        }
    }
    return ok;
}

bool product_expand(const document *doc, const yaml_node_t *entry, const json_t *tags,
                    product_sink *sink) {
    const yaml_node_t *names = operators_of(doc, entry);
    expansion x = {.doc = doc, .entry = entry, .tags = tags, .sink = sink};
    for (int k = 0; k < node_count(names); k++) {
        x.op = operator_at(doc, names, k);
        if (!expand(&x, &(pending){entry, 0, NULL}))
            return false;
    }
    return true;
}
