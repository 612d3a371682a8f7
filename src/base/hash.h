#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* FNV-1a over little-endian words: tells contents apart and shows damage, but not tampering.
 * Stored templates hold its results, so it must never change. */
static inline uint64_t hash_bytes(const void *bytes, size_t size) {
    uint64_t hash = 0xcbf29ce484222325u;
    for (size_t at = 0; at < size; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, size - at < sizeof word ? size - at : sizeof word);
        hash = (hash ^ word) * 0x100000001b3u;
        hash ^= hash >> 32;
    }
    return hash;
}
