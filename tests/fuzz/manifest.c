#include "manifest/manifest.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    manifest m;
    if (manifest_parse("fuzz.csv", (byte_buffer){(uint8_t *)data, size}, &m) != LIMBUS_OK)
        return 0;
    for (int row = 0; row < m.row_count; row++) {
        float numbers[2];
        if (manifest_in_split(&m, row, "train"))
            manifest_numbers(&m, row, "iris_r", numbers, 2);
    }
    manifest_free(&m);
    return 0;
}
