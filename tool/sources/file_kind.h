/* What a file is, by its content. A suite may be written as JSON too, so the keys decide. */
#ifndef TOOL_FILE_KIND_H
#define TOOL_FILE_KIND_H

#include "sources/source.h"

typedef enum file_kind {
    FILE_NOT_JSON, /* as most suites are */
    FILE_SUITE,
    FILE_TRACE,
    FILE_UTF16_TRACE,
    FILE_RESULTS,
    FILE_OTHER_JSON,
} file_kind;

/* Looks only at the first block. */
file_kind file_kind_of(const source *from);

#endif
