/* parser/air/graph.c: finds dominators and natural loops, in one pass each over a reducible graph.
 */
#include "parser/air/graph.h"

enum { MAX_BLOCKS = 4096 };

/* Appends the nodes that it reaches in postorder. */
static Node *visit(Context *ctx, LLVMBasicBlockRef block, Map *nodes, NodeList *postorder) {
    Node *node = map_get(nodes, block);
    if (node)
        return node;
    node = NEW(ctx, Node);
    node->block = block;
    map_put(ctx, nodes, block, node);
    LLVMValueRef terminator = LLVMGetBasicBlockTerminator(block);
    for (unsigned i = 0; i < LLVMGetNumSuccessors(terminator); i++) {
        Node *successor = visit(ctx, LLVMGetSuccessor(terminator, i), nodes, postorder);
        LIST_PUSH(ctx, node->successors, successor);
        LIST_PUSH(ctx, successor->predecessors, node);
    }
    LIST_PUSH(ctx, *postorder, node);
    return node;
}

static Node *common_dominator(Node *a, Node *b) {
    while (a != b)
        if (a->order > b->order)
            a = a->dominator;
        else
            b = b->dominator;
    return a;
}

static void find_dominator(Node *node) {
    for (int i = 0; i < node->predecessors.count; i++) {
        Node *from = node->predecessors.at[i];
        if (from->order < node->order)
            node->dominator = node->dominator ? common_dominator(node->dominator, from) : from;
    }
}

/* Claims for the header all that reaches `node` from it. Inner loops have been found already. */
static void claim(Node *header, Node *node) {
    if (node->loop) {
        for (node = node->loop; node->outer;)
            node = node->outer;
        if (node == header)
            return;
        node->outer = header;
    } else {
        node->loop = header;
    }
    for (int i = 0; i < node->predecessors.count; i++)
        claim(header, node->predecessors.at[i]);
}

/* False if a cycle through this node can be entered elsewhere. */
static bool find_loop(Node *header) {
    for (int i = 0; i < header->predecessors.count; i++) {
        Node *latch = header->predecessors.at[i];
        if (latch->order < header->order)
            continue;
        if (common_dominator(header, latch) != header)
            return false;
        header->loop = header;
        claim(header, latch);
    }
    return true;
}

static bool is_in_loop(const Node *node, const Node *header) {
    const Node *loop = node->loop;
    while (loop && loop != header)
        loop = loop->outer;
    return loop != NULL;
}

static void attach(Context *ctx, Node *node) {
    Node *left = NULL;
    for (Node *loop = node->dominator->loop; loop && !is_in_loop(node, loop); loop = loop->outer)
        left = loop;
    NodeList *list = left ? &left->exits : &node->dominator->children;
    LIST_PUSH(ctx, *list, node);
}

Node *air_build_graph(Importer *im) {
    if (LLVMCountBasicBlocks(im->function) > MAX_BLOCKS) {
        air_refuse(im, NULL, "it has more than %d basic blocks", MAX_BLOCKS);
        return NULL;
    }
    Map nodes = {0};
    NodeList postorder = {0};
    Node *entry = visit(im->ctx, LLVMGetEntryBasicBlock(im->function), &nodes, &postorder);
    int last = postorder.count - 1;
    for (int i = 0; i <= last; i++)
        postorder.at[i]->order = last - i;
    for (int i = last; i >= 0; i--)
        find_dominator(postorder.at[i]);
    for (int i = 0; i <= last; i++)
        if (!find_loop(postorder.at[i])) {
            air_refuse(im, NULL, "its control flow is irreducible");
            return NULL;
        }
    for (int i = last - 1; i >= 0; i--)
        attach(im->ctx, postorder.at[i]);
    return entry;
}
