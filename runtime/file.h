/* runtime/file.h: whole files, read and written. On failure these return false and set errno. */
#ifndef WEFT_RUNTIME_FILE_H
#define WEFT_RUNTIME_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* From malloc, with a NUL after the last byte. */
typedef struct {
    char *data;
    size_t size;
} Bytes;

/* "-" is standard input. More than `limit` bytes is EFBIG. */
bool file_read(const char *path, size_t limit, Bytes *contents);
bool file_read_fd(int fd, size_t limit, Bytes *contents);

typedef struct {
    const void *data;
    size_t size;
} Piece;

bool file_write_fd(int fd, Piece piece);
/* Replaces the file with `head` and then `body`, in one step or not at all. A device, a pipe, and
 * standard output ("-") or error are written in place. A new file gets `mode`, less the umask. */
bool file_write(const char *path, mode_t mode, Piece head, Piece body);

#endif
