/* runtime/options.h: what the user asked for. */
#ifndef WEFT_RUNTIME_OPTIONS_H
#define WEFT_RUNTIME_OPTIONS_H

#include "parser/parser.h"
#include "weft.h"

typedef enum {
    SPECIALIZE_NONE,
    SPECIALIZE_CLASSES,
    SPECIALIZE_SHAPES,
    SPECIALIZE_VALUES
} Specialize;

typedef struct {
    const char *name;
    weft_address address;
} HostFunction;

struct weft_options {
    Context *ctx; /* owns the strings and lists */
    /* All of these affect the code, so the disk cache hashes the struct whole. */
    struct {
        int level, fp /* FpMode */, device /* Device */, unchecked, tiny_tiles;
        int threads; /* 0: not given */
    } code;
    const char *cpu, *arch, *passes;
    const char *grid, *group; /* of a Metal kernel */
    AliasOverrides definitions;

    int specialize /* Specialize */, max_kernels, cache, cache_kib;
    int print_after_all, time_passes, verify_each;
    LIST(const char *) libraries;
    LIST(HostFunction) functions;
};

/* A deep copy in `ctx`; the defaults if `options` is NULL. */
weft_options options_copy(Context *ctx, const weft_options *options);

#endif
