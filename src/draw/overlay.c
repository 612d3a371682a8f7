#include "draw/overlay.h"

#include "base/status.h"
#include "iris/engine.h"

typedef struct {
    uint8_t red, green, blue;
} colour;

static const colour GREEN = {0, 255, 80}, RED = {255, 40, 40}, YELLOW = {255, 220, 0}, BLUE = {60, 150, 255};

static void tint(PIX *picture, int x, int y, float grey, colour c, float share) {
    pixSetRGBPixel(picture, x, y, (int)mix(grey, c.red, share), (int)mix(grey, c.green, share),
                   (int)mix(grey, c.blue, share));
}

static void draw_boundary(PIX *picture, const limbus_boundary *boundary, int thickness) {
    const limbus_circle circle = boundary->circle;
    for (int is_contour = 0; is_contour < 2; is_contour++) {
        PTA *points = ptaCreate(BOUNDARY_POINTS);
        for (int i = 0; i < BOUNDARY_POINTS; i++) {
            const limbus_point towards = boundary_direction(i), on_contour = boundary->points[i];
            ptaAddPt(points, is_contour ? on_contour.x : circle.x + circle.r * towards.x,
                     is_contour ? on_contour.y : circle.y + circle.r * towards.y);
        }
        const colour c = is_contour ? YELLOW : BLUE;
        pixRenderPolylineArb(picture, points, thickness, c.red, c.green, c.blue, 1);
        ptaDestroy(&points);
    }
}

PIX *draw_overlay(limbus_workspace *workspace, const limbus_image *image, const limbus_irises *found,
                  const limbus_image *mask) {
    const int width = image->width, strip = max_int(width * SHEET_ROWS / SHEET_COLUMNS, 1);
    PIX *picture = pixCreate(width, image->height + found->count * strip, 32);
    if (!picture)
        return NULL;
    for (int y = 0; y < image->height; y++)
        for (int x = 0; x < width; x++) {
            const uint8_t label = image_row(mask, y)[x];
            tint(picture, x, y, image_row(image, y)[x], label == LIMBUS_MASK_USABLE ? GREEN : RED,
                 label == LIMBUS_MASK_USABLE ? 0.15f
                 : label                     ? 0.4f
                                             : 0);
        }
    sheet *s = &workspace->sheet;
    for (int i = 0; i < found->count; i++) {
        const limbus_segmentation *iris = &found->irises[i];
        const int thickness = 1 + (int)(iris->iris.circle.r / 150);
        draw_boundary(picture, &iris->pupil, thickness);
        draw_boundary(picture, &iris->iris, thickness);
        sheet_unwrap(s, &workspace->resampler, image, iris);
        for (int y = 0; y < strip; y++)
            for (int x = 0; x < width; x++) {
                const int row = y * SHEET_ROWS / strip, column = x * SHEET_COLUMNS / width;
                tint(picture, x, image->height + i * strip + y, s->grey[row][column], RED,
                     0.35f * (1 - s->usable[row][column]));
            }
    }
    return picture;
}

limbus_status limbus_draw_overlay(limbus_workspace *workspace, const limbus_image *image, const limbus_irises *found,
                                  uint8_t **png, size_t *size) {
    if (!workspace || !png || !size)
        return FAIL_PLAIN(LIMBUS_BAD_ARGUMENT);
    TRY(image_check(image));
    limbus_image mask;
    byte_buffer bytes = {0};
    TRY(image_new(image->width, image->height, &mask));
    limbus_status status = limbus_draw_mask(found, &mask);
    if (!status)
        status = pix_encode_png(draw_overlay(workspace, image, found, &mask), &bytes);
    limbus_image_free(&mask);
    *png = bytes.data;
    *size = bytes.size;
    return status;
}
