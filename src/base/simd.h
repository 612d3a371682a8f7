/* For sources that are compiled once for each instruction set. */
#pragma once

#if defined(__AVX512F__)
enum { VECTOR_BYTES = 64, VECTOR_REGISTERS = 32 };
#define FOR_THIS_ISA(name) name##_avx512
#elif defined(__AVX2__)
enum { VECTOR_BYTES = 32, VECTOR_REGISTERS = 16 };
#define FOR_THIS_ISA(name) name##_avx2
#elif defined(__aarch64__)
enum { VECTOR_BYTES = 16, VECTOR_REGISTERS = 32 };
#define FOR_THIS_ISA(name) name##_vector
#else
enum { VECTOR_BYTES = 16, VECTOR_REGISTERS = 16 };
#define FOR_THIS_ISA(name) name##_vector
#endif

#define UNROLLED _Pragma("GCC unroll 8")
