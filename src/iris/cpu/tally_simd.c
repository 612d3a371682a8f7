/* The Hamming kernel on the compiler's vector types. Compiled once for each instruction set. */
#include <string.h>

#include "base/simd.h"
#include "iris/cpu/tally.h"

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

enum {
    LANES = VECTOR_BYTES / sizeof(uint16_t),
    MASK = CODE_PLANES, /* its index among the layers */
    LAYERS = CODE_PLANES + 1,
    MARGIN = MAX_SHIFT * SECTORS, /* words */
};

typedef uint16_t words __attribute__((vector_size(VECTOR_BYTES), aligned(2), may_alias));
typedef uint16_t sector_words __attribute__((vector_size(SECTORS * sizeof(uint16_t)), aligned(2), may_alias));

/* The number of set bits in each byte. Up to 31 such results can be added before a byte overflows. */
static ALWAYS_INLINE words count_bits(words bits) {
#if defined(__AVX512BITALG__)
    return (words)_mm512_popcnt_epi8((__m512i)bits);
#elif defined(__AVX2__)
    const __m256i of_nibble =
        _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    return (words)_mm256_shuffle_epi8(of_nibble, (__m256i)(bits & 0x0f0f)) +
           (words)_mm256_shuffle_epi8(of_nibble, (__m256i)(bits >> 4 & 0x0f0f));
#elif defined(__aarch64__)
    return (words)vcntq_u8((uint8x16_t)bits);
#else
    bits -= bits >> 1 & 0x5555;
    bits = (bits & 0x3333) + (bits >> 2 & 0x3333);
    return (bits + (bits >> 4)) & 0x0f0f;
#endif
}

/* count_planes gives the set bits of all planes under a mask, byte by byte. */
#if defined(__AVX512BITALG__) || defined(__aarch64__)
static ALWAYS_INLINE words count_planes(const words x[CODE_PLANES], words mask) {
    words bytes = {0};
    UNROLLED for (int p = 0; p < CODE_PLANES; p++) bytes += count_bits(x[p] & mask);
    return bytes;
}
#else
/* Adds three numbers bit by bit: returns the ones, and leaves the twos in `carry`. */
static ALWAYS_INLINE words add_three(words a, words b, words c, words *carry) {
    *carry = (a & b) | ((a ^ b) & c);
    return a ^ b ^ c;
}

/* Where no instruction counts bits, adding the planes up first halves the counting. */
static ALWAYS_INLINE words count_planes(const words x[CODE_PLANES], words mask) {
    words twos[3], fours;
    const words ones =
        add_three(add_three(x[0], x[1], x[2], &twos[0]), add_three(x[3], x[4], x[5], &twos[1]), x[6], &twos[2]);
    const words two = add_three(twos[0], twos[1], twos[2], &fours);
    return count_bits(ones & mask) + count_bits(x[7] & mask) + 2 * count_bits(two & mask) +
           4 * count_bits(fours & mask);
}
#endif

static ALWAYS_INLINE words add_byte_pairs(words bytes) {
    return (bytes & 0xff) + (bytes >> 8);
}

static ALWAYS_INLINE void store_by_sector(words lanes, int16_t *sectors) {
    sector_words sum = {0};
    UNROLLED for (int part = 0; part < LANES / SECTORS; part++) sum += ((const sector_words *)&lanes)[part];
    *(sector_words *)sectors = sum;
}

/* Puts each sector's neighbours before and after it, so that any shift is a plain offset. */
static ALWAYS_INLINE void extend(const uint16_t *restrict layer, uint16_t *restrict extended) {
    uint16_t *after = extended + MARGIN + CODE_COLUMNS;
    memcpy(extended, layer + CODE_COLUMNS - MARGIN - 1, MARGIN * sizeof *layer);
    memcpy(extended + MARGIN, layer, CODE_COLUMNS * sizeof *layer);
    memcpy(after, layer + 1, MARGIN * sizeof *layer);
    for (int i = 0; i < MARGIN; i += SECTORS) { /* the first and last sectors are neighbours too */
        extended[i] = layer[CODE_COLUMNS - MARGIN + i + SECTORS - 1];
        after[i + SECTORS - 1] = layer[i];
    }
}

void FOR_THIS_ISA(tally)(const iris_code *a, const iris_code *b, tally *counts) {
    _Alignas(VECTOR_BYTES) uint16_t lifted[LIFTS][LAYERS][CODE_COLUMNS], extended[LAYERS][CODE_COLUMNS + 2 * MARGIN];
    for (int layer = 0; layer < LAYERS; layer++) {
        const uint16_t *of_a = layer == MASK ? a->mask : a->planes[layer];
        for (int i = 0; i < CODE_COLUMNS; i += LANES) {
            const words rows = *(const words *)&of_a[i];
            UNROLLED for (int lift = 0; lift < LIFTS; lift++) {
                *(words *)&lifted[lift][layer][i] =
                    lift < MAX_LIFT ? rows >> (MAX_LIFT - lift) : rows << (lift - MAX_LIFT);
            }
        }
        extend(layer == MASK ? b->mask : b->planes[layer], extended[layer]);
    }
    for (int shift = 0; shift < SHIFTS; shift++) {
        words cells[LIFTS] = {0}, differing[LIFTS] = {0};
        for (int i = 0; i < CODE_COLUMNS; i += LANES) {
            const int j = i + shift * SECTORS;
            UNROLLED for (int lift = 0; lift < LIFTS; lift++) {
                const words usable = *(const words *)&lifted[lift][MASK][i] & *(const words *)&extended[MASK][j];
                words differences[CODE_PLANES];
                UNROLLED for (int p = 0; p < CODE_PLANES; p++) {
                    differences[p] = *(const words *)&lifted[lift][p][i] ^ *(const words *)&extended[p][j];
                }
                cells[lift] += count_bits(usable);
                differing[lift] += add_byte_pairs(count_planes(differences, usable));
            }
        }
        UNROLLED for (int lift = 0; lift < LIFTS; lift++) {
            store_by_sector(add_byte_pairs(cells[lift]), counts->cells[shift][lift]);
            store_by_sector(differing[lift], counts->differing[shift][lift]);
        }
    }
}
