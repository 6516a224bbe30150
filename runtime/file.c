/* runtime/file.c: whole files, read and written. */
#include "runtime/file.h"

#include "runtime/support/interrupts.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

static bool read_to_end(int fd, size_t capacity, size_t limit, Bytes *contents) {
    for (;; capacity *= 2) {
        char *larger = realloc(contents->data, capacity + 1);
        if (!larger)
            return false;
        contents->data = larger;
        while (contents->size < capacity) {
            ssize_t got = read(fd, larger + contents->size, capacity - contents->size);
            if (got < 0 && errno == EINTR)
                continue;
            if (got <= 0) {
                larger[contents->size] = '\0';
                return got == 0;
            }
            contents->size += (size_t)got;
            if (contents->size > limit)
                return errno = EFBIG, false;
        }
    }
}

bool file_read_fd(int fd, size_t limit, Bytes *contents) {
    *contents = (Bytes){0};
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    size_t expected = S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    if (expected > limit)
        return errno = EFBIG, false;
    if (read_to_end(fd, expected + BUFSIZ, limit, contents))
        return true;
    free(contents->data);
    *contents = (Bytes){0};
    return false;
}

bool file_read(const char *path, size_t limit, Bytes *contents) {
    if (!strcmp(path, "-"))
        return file_read_fd(STDIN_FILENO, limit, contents);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool ok = file_read_fd(fd, limit, contents);
    close(fd);
    return ok;
}

bool file_write_fd(int fd, Piece piece) {
    for (size_t done = 0; done < piece.size;) {
        ssize_t put = write(fd, (const char *)piece.data + done, piece.size - done);
        if (put < 0 && errno != EINTR)
            return false;
        done += put < 0 ? 0 : (size_t)put;
    }
    return true;
}

static bool write_and_close(int fd, Piece head, Piece body) {
    if (fd < 0)
        return false;
    bool ok = file_write_fd(fd, head) && file_write_fd(fd, body);
    return close(fd) == 0 && ok;
}

/* `old` describes the file that is there now, if any. */
static bool replace(const char *path, const struct stat *old, mode_t mode, Piece head, Piece body) {
    uint64_t unique;
    if (getrandom(&unique, sizeof unique, 0) != sizeof unique)
        return false;
    const char *slash = strrchr(path, '/');
    int folder = slash ? (int)(slash + 1 - path) : 0;
    char draft[PATH_MAX];
    if (snprintf(draft, sizeof draft, "%.*s.weft-%" PRIx64, folder, path, unique) >= PATH_MAX)
        return errno = ENAMETOOLONG, false;

    sigset_t mask = defer_interrupts();
    int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (fd >= 0 && old)
        (void)fchmod(fd, old->st_mode & ACCESSPERMS);
    bool ok = write_and_close(fd, head, body) && rename(draft, path) == 0;
    int reason = errno;
    if (!ok)
        unlink(draft);
    resume_interrupts(&mask);
    return errno = reason, ok;
}

static bool is_open_as(int fd, const struct stat *file) {
    struct stat open_file;
    return fstat(fd, &open_file) == 0 && open_file.st_dev == file->st_dev &&
           open_file.st_ino == file->st_ino;
}

bool file_write(const char *path, mode_t mode, Piece head, Piece body) {
    if (!strcmp(path, "-"))
        return write_and_close(dup(STDOUT_FILENO), head, body);
    struct stat old;
    if (lstat(path, &old) != 0)
        return replace(path, NULL, mode, head, body);
    if (stat(path, &old) != 0 || !S_ISREG(old.st_mode)) /* a link to nothing, a device or a pipe */
        return write_and_close(open(path, O_WRONLY | O_CREAT | O_CLOEXEC, mode), head, body);
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (is_open_as(fd, &old)) /* as in -o /dev/stdout >> log */
            return write_and_close(dup(fd), head, body);
    char resolved[PATH_MAX]; /* a symbolic link stays one */
    return realpath(path, resolved) && replace(resolved, &old, mode, head, body);
}
