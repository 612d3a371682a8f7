/* render-face PERSON TAKE FILE.png: one sharp frame of a rendered person, for the tests' mock camera. */
#include "../support.h"

int main(int argc, char **argv) {
    if (argc != 4)
        return 2;
    limbus_image face =
        filmed_face((film_script){.person = strtoull(argv[1], NULL, 10), .take = strtoull(argv[2], NULL, 10)});
    assert_ok(image_write_png(&face, argv[3]));
    limbus_image_free(&face);
    return 0;
}
