/* runtime/usage.c: follows a buffer to every op that can touch it. */
#include "runtime/usage.h"

#include "ir/text.h"
#include "weft.h"

typedef struct {
    Context *scratch;
    ValueList aliases; /* every value that may share memory with the buffer, or be its address */
    Map seen;          /* those values, and the ops that they have flowed through */
} Search;

static bool visit(Search *s, const void *item) {
    if (map_get(&s->seen, item))
        return false;
    map_put(s->scratch, &s->seen, item, item);
    return true;
}

static void add_alias(Search *s, Value *value) {
    if (value->type->kind == TYPE_MEMREF && visit(s, value))
        LIST_PUSH(s->scratch, s->aliases, value);
}

static void add_block_args(Search *s, const Block *block) {
    for (int i = 0; block && i < block->args.count; i++)
        add_alias(s, block->args.at[i]);
}

/* Any memref that the op yields, or hands to its regions or successors, may be the buffer. */
static void flow_through(Search *s, Op *op) {
    if (!visit(s, op))
        return;
    for (int i = 0; i < op->result_count; i++)
        add_alias(s, op_result(op, i));
    for (int i = 0; i < op->region_count; i++)
        add_block_args(s, op_block(op, i));
    for (int i = 0; i < op->successors.count; i++)
        add_block_args(s, op->successors.at[i]);
}

Op *defined_callee(const Op *call) {
    Op *callee = symbol_lookup(call, op_attr(call, "callee")->text);
    return callee && op_body(callee) ? callee : NULL;
}

/* The callee's own returns are not followed back: any memref that the call yields stands in. */
static unsigned follow_call(Search *s, Op *call, int operand) {
    flow_through(s, call);
    const Op *callee = defined_callee(call);
    if (callee) {
        add_alias(s, op_body(callee)->args.at[operand]);
        return 0;
    }
    const char *name = op_attr(call, "callee")->text;
    bool prints = text_after(name, "printMemref") || text_after(name, "print_memref");
    return prints ? WEFT_READ : WEFT_READ | WEFT_WRITTEN;
}

static unsigned linalg_usage(const Op *op, int operand) {
    IntList segments = op_ints_attr(op, "operandSegmentSizes");
    int64_t inputs = segments.count                 ? segments.at[0]
                     : op->kind == OP_LINALG_REDUCE ? op->operand_count / 2
                                                    : op->operand_count - 1;
    if (operand < inputs)
        return WEFT_READ;
    const Block *body = op_body(op);
    bool reads_old = body && operand < body->args.count && body->args.at[operand]->uses;
    return WEFT_WRITTEN | (reads_old ? WEFT_READ : 0);
}

static void add_address(Search *s, Value *value) {
    if (value->type->width != 1 && visit(s, value))
        LIST_PUSH(s->scratch, s->aliases, value);
}

/* Only an external function can do anything with an address. */
static unsigned follow_address(Search *s, const Use *use) {
    Op *op = use->op;
    const Op *callee = op->kind == OP_CALL ? defined_callee(op) : NULL;
    if (callee)
        add_address(s, op_body(callee)->args.at[use - op->operands]);
    for (int i = 0; i < op->result_count; i++)
        if (type_is_integer(op_result(op, i)->type))
            add_address(s, op_result(op, i));
    return op->kind == OP_CALL && !callee ? WEFT_READ | WEFT_WRITTEN : 0;
}

static unsigned follow_use(Search *s, const Use *use) {
    Op *op = use->op;
    int operand = (int)(use - op->operands);
    switch (op->kind) {
    case OP_CALL:
        return follow_call(s, op, operand);
    case OP_MEMREF_COPY:
        return operand ? WEFT_WRITTEN : WEFT_READ;
    case OP_MEMREF_DEALLOC: /* the host's buffers are never freed */
    case OP_RETURN:
        return 0;
    case OP_BUFFERIZATION_CLONE:
    case OP_MEMREF_REALLOC:
        return WEFT_READ;
    case OP_MEMREF_EXTRACT_ALIGNED_POINTER_AS_INDEX:
        add_address(s, op_result(op, 0));
        return 0;
    case OP_SCF_WHILE:
        flow_through(s, op);
        return 0;
    default:
        break;
    }
    if (op_in_dialect(op, "linalg"))
        return linalg_usage(op, operand);
    flow_through(s, op);
    if (op_has(op, TERMINATOR) && !op->successors.count)
        flow_through(s, op_parent(op));
    return (op_has(op, READS | EFFECTS) ? WEFT_READ : 0) |
           (op_has(op, WRITES | EFFECTS) ? WEFT_WRITTEN : 0);
}

unsigned buffer_usage(Context *scratch, Value *memref) {
    Search s = {.scratch = scratch};
    add_alias(&s, memref);
    unsigned usage = 0;
    for (int i = 0; i < s.aliases.count; i++)
        for (const Use *use = s.aliases.at[i]->uses; use; use = use->next)
            usage |= use->value->type->kind == TYPE_MEMREF ? follow_use(&s, use)
                                                           : follow_address(&s, use);
    return usage;
}
