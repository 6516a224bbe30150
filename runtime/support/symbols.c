/* runtime/support/symbols.c: the support library's functions by name, for a JIT. */
#include "runtime/support/gpu_calls.h"
#include "runtime/support/runner.h"

#define SYMBOL(name) {#name, (void (*)(void))(name)}

const SupportSymbol weft_support_symbols[] = {
    SYMBOL(weft_abort),         SYMBOL(weft_alloc),
    SYMBOL(weft_check_cpu),     SYMBOL(weft_clock_nanoseconds),
    SYMBOL(weft_clock_seconds), SYMBOL(weft_copy),
    SYMBOL(weft_end_call),      SYMBOL(weft_fault),
    SYMBOL(weft_free),          SYMBOL(weft_gpu_adopt),
    SYMBOL(weft_gpu_begin),     SYMBOL(weft_gpu_disown),
    SYMBOL(weft_gpu_end),       SYMBOL(weft_gpu_forget),
    SYMBOL(weft_gpu_fresh),     SYMBOL(weft_gpu_launch),
    SYMBOL(weft_gpu_status),    SYMBOL(weft_gpu_to_device),
    SYMBOL(weft_gpu_to_host),   SYMBOL(weft_parallel),
    SYMBOL(weft_print_float),   SYMBOL(weft_print_flops),
    SYMBOL(weft_print_memref),  SYMBOL(weft_print_signed),
    SYMBOL(weft_print_text),    SYMBOL(weft_print_unsigned),
    SYMBOL(weft_print_vector),  SYMBOL(weft_receive),
    SYMBOL(weft_reshape),       SYMBOL(weft_scratch_alloc),
    SYMBOL(weft_scratch_mark),  SYMBOL(weft_scratch_release),
    SYMBOL(weft_share),         SYMBOL(weft_stack_has_room),
    SYMBOL(weft_verify_memref), {NULL, NULL},
};
