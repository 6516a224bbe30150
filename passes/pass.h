/* passes/pass.h: the pipeline, and what every pass is given. */
#ifndef WEFT_PASSES_PASS_H
#define WEFT_PASSES_PASS_H

#include "ir/builder.h"
#include "passes/target.h"

#include <stdio.h>

typedef enum { FP_REORDER, FP_STRICT, FP_FAST } FpMode;

/* One compilation's settings. */
typedef struct {
    Context *ctx;
    Target target;
    FpMode fp;
    bool optimize;   /* false: -O0, the loops as written */
    bool unchecked;  /* no bounds checks */
    bool tiny_tiles; /* for tests: plan as if caches were tiny and threads free, to reach every edge
                      */
    bool sees_arguments; /* the JIT has put any unit stride or short row into the types */
    bool verify_each;
    FILE *dump;    /* if set, gets the IR after each pass that changed it */
    FILE *timings; /* if set, gets each pass's time and the number of functions it changed */
} Job;

/* A pass returns whether it changed the function. One that cannot prove a rewrite safe leaves the
 * code alone; one that meets something it must refuse reports it with diag_error(). */
#define PASS(name, function, stage) bool function(const Job *job, Op *func);
#include "passes/pipeline.def"
#undef PASS

/* Runs the comma-separated passes, or the default pipeline if `names` is NULL. */
bool run_pipeline(const Job *job, Op *module, const char *names);

/* What the guard proved of a function that it outlined. Later passes trust only these. */
#define ATTR_IN_BOUNDS "weft.in_bounds" /* function: no access needs a check, except... */
#define ATTR_CHECKED "weft.checked"     /* ...an access that carries this */
#define ATTR_NOALIAS "llvm.noalias"     /* argument: shares no written element with another */
#define ATTR_ASSUME "weft.assume"       /* function: an affine_set over all its index arguments */
/* Function: --unchecked took it to be in bounds, which it may be only thanks to its branches. */
#define ATTR_UNPROVED "weft.unproved"
/* Argument, in place of noalias: those with one number are the same array or do not overlap. */
#define ATTR_BUFFER "weft.buffer"
/* Function: the loops as written, for when the guard fails. Compiled as at -O0. */
#define ATTR_FALLBACK "weft.fallback"
/* Function: in words, when this version runs. `weft explain` lists it apart. */
#define ATTR_VERSION "weft.version"
/* memref.reinterpret_cast: not to be checked against the buffer beneath it.
 * memref.extract_aligned_pointer_as_index: only compared, so the memory does not escape by it. */
#define ATTR_TRUSTED "weft.trusted"
/* affine.parallel: its iterations are tasks for the thread pool. Its value is weft.parallel's. */
#define ATTR_THREADS "weft.threads"
/* affine.vector_store: it passes the caches by, and a weft.fence follows. */
#define ATTR_BYPASS "weft.bypass"

#endif
