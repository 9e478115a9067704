#include "sources/suite/fuzz_entry.h"

#include "base/text.h"

static const double MAX_NUMBER = 0x1p40;

/* Reads from `fewest` to `most` numbers, each at least `least`. Without the key, `values` stay. */
static bool read_numbers(const document *doc, const yaml_node_t *mapping, const char *key,
                         int fewest, int most, double least, double *values) {
    const yaml_node_t *list = member_value(doc, mapping, key);
    bool ok = !list || (node_count(list) >= fewest && node_count(list) <= most);
    for (int k = 0; ok && list && k < most; k++) {
        const char *text = k < node_count(list) ? node_text(node_item(doc, list, k)) : "0";
        ok =
            text && text_to_real(text, &values[k]) && values[k] >= least && values[k] <= MAX_NUMBER;
    }
    const short_text count = text_short(fewest < most ? "%d to %d" : "%d", fewest, most);
    return ok || REFUSE_AT(doc, list, "'%s' must be %s number%s from %g to 2^40", key, count.text,
                           most > 1 ? "s" : "", least);
}

bool fuzz_entry_read(const document *doc, const yaml_node_t *mapping, fuzz_entry *entry) {
    if (mapping->type != YAML_MAPPING_NODE)
        return REFUSE_AT(doc, mapping, "'fuzz' must be a mapping; {} takes the defaults");
    *entry = (fuzz_entry){{{0.3, 0.4, 0.3}, {16, 16384}, {4096, 0x1p25}, 0x1p31},
                          member_value(doc, mapping, "first")};
    fuzz_space *space = &entry->space;
    if (!document_check_keys(doc, mapping,
                             NAMES("ranks", "lengths", "elements", "max_bytes", "first")) ||
        !read_numbers(doc, mapping, "ranks", 1, FUZZ_MAX_RANK, 0, space->rank_weights) ||
        !read_numbers(doc, mapping, "lengths", 2, 2, 1, space->lengths) ||
        !read_numbers(doc, mapping, "elements", 2, 2, 1, space->elements) ||
        !read_numbers(doc, mapping, "max_bytes", 1, 1, 1, &space->max_bytes))
        return false;
    double total = 0;
    for (int rank = 0; rank < FUZZ_MAX_RANK; rank++)
        total += space->rank_weights[rank];
    if (total == 0)
        return REFUSE_AT(doc, mapping, "'ranks' gives no rank a weight");
    return (space->lengths[0] <= space->lengths[1] && space->elements[0] <= space->elements[1]) ||
           REFUSE_AT(doc, mapping, "'lengths' and 'elements' must each be [least, most]");
}

const yaml_node_t *fuzz_entry_listed(const document *doc, const fuzz_entry *entry,
                                     const fuzz_options *options, int64_t index) {
    const bool listed = entry->first && options->seed == 0 && options->probability_regular == 1 &&
                        index < node_count(entry->first);
    return listed ? node_item(doc, entry->first, (int)index) : NULL;
}
