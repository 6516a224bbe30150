/* runtime/module.h: a loaded module and its functions.
 *
 * The module's own IR is never changed: it answers questions about signatures and globals. Each
 * compilation parses the text again into a context of its own, so threads share nothing there. */
#ifndef WEFT_RUNTIME_MODULE_H
#define WEFT_RUNTIME_MODULE_H

#include "passes/pass.h"
#include "runtime/file.h"
#include "runtime/options.h"

#include <ffi.h>
#include <pthread.h>

enum { REGISTER_WORDS = 6 };

/* An argument or a result, with all that a call needs to know of it. */
typedef struct {
    const Type *type; /* as written */
    const Type *element;
    size_t size;    /* of an element */
    weft_type twin; /* the other type that it accepts: the unsigned form of a signless one */
    const int64_t *strides; /* of a ranked memref; NULL if they are row-major */
    int64_t offset;         /* 0 where the type leaves it open */
    bool may_be_row_major;  /* a row-major type would say all that this one does */
    bool takes_any_strides; /* the body can be compiled for strides that contradict the type */
    bool steers_loops;      /* an integer that is not bound: see runtime/steering.h */
    weft_value bound;       /* with WEFT_BOUND */
} Parameter;

struct weft_function {
    weft_module *module;
    const Op *op;
    int ordinal; /* among all the func.func ops of the text */

    /* weft_find() fills in these. */
    bool is_prepared;
    weft_signature signature;
    const Parameter *arguments, *results;
    int unbound_count;
    size_t frame_words, pattern_words; /* the most that a call takes in all, and for its pattern */
    ffi_cif cif;
    bool takes_only_words; /* at most REGISTER_WORDS pointers and wide integers */

    weft_kernel *kernels; /* the most recently used first */
};

struct weft_module {
    Bytes text;
    Source source;
    weft_options options;
    Target target;
    const Op *root;
    bool is_metal;                 /* then it has no IR of its own: see runtime/metal/metal.h */
    LIST(weft_function) functions; /* those with a body */
    Map by_name;
    LIST(const char *) public_names;
    LIST(void *) libraries;

    pthread_mutex_t lock; /* over `ctx`, what follows, and each function's kernels */
    Context *ctx;
    Map globals; /* from a memref.global to its storage */
    LIST(void *) global_allocations;
    weft_statistics statistics;
};

/* The argument of `func` that a template value of this name binds, or -1. */
int bound_argument(const Op *func, const AliasOverride *definition);
/* Fills in the function's signature. The caller holds the module's lock. */
weft_status function_prepare(weft_function *function, weft_error **error);

#endif
