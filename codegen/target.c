/* codegen/target.c: describes a CPU, named or at hand.
 *
 * LLVM is given the architecture's baseline, a list of features, and the name only to tune for. So
 * the instructions that code may hold are exactly those that a compiled library checks for. */
#include "codegen/emit.h"

#include <string.h>
#include <unistd.h>

#define X86_TRIPLE "x86_64-unknown-linux-gnu"
#define ARM_TRIPLE "aarch64-unknown-linux-gnu"
#ifdef __aarch64__
#define HOST_TRIPLE ARM_TRIPLE
#else
#define HOST_TRIPLE X86_TRIPLE
#endif

static const struct {
    const char *name;
    int level;
} extensions[] = {
#define FEATURE(name, is_active, level) {name, level},
#include "runtime/support/cpu_features.def"
#undef FEATURE
};

enum { ARM = 0 };
typedef struct {
    const char *name;
    int level; /* of x86-64, or ARM */
    const char *extras;
    int l1_kib, l2_kib;
} Model;

#define DOT "+neon,+dotprod"
#define VNNI "+avx512vnni"
#define BF16 VNNI ",+avx512bf16"
static const Model models[] = {
    {"x86-64", 1, "", 32, 256},
    {"x86-64-v2", 2, "", 32, 256},
    {"x86-64-v3", 3, "", 32, 512},
    {"x86-64-v4", 4, "", 32, 1024},
    {"nehalem", 2, "", 32, 256},
    {"westmere", 2, "", 32, 256},
    {"sandybridge", 2, "+avx", 32, 256},
    {"ivybridge", 2, "+avx,+f16c", 32, 256},
    {"haswell", 3, "", 32, 256},
    {"broadwell", 3, "", 32, 256},
    {"skylake", 3, "", 32, 256},
    {"alderlake", 3, "+avxvnni", 48, 1280},
    {"raptorlake", 3, "+avxvnni", 48, 2048},
    {"meteorlake", 3, "+avxvnni", 48, 2048},
    {"arrowlake", 3, "+avxvnni", 48, 3072},
    {"sierraforest", 3, "+avxvnni", 32, 1024},
    {"skylake-avx512", 4, "", 32, 1024},
    {"cascadelake", 4, VNNI, 32, 1024},
    {"cooperlake", 4, BF16, 32, 1024},
    {"icelake-client", 4, VNNI, 48, 512},
    {"icelake-server", 4, VNNI, 48, 1280},
    {"tigerlake", 4, VNNI, 48, 1280},
    {"rocketlake", 4, VNNI, 48, 512},
    {"sapphirerapids", 4, BF16 ",+avxvnni", 48, 2048},
    {"emeraldrapids", 4, BF16 ",+avxvnni", 48, 2048},
    {"graniterapids", 4, BF16 ",+avxvnni", 48, 2048},
    {"znver1", 3, "", 32, 512},
    {"znver2", 3, "", 32, 512},
    {"znver3", 3, "", 32, 512},
    {"znver4", 4, BF16, 32, 1024},
    {"znver5", 4, BF16 ",+avxvnni", 48, 1024},
    {"aarch64", ARM, "+neon", 64, 512},
    {"cortex-a53", ARM, "+neon", 32, 512},
    {"cortex-a57", ARM, "+neon", 32, 512},
    {"cortex-a72", ARM, "+neon", 32, 512},
    {"cortex-a76", ARM, DOT, 64, 512},
    {"cortex-a78", ARM, DOT, 64, 512},
    {"neoverse-n1", ARM, DOT, 64, 1024},
    {"neoverse-n2", ARM, DOT ",+bf16", 64, 1024},
    {"neoverse-v1", ARM, DOT ",+bf16", 64, 1024},
    {"neoverse-v2", ARM, DOT ",+bf16", 64, 2048},
    {"apple-m1", ARM, DOT, 128, 3072},
    {"apple-m2", ARM, DOT ",+bf16", 128, 4096},
};

uint64_t target_feature_bits(const Target *target) {
    uint64_t bits = 0;
    for (int i = 0; i < COUNT_OF(extensions); i++)
        bits |= (uint64_t)target_has(target, extensions[i].name) << i;
    return bits;
}

bool target_runs_here(const Target *target) {
    return !strcmp(target->triple, HOST_TRIPLE) &&
           !(target_feature_bits(target) & ~weft_cpu_features());
}

static const char *add_features(Context *ctx, const char *features, uint64_t bits) {
    for (int i = 0; i < COUNT_OF(extensions); i++)
        if (bits >> i & 1)
            features =
                arena_format(ctx, "%s%s+%s", features, *features ? "," : "", extensions[i].name);
    return features;
}

static void describe_registers(Target *target) {
    bool is_arm = !target_is_x86(target), has_avx512 = target_has(target, "avx512vl");
    target->vector_bytes = has_avx512 ? 64 : target_has(target, "avx") ? 32 : 16;
    target->vector_registers = is_arm || has_avx512 ? 32 : 16;
    target->has_fma = is_arm || target_has(target, "fma");
    target->has_mask_registers = has_avx512;
    target->has_exact_extrema = is_arm;
}

static void describe_model(Context *ctx, const Model *model, Target *target) {
    uint64_t bits = 0;
    for (int i = 0; i < COUNT_OF(extensions); i++)
        bits |= (uint64_t)(extensions[i].level && extensions[i].level <= model->level) << i;
    target->triple = model->level == ARM ? ARM_TRIPLE : X86_TRIPLE;
    target->cpu = strcmp(model->name, "aarch64") ? model->name : "generic";
    target->features = add_features(ctx, model->extras, bits);
    target->l1_bytes = (int64_t)model->l1_kib << 10;
    target->l2_bytes = (int64_t)model->l2_kib << 10;
    describe_registers(target);
}

static const Model *find_model(const char *name) {
    for (int i = 0; i < COUNT_OF(models); i++)
        if (!strcmp(models[i].name, name))
            return &models[i];
    return NULL;
}

static int64_t cache_bytes(int level, int64_t otherwise) {
    long bytes = sysconf(level);
    return bytes > 0 ? bytes : otherwise;
}

/* An extension counts only with all that the levels below it have, as LLVM would imply those. */
static uint64_t host_feature_bits(void) {
    uint64_t bits = weft_cpu_features();
    for (int i = 0; i < COUNT_OF(extensions); i++)
        if (!(bits >> i & 1) && extensions[i].level)
            return bits & (((uint64_t)1 << i) - 1);
    return bits;
}

static void describe_host(Context *ctx, Target *target) {
    describe_model(ctx, find_model(strcmp(HOST_TRIPLE, ARM_TRIPLE) ? "x86-64" : "aarch64"), target);
    char *name = LLVMGetHostCPUName();
    target->cpu = arena_format(ctx, "%s", name);
    LLVMDisposeMessage(name);
    target->features = add_features(ctx, target->features, host_feature_bits());
    target->l1_bytes = cache_bytes(_SC_LEVEL1_DCACHE_SIZE, target->l1_bytes);
    target->l2_bytes = cache_bytes(_SC_LEVEL2_CACHE_SIZE, target->l2_bytes);
    describe_registers(target);
}

bool target_for_cpu(Context *ctx, const char *cpu, Target *target) {
    if (!cpu || !strcmp(cpu, "host") || !strcmp(cpu, "native")) {
        describe_host(ctx, target);
        return true;
    }
    const Model *model = find_model(cpu);
    if (model) {
        describe_model(ctx, model, target);
        return true;
    }
    const char *names = "host";
    for (int i = 0; i < COUNT_OF(models); i++)
        names = arena_format(ctx, "%s, %s", names, models[i].name);
    diag_error(ctx, (Loc){0}, "unknown CPU '%s'", cpu);
    return diag_note(ctx, (Loc){0}, "the names are %s", names);
}
