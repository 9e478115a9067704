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

static const char *current_path(const output_file *self) {
    return self->substitute ? self->substitute : self->path;
}

static bool refuse_writing(const char *path, fault *why) {
    return REFUSE(why, "cannot write %s: %s", path, ulimits_explain(errno));
}

static bool leads_to(const char *path, int file) {
    struct stat named, opened;
    return stat(path, &named) == 0 && fstat(file, &opened) == 0 && named.st_dev == opened.st_dev &&
           named.st_ino == opened.st_ino;
}

static bool is_regular(const output_file *self) {
    return self->lock >= 0;
}

static bool names_a_descriptor(const char *path) {
    return text_starts_with(path, "/dev/fd/") || text_starts_with(path, "/dev/std") ||
           text_starts_with(path, "/proc/");
}

static void do_nothing(int number) {
    (void)number;
}

/* A lock on the shell's own descriptor would outlive this process, so a redirected file is opened
 * again. If the path no longer leads to the locked file, another writer has just replaced it. */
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
    /* With this handler, a write beyond `ulimit -f` fails instead of killing the process. */
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = do_nothing}, NULL);
    *self = (output_file){.lock = -1, .unused = access(path, F_OK) != 0};
    self->standard = leads_to(path, STDOUT_FILENO)   ? STDOUT_FILENO
                     : leads_to(path, STDERR_FILENO) ? STDERR_FILENO
                                                     : 0;
    const int mode = policy == OUTPUT_CONTINUE ? O_RDWR : O_WRONLY;
    /* A redirected stream that is opened again gets a second position, and overwrites itself. */
    self->file = self->standard ? fcntl(self->standard, F_DUPFD_CLOEXEC, 0)
                                : open(path, mode | O_CREAT | O_CLOEXEC, 0666);
    if (self->file < 0)
        return refuse_writing(path, why);
    self->path = path;
    struct stat status;
    const bool regular = fstat(self->file, &status) == 0 && S_ISREG(status.st_mode);
    if (policy == OUTPUT_CONTINUE && (!regular || self->standard))
        return REFUSE(why, "cannot resume %s, which is not an ordinary file", path);
    if (!regular)
        return true;
    if (!lock(self, why))
        return false;
    fstat(self->file, &status); /* another run may have written until the lock was ours */
    self->had_name = status.st_nlink > 0;
    self->size = status.st_size;
    if (self->standard || self->size == 0)
        return true;
    self->unused = false;
    return policy != OUTPUT_NEW ||
           REFUSE(why, "%s already exists; choose another name, or add --overwrite", path);
}

static bool close_descriptors(const output_file *self) {
    if (is_regular(self) && self->lock != self->file)
        close(self->lock);
    return close(self->file) == 0;
}

bool output_close(output_file *self, fault *why) {
    if (!self->path)
        return true;
    const char *path = current_path(self);
    char *target = self->unused && !output_is_lost(self) ? realpath(path, NULL) : NULL;
    if (target)
        unlink(target);
    free(target);
    const bool ok = (close_descriptors(self) || refuse_writing(path, why)) &&
                    (!self->substitute || self->unused ||
                     REFUSE(why, "%s was lost during the run; its output is in %s instead",
                            self->path, self->substitute));
    free(self->substitute);
    self->path = self->substitute = NULL;
    return ok;
}

/* Other programs may rightly append to a redirected stream, so its size proves nothing. */
bool output_is_lost(const output_file *self) {
    struct stat status;
    if (!self->had_name || fstat(self->file, &status) != 0)
        return false;
    return status.st_nlink == 0 || !leads_to(current_path(self), self->file) ||
           (!self->standard && status.st_size != self->size);
}

/* Beside the path if possible, else in the current folder, else among the temporary files. */
static int create_substitute(output_file *self) {
    const char *temporary = getenv("TMPDIR");
    char *names[] = {text_format("%s.recovered-XXXXXX", self->path),
                     text_format("opmark.recovered-XXXXXX"),
                     text_format("%s/opmark.recovered-XXXXXX", temporary ? temporary : P_tmpdir)};
    int file = -1;
    for (int k = 0; k < COUNT_OF(names); k++) {
        const bool wanted = file < 0 && (k > 0 || !names_a_descriptor(self->path));
        if (wanted && (file = mkostemp(names[k], O_CLOEXEC)) >= 0)
            self->substitute = must(strdup(names[k]));
        free(names[k]);
    }
    return file;
}

bool output_start_again(output_file *self, fault *why) {
    free(self->substitute);
    self->substitute = NULL;
    int file = open(self->path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file >= 0)
        notify("warning: %s was removed or renamed during the run, and is written again",
               self->path);
    else if ((file = create_substitute(self)) >= 0)
        notify("warning: %s was removed, replaced or changed during the run; the whole output "
               "goes to %s",
               self->path, self->substitute);
    else
        return REFUSE(why, "%s was lost during the run, and no other file can be created: %s",
                      self->path, ulimits_explain(errno));
    flock(file, LOCK_EX | LOCK_NB);
    close_descriptors(self);
    self->file = self->lock = file;
    self->standard = 0;
    self->size = 0;
    self->unused = true;
    return true;
}

static bool cut_at(output_file *self, off_t bytes) {
    if (ftruncate(self->file, bytes) != 0)
        return false;
    self->size = bytes;
    return lseek(self->file, bytes, SEEK_SET) >= 0;
}

bool output_truncate(output_file *self, off_t bytes, fault *why) {
    return !is_regular(self) || self->standard || cut_at(self, bytes) ||
           refuse_writing(current_path(self), why);
}

static bool write_all(int file, const char *bytes, size_t size) {
    for (ssize_t written; size > 0; bytes += written, size -= (size_t)written)
        if ((written = write(file, bytes, size)) < 0)
            return false;
    return true;
}

/* Where appended bytes will start, or -1 for a device or a pipe. */
static off_t seek_end(const output_file *self) {
    return is_regular(self) ? lseek(self->file, 0, SEEK_END) : -1;
}

static bool undo_append(output_file *self, off_t end, fault *why) {
    refuse_writing(current_path(self), why);
    if (end >= 0)
        cut_at(self, end);
    return false;
}

bool output_append(output_file *self, const char *bytes, size_t size, fault *why) {
    const off_t end = seek_end(self);
    if (!write_all(self->file, bytes, size))
        return undo_append(self, end, why);
    self->size += (off_t)size;
    self->unused = false;
    return true;
}

/* On failure, errno says why. */
static bool write_to(int file, output_writer *write, const void *context) {
    const int copy = fcntl(file, F_DUPFD_CLOEXEC, 0);
    if (copy < 0)
        return false;
    FILE *to = must(fdopen(copy, "w"));
    write(context, to);
    const bool failed = ferror(to);
    return fclose(to) == 0 && !failed;
}

/* Claims the room first, so that a full disk leaves the old contents whole. */
static bool copy_in_place(output_file *self, int draft, fault *why) {
    const off_t size = lseek(draft, 0, SEEK_END), before = seek_end(self);
    if (size > 0 && (errno = posix_fallocate(self->file, 0, size)) != 0)
        return undo_append(self, before, why);
    char block[1 << 16];
    bool ok = lseek(self->file, 0, SEEK_SET) == 0;
    for (off_t done = 0, count; ok && done < size; done += count)
        ok = (count = pread(draft, block, sizeof block, done)) > 0 &&
             write_all(self->file, block, (size_t)count);
    return (ok && cut_at(self, size)) || refuse_writing(current_path(self), why);
}

/* Null where renaming a new file into place would be wrong: for a file with other hard links or
 * another owner, and for one that the caller holds open and names by its descriptor. */
static char *renamable_target(const output_file *self, const struct stat *status) {
    const char *path = current_path(self);
    return names_a_descriptor(path) || status->st_nlink != 1 || status->st_uid != geteuid()
               ? NULL
               : realpath(path, NULL);
}

static bool replace_by_copy(output_file *self, output_writer *write, const void *context,
                            fault *why) {
    FILE *draft = tmpfile();
    const bool ok = draft && write_to(fileno(draft), write, context)
                        ? copy_in_place(self, fileno(draft), why)
                        : refuse_writing("a temporary file", why);
    if (draft)
        fclose(draft);
    return ok;
}

static bool replace_regular(output_file *self, output_writer *write, const void *context,
                            fault *why) {
    struct stat status;
    char *target = fstat(self->file, &status) == 0 ? renamable_target(self, &status) : NULL;
    char *name = target ? text_format("%s.XXXXXX", target) : NULL;
    const int draft = name ? mkostemp(name, O_CLOEXEC) : -1;
    bool ok;
    if (draft < 0) {
        ok = replace_by_copy(self, write, context, why);
    } else {
        fchmod(draft, status.st_mode & ALLPERMS);
        ok = (write_to(draft, write, context) && fsync(draft) == 0) ||
             refuse_writing(current_path(self), why);
        if (!ok || rename(name, target) != 0) {
            unlink(name);
            ok = ok && copy_in_place(self, draft, why);
        }
        close(draft);
    }
    free(name);
    free(target);
    return ok;
}

bool output_replace(output_file *self, output_writer *write, const void *context, fault *why) {
    if (output_is_lost(self) && !output_start_again(self, why))
        return false;
    const off_t end = seek_end(self);
    const bool ok = is_regular(self) && !self->standard
                        ? replace_regular(self, write, context, why)
                        : write_to(self->file, write, context) || undo_append(self, end, why);
    self->unused &= !ok;
    return ok;
}
