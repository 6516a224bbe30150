/* runtime/frame.h: one call's arguments, checked and laid out for its kernel. */
#ifndef WEFT_RUNTIME_FRAME_H
#define WEFT_RUNTIME_FRAME_H

#include "runtime/module.h"
#include "runtime/support/support.h"

/* What a kernel may assume of its arguments, and so its key in the cache. In argument order:
 *
 *   a buffer          a Layout, the rank, the extents, and unless it is row-major or as written,
 *                     the strides; DYNAMIC stands for any
 *   an integer        at SPECIALIZE_VALUES its value; else, if it steers loops, that or DYNAMIC
 *
 * It depends on the arguments alone, never on earlier calls. */
typedef struct {
    int64_t *words;
    int count;
    Specialize level;
} Pattern;

typedef enum {
    LAYOUT_AS_WRITTEN,
    LAYOUT_ROW_MAJOR,
    LAYOUT_STRIDED,  /* within what the written type allows */
    LAYOUT_RESTRIDED /* against it */
} Layout;

typedef struct {
    const weft_function *function;
    void **slots;              /* for libffi: the address of each result pointer and argument */
    const weft_value **values; /* each argument, with the bound ones filled in */
    Pattern pattern;
    /* Row-major copies that stand in for views that the function cannot use in place, by argument;
     * NULL if there is none. */
    weft_value *copies;
    bool has_large_buffer;
    int64_t *next_word, *heap;
    int64_t stack[384];
} Frame;

/* Sets the function's frame_words and pattern_words. */
void measure_frame(weft_function *function);

/* Checks the arguments. Their data is not looked at, so copies are planned here but not made. On
 * success, frame_end() must follow. */
weft_status frame_begin(Frame *frame, const weft_function *function, const weft_value *arguments,
                        int count, Specialize level, weft_error **error);
void frame_end(Frame *frame);

/* The fewest elements for which short rows and small steps earn a kernel of their own. */
enum { LARGE_BUFFER = 4096 };
/* Narrows the pattern to those. The kernel is then for this call, not for a host to keep. */
void refine_pattern(Frame *frame);

/* Where the kernel puts result `index`. */
static inline void *frame_result(const Frame *frame, int index) {
    return *(void **)frame->slots[index];
}

/* Of the buffer argument `index`. */
static inline Descriptor *frame_descriptor(const Frame *frame, int index) {
    return *(void **)frame->slots[frame->function->signature.result_count + index];
}

/* Points the descriptor of argument `index` at its data. */
static inline void frame_set_data(const Frame *frame, int index, void *data) {
    Descriptor *descriptor = frame_descriptor(frame, index);
    size_t offset = (size_t)descriptor->offset * frame->function->arguments[index].size;
    descriptor->aligned = (char *)((uintptr_t)data - offset);
}

/* "argument 2 (%y) of @f " and then the message, at the function. */
weft_status fail_on_argument(const weft_function *function, int index, weft_error **error,
                             const char *format, ...) PRINTF_LIKE(4, 5) __attribute__((cold));

#endif
