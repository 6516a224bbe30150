/* runtime/support/support.h: what generated code calls. It needs libc and pthreadpool only, so that
 * a compiled kernel ships without LLVM or isl. */
#ifndef WEFT_RUNTIME_SUPPORT_SUPPORT_H
#define WEFT_RUNTIME_SUPPORT_SUPPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The status of a call. Compiled headers repeat these numbers. */
typedef enum {
    FAULT_NONE,
    FAULT_BOUNDS,   /* an access or a view outside its memref */
    FAULT_DIVISION, /* by zero */
    FAULT_ASSERT,   /* cf.assert */
    FAULT_MEMORY,   /* a failed allocation, or a second dealloc */
    FAULT_ARGUMENT, /* a value that contradicts its type or its op */
    FAULT_STACK,    /* runaway recursion */
    FAULT_CPU,      /* it lacks instructions that the code uses */
    FAULT_DEVICE,   /* a GPU or its driver failed */
} Fault;

typedef struct {
    int line, column;
    int message_at;  /* where the message starts in `text` */
    char text[1012]; /* FILE:LINE:COLUMN: error: MESSAGE */
} FaultReport;

/* The last fault of a call from this thread, even if a worker met it. */
const FaultReport *weft_fault_report(void);
/* Its text. A compiled library exports this function. */
const char *weft_last_fault(void); /* NOLINT(readability-redundant-declaration): as in weft.h */

/* One thread's part in one call from the host. An entry point zeroes one on its stack, sets `file`,
 * and hands it to every function. */
typedef struct Call {
    const char *file;
    struct Heap *heap;       /* what memref.alloc has returned */
    struct Scratch *scratch; /* borrowed from the thread */
    struct Call *caller;     /* in a worker: the call that it helps */
} Call;

/* Gives back the scratch memory, and frees what the call allocated: after a fault, even if shared.
 */
void weft_end_call(Call *call, int status);
/* Records a fault and returns `status`. */
int weft_fault(const Call *call, int status, int line, int column, const char *format, ...)
    __attribute__((format(printf, 5, 6), cold));
/* Prints the last fault and aborts. */
_Noreturn void weft_abort(void);
/* False when the thread's stack is nearly used up. */
bool weft_stack_has_room(void);
/* `features` has a bit for each row of cpu_features.def. Returns a status. */
int weft_check_cpu(const Call *call, uint64_t features);
uint64_t weft_cpu_features(void);

/* Memory that free() accepts, or NULL. */
void *weft_alloc(Call *call, size_t size, size_t alignment);
/* If it is large: they take fewer faults to fill, and fewer misses to walk. */
void weft_ask_for_huge_pages(void *memory, size_t size);
/* False if this call has freed it already. */
bool weft_free(Call *call, void *memory);
/* Notes that an external function returned `memory`, which may be at an address freed before. */
void weft_receive(Call *call, void *memory);
/* Notes that the host or an external function knows of `memory`, which must outlive the call. */
void weft_share(Call *call, void *memory);

/* A stack for allocas that are too large for the machine's. Its memory is kept between calls. */
size_t weft_scratch_mark(const Call *call);
void *weft_scratch_alloc(Call *call, size_t size, size_t alignment);
void weft_scratch_release(Call *call, size_t mark);

/* WEFT_NUM_THREADS, else the number of CPUs that the process may use. */
int weft_default_threads(void);
/* Runs task(call, captures, i) for each i below `count`, on up to `threads` threads (0: the
 * default). Returns the status of the first task that failed. */
typedef int Task(Call *call, const void *captures, int64_t index);
int weft_parallel(Call *call, Task *task, const void *captures, int64_t count, int threads);

/* MLIR's descriptor of a ranked memref. */
typedef struct {
    void *allocated;
    char *aligned;
    int64_t offset;
    int64_t dims[]; /* the sizes, then the strides */
} Descriptor;

/* memref.copy between any layouts, as if through a temporary. Returns a status. */
int weft_copy(Call *call, int line, int column, int64_t element_size, int64_t rank,
              const Descriptor *from, int64_t to_rank, const Descriptor *to);
/* Between arrays that are neither empty nor overlap. Strides are in elements, or NULL for
 * row-major. */
void weft_copy_apart(int64_t element_size, int64_t rank, const int64_t *sizes, void *from,
                     const int64_t *from_strides, void *to, const int64_t *to_strides);
/* Fills `to` with a dense view of `from`. `shape` has `to_rank` integers of `width` bytes. False if
 * they make another number of elements, or `from` is not row-major. */
bool weft_reshape(int64_t rank, const Descriptor *from, int64_t to_rank, Descriptor *to,
                  const char *shape, int64_t width);

/* For a JIT: every function that generated code may call here. A NULL name ends it. */
typedef struct {
    const char *name;
    void (*address)(void);
} SupportSymbol;
extern const SupportSymbol weft_support_symbols[];

#endif
