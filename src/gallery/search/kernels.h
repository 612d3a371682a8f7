/* The sieve for each instruction set. */
#pragma once

#include "base/cpu.h"
#include "gallery/search/sieve.h"

typedef struct {
    sieve_kernel *run;
    int row_bytes; /* of the strips that it reads */
} sieve_variant;

typedef sieve_variant sieve_maker(void);

sieve_maker FOR_EACH_ISA(sieve);

sieve_variant sieve_for(instruction_set isa);
