/* runtime/support/internal.h: what the files of the support library share. */
#ifndef WEFT_RUNTIME_SUPPORT_INTERNAL_H
#define WEFT_RUNTIME_SUPPORT_INTERNAL_H

#include "runtime/support/support.h"

/* No machine has this much memory. Refusing it up front keeps sums of sizes from overflowing. */
#define LARGEST_ALLOCATION ((size_t)1 << 48)

/* Destructors run from the highest number down: workers hand in their scratch memory as they end.
 */
#define UNLOAD_POOL 102
#define UNLOAD_SCRATCH 101

/* Exported, so that the compiled libraries of one program all write the same one. */
__attribute__((visibility("default"))) extern _Thread_local FaultReport weft_thread_fault;

void weft_heap_end(struct Heap *heap, bool has_faulted);
void weft_scratch_end(struct Scratch *scratch);

#endif
