/* A user's own file has no version that changes with it, so a checksum identifies it. */
#ifndef TOOL_BASE_CHECKSUM_H
#define TOOL_BASE_CHECKSUM_H

#include <jansson.h>

/* The file's CRC-32 as a new string of hexadecimal digits, or null if it cannot be opened. */
json_t *checksum_of_file(const char *path);

#endif
