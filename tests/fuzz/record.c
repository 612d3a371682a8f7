/* Any bytes after the start of a record of either edition. */
#include <stdlib.h>
#include <string.h>

#include "limbus/record.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char STARTS[][8] = {"IIR\0"
                                     "010",
                                     "IIR\0"
                                     "020"};
    uint8_t *record = malloc(sizeof *STARTS + size);
    memcpy(record + sizeof *STARTS, data, size);
    size += sizeof *STARTS;
    for (int edition = 0; edition < 2; edition++) {
        memcpy(record, STARTS[edition], sizeof *STARTS);
        int count;
        limbus_record_count(record, size, &count);
        for (int i = 0; i < count; i++) {
            limbus_record_image r;
            if (limbus_record_decode(record, size, i, &r) == LIMBUS_OK &&
                (r.side > LIMBUS_LEFT || r.quality > 100 || !r.image.pixels))
                abort();
            limbus_image_free(&r.image);
        }
    }
    free(record);
    return 0;
}
