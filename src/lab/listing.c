#include "lab/listing.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/status.h"
#include "cli/common/command.h"
#include "lab/eval/collection.h"

static void write_cell(FILE *csv, const char *text) {
    char *cell = csv_cell("", text ? text : "");
    fprintf(csv, "%s,", cell);
    free(cell);
}

/* A layout tells a person's eyes apart, and that is all that training needs of their sides. */
static limbus_status manifest_of(const collection *c, manifest *m) {
    int *first_eyes = or_exit(calloc(people_in(c) + 1, sizeof *first_eyes));
    for (int i = c->count - 1; i >= 0; i--)
        first_eyes[c->items[i].person] = c->items[i].eye;
    text_buffer text;
    FILE *csv = text_open(&text);
    fputs("image,mask,subject,eye\n", csv);
    for (const item *it = c->items; it < c->items + c->count; it++) {
        write_cell(csv, it->path);
        write_cell(csv, it->mask);
        fprintf(csv, "%d,%s\n", it->person, it->eye == first_eyes[it->person] ? "left" : "right");
    }
    fclose(csv);
    const limbus_status status = manifest_parse("", (byte_buffer){(uint8_t *)text.text, text.size}, m);
    for (int row = 0; !status && row < m->row_count; row++)
        m->rows[row].line = 0;
    free(text.text);
    free(first_eyes);
    return status;
}

limbus_status listing_read(const char *path, const char *masks, manifest *m) {
    *m = (manifest){0};
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISDIR(about.st_mode))
        return masks
                   ? FAIL(LIMBUS_BAD_ARGUMENT, "a folder of masks goes with a folder of images, which %s is not", path)
                   : manifest_read(path, m);
    char inside[PATH_MAX];
    snprintf(inside, sizeof inside, "%s/manifest.csv", path);
    if (!masks && access(inside, F_OK) == 0)
        return manifest_read(inside, m);
    collection c;
    limbus_status status = collection_from_any_folder(path, masks, &c);
    if (!status)
        status = manifest_of(&c, m);
    collection_free(&c);
    return status;
}
