/* ir/arith.h: the enumerations that arithmetic ops carry, numbered and spelled as upstream does. */
#ifndef WEFT_IR_ARITH_H
#define WEFT_IR_ARITH_H

#include "ir/op.h"

/* The `predicate` of arith.cmpi and of arith.cmpf. */
typedef enum {
    CMPI_EQ,
    CMPI_NE,
    CMPI_SLT,
    CMPI_SLE,
    CMPI_SGT,
    CMPI_SGE,
    CMPI_ULT,
    CMPI_ULE,
    CMPI_UGT,
    CMPI_UGE,
} IntPredicate;
typedef enum {
    CMPF_FALSE,
    CMPF_OEQ,
    CMPF_OGT,
    CMPF_OGE,
    CMPF_OLT,
    CMPF_OLE,
    CMPF_ONE,
    CMPF_ORD,
    CMPF_UEQ,
    CMPF_UGT,
    CMPF_UGE,
    CMPF_ULT,
    CMPF_ULE,
    CMPF_UNE,
    CMPF_UNO,
    CMPF_TRUE,
} FloatPredicate;

typedef enum {
    FASTMATH_REASSOC = 1 << 0,
    FASTMATH_NNAN = 1 << 1,
    FASTMATH_NINF = 1 << 2,
    FASTMATH_NSZ = 1 << 3,
    FASTMATH_ARCP = 1 << 4,
    FASTMATH_CONTRACT = 1 << 5,
    FASTMATH_AFN = 1 << 6,
    FASTMATH_FAST = (1 << 7) - 1,
} FastMath;

/* The flags of the op's `fastmath = #arith.fastmath<...>`. */
unsigned op_fastmath(const Op *op);
void op_set_fastmath(Op *op, unsigned flags);

/* The arith op that `#vector.kind<...>` means for this element type; OP_COUNT if there is none. */
OpKind combiner_of_kind(const Attr *kind, const Type *element);
/* The reverse; NULL if the op is not associative. */
const Attr *combiner_kind(Context *ctx, OpKind combiner);
/* The scalar x for which `combiner(x, y)` is y for every y. */
const Attr *combiner_identity(OpKind combiner, const Type *element);

#endif
