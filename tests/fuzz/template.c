/* Bytes as they come, and bytes with a true checksum, so that the matcher sees them too. */
#include <stdlib.h>
#include <string.h>

#include "iris/template.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static limbus_engine *engine;
    if (!engine && limbus_engine_open(NULL, &engine) != LIMBUS_OK)
        abort();
    limbus_template raw = {0}, sealed;
    template_fields fields;
    memcpy(raw.bytes, data, size < sizeof raw ? size : sizeof raw);
    memcpy(&fields, raw.bytes, sizeof fields);
    template_seal(&fields, &sealed);
    const limbus_template *others[] = {&raw, &sealed};
    for (int i = 0; i < 2; i++) {
        limbus_comparison c;
        limbus_compare(engine, &sealed, others[i], &c);
        if (!(c.distance >= 0 && c.distance <= 0.5f) ||
            (c.decision == LIMBUS_MATCH && limbus_template_check(others[i])))
            abort();
    }
    return 0;
}
