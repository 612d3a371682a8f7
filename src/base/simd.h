/* For sources that are compiled once for each instruction set. */
#pragma once

#if defined(LIMBUS_SCALAR)
enum { VECTOR_BYTES = 4, VECTOR_REGISTERS = 16 };
#define FOR_THIS_ISA(name) name##_scalar
#elif defined(__AVX512F__)
enum { VECTOR_BYTES = 64, VECTOR_REGISTERS = 32 };
#define FOR_THIS_ISA(name) name##_avx512
#elif defined(__AVX2__)
enum { VECTOR_BYTES = 32, VECTOR_REGISTERS = 16 };
#define FOR_THIS_ISA(name) name##_avx2
#elif defined(__ARM_FEATURE_DOTPROD)
enum { VECTOR_BYTES = 16, VECTOR_REGISTERS = 32 };
#define FOR_THIS_ISA(name) name##_dotprod
#elif defined(__aarch64__)
enum { VECTOR_BYTES = 16, VECTOR_REGISTERS = 32 };
#define FOR_THIS_ISA(name) name##_vector
#else
enum { VECTOR_BYTES = 16, VECTOR_REGISTERS = 16 };
#define FOR_THIS_ISA(name) name##_vector
#endif

#ifndef UNROLLED /* a sanitized build defines it empty: clang takes minutes over checks that are unrolled */
#define UNROLLED _Pragma("GCC unroll 8")
#endif
