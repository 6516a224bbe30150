/* parser/air/sha256.c: SHA-256 as FIPS 180-4 defines it. A .metallib uses it as a checksum. */
#include "parser/air/metallib.h"

#include <math.h>
#include <string.h>

enum { BLOCK_BYTES = 64, ROUNDS = 64, STATE_WORDS = 8 };

static uint32_t rotate(uint32_t x, int by) { return x >> by | x << (32 - by); }

static uint32_t fraction_bits(double x) { return (uint32_t)ldexp(x - floor(x), 32); }

/* The standard's constants are the fractions of the square and cube roots of the first primes. */
static void derive_constants(uint32_t state[STATE_WORDS], uint32_t constants[ROUNDS]) {
    for (int n = 2, found = 0; found < ROUNDS; n++) {
        int divisor = 2;
        while (n % divisor)
            divisor++;
        if (divisor < n)
            continue;
        if (found < STATE_WORDS)
            state[found] = fraction_bits(sqrt(n));
        constants[found++] = fraction_bits(cbrt(n));
    }
}

static void absorb(uint32_t state[STATE_WORDS], const uint32_t constants[ROUNDS],
                   const unsigned char *block) {
    uint32_t w[ROUNDS] = {0}, v[STATE_WORDS];
    for (int i = 0; i < BLOCK_BYTES; i++)
        w[i / 4] = w[i / 4] << 8 | block[i];
    for (int i = BLOCK_BYTES / 4; i < ROUNDS; i++)
        w[i] = w[i - 16] + (rotate(w[i - 15], 7) ^ rotate(w[i - 15], 18) ^ w[i - 15] >> 3) +
               w[i - 7] + (rotate(w[i - 2], 17) ^ rotate(w[i - 2], 19) ^ w[i - 2] >> 10);
    memcpy(v, state, sizeof v);
    for (int i = 0; i < ROUNDS; i++) {
        uint32_t choice = (v[4] & v[5]) ^ (~v[4] & v[6]);
        uint32_t majority = (v[0] & v[1]) ^ (v[0] & v[2]) ^ (v[1] & v[2]);
        uint32_t sum = v[7] + (rotate(v[4], 6) ^ rotate(v[4], 11) ^ rotate(v[4], 25)) + choice +
                       constants[i] + w[i];
        uint32_t first = sum + (rotate(v[0], 2) ^ rotate(v[0], 13) ^ rotate(v[0], 22)) + majority;
        memmove(v + 1, v, sizeof v - sizeof *v);
        v[0] = first;
        v[4] += sum;
    }
    for (int i = 0; i < STATE_WORDS; i++)
        state[i] += v[i];
}

void sha256(const void *data, size_t size, unsigned char digest[SHA256_BYTES]) {
    uint32_t state[STATE_WORDS], constants[ROUNDS];
    derive_constants(state, constants);
    size_t rest = size % BLOCK_BYTES, whole = size - rest;
    for (size_t at = 0; at < whole; at += BLOCK_BYTES)
        absorb(state, constants, (const unsigned char *)data + at);

    unsigned char tail[2 * BLOCK_BYTES] = {0};
    memcpy(tail, (const char *)data + whole, rest);
    tail[rest] = 0x80;
    size_t tail_size = rest + sizeof(uint64_t) < BLOCK_BYTES ? BLOCK_BYTES : sizeof tail;
    for (size_t i = 0; i < sizeof(uint64_t); i++)
        tail[tail_size - 1 - i] = (unsigned char)((uint64_t)size * 8 >> 8 * i);
    for (size_t at = 0; at < tail_size; at += BLOCK_BYTES)
        absorb(state, constants, tail + at);
    for (int i = 0; i < SHA256_BYTES; i++)
        digest[i] = (unsigned char)(state[i / 4] >> (24 - 8 * (i % 4)));
}
