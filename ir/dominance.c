/* ir/dominance.c: the dominator tree, by Lengauer and Tarjan's simple algorithm.
 * It takes O(E log V) on any graph, and nothing recurses: a function may have many blocks. */
#include "ir/dominance.h"

typedef struct Node Node;
typedef LIST(Node *) NodeList;
struct Node {
    const Block *block;
    NodeList predecessors, bucket;
    Node *parent;          /* in the depth-first tree */
    Node *ancestor, *best; /* in the forest of finished nodes */
    Node *semi, *idom;
    int order, next_successor;
    int first, size, used; /* its subtree of the dominator tree is the range first + [0, size) */
};

static Node *add_node(Context *arena, Dominance *dominance, NodeList *nodes, const Block *block,
                      Node *parent) {
    Node *node = NEW(arena, Node);
    *node = (Node){.block = block, .parent = parent, .order = nodes->count, .size = 1, .used = 1};
    node->semi = node->best = node;
    map_put(arena, &dominance->nodes, block, node);
    LIST_PUSH(arena, *nodes, node);
    return node;
}

static NodeList search_depth_first(Context *arena, Dominance *dominance, const Region *region) {
    NodeList nodes = {0};
    Node *node = add_node(arena, dominance, &nodes, region->blocks.at[0], NULL);
    while (node) {
        const Op *last = node->block->last;
        if (!last || node->next_successor == last->successors.count) {
            node = node->parent;
            continue;
        }
        const Block *successor = last->successors.at[node->next_successor++];
        if (successor->region != region)
            continue;
        Node *known = map_get(&dominance->nodes, successor);
        Node *next = known ? known : add_node(arena, dominance, &nodes, successor, node);
        LIST_PUSH(arena, next->predecessors, node);
        node = known ? node : next;
    }
    return nodes;
}

/* The node with the earliest semidominator between `node` and its root, compressing that path. */
static Node *evaluate(Context *arena, NodeList *path, Node *node) {
    for (Node *n = node; n->ancestor && n->ancestor->ancestor; n = n->ancestor)
        LIST_PUSH(arena, *path, n);
    while (path->count) {
        Node *n = path->at[--path->count];
        if (n->ancestor->best->semi->order < n->best->semi->order)
            n->best = n->ancestor->best;
        n->ancestor = n->ancestor->ancestor;
    }
    return node->best;
}

static void find_immediate_dominators(Context *arena, NodeList nodes) {
    NodeList path = {0};
    for (int i = nodes.count - 1; i > 0; i--) {
        Node *node = nodes.at[i], *parent = node->parent;
        for (int p = 0; p < node->predecessors.count; p++) {
            Node *semi = evaluate(arena, &path, node->predecessors.at[p])->semi;
            if (semi->order < node->semi->order)
                node->semi = semi;
        }
        LIST_PUSH(arena, node->semi->bucket, node);
        node->ancestor = parent;
        while (parent->bucket.count) {
            Node *waiting = parent->bucket.at[--parent->bucket.count];
            Node *best = evaluate(arena, &path, waiting);
            waiting->idom = best->semi->order < waiting->semi->order ? best : parent;
        }
    }
    for (int i = 1; i < nodes.count; i++)
        if (nodes.at[i]->idom != nodes.at[i]->semi)
            nodes.at[i]->idom = nodes.at[i]->idom->idom;
}

Dominance dominance_of(Context *arena, const Region *region) {
    Dominance dominance = {0};
    NodeList nodes = search_depth_first(arena, &dominance, region);
    find_immediate_dominators(arena, nodes);
    for (int i = nodes.count - 1; i > 0; i--)
        nodes.at[i]->idom->size += nodes.at[i]->size;
    for (int i = 1; i < nodes.count; i++) {
        Node *node = nodes.at[i];
        node->first = node->idom->first + node->idom->used;
        node->idom->used += node->size;
    }
    return dominance;
}

bool dominates(const Dominance *dominance, const Block *dominator, const Block *block) {
    const Node *outer = map_get(&dominance->nodes, dominator);
    const Node *inner = map_get(&dominance->nodes, block);
    if (!inner)
        return outer || dominator->index < block->index;
    return outer && inner->first >= outer->first && inner->first < outer->first + outer->size;
}

BlockList dominance_order(Context *arena, const Region *region) {
    if (region->blocks.count < 2)
        return region->blocks;
    Dominance reached = {0};
    NodeList nodes = search_depth_first(arena, &reached, region);
    BlockList order = {0};
    for (int i = 0; i < nodes.count; i++)
        LIST_PUSH(arena, order, region->blocks.at[nodes.at[i]->block->index]);
    for (int i = 0; i < region->blocks.count; i++)
        if (!map_get(&reached.nodes, region->blocks.at[i]))
            LIST_PUSH(arena, order, region->blocks.at[i]);
    return order;
}
