#include "results/output.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "base/ulimits.h"

static bool refuse_writing(const char *path, fault *why) {
    return REFUSE(why, "cannot write %s: %s", path, ulimits_explain(errno));
}

static bool leads_to(const char *path, int file) {
    struct stat named, opened;
    return stat(path, &named) == 0 && fstat(file, &opened) == 0 && named.st_dev == opened.st_dev &&
           named.st_ino == opened.st_ino;
}

static void do_nothing(int number) {
    (void)number;
}

/* A lock on the shell's own descriptor would outlive us, so a redirected file is opened again. A
 * path that no longer leads to the locked file was replaced by another writer just now. */
static bool lock(output_file *self, fault *why) {
    self->lock = self->standard ? open(self->path, O_WRONLY | O_CLOEXEC) : self->file;
    if (self->lock < 0)
        return refuse_writing(self->path, why);
    if ((flock(self->lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) &&
        leads_to(self->path, self->lock))
        return true;
    self->unused = false;
    return REFUSE(why, "cannot write %s: another run is still writing it", self->path);
}

bool output_open(output_file *self, const char *path, output_policy policy, fault *why) {
    /* Beyond `ulimit -f` a write then fails, where the signal would end the process halfway. */
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    *self = (output_file){.lock = -1, .unused = access(path, F_OK) != 0};
    self->standard = leads_to(path, STDOUT_FILENO)   ? STDOUT_FILENO
                     : leads_to(path, STDERR_FILENO) ? STDERR_FILENO
                                                     : 0;
    const int mode = policy == OUTPUT_CONTINUE ? O_RDWR : O_WRONLY;
    /* Opened anew, a redirected stream would have a second position, and write over itself. */
    self->file = self->standard ? fcntl(self->standard, F_DUPFD_CLOEXEC, 0)
                                : open(path, mode | O_CREAT | O_CLOEXEC, 0666);
    if (self->file < 0)
        return refuse_writing(path, why);
    self->path = path;
    struct stat kind;
    const bool ordinary = fstat(self->file, &kind) == 0 && S_ISREG(kind.st_mode);
    if (policy == OUTPUT_CONTINUE && (!ordinary || self->standard))
        return REFUSE(why, "cannot resume %s, which is no ordinary file", path);
    if (ordinary && !lock(self, why))
        return false;
    if (!ordinary || self->standard || (fstat(self->file, &kind) == 0 && kind.st_size == 0))
        return true;
    self->unused = false;
    return policy != OUTPUT_NEW ||
           REFUSE(why, "%s already exists; choose another name, or add --overwrite", path);
}

bool output_close(output_file *self, fault *why) {
    const char *path = self->path;
    if (!path)
        return true;
    char *target = self->unused ? realpath(path, NULL) : NULL;
    if (target)
        unlink(target);
    free(target);
    self->path = NULL;
    const bool ok = close(self->file) == 0 || refuse_writing(path, why);
    if (self->lock >= 0 && self->lock != self->file)
        close(self->lock);
    return ok;
}

static bool is_ordinary(const output_file *self) {
    return self->lock >= 0;
}

static bool cut_at(int file, off_t bytes) {
    return ftruncate(file, bytes) == 0 && lseek(file, bytes, SEEK_SET) >= 0;
}

bool output_truncate(output_file *self, off_t bytes, fault *why) {
    return !is_ordinary(self) || self->standard || cut_at(self->file, bytes) ||
           refuse_writing(self->path, why);
}

static bool write_all(int file, const char *bytes, size_t size) {
    for (ssize_t written; size > 0; bytes += written, size -= (size_t)written)
        if ((written = write(file, bytes, size)) < 0)
            return false;
    return true;
}

bool output_append(output_file *self, const char *bytes, size_t size, fault *why) {
    const off_t end = is_ordinary(self) ? lseek(self->file, 0, SEEK_END) : -1;
    if (write_all(self->file, bytes, size)) {
        self->unused = false;
        return true;
    }
    refuse_writing(self->path, why);
    if (end >= 0)
        cut_at(self->file, end);
    return false;
}

/* For a file whose name cannot be given to another. The room is claimed before a byte changes. */
static bool replace_in_place(const output_file *self, const char *bytes, size_t size, fault *why) {
    const off_t before = lseek(self->file, 0, SEEK_END);
    if (size > 0 && (errno = posix_fallocate(self->file, 0, (off_t)size)) != 0) {
        refuse_writing(self->path, why);
        cut_at(self->file, before);
        return false;
    }
    return (lseek(self->file, 0, SEEK_SET) == 0 && write_all(self->file, bytes, size) &&
            cut_at(self->file, (off_t)size)) ||
           refuse_writing(self->path, why);
}

/* Null where a new file under that name would not do: for one with other hard links or another
 * owner, and for one that the caller holds open and names by its descriptor. */
static char *renamable_target(const output_file *self, const struct stat *kind) {
    const bool by_descriptor = strncmp(self->path, "/dev/fd/", strlen("/dev/fd/")) == 0 ||
                               strncmp(self->path, "/proc/", strlen("/proc/")) == 0;
    return by_descriptor || kind->st_nlink != 1 || kind->st_uid != geteuid()
               ? NULL
               : realpath(self->path, NULL);
}

bool output_replace(output_file *self, const char *bytes, size_t size, fault *why) {
    struct stat kind;
    if (!is_ordinary(self) || self->standard || fstat(self->file, &kind) != 0)
        return output_append(self, bytes, size, why);
    char *target = renamable_target(self, &kind);
    char *draft = target ? text_format("%s.XXXXXX", target) : NULL;
    const int file = draft ? mkostemp(draft, O_CLOEXEC) : -1;
    bool ok = true, renamed = false;
    if (file >= 0) {
        fchmod(file, kind.st_mode & ALLPERMS);
        ok = (write_all(file, bytes, size) && fsync(file) == 0) || refuse_writing(self->path, why);
        close(file);
        renamed = ok && rename(draft, target) == 0;
        if (!renamed)
            unlink(draft);
    }
    free(draft);
    free(target);
    ok = ok && (renamed || replace_in_place(self, bytes, size, why));
    self->unused &= !ok;
    return ok;
}
