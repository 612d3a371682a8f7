/* Instruction sets, chosen at run time. */
#pragma once

#include <stdbool.h>

#include "limbus/limbus.h"

/* In rising order of speed. ISA_VECTOR is what the architecture always has: NEON on arm64, SSE2 on amd64.
 * FOR_EACH_ISA lists a kernel's variants in that order, to declare them or to fill a table.
 * Names after ISA_COUNT are never chosen. */
#if defined(__x86_64__)
typedef enum { ISA_SCALAR, ISA_VECTOR, ISA_AVX2, ISA_AVX512, ISA_COUNT } instruction_set;
#define FOR_EACH_ISA(name) name##_scalar, name##_vector, name##_avx2, name##_avx512
#elif defined(__aarch64__)
typedef enum { ISA_SCALAR, ISA_VECTOR, ISA_DOTPROD, ISA_COUNT, ISA_AVX2, ISA_AVX512 } instruction_set;
#define FOR_EACH_ISA(name) name##_scalar, name##_vector, name##_dotprod
#else
typedef enum { ISA_SCALAR, ISA_VECTOR, ISA_COUNT, ISA_AVX2, ISA_AVX512 } instruction_set;
#define FOR_EACH_ISA(name) name##_scalar, name##_vector
#endif

bool isa_runs_here(instruction_set isa);
const char *isa_name(instruction_set isa);
/* The set called `name`, or the best one if that is NULL. */
limbus_status isa_choose(const char *name, instruction_set *isa);
instruction_set isa_best(void);

/* Marks a function of plain loops, for the compiler to vectorise once for each instruction set. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define VECTORISED __attribute__((target_clones("arch=x86-64-v4", "arch=x86-64-v3", "default")))
#else
#define VECTORISED
#endif

#define ALWAYS_INLINE inline __attribute__((always_inline))
