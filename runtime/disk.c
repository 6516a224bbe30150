/* runtime/disk.c: the cache under $XDG_CACHE_HOME/weft.
 *
 * An entry is named by the hash of all that affects its code, and holds a checksum and an object.
 * The key's first digit picks one of sixteen folders, each with its share of the size limit, so
 * that making room reads only a sixteenth of the cache. */
#include "runtime/disk.h"

#include <dirent.h>
#include <fcntl.h>
#include <isl/version.h>
#include <link.h>
#include <llvm-c/Core.h>
#include <llvm-c/blake3.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FOLDERS = 16 };

static void hash_bytes(llvm_blake3_hasher *hasher, const void *data, size_t size) {
    llvm_blake3_hasher_update(hasher, &size, sizeof size);
    llvm_blake3_hasher_update(hasher, data, size);
}

static void hash_text(llvm_blake3_hasher *hasher, const char *text) {
    hash_bytes(hasher, text, text ? strlen(text) + 1 : 0);
}

static Hash finish(llvm_blake3_hasher *hasher) {
    Hash hash;
    llvm_blake3_hasher_finalize(hasher, hash.bytes, sizeof hash.bytes);
    return hash;
}

/* The notes of the binary that holds weft include its build id, which any change to weft changes.
 */
static int hash_own_notes(struct dl_phdr_info *binary, size_t size, void *hasher) {
    (void)size;
    bool is_own = false;
    for (int i = 0; i < binary->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &binary->dlpi_phdr[i];
        is_own |= (uintptr_t)disk_entry - (binary->dlpi_addr + segment->p_vaddr) < segment->p_memsz;
    }
    for (int i = 0; is_own && i < binary->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &binary->dlpi_phdr[i];
        if (segment->p_type == PT_NOTE)
            hash_bytes(hasher, (const void *)(binary->dlpi_addr + segment->p_vaddr),
                       segment->p_memsz);
    }
    return is_own;
}

static void hash_compiler(llvm_blake3_hasher *hasher) {
    unsigned llvm[3];
    LLVMGetVersion(&llvm[0], &llvm[1], &llvm[2]);
    hash_bytes(hasher, llvm, sizeof llvm);
    hash_text(hasher, isl_version());
    hash_text(hasher, WEFT_VERSION);
    dl_iterate_phdr(hash_own_notes, hasher);
}

static Hash hash_kernel(const weft_function *function, Pattern pattern) {
    const weft_module *module = function->module;
    const weft_options *options = &module->options;
    const Target *target = &module->target;
    llvm_blake3_hasher hasher;
    llvm_blake3_hasher_init(&hasher);
    hash_compiler(&hasher);
    const char *texts[] = {module->source.name, target->triple, target->cpu,
                           target->features,    target->arch,   options->passes};
    for (int i = 0; i < COUNT_OF(texts); i++)
        hash_text(&hasher, texts[i]);
    int64_t numbers[] = {function->ordinal, pattern.level,    target->threads,
                         target->l1_bytes,  target->l2_bytes, options->definitions.count};
    hash_bytes(&hasher, numbers, sizeof numbers);
    hash_bytes(&hasher, &options->code, sizeof options->code);
    hash_bytes(&hasher, &options->specialize, sizeof options->specialize);
    hash_bytes(&hasher, pattern.words, pattern.count * sizeof(int64_t));
    hash_bytes(&hasher, module->source.text, module->source.size);
    for (int i = 0; i < options->definitions.count; i++) {
        hash_text(&hasher, options->definitions.at[i].name);
        hash_text(&hasher, options->definitions.at[i].value);
    }
    for (int i = 0; i < options->functions.count; i++)
        hash_text(&hasher, options->functions.at[i].name);
    return finish(&hasher);
}

static Hash checksum(const DiskEntry *entry, const void *object, size_t size) {
    llvm_blake3_hasher hasher;
    llvm_blake3_hasher_init_keyed(&hasher, entry->key.bytes);
    hash_bytes(&hasher, object, size);
    return finish(&hasher);
}

/* Entries are run, so nobody else may be able to put one there. */
static bool is_private(const struct stat *status) {
    return status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

/* Appends `name` to the entry's folder, and makes that folder if it is missing. */
static bool descend(DiskEntry *entry, const char *name, bool must_be_private) {
    size_t length = strlen(entry->folder), room = sizeof entry->folder - length;
    if ((size_t)snprintf(entry->folder + length, room, "%s", name) >= room)
        return false;
    struct stat status;
    (void)mkdir(entry->folder, S_IRWXU);
    return stat(entry->folder, &status) == 0 && (!must_be_private || is_private(&status));
}

static bool find_folder(DiskEntry *entry) {
    const char *base = secure_getenv("XDG_CACHE_HOME"), *home = secure_getenv("HOME");
    char digit[] = {'/', "0123456789abcdef"[entry->key.bytes[0] / FOLDERS], '\0'};
    bool has_base = base && *base == '/'
                        ? descend(entry, base, false)
                        : home && descend(entry, home, false) && descend(entry, "/.cache", false);
    return has_base && descend(entry, "/weft", true) && descend(entry, digit, true);
}

DiskEntry disk_entry(const weft_function *function, Pattern pattern) {
    const weft_options *options = &function->module->options;
    DiskEntry entry = {.folder_limit = (int64_t)options->cache_kib * 1024 / FOLDERS};
    bool wants_passes = options->print_after_all || options->time_passes || options->verify_each;
    if (options->cache && !wants_passes) {
        entry.key = hash_kernel(function, pattern);
        entry.is_usable = find_folder(&entry);
    }
    return entry;
}

static void entry_path(const DiskEntry *entry, char path[PATH_MAX]) {
    char *end = stpcpy(stpcpy(path, entry->folder), "/");
    for (size_t i = 0; i < sizeof entry->key.bytes; i++)
        end += sprintf(end, "%02x", entry->key.bytes[i]);
}

static bool read_verified(const DiskEntry *entry, int fd, Bytes *object) {
    struct stat status;
    Bytes file;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode) || !is_private(&status) ||
        !file_read_fd(fd, (size_t)entry->folder_limit, &file))
        return false;
    size_t size = file.size - sizeof(Hash);
    if (file.size < sizeof(Hash) ||
        memcmp(checksum(entry, file.data, size).bytes, file.data + size, sizeof(Hash)) != 0) {
        free(file.data);
        return false;
    }
    (void)futimens(fd, NULL); /* the oldest go first */
    *object = (Bytes){file.data, size};
    return true;
}

bool disk_read(const DiskEntry *entry, Bytes *object) {
    if (!entry->is_usable)
        return false;
    char path[PATH_MAX];
    entry_path(entry, path);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    bool found = fd >= 0 && read_verified(entry, fd, object);
    if (fd >= 0)
        close(fd);
    return found;
}

typedef struct {
    const char *name;
    int64_t size, nanoseconds;
} Stored;

static int newest_first(const void *a, const void *b) {
    int64_t x = ((const Stored *)a)->nanoseconds, y = ((const Stored *)b)->nanoseconds;
    return (x < y) - (x > y);
}

/* Keeps the most recently used files that fit in `room` bytes. */
static void trim(Context *ctx, DIR *folder, int64_t room) {
    LIST(Stored) files = {0};
    for (const struct dirent *file; (file = readdir(folder));) {
        struct stat status;
        if (fstatat(dirfd(folder), file->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode))
            LIST_PUSH(ctx, files,
                      (Stored){arena_format(ctx, "%s", file->d_name), status.st_size,
                               status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec});
    }
    if (files.count)
        qsort(files.at, (size_t)files.count, sizeof *files.at, newest_first);
    for (int i = 0; i < files.count; i++)
        if ((room -= files.at[i].size) < 0)
            unlinkat(dirfd(folder), files.at[i].name, 0);
}

void disk_write(const DiskEntry *entry, Bytes object) {
    int64_t room = entry->folder_limit - (int64_t)(object.size + sizeof(Hash));
    if (!entry->is_usable || room < 0)
        return;
    char path[PATH_MAX];
    entry_path(entry, path);
    unlink(path); /* a damaged entry must not pass on its mode, or be a link to follow */

    Context *ctx = context_create();
    DIR *folder = opendir(entry->folder);
    if (ctx && folder) {
        trim(ctx, folder, room);
        Hash sum = checksum(entry, object.data, object.size);
        (void)file_write(path, S_IRUSR | S_IWUSR, (Piece){object.data, object.size},
                         (Piece){&sum, sizeof sum});
    }
    if (folder)
        closedir(folder);
    context_destroy(ctx);
}
