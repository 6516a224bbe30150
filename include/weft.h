/* weft.h: compile MLIR loop nests and call them. C99, and usable from C++.
 *
 * A function that can fail returns a status, which is zero on success. Its last parameter may be
 * NULL; otherwise a failure stores there a weft_error that the caller frees.
 *
 * Any number of threads may use a module, its functions and its kernels at once. They must have
 * returned before the process calls exit(), which destroys LLVM's globals. */
#ifndef WEFT_H
#define WEFT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#ifdef __GNUC__
#pragma GCC visibility push(default)
#endif

#define WEFT_VERSION "0.1.0"
/* The version of the library that is running, which may be newer than WEFT_VERSION. */
const char *weft_version(void);

/* ---- Errors ---- */

typedef enum weft_status {
    WEFT_OK,
    WEFT_BAD_INPUT,    /* the program or file is wrong, or needs what is not there */
    WEFT_BAD_OPTION,   /* an unknown option, or a value that it does not take */
    WEFT_BAD_ARGUMENT, /* the arguments do not fit the function */
    WEFT_NOT_FOUND,    /* no such function */
    WEFT_FAULT,        /* the kernel stopped: out of bounds, division by zero, a failed assertion */
    WEFT_SYSTEM_ERROR, /* a file, the linker or a device failed */
    WEFT_OUT_OF_MEMORY
} weft_status;

typedef struct weft_error weft_error;

typedef struct weft_diagnostic {
    int is_note;      /* adds to the error before it */
    int line, column; /* from 1; 0 if it has no place in the source */
    const char *message;
} weft_diagnostic;

/* Every diagnostic as `FILE:LINE:COLUMN: error: ...`, with its source line and a caret. */
const char *weft_error_text(const weft_error *error);
/* NULL past the last. */
const weft_diagnostic *weft_error_diagnostic(const weft_error *error, int index);
/* This and every other weft_*_free accepts NULL. */
void weft_error_free(weft_error *error);

/* ---- Values ---- */

/* `index` is WEFT_I64. A signless integer type of MLIR accepts both signs of its width. */
typedef enum weft_type {
    WEFT_UNSUPPORTED, /* in a signature: a type that cannot cross to or from the host */
    WEFT_BOOL,
    WEFT_I8,
    WEFT_I16,
    WEFT_I32,
    WEFT_I64,
    WEFT_U8,
    WEFT_U16,
    WEFT_U32,
    WEFT_U64,
    WEFT_F16,
    WEFT_BF16,
    WEFT_F32,
    WEFT_F64,
    WEFT_COMPLEX_F32,
    WEFT_COMPLEX_F64
} weft_type;

/* As MLIR spells it, such as "f32"; NULL if there is no such type. */
const char *weft_type_name(weft_type type);
size_t weft_type_size(weft_type type);

#define WEFT_MAX_RANK 32
#define WEFT_SCALAR (-1)       /* as a rank */
#define WEFT_UNRANKED (-2)     /* as a rank, in a signature */
#define WEFT_DYNAMIC INT64_MIN /* as an extent, in a signature */

enum {
    WEFT_READ_ONLY = 1, /* a function that may write the buffer refuses it */
    WEFT_BORROWED = 2,  /* set on a result that is a view of an argument */
    WEFT_ON_CUDA = 4,   /* `data` is an address on that GPU, and a call uses it in place */
    WEFT_ON_VULKAN = 8,
    WEFT_ON_DEVICE = WEFT_ON_CUDA | WEFT_ON_VULKAN
};

/* A scalar, or a view of a buffer. */
typedef struct weft_value {
    weft_type type;
    int rank;
    unsigned flags;
    void *data;             /* the element whose subscripts are all 0 */
    const int64_t *shape;   /* `rank` extents */
    const int64_t *strides; /* in elements, of any sign; NULL means row-major */
    int64_t integer;        /* an integer scalar */
    double real, imaginary; /* any other scalar */
    void *owner;            /* what weft_value_free releases; NULL in a value that you made */
} weft_value;

/* A row-major view. It borrows both `data` and `shape`. */
weft_value weft_buffer(void *data, weft_type type, int rank, const int64_t *shape);
/* Scalars. A call converts them to the parameter's type, and refuses what does not fit. */
weft_value weft_int(int64_t integer);
weft_value weft_float(double real);
/* From text such as 7, -0x10, true, 1e-3, nan or 1+2i. */
weft_status weft_parse_scalar(const char *text, weft_value *scalar, weft_error **error);

/* A row-major buffer of zeros that the caller owns, aligned to a cache line. */
weft_status weft_allocate(weft_type type, int rank, const int64_t *shape, weft_value *buffer,
                          weft_error **error);
/* `device` is WEFT_ON_CUDA or WEFT_ON_VULKAN. The elements start undefined. */
weft_status weft_allocate_on(unsigned device, weft_type type, int rank, const int64_t *shape,
                             weft_value *buffer, weft_error **error);
/* Between buffers of one type and shape. If one is on a GPU, both must be row-major. */
weft_status weft_buffer_copy(const weft_value *to, const weft_value *from, weft_error **error);
/* For the results of weft_call, weft_allocate and weft_npy_load. They may outlive the module. */
void weft_value_free(weft_value *value);

/* Elements of a host buffer as scalars, by their position in row-major order. */
int64_t weft_element_count(const weft_value *buffer);
weft_value weft_element(const weft_value *buffer, int64_t position);
void weft_set_element(const weft_value *buffer, int64_t position, weft_value scalar);

/* NumPy's file format. Saving replaces the file in one step, or not at all. */
weft_status weft_npy_load(const char *path, weft_value *buffer, weft_error **error);
weft_status weft_npy_save(const char *path, const weft_value *buffer, weft_error **error);

/* ---- Options ---- */

typedef struct weft_options weft_options;
typedef void (*weft_address)(void);

/* NULL when out of memory. */
weft_options *weft_options_create(void);
void weft_options_free(weft_options *options);

/* The names and values are the command's, without the dashes; a switch takes "0" or "1".
 *   O           0 runs the loops as written; 1 to 3 (the default) optimise
 *   fp          strict, reorder (the default) or fast
 *   threads     by default WEFT_NUM_THREADS, else the CPUs that the process may use
 *   cpu         the CPU to compile for, such as x86-64-v3; by default this one
 *   device      cpu (the default), cuda or vulkan; `arch` names the GPU, as in sm_90
 *   grid, group for a Metal kernel: its threads as X,Y,Z, in all and in each threadgroup
 *   specialize  what the JIT compiles in: none, classes (the default), shapes or values
 *   max-kernels how many specialisations each function keeps (64)
 *   cache       keep compiled code on disk too (0), up to `cache-size` KiB (262144)
 *   shared-libs libraries that define external functions, separated by commas
 *   unchecked   no bounds checks (0)
 *   passes      the passes to run instead of the default pipeline, separated by commas
 *   print-after-all, time-passes, verify-each, tiny-tiles: for working on weft itself (0) */
weft_status weft_options_set(weft_options *options, const char *name, const char *value,
                             weft_error **error);
/* A template value: replaces the alias !name or #name, or binds the scalar argument `argN`. */
weft_status weft_options_define(weft_options *options, const char *name, const char *value,
                                weft_error **error);
/* Supplies the external function `name`, with the ABI that MLIR gives its declaration. */
weft_status weft_options_register(weft_options *options, const char *name, weft_address function,
                                  weft_error **error);

/* ---- Modules and functions ---- */

typedef struct weft_module weft_module;
typedef struct weft_function weft_function; /* lives as long as its module */

/* Parses and verifies; nothing is compiled until it is called. The text and the options, which may
 * be NULL, are copied. `name` appears in diagnostics. */
weft_status weft_load(const char *name, const char *text, size_t size, const weft_options *options,
                      weft_module **module, weft_error **error);
/* "-" is standard input. */
weft_status weft_load_file(const char *path, const weft_options *options, weft_module **module,
                           weft_error **error);
/* Frees the module with its code. No call into it may be running. */
void weft_module_free(weft_module *module);
/* The text that it was loaded from. */
const char *weft_module_text(const weft_module *module, size_t *size);

/* The name of each public function that has a body; NULL past the last. */
const char *weft_function_name(const weft_module *module, int index);
/* A NULL name means `main`, else the only public function. */
weft_status weft_find(weft_module *module, const char *name, weft_function **function,
                      weft_error **error);

enum {
    WEFT_READ = 1,    /* the function may read this buffer */
    WEFT_WRITTEN = 2, /* the function may write it */
    WEFT_BOUND = 4    /* a scalar that a template value binds */
};

typedef struct weft_parameter {
    const char *name;     /* without the %; "" for a result */
    const char *spelling; /* of its type in MLIR */
    weft_type type;
    int rank;
    const int64_t *shape;
    unsigned flags;
} weft_parameter;

typedef struct weft_signature {
    const char *name;
    int argument_count, result_count;
    const weft_parameter *arguments, *results;
} weft_signature;

const weft_signature *weft_function_signature(const weft_function *function);

/* ---- Calls ---- */

/* Checks the arguments, compiles a kernel for them unless one is cached, and runs it. Bound scalars
 * may be left out, all together. `results` has room for each result, or is NULL to discard them.
 * Release each with weft_value_free; one marked WEFT_BORROWED also needs its argument to live. */
weft_status weft_call(weft_function *function, const weft_value *arguments, int count,
                      weft_value *results, weft_error **error);

typedef struct weft_kernel weft_kernel;

/* A kernel for these arguments, whose data is not looked at, and for all that the option
 * `specialize` groups with them. It stays valid until weft_kernel_free, which must come before
 * weft_module_free. */
weft_status weft_specialize(weft_function *function, const weft_value *arguments, int count,
                            weft_kernel **kernel, weft_error **error);
/* A plain function, to be cast to the type of `weft_call_NAME` in the module's C header. It takes
 * buffers with the shapes and strides that the kernel was specialised for. */
weft_address weft_kernel_address(const weft_kernel *kernel);
void weft_kernel_free(weft_kernel *kernel);
/* Why such a function last returned a nonzero status on this thread. */
const char *weft_last_fault(void);

/* ---- Looking inside, and compiling ahead of time ---- */

/* One call's work, counted from the loops as written. */
typedef struct weft_work {
    double float_ops, integer_ops; /* negative if they depend on the data */
    double bytes;                  /* of the arguments, once if read and once if written */
    int threads;                   /* that the call may use */
} weft_work;

weft_status weft_count_work(weft_function *function, const weft_value *arguments, int count,
                            weft_work *work, weft_error **error);

typedef struct weft_statistics {
    int64_t compiled, loaded_from_disk, evicted; /* kernels, since the module was loaded */
} weft_statistics;

weft_statistics weft_module_statistics(weft_module *module);

/* What to produce. Zero all but `format` to take the whole module. */
typedef struct weft_output {
    /* "mlir" (after the passes), "explain", "ll", "s", "o", "so", "h", "ptx", "spv" or "json" */
    const char *format;
    weft_function *function;     /* only this one, and what it calls */
    const weft_value *arguments; /* specialised as the JIT would for these */
    int count;
} weft_output;

/* `*bytes` has a NUL after its `*size` bytes. Release it with free(). */
weft_status weft_emit(weft_module *module, const weft_output *output, char **bytes, size_t *size,
                      weft_error **error);
/* Replaces the file in one step, or not at all. "-" is standard output. */
weft_status weft_emit_file(weft_module *module, const weft_output *output, const char *path,
                           weft_error **error);

#ifdef __GNUC__
#pragma GCC visibility pop
#endif
#ifdef __cplusplus
}
#endif

#endif
