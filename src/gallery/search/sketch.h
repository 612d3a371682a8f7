/* From iris codes to what the sieve reads: sketches of stored eyes, and the query of a probe. */
#pragma once

#include "gallery/search/sieve.h"
#include "iris/template.h"

enum { SKETCH_GROUP = 32 }; /* eyes that share a word of each row */

/* Writes one word of each of a strip's rows, from `first_word` on. A NULL code gets a sketch that never passes. */
void write_sketches(const iris_code *const codes[SKETCH_GROUP], uint8_t *first_word, int row_bytes);

/* The query passes nearly every eye that is within distance `limit` of the code, and few others. */
void make_query(const iris_code *code, int planes, float limit, sieve_query *query);
