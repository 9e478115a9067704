/* Every call of the command that only Linux has. The library's are in lib/core/system.c. */
#ifndef TOOL_SYSTEM_H
#define TOOL_SYSTEM_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/types.h>

#include "base/text.h"

/* This process then dies with its parent, and goes first if memory runs out. */
void system_make_expendable(void);

/* A file without a path, which is closed on exec. On failure, -1 and errno. */
int system_memory_file(const char *name, const void *bytes, size_t size);
/* By which a process can open one of its own descriptors again. */
short_text system_path_of(int file);

/* Of a child. On failure, errno says why. */
bool system_read_memory(pid_t pid, uint64_t address, void *to, size_t bytes);
bool system_write_memory(pid_t pid, uint64_t address, const void *from, size_t bytes);

/* Resident memory other than files: now, which also resets the peak, and at its peak since. */
int64_t system_mark_memory(pid_t pid);
int64_t system_peak_memory(pid_t pid);

/* The bytes that ulimit -v and ulimit -d count. */
typedef struct mapped_memory {
    int64_t all, data;
} mapped_memory;
mapped_memory system_mapped_memory(pid_t pid);

/* What the whole machine could still give. */
int64_t system_available_memory(void);
void system_return_free_memory(void);

/* Inline, for the backends' modules. */
static inline void system_ask_for_huge_pages(void *memory, size_t bytes) {
    madvise(memory, bytes, MADV_HUGEPAGE);
}

/* "always", "madvise" or "never"; for the caller to free. */
char *system_huge_pages(void);

const char *system_own_program(void);
/* For the caller to free. */
char *system_beside_program(const char *relative);

#endif
