/* bench/limits.c: one thread's share of the work that measures the machine's limits. It is compiled
 * for the CPU under test, with multiplications and additions fused. */
#include <stdint.h>

#ifdef __AVX512F__
enum { VECTOR_BYTES = 64 };
#elif defined __AVX__
enum { VECTOR_BYTES = 32 };
#else
enum { VECTOR_BYTES = 16 };
#endif
typedef float Vector __attribute__((vector_size(VECTOR_BYTES)));

/* Enough independent sums to hide an FMA's latency, and few enough for 16 registers. */
enum { SUMS = 12, LANES = VECTOR_BYTES / sizeof(float) };

/* Each returns a value that depends on all of its work. */
float multiply_add(int64_t flops, float factor);
float read_memory(const Vector *data, int64_t bytes);

static float grand_total(const Vector sums[SUMS]) {
    Vector total = {0};
#pragma GCC unroll 12
    for (int j = 0; j < SUMS; j++)
        total += sums[j];
    float result = 0;
    for (int lane = 0; lane < LANES; lane++)
        result += total[lane];
    return result;
}

float multiply_add(int64_t flops, float factor) {
    Vector sums[SUMS];
    for (int j = 0; j < SUMS; j++)
        sums[j] = (Vector){factor} + (float)j;
    for (int64_t i = 0; i < flops / (2 * SUMS * LANES); i++) {
#pragma GCC unroll 12
        for (int j = 0; j < SUMS; j++)
            sums[j] = sums[j] * factor + factor;
    }
    return grand_total(sums);
}

/* Several streams at once keep more requests in flight than one does. */
float read_memory(const Vector *data, int64_t bytes) {
    enum { STREAMS = 4, RUN = SUMS / STREAMS };
    Vector sums[SUMS] = {0};
    int64_t length = bytes / VECTOR_BYTES / STREAMS;
    for (int64_t i = 0; i + RUN <= length; i += RUN) {
#pragma GCC unroll 12
        for (int j = 0; j < SUMS; j++)
            sums[j] += data[j / RUN * length + i + j % RUN];
    }
    return grand_total(sums);
}
