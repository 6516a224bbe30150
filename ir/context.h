/* ir/context.h: the owner of one compilation's memory, source text and diagnostics. */
#ifndef WEFT_IR_CONTEXT_H
#define WEFT_IR_CONTEXT_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

typedef struct Context Context;

/* NULL when out of memory. */
Context *context_create(void);
void context_destroy(Context *ctx);

/* Zeroed memory that lives as long as the context. When the system refuses, the context records
 * an error and draws on a reserve, so callers need not check: loops over unbounded input poll
 * context_out_of_memory() instead. */
__attribute__((returns_nonnull)) void *arena_alloc(Context *ctx, size_t size);
/* For sizes that the input dictates: records the error and returns NULL. */
void *arena_try_alloc(Context *ctx, size_t size);
void *arena_copy(Context *ctx, const void *data, size_t size);
const char *arena_format(Context *ctx, const char *format, ...) PRINTF_LIKE(2, 3);
const char *arena_vformat(Context *ctx, const char *format, va_list args) PRINTF_LIKE(2, 0);
bool context_out_of_memory(const Context *ctx);

/* For working whose result points to none of it: takes back what was allocated since the mark. */
typedef struct {
    char *cursor;
    size_t room;
} ArenaMark;
ArenaMark arena_mark(const Context *ctx);
void arena_rewind(Context *ctx, ArenaMark mark);

#define NEW(ctx, T) ((T *)arena_alloc(ctx, sizeof(T)))
#define NEW_ARRAY(ctx, T, count) ((T *)arena_alloc(ctx, sizeof(T) * (size_t)(count)))

/* One NUL-terminated copy per distinct text, so that names compare and hash as pointers. */
const char *intern(Context *ctx, const char *text, size_t length);

/* A list in the arena; {0} is empty. With no capacity it is a view of someone else's array, which
 * the first push copies. */
#define LIST(T)                                                                                    \
    struct {                                                                                       \
        T *at; /* NOLINT(bugprone-macro-parentheses) */                                            \
        int count, capacity;                                                                       \
    }
#define LIST_PUSH(ctx, list, ...)                                                                  \
    ((list).at = list_reserve(ctx, (list).at, &(list).count, &(list).capacity, sizeof *(list).at), \
     (list).at[(list).count] = (__VA_ARGS__), (void)(list).count++)
#define LIST_APPEND(ctx, list, more)                                                               \
    for (int at_ = 0; at_ < (more).count; at_++) /* NOLINT(bugprone-macro-parentheses) */          \
    LIST_PUSH(ctx, list, (more).at[at_])
#define LIST_LAST(list) ((list).at[(list).count - 1])
/* A view of its arguments that lasts to the end of the enclosing C block. */
#define LIST_OF(List, T, ...)                                                                      \
    ((List){(T[]){__VA_ARGS__}, (int)(sizeof((T[]){__VA_ARGS__}) / sizeof(T)), 0})
void *list_reserve(Context *ctx, void *items, int *count, int *capacity, size_t item_size);

typedef LIST(int64_t) IntList;
#define INTS(...) LIST_OF(IntList, int64_t, __VA_ARGS__)

/* Where the number first stands in the list, or -1. */
static inline int int_position(IntList list, int64_t number) {
    for (int i = 0; i < list.count; i++)
        if (list.at[i] == number)
            return i;
    return -1;
}

/* A table from pointer to pointer in the arena; {0} is empty, and a missing key gives NULL. */
typedef struct {
    struct MapEntry *entries;
    size_t count, capacity;
} Map;
void *map_get(const Map *map, const void *key);
void map_put(Context *ctx, Map *map, const void *key, const void *value);

/* Lines and columns count from 1; line 0 is "nowhere". */
typedef struct {
    int line, column;
} Loc;

/* The text is borrowed, and must outlive the context. */
typedef struct {
    const char *name, *text;
    size_t size;
} Source;
void context_set_source(Context *ctx, Source source);
Source context_source(const Context *ctx);

/* A note belongs to the diagnostic before it. Remarks are what `weft explain` prints. */
typedef enum { DIAG_ERROR, DIAG_NOTE, DIAG_REMARK } Severity;
typedef struct {
    Severity severity;
    Loc loc;
    const char *message;
    const char *circumstance; /* in which a remark holds; NULL if it always does */
} Diagnostic;
typedef LIST(Diagnostic) DiagnosticList;

/* diag_error and diag_note return false, so that a check can end with `return diag_error(...)`. */
bool diag_error(Context *ctx, Loc loc, const char *format, ...) PRINTF_LIKE(3, 4);
bool diag_note(Context *ctx, Loc loc, const char *format, ...) PRINTF_LIKE(3, 4);
void diag_remark(Context *ctx, Loc loc, const char *format, ...) PRINTF_LIKE(3, 4);
/* Sets the circumstance of later remarks. */
void diag_qualify_remarks(Context *ctx, const char *circumstance);
int diag_error_count(const Context *ctx);
DiagnosticList diag_list(const Context *ctx);

static inline int64_t min64(int64_t a, int64_t b) { return a < b ? a : b; }
static inline int64_t max64(int64_t a, int64_t b) { return a > b ? a : b; }
static inline int64_t gcd64(int64_t a, int64_t b) {
    if (b == 1 || b == -1)
        return 1;
    return b ? gcd64(b, a % b) : a < 0 && a != INT64_MIN ? -a : a;
}
/* These take a positive divisor. */
static inline int64_t floor_div(int64_t a, int64_t b) { return a / b - (a % b < 0); }
static inline int64_t ceil_div(int64_t a, int64_t b) { return a / b + (a % b > 0); }
static inline int64_t floor_mod(int64_t a, int64_t b) { return a % b + (a % b < 0 ? b : 0); }
static inline int64_t round_up(int64_t a, int64_t b) { return ceil_div(a, b) * b; }

#endif
