/* codegen/address.h: where an access lands in a memref, and whether that is inside it. */
#ifndef WEFT_CODEGEN_ADDRESS_H
#define WEFT_CODEGEN_ADDRESS_H

#include "codegen/emit.h"

typedef struct {
    Memref memref;
    const char *name; /* of the memref, or NULL */
    Parts subscripts;
    LLVMValueRef linear; /* in elements, from the one whose subscripts are all 0 */
} Access;

/* Of any op that has a memref operand followed by subscripts, or by the operands of a map. */
Access access_of(Emitter *e, const Op *op);
LLVMValueRef access_pointer(const Emitter *e, const Access *access);
/* The same, with a promise to LLVM that it points into the memref. */
LLVMValueRef valid_pointer(const Emitter *e, const Access *access);
/* Faults, if this op is checked, unless each subscript is within its size. */
void check_element(Emitter *e, Access *access);
/* end_fault() with a message that names the access. `detail` follows the subscripts. */
void end_access_fault(Emitter *e, LLVMBasicBlockRef passed, Access *access, const char *detail,
                      Parts detail_values);

/* The memref's span, counted from the element that the access names. */
Span span_from_access(const Emitter *e, Access *access);
/* True if the span has the `count` elements from `first` on; `count` is at least 1. */
LLVMValueRef span_holds(const Emitter *e, Span span, LLVMValueRef first, LLVMValueRef count);

/* masked.c */
bool emit_masked_op(Emitter *e, const Op *op);

#endif
