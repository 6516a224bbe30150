/* runtime/support/cpu.c: does this CPU have the instructions that a kernel was compiled for? */
#include "runtime/support/support.h"

#include <stdatomic.h>

#ifdef __x86_64__
#include <sys/platform/x86.h>
#define X86(feature) CPU_FEATURE_ACTIVE(feature)
#define ARM(word, bit) false
#else
#include <asm/hwcap.h>
#include <sys/auxv.h>
#define X86(feature) false
#define ARM(word, bit) ((getauxval(word) & (bit)) != 0)
#endif

static const char *const feature_names[] = {
#define FEATURE(name, is_active, level) name,
#include "runtime/support/cpu_features.def"
#undef FEATURE
};

uint64_t weft_cpu_features(void) {
    static _Atomic uint64_t known;
    uint64_t features = atomic_load_explicit(&known, memory_order_relaxed);
    if (features)
        return features;
    int bit = 0;
#define FEATURE(name, is_active, level) features |= (uint64_t)(is_active) << bit++;
#include "runtime/support/cpu_features.def"
#undef FEATURE
    atomic_store_explicit(&known, features, memory_order_relaxed);
    return features;
}

int weft_check_cpu(const Call *call, uint64_t features) {
    uint64_t missing = features & ~weft_cpu_features();
    if (!missing)
        return FAULT_NONE;
    return weft_fault(call, FAULT_CPU, 0, 0,
                      "this CPU lacks %s, which the kernel was compiled for; choose another --cpu",
                      feature_names[__builtin_ctzll(missing)]);
}
