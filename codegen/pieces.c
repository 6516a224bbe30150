/* codegen/pieces.c: vectors such as vector<24xf32>, held as pieces of 16 and 8 lanes.
 *
 * LLVM splits a vector of several registers well only if its length is a power of two; any other
 * crosses from block to block as scalars. So such a vector is cut into powers of two, and a rest of
 * less than a register. An op that treats lanes alike is emitted once for each piece, with the
 * emitter's window on that piece; any other op sees the pieces joined. Very long vectors are cut
 * too, since LLVM's time grows with the square of their length. */
#include "codegen/emit.h"

/* A mask is cut like the 32-bit lanes that it most often governs. */
static int register_lanes(const Emitter *e, const Type *vector) {
    int64_t size = vector->element->width == 1 ? 4 : type_byte_size(vector->element);
    return (int)(e->unit->job->target.vector_bytes / size);
}

bool is_in_pieces(const Emitter *e, const Type *type) {
    if (type->kind != TYPE_VECTOR || type->rank != 1 || e->window.count || e->unit->device)
        return false;
    int64_t lanes = type->shape[0];
    return lanes > LONGEST_PIECE || (lanes & (lanes - 1) && lanes > register_lanes(e, type));
}

Lanes next_piece(const Emitter *e, const Type *vector, Lanes previous) {
    int first = previous.first + previous.count, rest = (int)vector->shape[0] - first;
    int count = rest > register_lanes(e, vector) ? 1 << (31 - __builtin_clz((unsigned)rest)) : rest;
    return (Lanes){first, (int)min64(count, LONGEST_PIECE)};
}

/* Puts what `piece` has of the wanted lanes in their places in `result`, which may be NULL. */
static LLVMValueRef blend_piece(const Emitter *e, LLVMValueRef result, LLVMValueRef piece,
                                Lanes held, Lanes wanted) {
    IntList spread = {0}, blend = {0};
    for (int i = 0; i < wanted.count; i++) {
        int lane = wanted.first + i - held.first;
        bool is_held = lane >= 0 && lane < held.count;
        LIST_PUSH(e->ctx, spread, is_held ? lane : held.count);
        LIST_PUSH(e->ctx, blend, is_held ? wanted.count + i : i);
    }
    piece = shuffle_lanes(e, piece, LLVMGetPoison(LLVMTypeOf(piece)), spread);
    return result ? shuffle_lanes(e, result, piece, blend) : piece;
}

LLVMValueRef some_lanes(const Emitter *e, const Value *vector, Lanes wanted) {
    const Parts *pieces = map_get(&e->pieces, vector);
    if (!pieces)
        return slice_lanes(e, map_get(&e->values, vector), wanted.first, wanted.count);
    LLVMValueRef result = NULL;
    Lanes held = {0};
    for (int i = 0; i < pieces->count; i++) {
        held = (Lanes){held.first + held.count, lane_count(LLVMTypeOf(pieces->at[i]))};
        if (held.first == wanted.first && held.count == wanted.count)
            return pieces->at[i];
        if (held.first < wanted.first + wanted.count && wanted.first < held.first + held.count)
            result = blend_piece(e, result, pieces->at[i], held, wanted);
    }
    return result;
}

void bind_piece(Emitter *e, const Value *vector, Lanes lanes, LLVMValueRef piece) {
    if (!lanes.first)
        map_put(e->ctx, &e->pieces, vector, NEW(e->ctx, Parts));
    Parts *pieces = map_get(&e->pieces, vector);
    LIST_PUSH(e->ctx, *pieces, piece);
}

static bool treats_lanes_alike(const Op *op) {
    if (op_has(op, LANEWISE) || op->kind == OP_VECTOR_BROADCAST ||
        op->kind == OP_VECTOR_CREATE_MASK)
        return true;
    const Value *memref = op_has(op, READS | WRITES) ? access_memref(op) : NULL;
    return memref && type_is_scalar(memref->type->element) && op->kind != OP_VECTOR_EXPANDLOAD &&
           op->kind != OP_VECTOR_COMPRESSSTORE;
}

const Type *piecewise_type(const Emitter *e, const Op *op) {
    const Type *finest = NULL;
    for (int i = -op->result_count; i < op->operand_count; i++) {
        const Type *type = (i < 0 ? op_result(op, -1 - i) : op_operand(op, i))->type;
        if (is_in_pieces(e, type) && (!finest || type->element->width > finest->element->width))
            finest = type;
    }
    return finest && treats_lanes_alike(op) ? finest : NULL;
}

int lanes_per_register(const Emitter *e, LLVMTypeRef vector, int lane_bytes) {
    int bytes = e->unit->job->target.vector_bytes;
    while (bytes > 16 && bytes / 2 >= lane_count(vector) * lane_bytes)
        bytes /= 2;
    return bytes / lane_bytes;
}

LLVMValueRef map_registers(const Emitter *e, RegisterFunction *apply, const char *name, Parts args,
                           int lanes) {
    int total = lane_count(LLVMTypeOf(args.at[0]));
    Parts results = {0};
    for (int first = 0; first < total; first += lanes) {
        Parts slices = {0};
        for (int i = 0; i < args.count; i++)
            LIST_PUSH(e->ctx, slices, slice_lanes(e, args.at[i], first, lanes));
        LIST_PUSH(e->ctx, results, apply(e, name, slices));
    }
    return concat_lanes(e, results, total);
}
