/* runtime/disk.h: compiled objects kept between runs. Whatever goes wrong here is only a miss. */
#ifndef WEFT_RUNTIME_DISK_H
#define WEFT_RUNTIME_DISK_H

#include "runtime/frame.h"

#include <limits.h>

typedef struct {
    uint8_t bytes[32];
} Hash;

typedef struct {
    bool is_usable; /* false if the cache is off, or has no safe folder */
    Hash key;
    int64_t folder_limit; /* in bytes */
    char folder[PATH_MAX - 2 * sizeof(Hash) - 2];
} DiskEntry;

DiskEntry disk_entry(const weft_function *function, Pattern pattern);
bool disk_read(const DiskEntry *entry, Bytes *object);
void disk_write(const DiskEntry *entry, Bytes object);

#endif
