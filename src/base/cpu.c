#include "base/cpu.h"

#include <string.h>
#include <sys/auxv.h>

#include "base/status.h"

bool isa_runs_here(instruction_set isa) {
#ifdef __x86_64__
    if (isa == ISA_AVX2)
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (isa == ISA_AVX512)
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
               __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
               __builtin_cpu_supports("avx512bitalg") && __builtin_cpu_supports("avx512vpopcntdq") &&
               __builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vnni");
#elif defined(__aarch64__)
    if (isa == ISA_DOTPROD)
        return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
#endif
    return isa <= ISA_VECTOR;
}

const char *isa_name(instruction_set isa) {
#ifdef __aarch64__
    static const char *const NAMES[] = {"scalar", "vector", "dotprod"};
#else
    static const char *const NAMES[] = {"scalar", "vector", "avx2", "avx512"};
#endif
    return NAMES[isa];
}

instruction_set isa_best(void) {
    instruction_set isa = ISA_COUNT - 1;
    while (!isa_runs_here(isa))
        isa--;
    return isa;
}

limbus_status isa_choose(const char *name, instruction_set *isa) {
    *isa = isa_best();
    if (!name)
        return LIMBUS_OK;
    for (*isa = 0; *isa < ISA_COUNT; ++*isa)
        if (strcmp(name, isa_name(*isa)) == 0 && isa_runs_here(*isa))
            return LIMBUS_OK;
    return FAIL(LIMBUS_BAD_ARGUMENT, "this processor has no instruction set '%s'; its best is %s", name,
                isa_name(isa_best()));
}
