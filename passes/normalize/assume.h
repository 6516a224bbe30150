/* passes/normalize/assume.h: rewrites that are right only if something holds at run time.
 *
 * A pass gathers what it needs, and commits before it edits. What could not be proved becomes a
 * test before the loops, which are kept as they were for when it fails:
 *
 *   scf.if %holds { the loops, to be rewritten } else { call a copy } {weft.versioned}
 *
 * Loops that follow each other share one test, so that they can still be fused. */
#ifndef WEFT_PASSES_NORMALIZE_ASSUME_H
#define WEFT_PASSES_NORMALIZE_ASSUME_H

#include "passes/normalize/normalize.h"

/* -limit <= a <= limit */
typedef struct {
    Aff a;
    int64_t limit;
} Modesty;

typedef struct {
    Op *scope;             /* what the test would go before; NULL if there can be none */
    LIST(AffList) clauses; /* in each, at least one expression must be >= 0 */
    LIST(Modesty) modest;  /* so that the clauses do not overflow */
    ValueList disjoint;    /* pairs of memrefs */
    bool is_impossible;
} Assumptions;

/* The outermost affine loop around `op`, or the test that already stands around that. Failing both,
 * `op` if it is a loop; else NULL. */
Op *nest_of(const Op *op);
/* For a rewrite of `op`, or of what is in it. */
Assumptions assumptions_for(Op *op);
/* `a >= 0` whenever `at` runs, which is anywhere in the run of loops. */
void assume(Assumptions *as, const Op *at, Aff a);
void assume_in_bounds(Assumptions *as, const Op *at, AffList subscripts, AffList sizes);
/* A new loop bound, `bound * scale`, does not wrap, though an argument or a constant may be the
 * largest or smallest number, for "no limit". Sizes and counters are taken to be far from those. */
void assume_no_overflow(Assumptions *as, Aff bound, int64_t scale);
/* No two elements of the memref share memory. */
void assume_distinct_elements(Assumptions *as, const Op *at, Value *memref);
/* The two memrefs share no memory. */
void assume_disjoint(Assumptions *as, Value *a, Value *b);

/* True if everything was proved, so that no test is needed. */
bool assumptions_are_proved(const Assumptions *as);
/* Emits the test, or returns false and changes nothing. It may move the loops. */
bool commit_assumptions(const Assumptions *as);

/* The siblings that would share a test with `scope`, itself included. */
OpList versioned_run(Op *scope);

#endif
