/* parser/air/graph.h: the dominators and loops of a function's control-flow graph. */
#ifndef WEFT_PARSER_AIR_GRAPH_H
#define WEFT_PARSER_AIR_GRAPH_H

#include "parser/air/import.h"

typedef struct Node Node;
typedef LIST(Node *) NodeList;

struct Node {
    LLVMBasicBlockRef block;
    int order; /* in reverse postorder, so only a loop's back edges lead to a lower one */
    NodeList successors, predecessors;
    Node *dominator;
    Node *loop;  /* the header of the innermost loop that it is in, which may be itself; or NULL */
    Node *outer; /* of a header: the header of the next loop out, or NULL */
    /* Each node but the entry is on one of these lists of one other node. Both are in order. */
    NodeList children; /* those that it immediately dominates, and that leave no loop of its */
    NodeList exits;    /* of a header: those that come next once its loop has been left */
};

/* The entry node; NULL after refusing a graph that is too large or is irreducible. */
Node *air_build_graph(Importer *im);

#endif
